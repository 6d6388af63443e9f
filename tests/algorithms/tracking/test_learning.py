import runpy
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from algorithms.tracking import TRACKERS, Tracker, track
from algorithms.tracking.autoregression import Dynamics
from algorithms.tracking.batch.likelihood import ExactLikelihood
from algorithms.tracking.inputs import given_model
from algorithms.tracking.online.extended import Extended
from sbltheory.errors import ConvergenceWarning
from sbltheory.fields import KAPPA, normal
from sbltheory.priors import BernoulliGaussian, Gaussian
from tests.algorithms.tracking.dense import ar_joint, draw, log_likelihood, sparse_case

ONLINE = [name for name, entry in TRACKERS.items() if entry.start]
FIELDS = ["real", "complex"]


def needed(method, told):
    return {name: told[name] for name in TRACKERS[method].needs}


def excess_db(found, A, X, Y, told, last=100):
    genie = track(A, Y, "kalman", **told)
    ours, best = (np.sum(abs(one.mean - X)[-last:] ** 2) for one in (found, genie))
    return 10 * np.log10(ours / best)


@pytest.mark.parametrize(
    ("field", "fresh", "limit"), [("real", True, 0.5), ("complex", False, 0.7)]
)
def test_auto_nears_the_genie_with_honest_variances(field, fresh, limit):
    A, X, Y, told = sparse_case(0, field=field, fresh=fresh)
    found = track(A, Y)
    assert excess_db(found, A, X, Y, told) < limit
    assert 0.7 < found.noise_var / told["noise_var"] < 1.3
    assert 0.7 < found.variance[200:].sum() / np.sum(abs(found.mean - X)[200:] ** 2) < 1.3


def test_auto_takes_a_large_state_and_follows_a_new_support():
    A, X, Y, told = sparse_case(1, n=40, m=260, k=6, T=44)
    assert excess_db(track(A, Y), A, X, Y, told, last=15) < 2
    before, after = (sparse_case(seed, n=6, m=20, k=3, T=110) for seed in (0, 1))
    found = track(*(np.concatenate([before[i], after[i]]) for i in (0, 2)))
    error = np.sum((found.mean[-40:] - after[1][-40:]) ** 2) / np.sum(after[1][-40:] ** 2)
    assert error < 0.05


@pytest.mark.parametrize("method", ONLINE)
def test_online_trackers_are_causal_free_of_units_and_equal_their_stream(method):
    A, X, Y, told = sparse_case(2, n=5, m=8, k=2, T=40, field="complex")
    Y[0] = Y[7] = Y[9, 1] = np.nan
    lag = 0 if TRACKERS[method].smooths == "never" else 2
    found = track(A, Y, method, lag=lag, **needed(method, told))
    ahead = track(A, Y, method, lag=-1, **needed(method, told))
    assert np.sum(abs(found.mean - X)[20:] ** 2) < 0.3 * np.sum(abs(X[20:]) ** 2)
    told |= {
        "prior": Gaussian(1e24 * told["prior"].variances),
        "noise_var": 1e-12 * told["noise_var"],
    }
    tracker = Tracker(method, lag=lag, **needed(method, told))
    for t in range(30):
        tracker.step(1e-18 * A[t], 1e-6 * Y[t])
    np.testing.assert_allclose(tracker.estimate(lag).mean / 1e12, found.mean[29 - lag], atol=1e-7)
    np.testing.assert_allclose(
        tracker.estimate(lag).variance / 1e24, found.variance[29 - lag], atol=1e-7
    )
    np.testing.assert_allclose(tracker.estimate(-1).mean / 1e12, ahead.mean[30], atol=1e-7)


@pytest.mark.parametrize("method", ["auto", "dar-sbl", "gs-kf", "em-kalman", "rpem"])
@pytest.mark.parametrize("fresh", [True, False])
def test_learners_survive_awkward_data(method, fresh):
    A, X, _, _ = sparse_case(3, n=4, m=6, k=1, T=36, fresh=fresh)
    A[..., 0], A[..., 2] = 0, A[..., 1]
    Y = (A @ (X + np.eye(6)[3])[..., None])[..., 0]  # no noise
    Y[:2], Y[28:] = 0, 1e6 * Y[28:]
    for lag in (0, None):
        found = track(A, Y, method, lag=lag)
        assert np.isfinite(found.mean).all()
        assert (found.variance >= 0).all()
    assert not track(A, 0 * Y, method).mean.any()


