"""Shrinkage against dense formulas, refits and searches that share no code with it."""

import mpmath as mp
import numpy as np
import pytest
from scipy.optimize import minimize

from sbltheory import AssumptionError, hyperparameters
from sbltheory.algorithms import Kernel, james_stein, kernel_regression
from sbltheory.hyperparameters.kernels import KERNELS
from tests.oracles import exponential_covariance, gaussian_matrix

TUNINGS = ["eb", "sure-x", "sure-y", "cv", "gcv"]
M = 8


def problem(field="real", n=30, snapshots=1):
    rng = np.random.default_rng(3)
    A = gaussian_matrix(rng, n, M, field) @ exponential_covariance(0.5, M)
    x = 0.6 ** np.arange(M) * np.cos(0.7 * np.arange(M))
    noise = 0.1 * np.sqrt(n) * gaussian_matrix(rng, n, snapshots, field)
    return A, (A @ x)[:, None] + noise, x


def kernel_matrix(name, scale, decay=1.0, correlation=0.0):
    j, k = np.indices((M, M)) + 1
    if name == "tc":
        return scale * decay ** np.maximum(j, k)
    return scale * decay ** ((j + k) / 2) * correlation ** abs(j - k)


def gain(A, P, s2):
    return P @ A.conj().T @ np.linalg.inv(A @ P @ A.conj().T + s2 * np.eye(len(A)))


def dense_criterion(A, y, P, s2, tuning):
    (n, snapshots), K = y.shape, gain(A, P, s2)
    misfit, freedom = np.sum(abs(y - A @ K @ y) ** 2) / snapshots, np.trace(A @ K).real
    if tuning == "eb":
        C = A @ P @ A.conj().T + s2 * np.eye(n)
        return np.vdot(y, np.linalg.solve(C, y)).real / snapshots + np.linalg.slogdet(C)[1]
    if tuning == "sure-x":
        pseudo = np.linalg.pinv(A)
        spread = np.trace((2 * K - pseudo) @ pseudo.conj().T).real
        return np.sum(abs((pseudo - K) @ y) ** 2) / snapshots + s2 * spread
    if tuning == "cv":
        rest = ~np.eye(n, dtype=bool)
        return np.mean(
            [abs(y[i] - A[i] @ gain(A[r], P, s2) @ y[r]) ** 2 for i, r in enumerate(rest)]
        )
    return misfit + 2 * s2 * freedom if tuning == "sure-y" else n * misfit / (n - freedom) ** 2


def assert_is_minimum(cost, found):
    for name, value in found.items():
        for factor in (0.99, 1.01):
            if name == "scale" or abs(value * factor) < 1:
                assert cost({**found, name: value * factor}) >= cost(found) - 1e-12, name


@pytest.mark.parametrize("tuning", TUNINGS)
@pytest.mark.parametrize(
    ("kernel", "field", "snapshots"),
    [("ridge", "complex", 1), ("di", "real", 2), ("tc", "complex", 2), ("dc", "real", 1)],
)
def test_tuning_minimises_the_dense_criterion(kernel, field, snapshots, tuning):
    A, y, _ = problem(field, snapshots=snapshots)
    fit = kernel_regression(A, y, kernel, tuning=tuning, noise_var=0.01)

    def cost(values):
        return dense_criterion(A, y, kernel_matrix(kernel, **values), 0.01, tuning)

    P = kernel_matrix(kernel, **fit.hyperparameters)
    assert fit.criterion == pytest.approx(cost(fit.hyperparameters), rel=1e-8)
    assert_is_minimum(cost, fit.hyperparameters)
    np.testing.assert_allclose(fit.prior_covariance, P, rtol=1e-10)
    np.testing.assert_allclose(fit.mean, gain(A, P, 0.01) @ y, atol=1e-9)
    np.testing.assert_allclose(fit.variance, np.diag(P - gain(A, P, 0.01) @ A @ P).real, atol=1e-9)


