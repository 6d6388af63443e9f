import itertools

import numpy as np
import pytest
import scipy.fft
import scipy.sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import sbltheory as sbl
from algorithms.automatic.averaging import average
from algorithms.automatic.supports import Support, SupportModel
from algorithms.gram import GramRows
from sbltheory import matrices, priors
from sbltheory.algorithms import PreparedMatrix, solve
from tests.oracles import dft_rows, gaussian_matrix, rotated_matrix

OVERSAMPLED_DFT = dft_rows(np.arange(32), 256)


def observe(rng, A, k, snr_db, snapshots=1):
    """x, y and the noise variance."""
    (n, m), field = A.shape, "complex" if A.dtype == complex else "real"
    x = np.zeros((m, snapshots), A.dtype)
    x[rng.permutation(m)[:k]] = np.sqrt(k) * gaussian_matrix(rng, k, snapshots, field)
    noise_var = np.mean(abs(A @ x) ** 2) / 10 ** (snr_db / 10)
    return x, A @ x + np.sqrt(n * noise_var) * gaussian_matrix(rng, n, snapshots, field), noise_var


def error_db(mean, x):
    return 20 * np.log10(np.linalg.norm(mean - x) / np.linalg.norm(x))


def gap_to_least_squares_on_the_support(A, x, y, mean):
    support = x.any(axis=1)
    return error_db(mean, x) - error_db(np.linalg.lstsq(A[:, support], y)[0], x[support])


@pytest.mark.parametrize(("field", "snapshots"), [("real", 1), ("complex", 1), ("real", 4)])
def test_near_the_oracle_with_honest_error_bars(field, snapshots):
    rng, gaps, scores, noises = np.random.default_rng(0), [], [], []
    for _ in range(12):
        A = gaussian_matrix(rng, 150, 300, field)
        x, y, noise_var = observe(rng, A, 20, 35, snapshots)
        estimate = solve(A, y)
        assert estimate.route == "vamp"
        gaps.append(gap_to_least_squares_on_the_support(A, x, y, estimate.mean))
        scores.append([np.sum(abs(estimate.mean - x) ** 2), estimate.variance.sum()])
        noises.append(estimate.noise_var / noise_var)
    assert np.median(gaps) < 1
    assert 0.7 < np.divide(*np.sum(scores, axis=0)) < 1.3
    assert np.mean(noises) == pytest.approx(1, abs=0.12)


def test_a_coherent_dictionary_changes_the_route():
    rng, gaps, routes = np.random.default_rng(0), [], set()
    for _ in range(5):
        A = OVERSAMPLED_DFT
        x, y, _ = observe(rng, A, 3, 40)
        estimate = solve(A, y)
        routes.add(estimate.route)
        gaps.append(gap_to_least_squares_on_the_support(A, x, y, estimate.mean))
    assert "search" in routes
    assert np.median(gaps) < 1


def test_four_sources_on_the_meg_lead_field(shared):
    A = np.load(shared / "data/meg_leadfield.npz")["lead_field"].astype(float)
    x, y, _ = observe(np.random.default_rng(0), A, 4, 30)
    estimate = solve(A, y)
    assert (estimate.route, estimate.status) == ("search", "converged")
    assert gap_to_least_squares_on_the_support(A, x, y, estimate.mean) < 2


def test_a_dense_signal_on_a_coherent_dictionary_is_not_called_sparse():
    rng = np.random.default_rng(0)
    A = gaussian_matrix(rng, 60, 120).cumsum(axis=1)
    A /= np.linalg.norm(A, axis=0)
    x, y, noise_var = observe(rng, A, 120, 40, 4)
    estimate, best = (
        solve(A, y),
        solve(A, y, "lmmse", prior=priors.Gaussian(1), noise_var=noise_var),
    )
    assert estimate.route == "ridge"
    assert error_db(estimate.mean, x) < error_db(best.mean, x) + 0.3
    assert estimate.variance.sum() == pytest.approx(best.variance.sum(), rel=0.25)