@pytest.mark.parametrize("method", ["em-kalman", "scoring-kalman", "ekf", "soekf", "rpem", "auto"])
def test_what_is_given_is_held(method):
    A, _, Y, told = sparse_case(4, n=3, m=5, k=3, T=30)
    exact = track(A, Y, "kalman", lag=1, **told)
    np.testing.assert_allclose(track(A, Y, method, lag=1, **told).mean, exact.mean, atol=1e-9)
    found = track(A, Y, method, prior=told["prior"], noise_var=told["noise_var"])
    assert found.noise_var == told["noise_var"]
    np.testing.assert_array_equal(found.prior_variances, told["prior"].variances)


@pytest.mark.parametrize("lag", [1, 2])
def test_diagonal_learning_is_exact_for_orthogonal_columns(lag):
    A = np.diag([1.0, 2.0])
    Y = draw(np.random.default_rng(0), A, 40, np.full(2, 0.9j), np.ones(2), 0.1, "complex")[1]
    full = track(A, Y, "em-kalman", learning_lag=lag)
    diagonal = track(A, Y, "gs-kf", learning_lag=lag)
    np.testing.assert_allclose(diagonal.mean, full.mean, atol=1e-9)


@pytest.mark.parametrize("offset", [0, 3])
def test_belief_propagation_finds_the_diagonal_filters_mean(offset):
    A, _, Y, told = sparse_case(5, n=40, m=80, k=80, T=4, snr=10)
    exact, found = (track(A + offset, Y, name, **told) for name in ("diagonal-kalman", "dar-sbl"))
    np.testing.assert_allclose(found.mean[0], exact.mean[0], atol=5e-3)
    np.testing.assert_allclose(found.variance.mean(1), exact.variance.mean(1), rtol=0.05)


@pytest.mark.parametrize("field", FIELDS)
def test_second_order_prediction_has_the_products_moments(field):
    rng = np.random.default_rng(0)
    engine = Extended(
        given_model(2, Gaussian(1), None, 0.1, None, field), 0, 0.3, second_order=True
    )
    for y in (1.0, 0.4, 0.3):
        engine.push(normal(rng, (1, 2), field), np.array([y]))
    last, motion = engine.window.records[-1], engine._linearised()
    z = last.mean + np.linalg.cholesky(last.step.covariance) @ normal(rng, (4, 400_000), field)
    assert abs(last.mean[2:]).max() < 0.99  # or f would be clipped
    products = z[:2] * z[2:]
    np.testing.assert_allclose(motion.move(last.mean)[:2, 0], products.mean(axis=1), atol=4e-3)
    expected = np.cov(products) + np.diag(engine.dynamics.innovation)
    np.testing.assert_allclose(motion.spread(last.step.covariance)[:2, :2], expected, atol=6e-3)


@pytest.mark.parametrize("field", FIELDS)
def test_scores_are_the_gradient(field):
    A, _, Y, told = sparse_case(6, n=2, m=3, k=3, T=8, field=field)
    Y[3, 0] = np.nan
    f, p, step = 0.8 * told["correlation"], np.array([1, 2, 0.5]), 1e-6
    found = ExactLikelihood(A, Y, field)(Dynamics.stationary(f, p, 0.3), np.arange(3))
    d_f, scores = normal(np.random.default_rng(0), (3,), field), found.scores
    up, down = (
        log_likelihood(ar_joint(A, 8, f + h * d_f, p, 0.3 + h), Y, field) for h in (step, -step)
    )
    slope = 2 * np.vdot(d_f, scores.slope - p * f * (scores.energy - scores.expected)).real
    slope += scores.noise_energy - scores.noise_expected
    assert KAPPA[field] * slope == pytest.approx((up - down) / (2 * step), rel=1e-6)


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("prior", [None, Gaussian(1)])
def test_batch_em_and_ml_reach_a_maximum_of_the_dense_likelihood(field, prior):
    rng = np.random.default_rng(7)
    A = normal(rng, (20, 3, 2), field)
    Y = draw(rng, A, 20, np.array([0.7, -0.5]), np.ones(2), 0.2, field)[1]
    ml, em = (track(A, Y, name, prior=prior, tol=1e-7) for name in ("batch-ml", "batch-em"))
    assert em.log_evidence == pytest.approx(ml.log_evidence, abs=1e-4)
    for size in (0, *[1e-2] * 6):
        f = ml.correlation + size * normal(rng, (2,), field)
        p = ml.prior_variances + size * rng.standard_normal(2) * (prior is None)
        height = log_likelihood(ar_joint(A, 20, f, p, ml.noise_var + size * rng.normal()), Y, field)
        assert height < ml.log_evidence if size else height == pytest.approx(ml.log_evidence)
    with pytest.warns(ConvergenceWarning):
        assert track(A, Y, "batch-em", max_iter=2).status == "max_iter"


