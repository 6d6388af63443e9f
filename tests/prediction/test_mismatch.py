import numpy as np
import pytest

import sbltheory as sbl
from sbltheory import matrices, priors
from sbltheory.validation import simulate
from tests.oracles import exponential_covariance, gaussian_matrix

N, M = 60, 100
TRUE, BELIEVED = np.geomspace(1, 0.02, M), np.r_[np.linspace(0.2, 0.5, M - 3), 0, 0, 0]


def dense_errors(A, true_cov, true_noise, cov, noise):
    gain = cov @ A.conj().T @ np.linalg.inv(A @ cov @ A.conj().T + noise)
    missed = np.eye(len(cov)) - gain @ A
    actual = missed @ true_cov @ missed.conj().T + gain @ true_noise @ gain.conj().T
    return actual.diagonal().real, (missed @ cov).diagonal().real


def test_own_matrix_matches_a_dense_solve():
    A = gaussian_matrix(np.random.default_rng(0), N, M, "complex")
    covariances = exponential_covariance(0.7j, M), 0.1 * exponential_covariance(0.5, N)
    model = sbl.Model(priors.Gaussian(covariance=covariances[0]), A, noise_cov=covariances[1])
    prediction = sbl.predict(model, assumed=sbl.Model(priors.Gaussian(BELIEVED), A, noise_var=0.01))
    actual, reported = dense_errors(A, *covariances, np.diag(BELIEVED), 0.01 * np.eye(N))
    np.testing.assert_allclose(prediction.per_component, actual, rtol=1e-9)
    assert prediction.reported_mse == pytest.approx(reported.mean(), rel=1e-9)


@pytest.mark.parametrize(
    ("family", "kind"),
    [
        (matrices.IID(N, M), "limit"),
        (matrices.Correlated(exponential_covariance(0.7, N), np.full(M, 2)), "limit"),
        (matrices.Spectrum(np.geomspace(2, 0.2, N), M), "limit"),
        (
            matrices.VarianceProfile(
                np.random.default_rng(0).random((N, M)) * np.linspace(0, 0.1, M)
            ),
            "limit",
        ),
        (
            matrices.RowCovariances(
                [exponential_covariance(r, M) / N for r in np.linspace(0, 0.6, N)]
            ),
            "limit",
        ),
        (matrices.PartialDFT(N, M), "average"),
    ],
    ids=repr,
)
def test_families_match_dense_solves(family, kind):
    model = sbl.Model(priors.Gaussian(TRUE), family, noise_var=0.05, field="complex")
    prediction = sbl.predict(
        model, assumed=model.replace(prior=priors.Gaussian(BELIEVED), noise_var=0.005)
    )
    covariances = np.diag(TRUE), 0.05 * np.eye(N), np.diag(BELIEVED), 0.005 * np.eye(N)
    actual, reported = np.mean(
        [dense_errors(model.sample(seed).A, *covariances) for seed in range(60)], axis=0
    )
    assert prediction.kind == kind
    assert (prediction.mse, prediction.reported_mse) == pytest.approx(
        (actual.mean(), reported.mean()), rel=0.02
    )
    np.testing.assert_allclose(prediction.per_component, actual, rtol=0.12)


@pytest.mark.parametrize("matrix", [matrices.IID(N, M), matrices.RowOrthogonal(N, M)], ids=repr)
@pytest.mark.parametrize(
    ("prior", "field"),
    [
        (priors.BernoulliGaussian(0.2, TRUE), "complex"),
        (priors.QAM(4), "complex"),
        (priors.NonNegative(0.3), "real"),
    ],
    ids=str,
)
def test_assuming_the_truth_gives_the_matched_result(matrix, prior, field):
    model = sbl.Model(prior, matrix, snr_db=8, field=field)
    prediction = sbl.predict(model, assumed=model)
    assert [prediction.mse, prediction.reported_mse] == pytest.approx(
        [sbl.predict(model).mse] * 2, rel=1e-8
    )


@pytest.mark.parametrize("method", ["amp", "vamp"])
@pytest.mark.parametrize("iterations", [2, None])
@pytest.mark.parametrize(
    "believed",
    [priors.Laplace(0.1), priors.BernoulliGaussian(0.5, np.linspace(2, 1, 300))],
    ids=repr,
)
def test_a_wrong_prior_and_noise_agree_with_simulation(method, iterations, believed):
    model = sbl.Model(priors.Sparse(60), matrices.IID(200, 300), snr_db=12)
    assumed = model.replace(prior=believed, noise_var=3 * model.noise_var)
    row = simulate(
        model, method, assumed=assumed, iterations=iterations, trials=25, workers=1
    ).iloc[0]
    assert abs(row.simulated_mse - row.mse) < 3 * row.simulated_stderr + 0.03 * row.mse


@pytest.mark.parametrize("field", ["real", "complex"])
@pytest.mark.parametrize(
    "matrix", [matrices.IID(150, 300), matrices.RowOrthogonal(150, 300)], ids=repr
)
def test_lasso_agrees_with_the_convex_solver(field, matrix):
    model = sbl.Model(priors.Sparse(30), matrix, snr_db=15, field=field)
    row = simulate(model, penalty=0.1, trials=25, workers=1).iloc[0]
    assert row.method == "lasso"
    assert abs(row.simulated_mse - row.mse) < 3 * row.simulated_stderr + 0.03 * row.mse


def test_the_assumed_noise_keeps_its_ratio_along_a_sweep():
    model = sbl.Model(priors.Gaussian(TRUE), matrices.IID(N, M), noise_var=1)
    swept = sbl.curve(model, assumed=model.replace(noise_var=4), noise_var=[0.01]).mse[0]
    assert swept == pytest.approx(
        sbl.predict(model.replace(noise_var=0.01), assumed=model.replace(noise_var=0.04)).mse
    )


def test_a_target_is_refused_when_the_errors_share_a_bias():
    model = sbl.Model(priors.NonNegative(0.2), matrices.IID(N, M), snr_db=20)
    with pytest.raises(sbl.AssumptionError, match="share a bias"):
        sbl.predict(model, penalty=0.1, target=np.ones(M))


def test_the_fixed_point_is_that_of_the_method_asked_for():
    model = sbl.Model(priors.BernoulliGaussian(0.1), matrices.IID(500, 1000), snr_db=30)
    options = {"method": "vamp", "assumed": model.replace(snr_db=45)}
    assert sbl.predict(model, **options).mse == pytest.approx(
        sbl.predict(model, iterations=300, **options).mse, rel=1e-4
    )


def test_an_assumed_model_with_another_spectrum_is_refused():
    model = sbl.Model(priors.Gaussian(1), matrices.Spectrum(np.ones(N), M), snr_db=10)
    with pytest.raises(ValueError, match="own matrix"):
        sbl.predict(model, assumed=model.replace(matrix=matrices.Spectrum(np.full(N, 10), M)))
