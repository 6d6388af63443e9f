import warnings

import numpy as np
import pytest
import scipy.sparse
from scipy.sparse.linalg import aslinearoperator
from scipy.stats import multivariate_normal

import sbltheory as sbl
from sbltheory import matrices, priors
from sbltheory.algorithms import solve
from tests.oracles import dft_rows, gaussian_matrix

EXACT = ["em-sbl", "mackay-sbl", "fast-vb-sbl"]
APPROXIMATE = ["if-sbl", "save-sbl", "bp-sbl", "gamp-sbl", "svd-gamp-sbl", "utamp-sbl", "gvamp-sbl"]
ALL = EXACT + APPROXIMATE
# Mean field is exact for orthogonal columns, and BP on a tree.
EXACT_IF_ORTHOGONAL = [*EXACT, "if-sbl", "save-sbl", "bp-sbl", "gvamp-sbl"]

pytestmark = pytest.mark.filterwarnings("error::sbltheory.ConvergenceWarning")


def few_steps(*arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sbl.ConvergenceWarning)
        return solve(*arguments, **options)


def sparse_draw(n=30, m=50, k=3, snr_db=30, seed=0, **options):
    model = sbl.Model(priors.Sparse(k), matrices.IID(n, m), snr_db=snr_db, **options)
    return model.sample(seed), model.noise_var


def error_db(estimate, x):
    return 20 * np.log10(np.linalg.norm(estimate.mean - x) / np.linalg.norm(x))


def dense_statistics(A, y, p, noise_var):
    inverse = np.linalg.inv((A * p) @ A.conj().T + noise_var * np.eye(len(A)))
    return np.diag(A.conj().T @ inverse @ A).real, A.conj().T @ inverse @ y.reshape(len(A), -1)


@pytest.mark.parametrize("method", ["em-sbl", "mackay-sbl"])
@pytest.mark.parametrize(("n", "field", "snapshots"), [(12, "real", 1), (40, "complex", 3)])
@pytest.mark.parametrize("learns_noise", [False, True])
def test_the_first_iterations_are_the_textbook_ones(method, n, field, snapshots, learns_noise):
    draw, noise = sparse_draw(n, 20, snr_db=15, field=field, snapshots=snapshots)
    A, y = draw.A, draw.y.reshape(n, -1)
    options = {"damping": 1.0} if learns_noise else {"noise_var": noise}
    estimate = few_steps(A, y, method, max_iter=30, tol=0, keep_history=True, **options)
    p = np.sum(abs(y) ** 2) / snapshots / (20 * np.sum(abs(A) ** 2, axis=0))
    noise = 0.1 * np.mean(abs(y) ** 2) if learns_noise else noise
    for mean in estimate.history:
        S, Q = dense_statistics(A, y, p, noise)
        x = p[:, None] * Q
        np.testing.assert_allclose(mean, x, atol=1e-6)
        misfit, energy, used = np.sum(abs(y - A @ x) ** 2) / snapshots, abs(Q) ** 2, p @ S
        if method == "em-sbl":
            p, updated = p**2 * (energy.mean(axis=1) - S) + p, (misfit + noise * used) / n
        else:
            p, updated = p * energy.mean(axis=1) / S, misfit / (n - used)
        noise = updated if learns_noise else noise
    assert len(estimate.history) == 30


@pytest.mark.parametrize("field", ["real", "complex"])
@pytest.mark.parametrize("keep_ratio", [1, 3])
def test_fast_vb_updates_one_variance_after_another(field, keep_ratio):
    draw, noise = sparse_draw(20, 70, field=field, snapshots=2)
    p = np.linspace(0.1, 1, 70)
    start = {"prior": priors.Gaussian(p), "learn": "prior", "keep_ratio": keep_ratio}
    estimate = few_steps(draw.A, draw.y, "fast-vb-sbl", noise_var=noise, max_iter=2, **start)
    for i in range(70):
        p[i] = 0
        S, Q = dense_statistics(draw.A, draw.y, p, noise)
        ratio = np.mean(abs(Q[i]) ** 2) / S[i]
        p[i] = (ratio - 1) / S[i] * (ratio > keep_ratio)
    np.testing.assert_allclose(estimate.prior_variances, p, rtol=1e-7)


@pytest.mark.parametrize("method", EXACT)
@pytest.mark.parametrize("kind", ["iid", "tall", "coherent"])
def test_exact_methods_end_at_a_maximum_in_each_variance(method, kind):
    rng = np.random.default_rng(1)
    A = gaussian_matrix(rng, 60 if kind == "tall" else 20, 40)
    A = dft_rows(np.arange(12), 40) if kind == "coherent" else A
    y = A[:, [3, 20]] @ [1, -2] + 0.03 * rng.standard_normal(len(A))
    p = solve(A, y, method, noise_var=1e-3).prior_variances
    S, Q = dense_statistics(A, y, p, 1e-3)
    slope = abs(Q[:, 0]) ** 2 / S - 1
    assert slope.max() < 5e-3
    assert slope[p > 0].min() > -5e-3