@pytest.mark.parametrize(
    "build", [lambda rng: gaussian_matrix(rng, 80, 160), lambda rng: OVERSAMPLED_DFT]
)
def test_units_and_the_order_of_columns_change_nothing(build):
    rng = np.random.default_rng(1)
    A = build(rng)
    y, m = observe(rng, A, 5, 20)[1][:, 0], A.shape[1]
    plain, order = solve(A, y), rng.permutation(m)
    for a, c in [(np.full(m, 1e12), 1e-12), (10 ** rng.uniform(-12, 12, m), 1e12)]:
        scaled = solve((A * a)[:, order], c * y)
        units = (c / a)[order]
        np.testing.assert_allclose(scaled.mean / units, plain.mean[order], atol=1e-7)
        np.testing.assert_allclose(scaled.variance / units**2, plain.variance[order], atol=1e-8)
        assert scaled.noise_var / c**2 == pytest.approx(plain.noise_var)


@pytest.mark.parametrize("shape", [(50, 100), (100, 200), (200, 80), (9, 5)])
@pytest.mark.parametrize("noise_var", [None, 0])
def test_noise_free_data_on_a_matrix_with_a_mean(shape, noise_var):
    A = gaussian_matrix(np.random.default_rng(0), *shape) + shape[0] ** -0.5
    estimate = solve(A, A[:, 0], noise_var=noise_var)
    np.testing.assert_allclose(estimate.mean, np.arange(shape[1]) == 0, atol=1e-9)


@pytest.mark.parametrize("noise_var", [None, 0, 1])
@pytest.mark.parametrize("prior", [None, priors.Gaussian(1), priors.Sparse(1), priors.Laplace()])
def test_degenerate_input_gives_finite_results(noise_var, prior):
    for A, y in [
        ([[2]], [1]),
        ([[1, 2, 3]], [1j]),
        ([[1], [1j]], [2, 2j]),
        ([[1, 1, 0], [0, 0, 0]], [3, 0]),
        (np.ones((13, 13)), np.arange(13)),
        (np.zeros((2, 3)), [1, 2]),
        (np.eye(3), [0, 0, 0]),
    ]:
        estimate = solve(A, y, prior=prior, noise_var=noise_var)
        assert np.isfinite([*estimate.mean, *np.sqrt(estimate.variance), estimate.noise_var]).all()
        assert np.any(y) or np.allclose(estimate.mean, 0)


def test_a_zero_column_is_not_claimed_to_be_known():
    rng = np.random.default_rng(0)
    A = gaussian_matrix(rng, 80, 160)
    y = observe(rng, A, 8, 30)[1][:, 0]
    plain, padded = solve(A, y), solve(np.column_stack([np.zeros(80), A]), y)
    np.testing.assert_allclose(padded.mean, [0, *plain.mean], atol=1e-12)
    assert padded.variance[0] == pytest.approx(np.mean(plain.mean**2), rel=0.01)


@pytest.mark.parametrize("prior", [priors.Sparse(15), priors.NonNegative(0.1), priors.Binary()])
@pytest.mark.parametrize("is_noise_given", [True, False])
def test_a_given_prior_is_used_as_well_as_by_vamp(prior, is_noise_given):
    model = sbl.Model(prior, matrices.IID(200, 150), snr_db=8)
    draw = model.sample(0)
    best = solve(draw.A, draw.y, "vamp", prior=prior, noise_var=model.noise_var)
    noise_var = model.noise_var if is_noise_given else None
    estimate = solve(draw.A, draw.y, prior=prior, noise_var=noise_var)
    assert error_db(estimate.mean, draw.x) < error_db(best.mean, draw.x) + 0.7
    assert estimate.noise_var == pytest.approx(model.noise_var, rel=0 if is_noise_given else 0.3)


def test_a_gaussian_prior_gives_the_exact_posterior():
    estimate = solve([[1, 1, 0], [0, 1, 1]], [1, 2], prior=priors.Gaussian(1), noise_var=1)
    np.testing.assert_allclose(estimate.variance, np.array([5, 4, 5]) / 8)
    assert (estimate.route, estimate.log_evidence) == ("lmmse", pytest.approx(-3.5650978372))


