import numpy as np
import pytest
from scipy.stats import multivariate_normal

import sbltheory as sbl
from sbltheory import matrices, priors
from sbltheory.algorithms import PreparedMatrix, solve
from tests.oracles import exponential_covariance, gaussian_matrix


def test_lmmse_on_a_small_wide_problem():
    estimate = solve([[1, 1, 0], [0, 1, 1]], [1, 2], "lmmse", prior=priors.Gaussian(1), noise_var=1)
    np.testing.assert_allclose(estimate.mean, np.array([1, 6, 5]) / 8)
    np.testing.assert_allclose(estimate.variance, np.array([5, 4, 5]) / 8)
    assert estimate.log_evidence == pytest.approx(
        multivariate_normal(cov=[[3, 1], [1, 3]]).logpdf([1, 2])
    )


def test_log_evidence_with_coloured_noise_and_snapshots():
    rng = np.random.default_rng(0)
    A, y, noise_cov = (
        rng.standard_normal((6, 2)),
        rng.standard_normal((6, 3)),
        2 * exponential_covariance(0.6, 6),
    )
    estimate = solve(A, y, "lmmse", prior=priors.Gaussian(1), noise_cov=noise_cov)
    assert estimate.log_evidence == pytest.approx(
        multivariate_normal(cov=A @ A.T + noise_cov).logpdf(y.T).sum()
    )


@pytest.mark.parametrize("method", ["lmmse", "amp", "vamp"])
@pytest.mark.parametrize("n", [60, 200])
@pytest.mark.parametrize("correlation", [0, 0.5j])
def test_a_gaussian_prior_leads_to_the_lmmse_mean(method, n, correlation):
    scale = np.geomspace(1, 0.3, 100)
    prior_cov = np.outer(scale, scale) * exponential_covariance(correlation, 100)
    noise_cov = 0.01 * exponential_covariance(correlation, n)
    prior = priors.Gaussian(covariance=prior_cov)
    draw = sbl.Model(prior, matrices.IID(n, 100), noise_cov=noise_cov).sample(1)
    cross = prior_cov @ draw.A.conj().T
    expected = cross @ np.linalg.solve(draw.A @ cross + noise_cov, draw.y)
    estimate = solve(draw.A, draw.y, method, prior=prior, noise_cov=noise_cov)
    assert estimate.status == "converged"
    assert np.linalg.norm(estimate.mean - expected) < 1e-5 * np.linalg.norm(expected)


@pytest.mark.parametrize("method", ["amp", "vamp"])
@pytest.mark.parametrize("field", ["real", "complex"])
def test_noise_free_recovery_is_exact_in_any_units(method, field):
    draw = sbl.Model(priors.Sparse(10), matrices.IID(100, 200), noise_var=0, field=field).sample(0)
    for a, c in [(1, 1), (1e12, 1), (1, 1e-12)]:
        estimate = solve(
            a * draw.A, a * c * draw.y, method, prior=priors.Sparse(10, c**2), noise_var=0
        )
        np.testing.assert_allclose(estimate.mean / c, draw.x, atol=1e-10)


@pytest.mark.parametrize("method", ["lmmse", "amp", "vamp"])
def test_zero_data_and_a_zero_matrix(method):
    A, prior = gaussian_matrix(np.random.default_rng(0), 30, 50), priors.BernoulliGaussian(0.2)
    assert not solve(A, np.zeros(30), method, prior=prior, noise_var=0.1).mean.any()
    np.testing.assert_allclose(
        solve(0 * A, np.ones(30), method, prior=prior, noise_var=1).variance, 0.2
    )


def test_undamped_amp_off_its_home_ground_says_so_and_vamp_recovers():
    A = gaussian_matrix(np.random.default_rng(0), 50, 100) + 50**-0.5
    known = {"prior": priors.BernoulliGaussian(0.02), "noise_var": 1e-10}
    with pytest.warns(sbl.ConvergenceWarning, match="diverged"):
        assert solve(A, A[:, 0], "amp", damping=1, **known).status == "diverged"
    np.testing.assert_allclose(
        solve(A, A[:, 0], "vamp", **known).mean, np.arange(100) == 0, atol=1e-6
    )


def test_vamp_damps_itself_where_the_plain_iteration_diverges():
    known = {"prior": priors.Gaussian([100, 1, 0.01]), "noise_var": 1}
    A, y = np.diag([3.0, 0, 0]), [1.0, 0, 0]
    with pytest.warns(sbl.ConvergenceWarning):
        solve(A, y, "vamp", damping=1, **known)
    np.testing.assert_allclose(solve(A, y, "vamp", **known).mean, [300 / 901, 0, 0], atol=1e-5)


def test_max_iter_warns_and_keeps_the_history():
    draw = sbl.Model(priors.Sparse(10), matrices.IID(100, 200), snr_db=30).sample(0)
    with pytest.warns(sbl.ConvergenceWarning, match="max_iter"):
        estimate = solve(
            draw.A,
            draw.y,
            "amp",
            prior=priors.Sparse(10),
            noise_var=1e-4,
            max_iter=3,
            keep_history=True,
        )
    assert (estimate.status, estimate.iterations, len(estimate.history)) == ("max_iter", 3, 3)
    np.testing.assert_array_equal(estimate.history[-1], estimate.mean)


def test_oracle_and_a_prepared_matrix_with_changing_priors():
    A, y = PreparedMatrix(np.eye(3)), [2.0, 4, 6]
    for support in ([0, 2], [True, False, True]):
        estimate = solve(
            A, y, "oracle", prior=priors.BernoulliGaussian(0.5), noise_var=1, support=support
        )
        np.testing.assert_allclose(estimate.mean, [1, 0, 3])
    assert not solve(A, y, "oracle", prior=priors.Sparse(1), noise_var=1, support=[]).mean.any()
    for variance in (1, 3):
        estimate = solve(A, y, "lmmse", prior=priors.Gaussian(variance), noise_var=1)
        np.testing.assert_allclose(estimate.mean, np.multiply(y, variance / (variance + 1)))


def test_the_oracle_uses_the_mean_and_variance_of_the_non_zeros():
    prior = priors.GaussianMixture([0.8, 0.2], [0, 0.5], means=[0, 3])
    estimate = solve(np.eye(2), [5, 1], "oracle", prior=prior, noise_var=0.5, support=[0])
    np.testing.assert_allclose([estimate.mean, estimate.variance], [[4, 0], [0.25, 0]])