@pytest.mark.parametrize("method", EXACT_IF_ORTHOGONAL)
@pytest.mark.parametrize(("c", "stretch"), [(1e-12, 1), (1e12, 1), (1, 1e6)])
def test_known_answer_in_any_units(method, c, stretch):
    estimate = solve(np.diag([stretch, 1, 1]), c * np.array([3, 0.5, -2]), method, noise_var=c**2)
    scale = np.array([stretch, 1, 1]) / c
    np.testing.assert_allclose(estimate.prior_variances * scale**2, [8, 0, 3], rtol=1e-6)
    np.testing.assert_allclose(estimate.mean * scale, [8 / 3, 0, -1.5], rtol=1e-6)


@pytest.mark.parametrize("method", ALL)
def test_units_of_y_and_of_each_column_change_nothing(method):
    draw, _ = sparse_draw()
    scales = np.geomspace(1e-12, 1e12, 50)
    plain, scaled = solve(draw.A, draw.y, method), solve(draw.A * scales, 1e12 * draw.y, method)
    np.testing.assert_allclose(scaled.mean * scales / 1e12, plain.mean, atol=1e-5)
    assert scaled.noise_var == pytest.approx(1e24 * plain.noise_var, rel=1e-5)


@pytest.mark.parametrize("method", ALL)
@pytest.mark.parametrize("y", [[0.5, -0.2, 0.1], [0, 0, 0]])
def test_the_empty_model(method, y):
    estimate = solve(np.eye(3), y, method, noise_var=1)
    assert not estimate.mean.any()
    assert not estimate.prior_variances.any()


@pytest.mark.parametrize("method", [*EXACT, "gvamp-sbl"])
def test_covariance_of_a_wide_problem(method):
    form = {"form": "exact"} if method == "gvamp-sbl" else {}
    A, known = [[1, 1, 0], [0, 1, 1]], {"prior": priors.Gaussian(1), "noise_var": 1}
    estimate = solve(A, [1, 2], method, **known, **form)
    np.testing.assert_allclose(8 * estimate.mean, [1, 6, 5])
    np.testing.assert_allclose(8 * estimate.variance, [5, 4, 5])
    assert estimate.log_evidence == pytest.approx(-3.5650978372)


@pytest.mark.parametrize("method", EXACT)
@pytest.mark.parametrize("iterations", [1, 2, 5])
@pytest.mark.parametrize("damping", [None, 1.0])
def test_all_outputs_belong_to_one_iteration(method, iterations, damping):
    A, y = np.array([[1, 1, 0], [0, 1, 1]]), np.array([1, 2])
    estimate = few_steps(A, y, method, max_iter=iterations, damping=damping, keep_history=True)
    p = estimate.prior_variances
    S, Q = dense_statistics(A, y, p, estimate.noise_var)
    for mean in (estimate.mean, estimate.history[-1]):
        np.testing.assert_allclose(mean, p * Q[:, 0], atol=1e-9)
    np.testing.assert_allclose(estimate.variance, p - p**2 * S, atol=1e-9)
    law = multivariate_normal(cov=(A * p) @ A.T + estimate.noise_var * np.eye(2))
    assert estimate.log_evidence == pytest.approx(law.logpdf(y))


@pytest.mark.parametrize("method", [*EXACT, "save-sbl", "bp-sbl"])
def test_equal_and_zero_columns(method):
    estimate = solve([[1, 1, 0], [0, 0, 0]], [3, 0], method, noise_var=1)
    assert estimate.prior_variances[:2].sum() == pytest.approx(8, rel=1e-4)
    assert estimate.mean[:2].sum() == pytest.approx(8 / 3, rel=1e-4)
    assert estimate.mean[2] == estimate.variance[2] == 0


@pytest.mark.parametrize("method", EXACT_IF_ORTHOGONAL)
def test_pruning_keeps_indices_and_complex_data_stay_complex(method):
    order = [2, 0, 3, 1]
    estimate = solve(np.eye(4)[:, order], [0, 0, 3, 0], method, noise_var=1)
    np.testing.assert_allclose(estimate.mean, np.array([0, 0, 8 / 3, 0])[order], rtol=1e-6)
    estimate = solve([[1], [1j]], [2, 2j], method, noise_var=1)
    np.testing.assert_allclose([*estimate.prior_variances, *estimate.mean], [3.5, 1.75], rtol=1e-6)


@pytest.mark.parametrize("method", ALL)
def test_a_matrix_with_a_mean_gives_the_answer_or_says_so(method):
    A = gaussian_matrix(np.random.default_rng(0), 50, 100) + 50**-0.5
    estimate = few_steps(A, A[:, 0], method)
    if estimate.status != "diverged":
        assert estimate.status == "converged"
        np.testing.assert_allclose(estimate.mean, np.arange(100) == 0, atol=1e-3)


