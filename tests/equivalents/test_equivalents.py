import numpy as np
import pytest

import sbltheory as sbl
from sbltheory import equivalents, matrices, priors
from tests.oracles import exponential_covariance, gaussian_matrix, posterior_covariance

N, M = 30, 48
VARIANCES = np.geomspace(1, 0.02, M)
PROFILE = np.random.default_rng(0).random((N, M)) ** 3 * np.linspace(0.2, 2, N)[:, None] / N
FAMILIES = [
    matrices.IID(N, M),
    matrices.IID(2 * M, M),
    matrices.VarianceProfile(PROFILE),
    matrices.Correlated(exponential_covariance(0.6, N), exponential_covariance(0.5 + 0.4j, M)),
    matrices.RowCovariances(
        [exponential_covariance(1j * r, M) / N for r in np.linspace(-0.3, 0.8, N)]
    ),
    matrices.RowOrthogonal(N, M),
    matrices.Spectrum(np.geomspace(2, 0.2, N), M),
]


def compare_with_dense_solves(model, prior_cov, noise_cov, target, bias):
    predicted = equivalents.equivalent(model, target=target)
    target = np.eye(M) if target is None else target
    variances, log_dets, energies = [], [], []
    for seed in range(300):
        A = model.sample(seed).A
        covariance = posterior_covariance(A, prior_cov, noise_cov)
        variances.append(np.sum(target @ covariance * target.conj(), axis=1).real)
        log_dets.append(-np.linalg.slogdet(covariance)[1])
        energies.append(np.sum(A @ prior_cov * A.conj()).real)
    variances = np.array(variances)
    assert variances.mean() == pytest.approx(predicted.mse, rel=bias)
    np.testing.assert_allclose(variances.mean(axis=0), predicted.per_component, rtol=bias + 0.06)
    assert variances.mean(axis=1).std() == pytest.approx(predicted.scatter, rel=0.16)
    assert np.mean(variances.std(axis=0) / predicted.component_scatter) == pytest.approx(
        1, abs=0.08
    )
    assert np.mean(log_dets) == pytest.approx(predicted.log_det, abs=20 * bias)
    assert np.mean(energies) == pytest.approx(model.signal_energy, rel=0.02)


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
def test_every_quantity_matches_dense_solves(family):
    model = sbl.Model(priors.Gaussian(VARIANCES), family, noise_var=0.02)
    compare_with_dense_solves(model, np.diag(VARIANCES), 0.02 * np.eye(family.n), None, bias=0.04)


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
def test_correlated_prior_coloured_noise_and_target_match_dense_solves(family):
    prior_cov = np.sqrt(np.outer(VARIANCES, VARIANCES)) * exponential_covariance(0.3 - 0.5j, M)
    noise_cov = np.diag(np.linspace(0.005, 0.1, family.n))
    if not isinstance(family, matrices.VarianceProfile | matrices.RowCovariances):
        noise_cov = np.sqrt(noise_cov) @ exponential_covariance(0.7j, family.n) @ np.sqrt(noise_cov)
    model = sbl.Model(priors.Gaussian(covariance=prior_cov), family, noise_cov=noise_cov)
    target = gaussian_matrix(np.random.default_rng(1), 6, M, "complex")
    compare_with_dense_solves(model, prior_cov, noise_cov, target, bias=0.02)


@pytest.mark.parametrize("noise_var", [1e-16, 1e-3, 1e4])
@pytest.mark.parametrize("n", [N, 2 * M])
def test_the_general_solver_reduces_to_the_scalar_ones(n, noise_var):
    columns, rows = exponential_covariance(0.7, M), np.linspace(0.5, 2, n)
    pairs = [
        (
            equivalents.variance_profile(VARIANCES, np.full((n, M), 1 / n), noise_var),
            equivalents.iid(VARIANCES, n, noise_var),
        ),
        (
            equivalents.general(VARIANCES, rows[:, None, None] * columns / n, noise_var),
            equivalents.kronecker(VARIANCES, rows, columns, noise_var),
        ),
    ]
    for general, scalar in pairs:
        for name in ("per_component", "log_det", "scatter", "component_scatter", "stability"):
            np.testing.assert_allclose(
                getattr(general, name), getattr(scalar, name), rtol=1e-8, err_msg=name
            )


def test_equal_variances_make_the_haar_equivalent_exact():
    result = equivalents.right_invariant(np.ones(10), np.ones(5), 1.0)
    assert result.mse == pytest.approx(0.75, rel=1e-13)
    assert result.log_det == pytest.approx(5 * np.log(2), rel=1e-13)
    assert result.scatter < 1e-8


def test_a_partial_dft_with_a_profile_has_no_equivalent():
    model = sbl.Model(priors.Gaussian(VARIANCES), matrices.PartialDFT(N, M), snr_db=20)
    with pytest.raises(sbl.AssumptionError, match="no deterministic equivalent"):
        equivalents.equivalent(model)


def test_bp_is_exact_on_a_tree_and_mean_field_is_too_small():
    A, variances = (
        np.array([[1.0, 2, 0, 0], [0, 1j, 3, 0], [0, 0.5, 0, 1]]),
        np.array([1, 2, 0.5, 4]),
    )
    noise = np.array([0.1, 0.2, 0.05])
    model = sbl.Model(priors.Gaussian(variances), A, noise_cov=noise)
    exact = posterior_covariance(A, np.diag(variances), np.diag(noise))
    np.testing.assert_allclose(equivalents.bp_variances(model), exact.diagonal().real, rtol=1e-9)
    mean_field = 1 / np.linalg.inv(exact).diagonal().real
    np.testing.assert_allclose(equivalents.mean_field_variances(model), mean_field, rtol=1e-9)
    assert sbl.predict(model, "save").reported_mse < sbl.predict(model, "bp").mse


def test_bp_on_one_loop_gives_the_golden_ratio_value():
    model = sbl.Model(priors.Gaussian(1), [[1, 1], [1, -1]], noise_var=1)
    prediction = sbl.predict(model, "bp")
    assert (prediction.reported_mse, prediction.mse) == pytest.approx((5**-0.5, 1 / 3), rel=1e-9)


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
@pytest.mark.parametrize("variances", [equivalents.bp_variances, equivalents.mean_field_variances])
def test_reported_variances_of_a_family_match_those_of_its_draws(family, variances):
    model = sbl.Model(priors.Gaussian(VARIANCES), family, noise_var=0.05, field="complex")
    drawn = [variances(model.replace(matrix=model.sample(seed).A)).mean() for seed in range(10)]
    assert np.mean(drawn) == pytest.approx(variances(model).mean(), rel=0.08)


def test_quadratic_form_matches_enumeration_over_signs():
    B = np.array([[2.0, 1, 0], [1, -1, 3], [0, 3, 0.5]])
    signs = 1 - 2 * (np.arange(8)[:, None] >> np.arange(3) & 1)
    values = np.sum(signs @ B * signs, axis=1) / 3
    assert equivalents.quadratic_form(B, fourth_moment=1) == pytest.approx(
        (values.mean(), values.var())
    )


def test_bp_variances_settle_on_a_square_matrix_at_high_snr():
    # With equal |A_ki| every message is the same, and solves V (1 + 15 / (noise + 15 V)) = 1.
    model = sbl.Model(priors.Gaussian(1), np.ones((16, 16)), noise_var=1e-8)
    message = (np.sqrt(1e-16 + 60e-8) - 1e-8) / 30
    expected = 1 / (1 + 16 / (1e-8 + 15 * message))
    np.testing.assert_allclose(equivalents.bp_variances(model), expected, rtol=1e-8)