@pytest.mark.parametrize("field", ["real", "complex"])
def test_moves_and_averages_match_an_enumeration_of_supports(field):
    rng, kappa = np.random.default_rng(0), 0.5 if field == "real" else 1
    B = gaussian_matrix(rng, 6, 5, field) + 0.3
    y = observe(rng, B, 2, 5, 2)[1]
    size_costs, noise_var = np.append(0.7 * np.arange(6), np.inf), 0.3
    costs, means, squares = {}, [], []
    for mask in map(np.array, itertools.product([0, 1], repeat=5)):
        C = B * mask @ B.conj().T + noise_var * np.eye(6)
        fit = np.vdot(y, np.linalg.solve(C, y)).real + 2 * np.linalg.slogdet(C * np.pi / kappa)[1]
        costs[tuple(np.flatnonzero(mask))] = kappa * fit + size_costs[mask.sum()]
        gain = np.linalg.solve(C, B * mask).conj().T
        means.append(gain @ y)
        squares.append(abs(gain @ y) ** 2 + (mask * (1 - np.diag(gain @ B).real))[:, None])
    energies = np.sum(abs(B) ** 2, axis=0)
    model = SupportModel(B, y, kappa, energies, size_costs, noise_var, noise_var, GramRows(B))
    support = Support(model, np.array([1, 3]))
    moves = np.flatnonzero(np.isfinite(support.move_costs))
    assert len(moves) == 5 + 2 * 3
    np.testing.assert_allclose(
        support.move_costs[moves], [costs[tuple(support.after(move))] for move in moves]
    )
    weights = np.exp(-np.array(list(costs.values())))
    expected, square = (np.average(v, axis=0, weights=weights) for v in (means, squares))
    spread = square - abs(expected) ** 2
    mean, variance, *_ = average(support)
    assert np.all(abs(mean - expected) < 0.2 * np.sqrt(spread))
    np.testing.assert_allclose(variance, spread, rtol=0.25)


@pytest.mark.parametrize("form", [scipy.sparse.csr_array, aslinearoperator, PreparedMatrix])
def test_a_small_matrix_gives_one_result_in_any_form(form):
    rng = np.random.default_rng(0)
    A = rotated_matrix(rng, 80, 160, 10)
    y = observe(rng, A, 8, 30)[1]
    np.testing.assert_allclose(solve(form(A), y).mean, solve(A, y).mean, atol=1e-10)


def transform(singular_values, m, rng):
    rows, signs = rng.permutation(m)[: len(singular_values)], rng.choice([-1, 1], m)

    def back(z):
        return signs * scipy.fft.idct(np.bincount(rows, singular_values * z, m), norm="ortho")

    def forward(x):
        return singular_values * scipy.fft.dct(signs * x, norm="ortho")[rows]

    return LinearOperator((len(rows), m), forward, back, dtype=float)


@pytest.mark.parametrize("condition", [1, 30])
def test_a_large_operator_reaches_the_predicted_optimum(condition):
    rng, m, values = np.random.default_rng(0), 2**15, np.geomspace(1, 1 / condition, 2**14)
    A = transform(values, m, rng)
    x = rng.standard_normal(m) * (rng.random(m) < 0.1)
    y = A @ x + np.sqrt(1e-3) * np.std(A @ x) * rng.standard_normal(len(values))
    estimate = solve(A, y)
    model = sbl.Model(priors.BernoulliGaussian(0.1), matrices.Spectrum(values, m), snr_db=30)
    assert error_db(estimate.mean, x) == pytest.approx(sbl.predict(model).nmse_db, abs=0.6)
    assert np.sum((estimate.mean - x) ** 2) == pytest.approx(estimate.variance.sum(), rel=0.12)


