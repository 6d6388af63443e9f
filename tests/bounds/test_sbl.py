import mpmath as mp
import numpy as np
import pytest
import sympy

import sbltheory as sbl
from sbltheory import bounds, matrices, priors
from sbltheory.prediction.bounds import BOUNDS
from tests.oracles import dft_rows, exponential_covariance, gaussian_matrix, posterior_covariance

FIELDS = ["real", "complex"]


def precise_crb(A, p, noise_cov, kappa):
    with mp.workdps(120):
        A, N = mp.matrix(A), mp.matrix(noise_cov)
        W = (A * mp.diag(list(p)) * A.H + N) ** -1
        parts = [W * A[:, i] * A[:, i].H for i in range(A.cols)]
        parts.append(W * N / np.mean(noise_cov.diagonal()))
        inverse = mp.matrix([[kappa * mp.re(mp.fdot(X, Y.T)) for Y in parts] for X in parts]) ** -1
        return [float(inverse[i, i]) for i in range(len(parts))]


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("noise_var", [1e6, 0.5, 1e-12])
@pytest.mark.parametrize(("n", "m", "decades"), [(4, 7, 0), (4, 7, 2), (5, 3, 12), (4, 4, 6)])
def test_marginal_bound_matches_mpmath(field, noise_var, n, m, decades):
    rng = np.random.default_rng(m)
    units = np.geomspace(1e-6, 1e6, m)
    A, p = gaussian_matrix(rng, n, m, field) * units, np.logspace(0, -decades, m) / units**2
    noise_cov = noise_var * exponential_covariance(0.5, n)
    model = sbl.Model(priors.Gaussian(p), A, noise_cov=noise_cov, snapshots=3)
    expected = precise_crb(A, p, noise_cov, 3 * (0.5 if field == "real" else 1))
    assert bounds.information(model).crb() == pytest.approx(expected, rel=1e-6, abs=0)


def test_close_columns_take_the_root_and_exact_ones_mpmath():
    A = gaussian_matrix(np.random.default_rng(0), 4, 5)
    A[:, 1] = A[:, 0] + 1e-8 * A[:, 1]
    actual = bounds.information(sbl.Model(priors.Gaussian(1), A, noise_var=0.1)).crb()
    assert actual == pytest.approx(precise_crb(A, np.ones(5), 0.1 * np.eye(4), 0.5), rel=1e-5)
    exact = sympy.Matrix([[1, 1], [0, sympy.Rational(1, 2**60)], [0, 0]])
    actual = bounds.information(sbl.Model(priors.Gaussian(1), exact, noise_var=1)).crb()
    assert actual == pytest.approx(precise_crb(np.array(exact, float), [1, 1], np.eye(3), 0.5))


def test_a_tight_frame_loses_every_variance_however_strong():
    model = sbl.Model(priors.Gaussian([1e14, 1, 1, 1e-9]), dft_rows(range(4), 4), noise_var=1e-3)
    info = bounds.information(model)
    assert np.isinf(info.crb()).all()
    expected = (model.prior.variances + 1e-3) ** 2
    assert info.known("noise_var").crb("variances") == pytest.approx(expected, rel=1e-6)


def test_zero_variances_are_held_known():
    A = gaussian_matrix(np.random.default_rng(0), 3, 9)
    info = bounds.information(sbl.Model(priors.Gaussian([1, 2] + [0] * 7), A, noise_var=0.1))
    expected = precise_crb(A[:, :2], [1, 2], 0.1 * np.eye(3), 0.5)
    assert info.crb() == pytest.approx([*expected[:2], *[0] * 7, expected[2]])
    assert "held known" in repr(info)
    W = np.linalg.inv(A[:, :2] * [1, 2] @ A[:, :2].T + 0.1 * np.eye(3))
    assert info.matrix[:9, :9] == pytest.approx((A.T @ W @ A) ** 2 / 2)


