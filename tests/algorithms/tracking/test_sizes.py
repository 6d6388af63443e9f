import numpy as np
import pytest

from algorithms.tracking import TRACKERS, StateSpace, state_space_information, track
from sbltheory.fields import normal
from sbltheory.matrices import KroneckerProduct
from sbltheory.priors import Gaussian
from tests.algorithms.tracking.dense import ar_joint, conditioned, log_likelihood, sparse_case

TOLD = {"prior": Gaussian(1), "correlation": 0.9, "noise_var": 1e-8}


@pytest.mark.parametrize("field", ["real", "complex"])
@pytest.mark.parametrize("fresh", [False, True])
@pytest.mark.parametrize("lag", [-9, -2, 0, None])
def test_many_rows_give_the_dense_posterior(field, fresh, lag):
    A, _, Y, told = sparse_case(0, n=40, m=3, k=3, T=5, field=field, fresh=fresh)
    law = ar_joint(A, 5, told["correlation"], np.ones(3), told["noise_var"])
    found, (mean, covariance, _) = track(A, Y, "kalman", lag=lag, **told), conditioned(law, Y, lag)
    np.testing.assert_allclose(found.mean, mean, atol=1e-9)
    np.testing.assert_allclose(found.variance, covariance.diagonal(0, 1, 2).real, atol=1e-9)
    assert found.log_evidence == pytest.approx(log_likelihood(law, Y, field))


@pytest.mark.parametrize("field", ["real", "complex"])
def test_the_diagonal_filter_keeps_its_digits_with_no_matrix_of_the_states(field):
    A = normal(np.random.default_rng(0), (3, 30_000), field)
    p = np.append([1, 1e-3], np.full(29_998, 1e-22))
    Y = np.array([A[:, 0] + 0.01 * A[:, 1], [np.nan] * 3])
    told = {"prior": Gaussian(p), "correlation": 0.9, "noise_var": 1e-10}
    found = track(A, Y, "diagonal-kalman", **told)
    covariance = np.linalg.inv(A[:, :2].conj().T @ A[:, :2] / 1e-10 + np.diag(1 / p[:2]))
    np.testing.assert_allclose(found.variance[0, :2], covariance.diagonal().real, rtol=1e-6)
    np.testing.assert_allclose(found.mean[:, :2], [[1, 0.01], [0.9, 0.009]], rtol=1e-5)


def test_the_exact_filter_forms_no_matrix_of_the_rows():
    A = normal(np.random.default_rng(0), (100_000, 2), "real")
    np.testing.assert_allclose(track(A, [A @ [1, 2]], **TOLD).mean, [[1, 2]])


@pytest.mark.parametrize(
    ("steps", "n", "m", "method", "lag", "message"),
    [
        (2, 30_000, 2, "auto", 0, "30,000 measurements"),
        (2, 30_000, 2, "diagonal-kalman", 0, "30,000 measurements"),
        (300_000, 1, 2000, "kalman", 0, "the estimates"),
        (20_000, 1, 2, "kalman", 10_000, "shorter lag"),
        (20_000, 1, 2, "auto", 10_000, "shorter lag"),
        (100, 1, 5000, "auto", None, "full smoothing"),
    ],
)
def test_oversized_records_are_refused(steps, n, m, method, lag, message):
    told = {name: TOLD[name] for name in TRACKERS[method].needs}
    with pytest.raises(ValueError, match=message):
        track(np.ones((n, m)), np.ones((steps, n)), method, lag=lag, **told)


@pytest.mark.parametrize("method", sorted(TRACKERS.keys() - {"dar-sbl"}))
def test_a_huge_product_is_refused_before_it_is_formed(method):
    with pytest.raises(ValueError, match='"dar-sbl"'):
        track(KroneckerProduct([np.ones((10, 100))] * 3), np.ones((2, 1000)), method)


def test_the_information_of_an_endless_record_is_refused():
    def build(theta):
        return StateSpace(
            transition=0.5, process_cov=1, observation=1, noise_cov=theta[0], initial_cov=1
        )

    with pytest.raises(ValueError, match="at most 1,000,000"):
        state_space_information(build, [1], steps=10**9)
