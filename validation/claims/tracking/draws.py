"""Data for the claims about trackers."""

import numpy as np

from sbltheory.fields import Array


def record(
    rng: np.random.Generator, A: Array, steps: int, f: Array | float, p: Array, noise_var: float
) -> tuple[Array, Array]:
    """Real stationary AR(1) states, and their measurements."""
    X = rng.standard_normal((steps, len(p))) * np.sqrt(p)
    for t in range(1, steps):
        X[t] = f * X[t - 1] + np.sqrt(1 - f**2) * X[t]
    noise = np.sqrt(noise_var) * rng.standard_normal((steps, A.shape[-2]))
    return X, (A @ X[..., None])[..., 0] + noise