def test_one_measurement_a_step_beats_the_adaptive_filters():
    rng, p = np.random.default_rng(0), np.eye(24)[[2, 9]].sum(axis=0)
    taps = np.lib.stride_tricks.sliding_window_view(rng.standard_normal(373), 24)[:, None, ::-1]
    X, Y = draw(rng, taps, 350, np.full(24, 0.999), p, 0.01)
    errors = [
        np.sum((track(taps, Y[:, 0], m).mean - X)[250:] ** 2) for m in ("auto", "pnlms", "nlms")
    ]
    assert errors == sorted(errors)


def test_a_stream_does_not_grow():
    tracker, rng = Tracker("scoring-kalman", lag=3), np.random.default_rng(0)
    tracemalloc.start()
    held = []
    for _ in range(3):
        for _ in range(60):
            tracker.step(rng.standard_normal((2, 30)), rng.standard_normal(2))
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[2] - held[1] < 60 * 30 * 8


def test_auto_beats_holding_on_the_measured_channel(shared):
    script = runpy.run_path(Path(__file__).parents[3] / "benchmarks" / "wifi_tracking.py")
    with np.load(shared / "data" / "wifi_csi_intel5300.npz") as file:
        subcarriers, csi = file["subcarrier"], file["csi"][:700, :, 0].astype(complex)
    tracked, held = script["errors"](script["aligned"](csi, subcarriers), subcarriers, seed=5)
    assert 10 * np.log10(held[100:].sum() / tracked[100:].sum()) > 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"Y": np.ones((2, 5))}, "transpose would fit"),
        ({"Y": np.full((5, 2), np.inf)}, "with NaN"),
        ({"A": np.ones((4, 2, 3))}, r"needs \(4, 2\)"),
        ({"method": "kalman"}, "prior must be given"),
        ({"correlation": 1.1}, "at most 1"),
        ({"correlation": [0.5, 0.5]}, "has 2 values"),
        ({"prior": BernoulliGaussian(0.1)}, "only a Gaussian prior"),
        ({"lag": 0.5}, "whole number"),
        ({"forgetting": 0.9}, "not an option"),
        ({"method": "nlms", "lag": None}, "cannot smooth"),
        ({"method": "nlms", "noise_var": 1}, "leave them out"),
        ({"method": "batch-ml", "Y": np.zeros((5, 2))}, "zero throughout"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        track(**{"A": np.ones((2, 3)), "Y": np.ones((5, 2))} | arguments)


def test_a_stream_refuses_a_bad_step_and_goes_on():
    tracker = Tracker()
    tracker.step([1, 2], 1)
    for A, y, message in (([1, 2, 3], 1, "3 columns"), ([1, 2], 1j, 'field="complex"')):
        with pytest.raises(ValueError, match=message):
            tracker.step(A, y)
    with pytest.raises(ValueError, match="at most 0"):
        tracker.estimate(1)
    assert np.isfinite(tracker.step([[1, 0], [0, 1]], [1, np.nan])).all()


@pytest.mark.parametrize(
    ("n", "k", "snr", "first"), [(8, 4, 1e8, 1), (2, 1, 1e4, 1), (4, 4, 100, 1e-4)]
)
@pytest.mark.parametrize("method", ["auto", "scoring-kalman"])
def test_the_noise_is_learned_from_few_rows_at_any_snr_and_after_a_faint_start(
    method, n, k, snr, first
):
    A, X, Y, told = sparse_case(0, n=n, m=20, k=k, snr=snr)
    Y[0] *= first
    found = track(A, Y, method)
    assert 1 / 3 < found.noise_var / told["noise_var"] < 2
    assert excess_db(found, A, X, Y, told) < 1


@pytest.mark.parametrize("seed", [16, 17])
def test_auto_finds_the_columns_of_a_constant_matrix(seed):
    A, X, Y, told = sparse_case(seed, fresh=False)
    assert excess_db(track(A, Y), A, X, Y, told) < 2.5


def test_auto_does_not_take_a_dense_signal_for_a_sparse_one():
    A, X, Y, told = sparse_case(0, n=10, m=80, k=80, T=150, fresh=False)
    found = track(A, Y)
    assert excess_db(found, A, X, Y, told) < 0.3
    assert 0.7 < found.variance[50:].sum() / np.sum((found.mean - X)[50:] ** 2) < 1.4


def test_auto_learns_the_noise_on_a_random_walk_with_a_constant_matrix():
    rng = np.random.default_rng(0)
    A, X = rng.standard_normal((4, 2)), 0.1 * rng.standard_normal((200, 2)).cumsum(axis=0)
    found = track(A, X @ A.T + 0.1 * rng.standard_normal((200, 4)), correlation=1)
    assert found.noise_var == pytest.approx(0.01, rel=0.25)
