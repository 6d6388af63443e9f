"""Time the trackers beside statsmodels, and measure their memory and accuracy.

Run ``python benchmarks/tracking.py [speed] [memory] [accuracy]``; by default all three.
"""

import sys
import tracemalloc
from functools import partial

import numpy as np
from timing import best_time, report

from algorithms.tracking import track
from sbltheory.fields import normal
from sbltheory.priors import Gaussian


def problem(m, n, steps, *, active=None, fresh=False, field="real", snr=100, seed=0):
    """A, the states, the data, and the arguments that tell a tracker the truth."""
    rng = np.random.default_rng(seed)
    p, f = rng.permutation(np.arange(m) < (active or m)) * 1.0, rng.uniform(0.92, 0.98, m)
    if field == "complex":
        f = f * np.exp(1j * rng.uniform(-0.3, 0.3, m))
    A = normal(rng, (steps, n, m) if fresh else (n, m), field) / np.sqrt(n)
    X, noise_var = normal(rng, (steps, m), field) * p, p.sum() / n / snr
    for t in range(1, steps):
        X[t] = f * X[t - 1] + np.sqrt(1 - abs(f) ** 2) * X[t]
    Y = (A @ X[..., None])[..., 0] + np.sqrt(noise_var) * normal(rng, (steps, n), field)
    return A, X, Y, {"prior": Gaussian(p), "correlation": f, "noise_var": noise_var}


def peer(A, Y, told):
    """statsmodels, set to compute and keep no more than states and their covariances."""
    from statsmodels.tsa.statespace import kalman_smoother as sm

    (n, m), f, p = A.shape[-2:], told["correlation"], told["prior"].variances
    model = sm.KalmanSmoother(n, m, smoother_output=sm.SMOOTHER_STATE | sm.SMOOTHER_STATE_COV)
    model.bind(Y.copy())
    model["design"] = A if A.ndim == 2 else np.moveaxis(A, 0, -1)
    model["obs_cov"], model["transition"] = told["noise_var"] * np.eye(n), np.diag(f)
    model["selection"], model["state_cov"] = np.eye(m), np.diag(p * (1 - f**2))
    model.initialize_known(np.zeros(m), np.diag(p))
    return model


def compare_smoothers(name, A, Y, told):
    ours, theirs = partial(track, A, Y, "kalman", lag=None, **told), peer(A, Y, told).smooth
    found, expected = ours(), theirs()
    np.testing.assert_allclose(found.mean, expected.smoothed_state.T, atol=1e-6)
    np.testing.assert_allclose(found.variance, expected.smoothed_state_cov.diagonal(), atol=1e-6)
    report(name, best_time(ours), "statsmodels", best_time(lambda: peer(A, Y, told).smooth()))


def speed():
    for fresh in (False, True):
        kind = "fresh" if fresh else "constant"
        for m, n, steps in ((64, 32, 500), (4, 2, 2000)):
            A, _, Y, told = problem(m, n, steps, fresh=fresh)
            compare_smoothers(f"smoother, {n} by {m}, {steps} steps, {kind}", A, Y, told)
        for n in (64, 256):
            A, _, Y, told = problem(512, n, 100, fresh=fresh)
            seconds = best_time(peer(A, Y, told).filter, 1)
            for method in ("diagonal-kalman", "dar-sbl"):
                ours = best_time(partial(track, A, Y, method, **told), 3)
                report(f"{method}, {n} by 512, 100 steps, {kind}", ours, "statsmodels", seconds)
        A, _, Y, _ = problem(100, 15, 300, active=15, fresh=fresh)
        for method in ("auto", "scoring-kalman", "dar-sbl"):
            seconds = best_time(partial(track, A, Y, method), 2)
            report(f"{method}, 15 by 100, 300 steps, {kind}", seconds)


def memory():
    A, _, Y, told = problem(128, 16, 2000)
    for name, job in (
        ("smoother", lambda: track(A, Y, "kalman", lag=None, **told)),
        ("statsmodels", lambda: peer(A, Y, told).smooth()),
    ):
        tracemalloc.start()
        job()
        print(f"{name}, 16 by 128, 2000 steps: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
        tracemalloc.stop()


def accuracy(seeds=range(100, 108)):
    """Over the last 100 of 300 steps, on seeds that no setting was chosen with."""
    for m, n, active, fresh, field in (
        (100, 15, 15, True, "real"),
        (100, 15, 15, True, "complex"),
        (60, 8, 8, True, "real"),
        (100, 15, 15, False, "real"),
        (100, 15, 15, False, "complex"),
    ):
        print(f"{n} by {m}, {active} active, {'fresh' if fresh else 'constant'}, {field}")
        for method in ("kalman", "auto", "scoring-kalman"):
            rows = []
            for seed in seeds:
                A, X, Y, told = problem(
                    m, n, 300, active=active, fresh=fresh, field=field, seed=seed
                )
                found = track(A, Y, method, **(told if method == "kalman" else {}))
                error = (abs(found.mean - X)[200:] ** 2).sum()
                rows.append(
                    [error, found.variance[200:].sum(), found.noise_var / told["noise_var"]]
                )
            error, reported, noise = np.mean(rows, axis=0)
            print(
                f"  {method:<15} {10 * np.log10(error / 100 / active):6.2f} dB, "
                f"reported/actual {reported / error:.2f}, noise/true {noise:.2f}",
                flush=True,
            )


def main():
    jobs = {"speed": speed, "memory": memory, "accuracy": accuracy}
    for name in sys.argv[1:] or jobs:
        jobs[name]()


if __name__ == "__main__":
    main()