@pytest.mark.parametrize("field", FIELDS)
def test_bounds_on_the_signal(field):
    rng = np.random.default_rng(1)
    A, p = gaussian_matrix(rng, 5, 7, field), rng.uniform(0.5, 2, 7)
    model = sbl.Model(priors.Gaussian(p), A, noise_var=0.5, snapshots=4)

    def per_component(info):
        return info.crb("x").reshape(-1, 7).sum(axis=0)

    expected = posterior_covariance(A, np.diag(p), 0.5 * np.eye(5)).diagonal().real
    hybrid = bounds.hybrid_information(model)
    assert per_component(bounds.bayesian_information(model)) == pytest.approx(expected)
    assert per_component(hybrid) == pytest.approx(expected)
    assert (hybrid.crb(["variances", "noise_var"]) < bounds.information(model).crb()).all()
    assert hybrid.crb("variances") == pytest.approx(p**2 / (2 if field == "real" else 4))
    oracle = per_component(bounds.conditional_information(model, support=[0, 1, 2]))
    assert oracle[:3] == pytest.approx(
        0.5 * np.linalg.inv(A[:, :3].conj().T @ A[:, :3]).diagonal().real
    )
    # The squared bias is quadratic in x, so ± the prior's axes average to the Bayesian bound.
    at_axes = [bounds.lmmse_error(model, x) for x in np.diag(np.sqrt(7 * p))]
    assert np.mean(at_axes, axis=0) == pytest.approx(expected)


@pytest.mark.parametrize("field", FIELDS)
def test_random_precisions_against_simulated_scores(field):
    rng, shape, rate, count = np.random.default_rng(0), 9.0, 3.0, 400_000
    kappa, parts = (0.5, 1) if field == "real" else (1, 2)
    model = sbl.Model(priors.Gaussian(1), [[0.0]], noise_var=1, snapshots=2, field=field)
    precision = rng.gamma(shape, 1 / rate, count)
    x = rng.standard_normal((2 * parts, count)) / np.sqrt(parts * precision)
    energy = (x**2).sum(axis=0)
    joint = bounds.random_precision_information(model, shape, rate).matrix.diagonal()
    score = (2 * kappa + shape - 1) / precision - kappa * energy - rate
    assert joint[[0, -1]] == pytest.approx(
        [np.var(2 * kappa * precision * x[0]), score.var()], rel=0.02
    )
    student = bounds.random_precision_information(model, shape, rate, integrated=True).matrix
    score = 2 * kappa * x[0] * (shape + 2 * kappa) / (rate + kappa * energy)
    assert student[0, 0] == pytest.approx(score.var(), rel=0.01)


@pytest.mark.parametrize("field", FIELDS)
def test_oracle_bound_of_a_family_matches_an_average(field):
    rng = np.random.default_rng(0)
    draws = [gaussian_matrix(rng, 12, 3, field) for _ in range(3000)]
    expected = 0.1 * np.mean([np.linalg.inv(A.conj().T @ A).trace().real for A in draws]) / 20
    for family in matrices.IID(12, 20), matrices.VarianceProfile(np.full((12, 20), 1 / 12)):
        model = sbl.Model(priors.Sparse(3), family, noise_var=0.1, field=field)
        table = bounds.curve(model, ["oracle-crb", "unbiased-crb"], of="x", samples=500)
        assert list(table.mse) == pytest.approx([expected, np.inf], rel=0.04)


def test_unbiased_bound_on_a_target():
    model = sbl.Model(priors.Gaussian(1), [[1, 1j, 0], [0, 0, 1]], noise_var=2)
    assert bounds.curve(model, "unbiased-crb", of="x", target=[3j, -3, 0]).mse[0] == pytest.approx(
        18
    )
    assert bounds.curve(model, "unbiased-crb", of="x", target=[1, -1j, 0]).mse[0] == np.inf


def test_curves_are_ordered_and_can_be_drawn():
    model = sbl.Model(priors.Gaussian(1), matrices.IID(6, 8), snr_db=10, snapshots=50)
    table = bounds.curve(model, snr_db=[0, 20], samples=4)
    assert (table.mse[:2].to_numpy() > table.mse[2:].to_numpy()).all()
    assert len(sbl.plot(table).get_legend().get_texts()) == 2
    hybrid, joint, student = bounds.curve(model, of="x", shape=3).mse
    assert joint < student < hybrid
    assert list(bounds.curve(model, list(BOUNDS)[:2], of="x").mse) == [hybrid, hybrid]
    assert bounds.curve(model, "marginal-crb", n=[3]).mse[0] == np.inf


