"""The convex, reweighted and greedy estimators, against optimality conditions and plain loops."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.sparse.linalg import aslinearoperator

from algorithms.sparse import METHODS, greedy, normalised
from sbltheory import ConvergenceWarning, priors
from sbltheory.algorithms import solve
from tests.oracles import dft_rows, gaussian_matrix, posterior_covariance

pytestmark = pytest.mark.filterwarnings("error::sbltheory.ConvergenceWarning")
KINDS = [("real", 1), ("complex", 1), ("real", 3), ("complex", 2)]
every_method = pytest.mark.parametrize("method", METHODS)
every_kind = pytest.mark.parametrize(("field", "snapshots"), KINDS)


def problem(field="real", snapshots=1, n=30, m=50, k=3, snr_db=35, seed=0):
    rng = np.random.default_rng(seed)
    A = gaussian_matrix(rng, n, m, field)
    x = np.zeros((m, snapshots), A.dtype)
    x[rng.choice(m, k, replace=False)] = gaussian_matrix(rng, k, snapshots, field)
    noise = gaussian_matrix(rng, n, snapshots, field) * np.linalg.norm(A @ x) / snapshots**0.5
    return A, A @ x + noise * 10 ** (-snr_db / 20), x


def rows(values):
    return np.linalg.norm(values, axis=1)


def assert_optimal(A, y, x, penalty, rtol=1e-7):
    """The subgradient conditions of the weighted LASSO."""
    pull, active = A.conj().T @ (y - A @ x) / np.reshape(penalty, (-1, 1)), rows(x) > 0
    assert rows(pull).max() <= 1 + rtol
    np.testing.assert_allclose(pull[active], x[active] / rows(x)[active, None], atol=rtol)


def most(objective, slack, like):
    """The maximum of a concave dual problem over arrays shaped ``like``, by SciPy's SLSQP."""

    def unpack(v):
        return v.view(like.dtype).reshape(like.shape)

    result = minimize(
        lambda v: -objective(unpack(v)),
        np.full(like.view(float).size, 1e-3),
        constraints={"type": "ineq", "fun": lambda v: slack(unpack(v))},
        method="SLSQP",
        options={"ftol": 1e-12, "maxiter": 500},
    )
    return -result.fun


@every_method
@pytest.mark.parametrize(("field", "snapshots"), KINDS[:3])
def test_an_easy_problem_is_recovered_with_nothing_told(method, field, snapshots):
    A, y, x = problem(field, snapshots, 100, 200, 10)
    error = np.linalg.norm(solve(A, y, method).mean - x) / np.linalg.norm(x)
    assert 20 * np.log10(error) < -25


@every_kind
@pytest.mark.parametrize("share", [0.3, 1e-4])
def test_lasso_is_the_exact_minimiser_whatever_the_column_norms(field, snapshots, share):
    A, y, _ = problem(field, snapshots, snr_db=10)
    A = A * np.geomspace(0.1, 10, 50)
    penalty = share * rows(A.conj().T @ y).max()
    assert_optimal(A, y, solve(A, y, "lasso", penalty=penalty).mean, penalty)
    weights = penalty * np.linspace(0.5, 2, 50)
    assert_optimal(A, y, solve(A, y, "lasso", penalty=weights).mean, weights)


def test_lasso_is_exact_on_a_coherent_dictionary():
    A = dft_rows(np.arange(16), 128)
    y = (A[:, 10] + 1j * A[:, 15])[:, None] + 0.05 * problem("complex", n=16)[1]
    assert_optimal(A, y, solve(A, y, "lasso", penalty=0.01).mean, 0.01)


def test_lasso_runs_on_products_alone_when_the_support_is_too_large_to_form(monkeypatch):
    monkeypatch.setattr(normalised, "_MOST_COLUMNS", 1)
    A, y, _ = problem("complex", 2)
    estimate = solve(aslinearoperator(A), y, "lasso", penalty=0.01)
    assert_optimal(A, y, estimate.mean, 0.01)
    assert (np.isnan(estimate.variance) == (estimate.mean != 0)).all()


