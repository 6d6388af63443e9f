import tracemalloc

import numpy as np
import pytest

from algorithms.tracking import Tracker, track
from sbltheory.fields import normal
from sbltheory.priors import Gaussian
from tests.algorithms.tracking.dense import ar_joint, conditioned, draw, joint, log_likelihood


def case(field, fresh, T=9, n=2, m=3, noise=0.2):
    rng = np.random.default_rng(1)
    f = rng.uniform(0.3, 0.7, m) * (np.exp(1j * rng.random(m)) if field == "complex" else 1)
    A, p = normal(rng, (T, n, m) if fresh else (n, m), field), rng.uniform(0.5, 2, m)
    Y = draw(rng, A, T, f, p, noise, field)[1]
    told = {"prior": Gaussian(p), "correlation": f, "noise_var": noise}
    return A, Y, told, ar_joint(A, T, f, p, noise)


@pytest.mark.parametrize("field", ["real", "complex"])
@pytest.mark.parametrize("lag", [-20, -2, 0, 1, 3, 20, None])
@pytest.mark.parametrize("noise", [0.2, 1e-9, 0])
def test_kalman_conditions_the_joint_law(field, lag, noise):
    A, Y, told, law = case(field, True, noise=noise)
    Y[2, 0] = Y[5] = np.nan
    mean, covariance, _ = conditioned(law, Y, lag)
    found = track(A, Y, "kalman", lag=lag, **told)
    np.testing.assert_allclose(found.mean, mean, atol=1e-10)
    np.testing.assert_allclose(found.variance, covariance.diagonal(0, 1, 2), atol=1e-10)
    assert found.log_evidence == pytest.approx(log_likelihood(law, Y, field))


@pytest.mark.parametrize("field", ["real", "complex"])
@pytest.mark.parametrize("lag", [2, None])
@pytest.mark.parametrize("gap", [False, True])
def test_a_settled_filter_is_still_exact(field, lag, gap, monkeypatch):
    monkeypatch.setattr("algorithms.tracking.exact.smoother._BUDGET", 1)
    monkeypatch.setattr("algorithms.tracking.exact.diagonal_motion._BUDGET", 1)
    A, Y, told, law = case(field, False, T=70)
    if gap:
        Y[45, 0] = np.nan
    mean, covariance, _ = conditioned(law, Y, lag)
    found = track(A, Y, "kalman", lag=lag, **told)
    np.testing.assert_allclose(found.mean, mean, atol=1e-10)
    np.testing.assert_allclose(found.variance, covariance.diagonal(0, 1, 2), rtol=1e-10)


@pytest.mark.parametrize("field", ["real", "complex"])
@pytest.mark.parametrize("noise", [0.2, 1e-9])
def test_diagonal_filter_drops_the_cross_terms(field, noise):
    A, Y, told, _ = case(field, True, noise=noise)
    Y[2, 0] = Y[5] = np.nan
    found = track(A, Y, "diagonal-kalman", **told)
    f, p = told["correlation"], told["prior"].variances
    x, P = np.zeros(3), p
    for t, y in enumerate(Y):
        H, y = A[t][~np.isnan(y)], y[~np.isnan(y)]
        x, V = f * x, np.diag(abs(f) ** 2 * (P - p) + p)
        K = V @ H.conj().T @ np.linalg.inv(H @ V @ H.conj().T + noise * np.eye(len(y)))
        x, P = x + K @ (y - H @ x), np.diag(V - K @ H @ V).real
        np.testing.assert_allclose([found.mean[t], found.variance[t]], [x, P], atol=1e-10)


@pytest.mark.parametrize("lag", [-2, 0, 2, None])
def test_diagonal_filter_is_exact_for_orthogonal_columns(lag):
    _, Y, told, _ = case("complex", False, T=40, n=3)
    A = np.fft.fft(np.eye(3))
    exact, found = (track(A, Y, name, lag=lag, **told) for name in ("kalman", "diagonal-kalman"))
    np.testing.assert_allclose(found.mean, exact.mean, atol=1e-10)
    np.testing.assert_allclose(found.variance, exact.variance, rtol=1e-10)
    assert found.log_evidence == pytest.approx(exact.log_evidence)


@pytest.mark.parametrize("method", ["kalman", "diagonal-kalman"])
@pytest.mark.parametrize("c", [1e-12, 1, 1e12])
def test_settling_does_not_depend_on_units(method, c):
    told = {"prior": Gaussian(c**2), "correlation": 0.9, "noise_var": c**2}
    found = track([[1]], np.full(50, c), method, **told)
    assert found.variance[-1, 0] / c**2 == pytest.approx(0.303568, abs=1e-6)


@pytest.mark.parametrize("method", ["kalman", "diagonal-kalman"])
def test_a_huge_prior_keeps_its_digits(method):
    found = track([[1]], [5], method, prior=Gaussian(1e16), correlation=0.5, noise_var=1)
    assert (found.mean.item(), found.variance.item()) == pytest.approx((5, 1), rel=1e-12)


def test_smoothing_holds_no_covariance_per_step():
    rng, T, m = np.random.default_rng(0), 500, 128
    A, Y = rng.standard_normal((T, 2, m)), rng.standard_normal((T, 2))
    told = {"prior": Gaussian(1), "correlation": 0.9, "noise_var": 1}
    track(A[:3], Y[:3], "kalman", **told)
    tracemalloc.start()
    track(A, Y, "kalman", lag=None, **told)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.25 * T * m * m * 8


def test_correlated_components():
    rng, f, R = np.random.default_rng(0), 0.8j, np.array([[1, 0.7], [0.7, 2]])
    A, Y = normal(rng, (1, 2), "complex"), normal(rng, (5, 1), "complex")
    law = joint([f * np.eye(2)] * 4, [0.36 * R] * 4, [A] * 5, [0.1] * 5, np.zeros(2), R)
    told = {"prior": Gaussian(covariance=R), "noise_var": 0.1, "lag": None}
    found = track(A, Y, "kalman", correlation=f, **told)
    np.testing.assert_allclose(found.mean, conditioned(law, Y, None)[0])
    with pytest.raises(ValueError, match="no stationary AR"):
        track(A, Y, "kalman", correlation=[0.99, 0], **told)


@pytest.mark.parametrize("steps", [1, 2, 3, 8])
def test_short_records_smooth_from_both_ends(steps, monkeypatch):
    monkeypatch.setattr("algorithms.tracking.exact.diagonal_motion.is_affordable", lambda *_: False)
    A, Y, told, law = case("real", False, T=steps)
    mean, covariance, _ = conditioned(law, Y, None)
    found = track(A, Y, "kalman", lag=None, **told)
    np.testing.assert_allclose([found.mean, found.variance], [mean, covariance.diagonal(0, 1, 2)])
    assert found.log_evidence == pytest.approx(log_likelihood(law, Y, "real"))


@pytest.mark.parametrize("ahead", [1, 6, 37, 10**12])
def test_a_far_forecast_is_quick_and_exact(ahead):
    f = np.array([0.9j, 1])
    tracker = Tracker("kalman", prior=Gaussian(2), correlation=f, noise_var=1)
    now = tracker.step(np.eye(2), [1, 2])
    later, kept = tracker.estimate(-ahead), abs(f) ** (2 * ahead)
    np.testing.assert_allclose(later.mean, f**ahead * now.mean)
    np.testing.assert_allclose(later.variance, kept * now.variance + 2 * (1 - kept))