@pytest.mark.parametrize("n", [7, 30])
def test_empirical_bayes_learns_the_noise_by_maximum_likelihood(n):
    A, y, _ = problem("complex", n)
    fit = kernel_regression(A, y, "tc")

    def cost(logs):
        scale, decay, s2 = np.exp(logs)
        return dense_criterion(A, y, kernel_matrix("tc", scale, min(decay, 1)), s2, "eb")

    best = minimize(cost, np.log([1, 0.5, 0.01]), method="Nelder-Mead")
    assert fit.criterion <= best.fun + 1e-6
    found = [fit.hyperparameters["scale"], fit.hyperparameters["decay"], fit.noise_var]
    assert fit.criterion == pytest.approx(cost(np.log(found)), abs=1e-6)


@pytest.mark.parametrize("tuning", TUNINGS[:3])
def test_free_variances_on_orthogonal_columns_are_soft_thresholded_energies(tuning):
    fit = kernel_regression(np.eye(3), [3, 0.5, -2], "diagonal", tuning=tuning, noise_var=1)
    np.testing.assert_allclose(fit.prior_covariance, np.diag([8, 0, 3]), atol=1e-4)


@pytest.mark.parametrize("tuning", TUNINGS)
def test_units_change_nothing_and_the_noise_is_estimated(tuning):
    A, y, _ = problem(n=200)
    fit = kernel_regression(A, y, "tc", tuning=tuning)
    assert fit.noise_var == pytest.approx(0.01, rel=0.3)
    for a, c in [(1e12, 1e-12), (1e-12, 1e12)]:
        scaled = kernel_regression(a * A, c * y, "tc", tuning=tuning)
        np.testing.assert_allclose(scaled.mean * a / c, fit.mean, atol=1e-6)


@pytest.mark.parametrize("tuning", TUNINGS)
def test_no_signal_and_no_noise(tuning):
    A, y, x = problem()
    assert not kernel_regression(A, 0 * y, "tc", tuning=tuning).mean.any()
    np.testing.assert_allclose(kernel_regression(A, A @ x, tuning=tuning).mean, x, atol=1e-8)


def test_data_below_the_noise_give_a_scale_of_zero():
    assert kernel_regression(np.eye(2), [0.5, 0.1], noise_var=1).hyperparameters == {"scale": 0}