def test_lasso_without_a_penalty_is_least_squares():
    A, y, _ = problem(n=50, m=30)
    np.testing.assert_allclose(solve(A, y, "lasso", penalty=0).mean, np.linalg.lstsq(A, y)[0])


@every_kind
def test_basis_pursuit_closes_the_duality_gap(field, snapshots):
    A, y, _ = problem(field, snapshots, 5, 12, 4)
    A = A * np.linspace(0.5, 2, 12)
    x = solve(A, y, "basis-pursuit").mean
    np.testing.assert_allclose(A @ x, y, atol=1e-7)
    dual = most(lambda z: np.vdot(z, y).real, lambda z: 1 - rows(A.conj().T @ z) ** 2, y)
    assert rows(x).sum() == pytest.approx(dual, rel=1e-6)


@every_kind
def test_dantzig_closes_the_duality_gap(field, snapshots):
    A, y, _ = problem(field, snapshots, 4, 6, 3, seed=1)
    A = A * np.linspace(0.5, 2, 6)
    gram, correlations = A.conj().T @ A, A.conj().T @ y
    bound = 0.1 * rows(correlations).max()
    x = solve(A, y, "dantzig", penalty=bound).mean
    assert rows(correlations - gram @ x).max() <= bound * (1 + 1e-6)
    dual = most(
        lambda u: np.vdot(u, correlations).real - bound * np.sqrt(rows(u) ** 2 + 1e-12).sum(),
        lambda u: 1 - rows(gram @ u) ** 2,
        correlations,
    )
    assert rows(x).sum() == pytest.approx(dual, rel=1e-5)


@every_kind
def test_spice_is_the_lasso_at_its_own_residual(field, snapshots):
    A, y, _ = problem(field, snapshots, n=45, snr_db=15)
    A = A * np.geomspace(0.1, 10, 50)
    estimate = solve(A, y, "spice")
    level = np.linalg.norm(y - A @ estimate.mean) / np.sqrt(45)
    assert_optimal(A, y, estimate.mean, level * rows(A.T))
    assert estimate.noise_var == pytest.approx(level**2 / snapshots)


def test_spice_interpolates_when_its_residual_collapses():
    A, y, _ = problem(n=10, m=200)
    pursuit = solve(A / rows(A.T), y, "basis-pursuit").mean / rows(A.T)[:, None]
    np.testing.assert_allclose(solve(A, y, "spice").mean, pursuit, atol=1e-8)


@every_kind
@pytest.mark.parametrize("batches_above", [0, np.inf])
def test_omp_follows_the_textbook_loop(field, snapshots, batches_above, monkeypatch):
    monkeypatch.setattr(greedy, "_CACHED_ENTRIES", batches_above)
    A, y, _ = problem(field, snapshots, 90, 120, snr_db=5)
    A = (A + 0.2) * np.geomspace(0.1, 10, 120)
    support, residual = [], y
    for x in solve(A, y, "omp", sparsity=70, keep_history=True).history:
        support.append(np.argmax(rows(A.conj().T @ residual) / rows(A.T)))
        fit = np.linalg.lstsq(A[:, support], y)[0]
        residual = y - A[:, support] @ fit
        np.testing.assert_allclose(x[support], fit, atol=1e-9)
    assert np.count_nonzero(rows(x)) == len(support) == 70


def test_orthogonal_columns_give_each_methods_scalar_rule():
    y, noise = np.array([10.0, -4, 0.5, 0]), {"noise_var": 1}
    tau = 1.5341205443525459  # a standard normal exceeds it in size with chance 0.5/4
    hard = [10, -4, 0, 0]
    for method in ("omp", "cosamp", "matching-pursuit"):
        np.testing.assert_allclose(solve(np.eye(4), y, method, **noise).mean, hard)
    for method in ("lasso", "dantzig"):
        np.testing.assert_allclose(solve(np.eye(4), y, method, penalty=1).mean, [9, -3, 0, 0])
    x = solve(np.eye(4), y, "focuss", exponent=0, **noise).mean
    np.testing.assert_allclose(x[:2] + tau**2 / 4 / x[:2], y[:2], rtol=1e-5)
    assert not x[2:].any()
    x = solve(np.eye(4), y, "reweighted-l1", **noise).mean
    np.testing.assert_allclose(abs(y - x)[:2], tau**2 / (tau + abs(x[:2])), rtol=1e-4)
    assert not x[2:].any()


