"""A first support for the search, found by starting from all columns and thinning them out."""

import numpy as np

from sbltheory.fields import Array, abs2, adjoint

from ..progress import tick

_FREE_ITERATIONS = 5
_FIRST_BAR, _BAR_GROWTH = 0.25, 1.4
_FIRST_NOISE, _LEAST_NOISE = 1e-2, 1e-8


def screen(B: Array, y: Array, kappa: float, noise_var: float | None) -> Array:
    """MacKay's updates on unit columns, dropping those whose ``|q|²/s`` is under a rising bar."""
    (n, m), snapshots, power = B.shape, y.shape[1], abs2(y).mean()
    kept, variances = np.arange(m), np.full(m, power * n / m)
    noise = _FIRST_NOISE * power if noise_var is None else noise_var
    top = 1 + np.log(m) / (kappa * snapshots)
    steps = int(np.log(top / _FIRST_BAR) / np.log(_BAR_GROWTH)) + 3
    bars = np.minimum(_FIRST_BAR * _BAR_GROWTH ** np.arange(steps), top)
    for bar in [0.0] * _FREE_ITERATIONS + bars.tolist():
        if not (len(kept) and power):
            return kept[:0]
        tick()
        columns, noise = B[:, kept] * np.sqrt(variances), max(noise, _LEAST_NOISE * power)
        mean, resolved = _posterior(columns, y, noise)
        energy = abs2(mean).mean(axis=1)
        if noise_var is None:
            noise = abs2(y - columns @ mean).sum() / snapshots / max(n - resolved.sum(), 1)
        stays = (resolved > 0) & (energy > bar * resolved * (1 - resolved))
        kept, variances = kept[stays], (variances * energy)[stays] / resolved[stays]
    return kept


def _posterior(columns: Array, y: Array, noise: float) -> tuple[Array, Array]:
    """Under a white prior: the mean, and the share of each variance that y removes."""
    n, k = columns.shape
    if k <= n:
        inverse = np.linalg.inv(adjoint(columns) @ columns + noise * np.eye(k))
        return inverse @ (adjoint(columns) @ y), 1 - noise * inverse.diagonal().real
    whitener = np.linalg.inv(np.linalg.cholesky(columns @ adjoint(columns) + noise * np.eye(n)))
    white = whitener @ columns
    return adjoint(white) @ (whitener @ y), abs2(white).sum(axis=0)
