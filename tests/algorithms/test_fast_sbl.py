import numpy as np
import pytest

import sbltheory as sbl
from sbltheory import matrices, priors
from sbltheory.algorithms import solve
from tests.oracles import exponential_covariance, gaussian_matrix, posterior_covariance


def fast(A, y, **options):
    return solve(A, y, "fast-sbl", **options)


@pytest.mark.parametrize("c", [1e-12, 1, 1e12])
@pytest.mark.parametrize("column", [1, 1e6])
def test_units(c, column):
    estimate = fast(np.diag([column, 1, 1]), c * np.array([3, 0.5, -2]), noise_var=c**2)
    np.testing.assert_allclose(estimate.prior_variances / c**2, [8 / column**2, 0, 3])
    np.testing.assert_allclose(estimate.mean / c, [8 / 3 / column, 0, -1.5])


@pytest.mark.parametrize(
    ("A", "y", "variances", "mean"),
    [
        (np.eye(3), [0.5, -0.2, 0.1], [0, 0, 0], [0, 0, 0]),
        (np.eye(3), [0, 0, 0], [0, 0, 0], [0, 0, 0]),
        ([[1, 1, 0], [0, 0, 0]], [3, 0], [8, 0, 0], [8 / 3, 0, 0]),
        (np.eye(4)[:, [2, 0, 3, 1]], [0, 0, 3, 0], [8, 0, 0, 0], [8 / 3, 0, 0, 0]),
        ([[1], [1j]], [2, 2j], [3.5], [1.75]),
    ],
)
def test_small_cases(A, y, variances, mean):
    estimate = fast(A, y, noise_var=1)
    np.testing.assert_allclose(estimate.prior_variances, variances, atol=1e-12)
    np.testing.assert_allclose(estimate.mean, mean, atol=1e-12)


def test_a_given_prior_is_held():
    estimate = fast([[1, 1, 0], [0, 1, 1]], [1, 2], prior=priors.Gaussian(1), noise_var=1)
    np.testing.assert_allclose(estimate.variance, np.array([5, 4, 5]) / 8)
    assert estimate.log_evidence == pytest.approx(-3.5650978372)


@pytest.mark.filterwarnings("ignore::sbltheory.ConvergenceWarning")
@pytest.mark.parametrize(("field", "snapshots"), [("real", 1), ("complex", 1), ("complex", 3)])
@pytest.mark.parametrize("max_iter", [1, None])
@pytest.mark.parametrize("start", [{}, {"prior": priors.Gaussian(0.1), "learn": "prior"}])
def test_outputs_agree_with_a_dense_solve_and_are_stationary(field, snapshots, max_iter, start):
    noise_cov = 1e-3 * exponential_covariance(0.5, 60)
    model = sbl.Model(
        priors.Sparse(6),
        matrices.IID(60, 250),
        noise_cov=noise_cov,
        field=field,
        snapshots=snapshots,
    )
    draw = model.sample(0)
    A, y = draw.A, draw.y.reshape(60, -1)
    estimate = fast(A, y, noise_cov=noise_cov, max_iter=max_iter, tol=1e-9, **start)
    p, kappa = estimate.prior_variances, 0.5 if field == "real" else 1
    C = A * p @ A.conj().T + noise_cov
    Q, S = A.conj().T @ np.linalg.solve(C, y), np.diag(A.conj().T @ np.linalg.solve(C, A)).real
    log_det = snapshots * np.linalg.slogdet(C * np.pi / kappa)[1]
    variance = posterior_covariance(A, np.diag(p), noise_cov).diagonal().real
    np.testing.assert_allclose(estimate.mean, p[:, None] * Q, atol=1e-9)
    np.testing.assert_allclose(estimate.variance[:, 0], variance, atol=1e-10)
    assert estimate.log_evidence == pytest.approx(
        -kappa * (np.vdot(y, np.linalg.solve(C, y)).real + log_det)
    )
    assert estimate.status == ("max_iter" if max_iter else "converged")
    if not max_iter:
        ratio = np.mean(abs(Q) ** 2, axis=1) / S
        assert ratio.max() < 1.001
        assert ratio[p * S > 1e-3].min() > 0.999


@pytest.mark.parametrize("field", ["real", "complex"])
def test_the_learned_noise_does_not_collapse(field):
    model = sbl.Model(priors.Sparse(10), matrices.IID(100, 200), snr_db=35, field=field)
    draw = model.sample(0)
    estimate = fast(draw.A, draw.y, keep_history=True)
    assert 0.6 < estimate.noise_var / model.noise_var < 1.5
    assert np.linalg.norm(estimate.mean - draw.x) < 10 ** (-30 / 20) * np.linalg.norm(draw.x)
    assert len(estimate.history) == estimate.iterations
    np.testing.assert_allclose(estimate.history[-1], estimate.mean, atol=1e-8)


@pytest.mark.parametrize("noise_var", [None, 0])
def test_noise_free_data_on_a_matrix_with_a_mean(noise_var):
    A = gaussian_matrix(np.random.default_rng(0), 50, 100) + 50**-0.5
    estimate = fast(A, A[:, 0], noise_var=noise_var)
    np.testing.assert_allclose(estimate.mean, np.arange(100) == 0, atol=1e-9)