@every_method
def test_variances_are_those_of_the_gaussian_model_around_the_estimate(method):
    A, y, _ = problem("complex", 2, 12, 20, snr_db=20)
    estimate = solve(A, y, method, noise_var=1e-3)
    powers = np.mean(abs(estimate.mean) ** 2, axis=1)
    expected = posterior_covariance(A, np.diag(powers), 1e-3 * np.eye(12)).diagonal().real
    np.testing.assert_allclose(estimate.prior_variances, powers)
    np.testing.assert_allclose(estimate.variance[:, 1], expected, atol=1e-12)
    assert estimate.noise_var == 1e-3


@every_method
@pytest.mark.parametrize("field", ["real", "complex"])
def test_units_and_the_form_of_the_matrix_change_nothing(method, field):
    A, y, _ = problem(field, n=16, m=24, k=2)
    plain = solve(A, y, method)
    for form, a, c in [(csr_array, 1e12, 1e-12), (aslinearoperator, 1e-12, 1e12)]:
        scaled = solve(form(a * A), c * y, method)
        np.testing.assert_allclose(scaled.mean * a / c, plain.mean, atol=1e-6)
        np.testing.assert_allclose(scaled.variance * (a / c) ** 2, plain.variance, atol=1e-8)
        assert scaled.noise_var / c**2 == pytest.approx(plain.noise_var, rel=1e-5)


@every_method
@pytest.mark.parametrize("noise_var", [None, 0])
def test_one_clean_column_of_a_matrix_with_a_mean(method, noise_var):
    A = (np.random.default_rng(0).standard_normal((50, 100)) + 1) / np.sqrt(50)
    estimate = solve(A, A[:, 0], method, noise_var=noise_var)
    np.testing.assert_allclose(estimate.mean, np.eye(100)[0], atol=1e-6)


@every_method
@pytest.mark.parametrize("unit", [1, 1j])
@pytest.mark.parametrize(
    ("A", "y"),
    [
        ([[1, 1, 0], [0, 0, 0]], [3, 0]),
        ([[1, 2, 3], [4, 5, 6]], [0, 0]),
        ([[0, 0], [0, 0]], [0, 0]),
        ([[1, -2, 3]], [5]),
        ([[1], [2], [3]], [2, 4, 6]),
        ([[2]], [3]),
    ],
)
def test_degenerate_noiseless_problems_are_fitted(method, unit, A, y):
    A, y = np.array(A), unit * np.array(y)
    estimate = solve(A, y, method, noise_var=0)
    np.testing.assert_allclose(A @ estimate.mean, y, atol=1e-6)
    assert not estimate.mean[~A.any(axis=0)].any()
    untold = solve(A, y, method)
    assert np.isfinite([*untold.mean, *untold.variance, untold.noise_var]).all()


@every_method
def test_y_outside_the_range_gives_zero(method):
    assert not solve([[1, 1], [0, 0]], [0, 1], method).mean.any()


@pytest.mark.parametrize("method", ["spice", "basis-pursuit", "focuss", "omp"])
def test_an_early_stop_is_reported(method):
    A, y, _ = problem("complex")
    with pytest.warns(ConvergenceWarning):
        estimate = solve(A, y, method, max_iter=2, keep_history=True)
    assert (estimate.status, len(estimate.history)) == ("max_iter", 2)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("lasso", {"penalty": -1}),
        ("dantzig", {"penalty": [1, 2]}),
        ("omp", {"sparsity": 4}),
        ("cosamp", {"sparsity": 0.5}),
        ("focuss", {"exponent": 1}),
        ("spice", {"damping": 0.5}),
        ("lasso", {"prior": priors.Gaussian(1)}),
    ],
)
def test_a_bad_option_is_named(method, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        solve(np.eye(3), [1, 2, 3], method, **options)