@pytest.mark.parametrize("is_tall", [False, True])
def test_a_large_operator_with_a_gaussian_prior_gives_the_lmmse_mean(is_tall):
    rng, values = np.random.default_rng(0), np.geomspace(1, 0.1, 2**12)
    A = transform(values, 2**13, rng)
    A, gains = A.H if is_tall else A, 1 / (values**2 + 0.01)
    y = A @ rng.standard_normal(A.shape[1]) + 0.1 * rng.standard_normal(A.shape[0])
    estimate = solve(A, y, prior=priors.Gaussian(1), noise_var=0.01)
    assert error_db(estimate.mean, gains * (A.H @ y) if is_tall else A.H @ (gains * y)) < -60


def test_a_limit_on_iterations_is_obeyed():
    rng = np.random.default_rng(0)
    A = gaussian_matrix(rng, 80, 160)
    with pytest.warns(sbl.ConvergenceWarning, match="max_iter"):
        estimate = solve(A, observe(rng, A, 8, 30)[1], max_iter=3, keep_history=True)
    assert len(estimate.history) == estimate.iterations == 3
    np.testing.assert_array_equal(estimate.history[-1], estimate.mean)


@pytest.mark.parametrize("field", ["real", "complex"])
def test_error_bars_cover_components_that_fade_away(field):
    rng, covered, totals = np.random.default_rng(3), [], []
    for _ in range(12):
        A = gaussian_matrix(rng, 80, 200, field)
        x = gaussian_matrix(rng, 200, 1, field) * np.arange(1, 201)[:, None] ** -1.3
        estimate = solve(A, A @ x + 0.02 * np.linalg.norm(x) * gaussian_matrix(rng, 80, 1, field))
        errors = abs(estimate.mean - x) ** 2
        covered.append(errors < {"real": 3.84, "complex": 3.0}[field] * estimate.variance)
        totals.append(errors.sum() / estimate.variance.sum())
    assert np.mean(covered) > 0.88
    assert 0.7 < np.median(totals) < 1.4


def test_symbols_on_correlated_columns_are_found_by_exact_cavities():
    correlation = 0.9 ** abs(np.subtract.outer(np.arange(96), np.arange(96)))
    A = np.random.default_rng(3).standard_normal((80, 96)) @ np.linalg.cholesky(correlation).T
    model = sbl.Model(priors.Binary(np.geomspace(1, 0.01, 96)), A, snr_db=25, snapshots=2)
    draw = model.sample(1)
    estimate = solve(A, draw.y, prior=model.prior, noise_var=model.noise_var)
    assert estimate.route == "gvamp"
    np.testing.assert_allclose(estimate.mean, draw.x, atol=1e-3)


def test_zero_data_in_known_noise_leave_a_doubt():
    unit, scaled = (solve(np.eye(3), [0, 0, 0], noise_var=s).variance for s in (1, 1e12))
    np.testing.assert_allclose(scaled, 1e12 * unit, rtol=1e-6)
    assert 0.01 < unit.min() <= unit.max() < 1


def test_the_noise_does_not_collapse_for_a_dense_signal_on_a_square_matrix():
    rng = np.random.default_rng(0)
    for _ in range(12):
        A = gaussian_matrix(rng, 100, 100)
        x, y, noise_var = observe(rng, A, 100, 30)
        estimate = solve(A, y)
        assert estimate.noise_var > 0.1 * noise_var
        assert np.sum((estimate.mean - x) ** 2) < 6 * estimate.variance.sum()


def test_a_dense_signal_on_orthogonal_rows_is_not_taken_for_noise():
    rng = np.random.default_rng(0)
    for _ in range(10):
        A = dft_rows(rng.permutation(256)[:96], 256)
        x, y, noise_var = observe(rng, A, 256, 30)
        best = A.conj().T @ np.linalg.solve(A @ A.conj().T + noise_var * np.eye(96), y)
        estimate = solve(A, y)
        assert error_db(estimate.mean, x) < error_db(best, x) + 0.3
        assert np.sum(abs(estimate.mean - x) ** 2) < 1.7 * estimate.variance.sum()


