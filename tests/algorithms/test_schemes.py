import warnings

import numpy as np
import pytest

import sbltheory as sbl
from sbltheory import matrices, priors
from sbltheory.algorithms import solve
from tests.oracles import exponential_covariance, gaussian_matrix, posterior_covariance

DENOISING = [(name, {}) for name in ("amp", "gamp", "svd-gamp", "utamp", "vamp", "gvamp")]
DENOISING += [("gvamp", {"form": "large-system"})]
ALL = [*DENOISING, ("lmmse", {}), ("save", {}), ("save", {"order": "parallel"}), ("bp", {})]

pytestmark = pytest.mark.filterwarnings("error::sbltheory.ConvergenceWarning")


class Shifted(priors.Gaussian):
    unit_mean = 2.0

    def denoise_unit(self, r, noise_var, field):
        mean, variance = super().denoise_unit(r - 2, noise_var, field)
        return mean + 2, variance


def few_steps(*arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sbl.ConvergenceWarning)
        return solve(*arguments, **options)


def dense_mean(A, y, prior_cov, noise_var):
    cross = prior_cov @ A.conj().T
    return cross @ np.linalg.solve(A @ cross + noise_var * np.eye(len(A)), y)


def distance(estimate, expected):
    return np.linalg.norm(estimate - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize(("method", "options"), ALL)
@pytest.mark.parametrize(
    ("n", "snr_db", "field", "snapshots"),
    [(70, 30, "real", 1), (70, 90, "complex", 2), (200, 10, "complex", 1), (140, 20, "real", 3)],
)
def test_defaults_reach_the_lmmse_mean(method, options, n, snr_db, field, snapshots):
    p = np.geomspace(1, 0.1, 140)
    shape = {"snr_db": snr_db, "field": field, "snapshots": snapshots}
    model = sbl.Model(priors.Gaussian(p), matrices.IID(n, 140), **shape)
    draw = model.sample(0)
    estimate = solve(
        draw.A, draw.y, method, prior=model.prior, noise_var=model.noise_var, **options
    )
    assert distance(estimate.mean, dense_mean(draw.A, draw.y, np.diag(p), model.noise_var)) < 2e-5


@pytest.mark.parametrize(("method", "options"), ALL)
def test_full_covariances_prior_means_and_zero_columns(method, options):
    rng = np.random.default_rng(0)
    A, y = gaussian_matrix(rng, 30, 50), rng.standard_normal(30)
    A[:, 7] = 0
    covariance = exponential_covariance(0.4j, 50)
    prior = priors.Gaussian(covariance=covariance)
    estimate = solve(A, y, method, prior=prior, noise_var=0.1, **options)
    assert distance(estimate.mean, dense_mean(A, y, covariance, 0.1)) < 2e-5
    p = np.linspace(0, 2, 50)
    estimate = solve(A, y, method, prior=Shifted(p), noise_var=0.1, **options)
    centre = 2 * np.sqrt(p)
    assert distance(estimate.mean, centre + dense_mean(A, y - A @ centre, np.diag(p), 0.1)) < 2e-5


@pytest.mark.parametrize(("method", "options"), ALL)
def test_one_row_one_column_and_no_data(method, options):
    for A, y in [([[2]], [3]), ([[1, 2, 0]], [3]), ([[1], [2j]], [1, 2]), ([[1, 2]], [0])]:
        estimate = solve(A, y, method, prior=priors.Gaussian(2), noise_var=1, **options)
        expected = dense_mean(np.array(A), y, 2 * np.eye(len(A[0])), 1)
        np.testing.assert_allclose(estimate.mean, expected, atol=1e-4)


@pytest.mark.parametrize(("method", "options"), ALL)
def test_zero_noise_and_any_units(method, options):
    rng = np.random.default_rng(0)
    A, y = gaussian_matrix(rng, 30, 60), rng.standard_normal(30)
    for a, c in [(1e12, 1e-12), (1e-12, 1e12), (1, 1e-12)]:
        known = {"prior": priors.Gaussian(c**2), "noise_var": 0}
        estimate = solve(a * A, a * c * y, method, **known, **options)
        assert distance(estimate.mean / c, np.linalg.pinv(A) @ y) < 1e-3


@pytest.mark.parametrize(("method", "options"), DENOISING)
@pytest.mark.parametrize(("field", "snapshots"), [("real", 1), ("complex", 3)])
def test_a_sparse_prior_comes_close_to_the_oracle(method, options, field, snapshots):
    shape = {"snr_db": 40, "field": field, "snapshots": snapshots}
    model = sbl.Model(priors.Sparse(6), matrices.IID(60, 120), **shape)
    draw, known = model.sample(0), {"prior": model.prior, "noise_var": model.noise_var}
    support = draw.x.reshape(120, -1).any(axis=1)
    oracle = solve(draw.A, draw.y, "oracle", support=support, **known).mean
    estimate = solve(draw.A, draw.y, method, **known, **options)
    assert distance(estimate.mean, draw.x) < 1.3 * distance(oracle, draw.x)


@pytest.mark.parametrize("method", ["amp", "vamp"])
def test_soft_thresholding_meets_the_lasso_conditions(method):
    model = sbl.Model(priors.Sparse(6), matrices.IID(60, 120), snr_db=20)
    A, y = model.sample(0).A, model.sample(0).y
    x = solve(A, y, method, prior=priors.SoftThreshold(10), noise_var=0.01, tol=1e-9).mean
    pull = A.T @ (y - A @ x)
    level = abs(pull).max()
    assert 0 < np.count_nonzero(x) < 60
    np.testing.assert_allclose(pull[x != 0], level * np.sign(x[x != 0]), rtol=1e-5)


@pytest.mark.parametrize("n", [6, 30])
@pytest.mark.parametrize("noise_var", [0.1, 1e-14])
def test_exact_gvamp_has_the_lmmse_variances(n, noise_var):
    A, p = gaussian_matrix(np.random.default_rng(0), n, 12, "complex"), np.geomspace(1, 0.01, 12)
    estimate = solve(A, np.ones(n), "gvamp", prior=priors.Gaussian(p), noise_var=noise_var)
    if n < 12:
        expected = posterior_covariance(A, np.diag(p), noise_var * np.eye(n))
    else:
        expected = np.linalg.inv(A.conj().T @ A / noise_var + np.diag(1 / p))
    np.testing.assert_allclose(estimate.variance, expected.diagonal().real, rtol=1e-8)


def test_gvamp_is_diagonal_expectation_propagation():
    model = sbl.Model(priors.BernoulliGaussian(0.3), matrices.IID(20, 40), noise_var=0.01)
    A, y = model.sample(0).A, model.sample(0).y
    known = {"prior": model.prior, "noise_var": 0.01}
    d, centre = np.full(40, 1 / 0.3), np.zeros(40)
    for mean in few_steps(A, y, "gvamp", max_iter=6, keep_history=True, **known).history:
        covariance = np.linalg.inv(A.T @ A / 0.01 + np.diag(d))
        linear, e = covariance @ (A.T @ y / 0.01 + d * centre), 1 / covariance.diagonal() - d
        r = linear + d * (linear - centre) / e
        x, variance = (v[:, 0] for v in model.prior.denoise(r[:, None], 1 / e[:, None], "real"))
        np.testing.assert_allclose(mean, x, atol=1e-8)
        d = 1 / np.minimum(variance, 1 / (1.001 * e)) - e
        centre = x + e * (x - r) / d


@pytest.mark.parametrize("field", ["real", "complex"])
def test_a_sequential_sweep_is_one_component_after_another(field):
    A, y = gaussian_matrix(np.random.default_rng(0), 20, 300, field), np.ones(20)
    estimate = few_steps(A, y, "save", prior=priors.Gaussian(2), noise_var=0.5, max_iter=2)
    x, variance = np.zeros(300, A.dtype), 1 / (np.sum(abs(A) ** 2, axis=0) / 0.5 + 1 / 2)
    for i in [*range(300)] * 2:
        x[i] = 0
        x[i] = variance[i] * np.vdot(A[:, i], y - A @ x) / 0.5
    np.testing.assert_allclose(estimate.mean, x, atol=1e-12)
    np.testing.assert_allclose(estimate.variance, variance)


def test_parallel_sweeps_diverge_unless_loaded():
    A, known = np.ones((1, 3)), {"prior": priors.Gaussian(1.5), "noise_var": 1, "order": "parallel"}
    # J has 5/3 on its diagonal and the largest eigenvalue 11/3, so ℓ must exceed 0.1 and Λ 1/6.
    for loading in (0, 0.08, np.full(3, 0.15)):
        assert few_steps(A, [1], "save", loading=loading, **known).status == "diverged"
    for loading in (None, 0.12, np.full(3, 0.18)):
        np.testing.assert_allclose(
            solve(A, [1], "save", loading=loading, **known).mean, 3 / 11, 1e-6
        )


def test_plain_sweeps_that_only_creep_are_not_called_converged():
    known = {"prior": priors.Gaussian(1), "noise_var": 1e-20, "max_iter": 100}
    assert few_steps([[1, 1]], [1], "save", damping=1, **known).status == "max_iter"
    np.testing.assert_allclose(solve([[1, 1]], [1], "save", **known).mean, 0.5)


@pytest.mark.parametrize("form", ["matrix", "pairwise"])
def test_bp_is_exact_on_a_chain(form):
    A, y = np.array([[1, 2j, 0, 0], [0, 1, -1, 0], [0, 0, 1j, 3]]), np.eye(3)[:, :2] + 1
    p = np.array([1, 2, 0.5, 3])
    estimate = solve(A, y, "bp", form=form, prior=priors.Gaussian(p), noise_var=0.3)
    np.testing.assert_allclose(estimate.mean, dense_mean(A, y, np.diag(p), 0.3))
    expected = posterior_covariance(A, np.diag(p), 0.3 * np.eye(3)).diagonal().real
    np.testing.assert_allclose(estimate.variance[:, 0], expected)


def test_the_variances_of_pairwise_bp_can_fail():
    known = {"prior": priors.Gaussian(1.5), "noise_var": 1}
    estimate = few_steps([[1, 1, 1]], [1], "bp", form="pairwise", **known)
    assert estimate.status == "diverged"
    assert (estimate.variance > 0).all()


@pytest.mark.parametrize("method", ["bp", "gamp"])
def test_a_divergence_is_cured_by_restarting_with_damping(method):
    A, y = gaussian_matrix(np.random.default_rng(0), 20, 30) + 20**-0.5, np.ones(20)
    known = {"prior": priors.Gaussian(1), "noise_var": 0.1}
    assert few_steps(A, y, method, damping=1, **known).status == "diverged"
    estimate = solve(A, y, method, keep_history=True, **known)
    assert distance(estimate.mean, dense_mean(A, y, np.eye(30), 0.1)) < 1e-4
    assert len(estimate.history) == estimate.iterations


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": "random"}, "sequential, parallel"),
        ({"order": "parallel", "loading": -1}, "above -1"),
        ({"order": "parallel", "loading": [1, 2, 3]}, "3 entries"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        solve(np.eye(2), [1, 2], "save", prior=priors.Gaussian(1), noise_var=1, **options)