def test_other_models_are_refused():
    correlated = priors.Gaussian(covariance=[[1, 0.5], [0.5, 1]])
    with pytest.raises(sbl.AssumptionError, match="independent"):
        bounds.information(sbl.Model(correlated, np.eye(2), noise_var=1))
    with pytest.raises(sbl.AssumptionError, match="singular covariance"):
        bounds.information(sbl.Model(priors.Gaussian(1), np.ones((2, 3)), noise_var=0))
    with pytest.raises(sbl.AssumptionError, match="Gaussian prior"):
        bounds.curve(sbl.Model(priors.Sparse(1), np.eye(2), noise_var=1), "bayesian-crb", of="x")


@pytest.mark.parametrize("noise_var", [1, 1e-16])
@pytest.mark.parametrize("covariance", [np.eye(4), exponential_covariance(0.7, 4)])
def test_bayesian_bound_at_any_snr(noise_var, covariance):
    A = gaussian_matrix(np.random.default_rng(0), 2, 4, "complex")
    model = sbl.Model(priors.Gaussian(covariance=covariance), A, noise_var=noise_var)
    expected = posterior_covariance(A, covariance, noise_var * np.eye(2)).diagonal().real
    assert 2 * bounds.bayesian_information(model).crb()[:4] == pytest.approx(expected)


@pytest.mark.parametrize("fault", ["close pair", "weak column"])
def test_oracle_bound_counts_rare_supports(fault):
    rng = np.random.default_rng(1)
    A = rng.standard_normal((60, 400))
    A[:, 1] = 1e-4 * rng.standard_normal(60) + (fault == "close pair") * A[:, 0]
    G, (i, j) = A.T @ A, np.triu_indices(400, 1)
    expected = np.mean((G[i, i] + G[j, j]) / (G[i, i] * G[j, j] - G[i, j] ** 2)) / 400
    model = sbl.Model(priors.Sparse(2), A, noise_var=1)
    assert sbl.predict(model, "oracle-crb", samples=600).mse == pytest.approx(expected, rel=0.2)


@pytest.mark.parametrize("copied", [0, 1])
def test_one_equal_pair_or_zero_column_makes_the_mean_infinite(copied):
    A = np.random.default_rng(0).standard_normal((30, 100))
    A[:, 1] = copied * A[:, 0]
    model = sbl.Model(priors.Sparse(2), A, noise_var=1)
    result = sbl.predict(model, "oracle-crb")
    assert result.mse == result.per_component[1] == np.inf
    assert np.isnan(result.per_component[2:]).all()
    assert bounds.curve(model, "marginal-crb").mse[0] == np.inf


def test_marginal_curve_averages_over_all_supports():
    A = gaussian_matrix(np.random.default_rng(0), 4, 5)
    each = [
        precise_crb(A[:, [i, j]], [1, 1], np.eye(4), 0.5)[:2] for i in range(5) for j in range(i)
    ]
    table = bounds.curve(sbl.Model(priors.Sparse(2), A, noise_var=1), "marginal-crb")
    assert table.mse[0] == pytest.approx(np.sum(each) / 10 / 5)


@pytest.mark.parametrize(("field", "k"), [("real", 5), ("complex", 6)])
def test_oracle_bound_diverges_without_spare_rows(field, k):
    model = sbl.Model(priors.Sparse(k), matrices.RowOrthogonal(6, 20), noise_var=1, field=field)
    assert sbl.predict(model, "oracle-crb").mse == np.inf


def test_a_mean_that_sampling_cannot_settle_is_refused():
    # With one row, the bound is the inverse of a chi-squared variable, whose mean is infinite.
    model = sbl.Model(priors.Gaussian(1), matrices.VarianceProfile([[1.0]]), noise_var=1)
    with pytest.raises(sbl.AssumptionError, match="rare supports or matrices"):
        sbl.predict(model, "unbiased-crb")