def test_error_bars_cover_measured_channels(shared):
    responses = np.load(shared / "data/uwb_cir_apartment.npz")["iq_1"] @ [1, 1j]
    rng, covered = np.random.default_rng(0), []
    for x in responses[::10]:
        A = dft_rows(rng.permutation(256)[:96], 256)
        noise = 0.1 * np.linalg.norm(A @ x) * gaussian_matrix(rng, 96, 1, "complex")[:, 0]
        estimate = solve(A, A @ x + noise)
        covered.append(abs(estimate.mean - x) ** 2 < 3 * estimate.variance)
    assert np.mean(covered) > 0.84


def test_a_large_coherent_operator_is_never_called_converged():
    rng, n, m = np.random.default_rng(0), 2**12, 2**14
    low_pass = LinearOperator(
        (n, m),
        lambda x: scipy.fft.dct(x, norm="ortho")[:n],
        lambda z: scipy.fft.idct(z, n=m, norm="ortho"),
    )
    twins = scipy.sparse.hstack([scipy.sparse.eye(m // 2)] * 2)
    for A in (low_pass, twins):
        clean = A @ (rng.standard_normal(m) * (rng.random(m) < 0.03))
        with pytest.warns(sbl.ConvergenceWarning, match="correlations of .*33,554,432"):
            estimate = solve(A, clean + 0.2 * clean.std() * rng.standard_normal(len(clean)))
        assert estimate.status != "converged"


@pytest.mark.parametrize(
    ("points", "m", "field"), [([-1, 1], 8, "real"), ([0, 1, 3j], 5, "complex")]
)
def test_a_few_symbols_get_the_posterior_of_an_enumeration(points, m, field):
    rng, scales = np.random.default_rng(0), np.linspace(1, 2, m)
    chances = np.arange(1, len(points) + 1) / np.arange(len(points) + 1).sum()
    choices = np.array(list(itertools.product(range(len(points)), repeat=m)))
    A, every = gaussian_matrix(rng, m - 1, m, field) + 0.5, np.array(points)[choices] * scales
    y = A @ every[77] + gaussian_matrix(rng, m - 1, 1, field)[:, 0]
    misfits = np.sum(abs(y - every @ A.T) ** 2, axis=1) / (0.6 if field == "real" else 0.3)
    weights = chances[choices].prod(axis=1) * np.exp(-misfits)
    mean = np.average(every, axis=0, weights=weights)
    prior = priors.Constellation(points, scales**2, probabilities=chances)
    estimate = solve(A, y, prior=prior, noise_var=0.3)
    np.testing.assert_allclose(estimate.mean, mean, atol=1e-6)
    variance = np.average(abs(every - mean) ** 2, axis=0, weights=weights)
    np.testing.assert_allclose(estimate.variance, variance, atol=1e-6)


@pytest.mark.filterwarnings("ignore::sbltheory.ConvergenceWarning")
@pytest.mark.parametrize(("field", "snr_db"), [("real", 30), ("complex", 10)])
def test_error_bars_from_signs_include_the_unknown_norm(field, snr_db):
    output = sbl.outputs.Sign()
    model = sbl.Model(
        priors.Sparse(6), matrices.IID(300, 40), snr_db=snr_db, output=output, field=field
    )
    error = claimed = 0
    for draw in map(model.sample, range(30)):
        told = {"prior": model.prior, "noise_var": model.noise_var, "output": output}
        estimate = solve(draw.A, draw.y, **told)
        error += np.sum(abs(estimate.mean - draw.x) ** 2)
        claimed += estimate.variance.sum()
    assert 0.6 < error / claimed < 1.7


@pytest.mark.filterwarnings("ignore::sbltheory.ConvergenceWarning")
def test_a_search_that_loses_the_true_symbols_is_not_believed():
    model = sbl.Model(priors.QAM(16), matrices.IID(12, 24), snr_db=40)
    errors, variances = [], []
    for draw in map(model.sample, range(8)):
        estimate = solve(draw.A, draw.y, prior=model.prior, noise_var=model.noise_var)
        errors.append(abs(estimate.mean - draw.x) ** 2)
        variances.append(estimate.variance)
    assert np.mean(errors) == pytest.approx(np.mean(variances), rel=0.3)