@pytest.mark.parametrize("method", ALL)
@pytest.mark.parametrize(("field", "snapshots"), [("real", 1), ("complex", 2)])
def test_an_easy_problem_without_being_told_anything(method, field, snapshots):
    draw, noise_var = sparse_draw(100, 200, 10, 35, field=field, snapshots=snapshots)
    estimate = solve(draw.A, draw.y, method)
    assert error_db(estimate, draw.x) < -30
    assert 0.5 < estimate.noise_var / noise_var < 2


@pytest.mark.parametrize("method", ALL)
def test_zero_noise(method):
    draw, _ = sparse_draw()
    estimate = solve(draw.A, draw.A @ draw.x, method, noise_var=0)
    assert error_db(estimate, draw.x) < -100
    assert estimate.noise_var == 0


@pytest.mark.parametrize("method", ALL)
@pytest.mark.parametrize("noise_var", [None, 0.01])
def test_degenerate_shapes_stay_finite(method, noise_var):
    for A, y in [([[2]], [3]), ([[1, 2, 0]], [3]), ([[1], [2]], [1, 2.1]), ([[0, 0]], [1])]:
        for data in (y, np.zeros(len(y))):
            estimate = few_steps(A, data, method, noise_var=noise_var, max_iter=300)
            values = [*estimate.mean, *estimate.variance, *estimate.prior_variances]
            assert np.isfinite([*values, estimate.noise_var]).all()
            assert np.linalg.norm(A @ estimate.mean - data) <= 1.001 * np.linalg.norm(data)


@pytest.mark.parametrize("method", ["em-sbl", "mackay-sbl", "save-sbl"])
@pytest.mark.parametrize(("field", "kappa"), [("real", 0.5), ("complex", 1)])
def test_gamma_hyperpriors_give_the_variational_fixed_point(method, field, kappa):
    draw, _ = sparse_draw(40, 10, field=field)
    A, y = 3 * draw.A, draw.y
    estimate = solve(A, y, method, hyperprior=(2, 0.1), noise_hyperprior=(3, 0.2), tol=1e-9)
    p, noise, x, v = estimate.prior_variances, estimate.noise_var, estimate.mean, estimate.variance
    np.testing.assert_allclose(p, (0.1 + kappa * (abs(x) ** 2 + v)) / (2 + kappa), rtol=1e-6)
    misfit = np.sum(abs(y - A @ x) ** 2) + noise * np.sum(1 - v / p)
    assert noise == pytest.approx((0.2 + kappa * misfit) / (3 + kappa * 40), rel=1e-6)


def test_the_noise_alone_is_learned_by_maximum_likelihood():
    draw = sbl.Model(priors.Gaussian(1), matrices.IID(40, 10), snr_db=10).sample(0)
    estimate = solve(draw.A, draw.y, "em-sbl", prior=priors.Gaussian(1), tol=1e-8)
    assert (estimate.prior_variances == 1).all()
    for factor in (0.99, 1.01):
        covariance = draw.A @ draw.A.T + factor * estimate.noise_var * np.eye(40)
        assert multivariate_normal(cov=covariance).logpdf(draw.y) < estimate.log_evidence


@pytest.mark.parametrize("method", ["mackay-sbl", "if-sbl", "utamp-sbl", "gamp-sbl"])
def test_sparse_matrices_and_operators(method):
    draw, noise_var = sparse_draw()
    dense = solve(draw.A, draw.y, method, noise_var=noise_var).mean
    for A in (scipy.sparse.csr_array(draw.A), aslinearoperator(draw.A)):
        estimate = solve(A, draw.y, method, noise_var=noise_var)
        np.testing.assert_allclose(estimate.mean, dense, atol=1e-5)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("em-sbl", {"hyperprior": [1, 2, 3]}, "shape, rate"),
        ("em-sbl", {"noise_hyperprior": [1, 2], "noise_var": 1}, "no effect"),
        ("em-sbl", {"prior": priors.Gaussian(covariance=[[2, 1], [1, 2]])}, "full covariance"),
        ("fast-vb-sbl", {"keep_ratio": 0.5}, "at least 1"),
        ("save-sbl", {"loading": 1}, "parallel"),
        ("gvamp-sbl", {"form": "quick"}, "large-system"),
    ],
)
def test_bad_options(method, options, message):
    with pytest.raises(ValueError, match=message):
        solve(np.eye(2), [1, 2], method, **options)


@pytest.mark.parametrize("method", ["if-sbl", "save-sbl"])
@pytest.mark.parametrize("seed", range(4))
def test_mean_field_on_an_oversampled_dft(method, seed):
    A = dft_rows(np.arange(32), 128)
    model = sbl.Model(priors.Sparse(4), A, snr_db=45)
    draw = model.sample(seed)
    assert error_db(solve(A, draw.y, method, noise_var=model.noise_var), draw.x) < -40