def test_a_kernel_of_ones_own():
    A, y, _ = problem()
    built_in = kernel_regression(A, y, "tc")
    own = Kernel(lambda m, rate: kernel_matrix("tc", 1, np.exp(-rate)), rate=(0.01, 5))
    for kernel in (own, built_in.prior_covariance):
        np.testing.assert_allclose(kernel_regression(A, y, kernel).mean, built_in.mean, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tuning": "sure-x", "noise_var": 1}, "independent columns"),
        ({"tuning": "sure-y"}, "needs noise_var"),
        ({"tuning": "aic"}, "tuning must be"),
        ({"kernel": "rbf"}, "kernel must be"),
        ({"kernel": np.eye(2)}, "3 components"),
        ({"kernel": 2 - np.eye(3)}, "positive semi-definite"),
        ({"kernel": np.ones}, "wrap it"),
        ({"noise_var": 0}, "noise_var"),
        ({"hyperparameters": {"decay": 1}, "noise_var": 1}, "must name"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        kernel_regression([[1, 1, 0], [0, 1, 1]], [1, 2], **options)


@pytest.mark.parametrize(("tuning", "power"), [("eb", 0), ("sure-y", 1), ("gcv", 1), ("sure-x", 2)])
def test_limits_match_their_formulas(tuning, power):
    A, _, x = problem("complex")
    gram, x = A.conj().T @ A, x * np.exp(0.3j * np.arange(M))
    weight = np.linalg.matrix_power(gram, -power)
    ridge = (x.conj() @ weight @ x / np.trace(weight)).real
    assert hyperparameters.limit(x, gram, tuning=tuning)["scale"] == pytest.approx(ridge, rel=1e-10)

    def cost(values):
        inverse = np.linalg.inv(kernel_matrix("tc", **values))
        if tuning == "eb":
            return (x.conj() @ inverse @ x).real - np.linalg.slogdet(inverse)[1]
        return (x.conj() @ inverse @ weight @ inverse @ x - 2 * np.trace(weight @ inverse)).real

    found = hyperparameters.limit(x, gram, "tc", tuning=tuning)
    assert_is_minimum(cost, found)
    value = hyperparameters.limit_criterion(x, gram, kernel_matrix("tc", **found), tuning=tuning)
    assert value == pytest.approx(cost(found), rel=1e-8)


def test_the_oracle_has_the_least_error():
    A, _, x = problem()

    def mse(values):
        K = gain(A, kernel_matrix("tc", **values), 0.01)
        return np.sum((K @ A @ x - x) ** 2) + 0.01 * np.sum(K**2)

    found = hyperparameters.oracle(x, A.T @ A, "tc", noise_var=0.01)
    assert_is_minimum(mse, found)
    risk = hyperparameters.risk(x, A.T @ A, kernel_matrix("tc", **found), noise_var=0.01)
    assert risk == pytest.approx(mse(found))


def test_a_limit_at_a_bound_is_refused():
    with pytest.raises(AssumptionError, match="decay = 1"):
        hyperparameters.limit([1, 2, 3], np.eye(3), "di")


@pytest.mark.parametrize(
    ("x", "gram", "kernel"),
    [([0, 0], [1, 1], "ridge"), ([1, 1], [1, 0], "ridge"), ([1, 1], [1, 1], [1, 0])],
)
def test_limits_refuse_what_the_theorem_excludes(x, gram, kernel):
    with pytest.raises(AssumptionError):
        hyperparameters.limit(x, gram, kernel)


@pytest.mark.parametrize(("m", "field"), [(3, "real"), (2, "complex"), (5000, "real")])
@pytest.mark.parametrize("energy", [0, 2, 700, 1e4, 1e12])
def test_james_stein_risk_matches_a_laplace_integral(m, field, energy):
    kappa = 0.5 if field == "real" else 1
    # E‖z‖⁻² is the integral over t of E exp(−t‖z‖²).
    cuts = [0, *(10.0**k / (m + energy) for k in range(0, 30, 2)), mp.inf]
    inverse = mp.quad(
        lambda t: (1 + t / kappa) ** (-kappa * m) * mp.exp(-energy * t / (1 + t / kappa)), cuts
    )
    actual = hyperparameters.james_stein_mse(
        np.full(m, np.sqrt(energy / m)), noise_var=1, field=field
    )
    assert actual == pytest.approx(float(1 - (m - 1 / kappa) ** 2 * inverse / m), rel=1e-7)


def test_james_stein_by_hand():
    np.testing.assert_allclose(james_stein([2j, 0], noise_var=1), [1.5j, 0])
    np.testing.assert_allclose(james_stein([3, 1, 1], noise_var=1, toward=1), [2.5, 1, 1])
    z = np.array([[0.5, 0], [0, 0], [0, 0]])
    np.testing.assert_allclose(james_stein(z, noise_var=1), -3 * z)
    assert not james_stein(z, noise_var=1, positive_part=True).any()
    with pytest.raises(AssumptionError, match="3 real"):
        james_stein([1, 2], noise_var=1)


@pytest.mark.parametrize("tuning", ["eb", "gcv"])
@pytest.mark.parametrize("m", [40, 80])
def test_the_noise_does_not_collapse_without_rows_to_spare(tuning, m):
    for seed in range(16):
        rng = np.random.default_rng(seed)
        A, x = rng.standard_normal((40, m)) / np.sqrt(m), rng.standard_normal(m)
        fit = kernel_regression(A, A @ x + np.sqrt(0.1) * rng.standard_normal(40), tuning=tuning)
        assert fit.noise_var > 0.005
        assert 0.2 < np.sum((fit.mean - x) ** 2) / fit.variance.sum() < 6


def test_a_long_response_whose_kernel_underflows_is_accepted():
    kernel = KERNELS["dc"].covariance(300, {"scale": 1, "decay": 0.017, "correlation": -0.97})
    assert kernel.values[0, 1] == pytest.approx(-0.97 * 0.017**1.5)
    assert not kernel.values[-1].any()
