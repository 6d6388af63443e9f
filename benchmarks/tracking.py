"""The trackers' accuracy beside a Kalman filter that is told the model."""

import numpy as np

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


if __name__ == "__main__":
    accuracy()
