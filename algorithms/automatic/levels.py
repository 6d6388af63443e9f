"""The signal and noise levels of ``y = B u + v``, with ``u ~ N(0, signal_var I)``."""

from typing import NamedTuple

import numpy as np

from sbltheory.fields import KAPPA, Array, abs2, adjoint
from sbltheory.numerics.svd import SVD

from ..problem import Problem

# The SNR has a Cauchy prior in dB. It matters only where y cannot tell signal from noise.
_TYPICAL_DB, _SPREAD_DB = 10.0, 10.0
_LOWEST_DB = -60.0
_NEGLIGIBLE_NATS = 12
_NODES = 81


class Levels(NamedTuple):
    signal_var: float
    noise_var: float
    log_evidence: float
    weights: Array
    """The posterior over a grid of levels, which the next two hold."""
    signal_vars: Array
    noise_vars: Array


def fit_levels(
    problem: Problem, svd: SVD, signal_var: float | None = None, highest_db: float = 320.0
) -> Levels:
    """Whichever of the two levels is not given.

    Their ratio is averaged over its posterior. The maximum would often lie at zero noise.
    """
    y, kappa, noise_var = problem.y, KAPPA[problem.field], problem.held_noise_var
    eigenvalues, inside = svd.values**2, adjoint(svd.left) @ y
    energies = abs2(inside).sum(axis=1)
    outside = abs2(y - svd.left @ inside).sum() if len(eigenvalues) < len(y) else 0.0
    gain = eigenvalues.sum() / len(y)

    def at(ratio: Array) -> tuple[Array, Array]:
        """The noise variance and ln p(y) at each ``signal_var / noise_var``."""
        spread = 1 + np.multiply.outer(ratio, eigenvalues)
        misfit = (energies / spread).sum(axis=-1) + outside
        if signal_var is not None:
            noise = signal_var / ratio
        else:
            noise = misfit / y.size if noise_var is None else np.full_like(ratio, noise_var)
        log_det = y.shape[1] * np.log(spread).sum(axis=-1) + y.size * np.log(noise * np.pi / kappa)
        return noise, -kappa * (misfit / noise + log_det)

    low, high = _LOWEST_DB, highest_db
    for _ in range(3):
        decibels, step = np.linspace(low, high, _NODES, retstep=True)
        snr = 10 ** (decibels / 10)
        density = 1 / (np.pi * _SPREAD_DB * (1 + ((decibels - _TYPICAL_DB) / _SPREAD_DB) ** 2))
        noises, likelihoods = at(snr / gain)
        logs = likelihoods + np.log(step * density)
        likely = decibels[logs >= logs.max() - _NEGLIGIBLE_NATS]
        low, high = max(likely[0] - step, low), min(likely[-1] + step, high)
    weights = np.exp(logs - logs.max())
    ratio = np.sum(weights * snr / (1 + snr)) / np.sum(weights / (1 + snr)) / gain
    noise = float(at(np.array(ratio))[0])
    log_evidence = float(logs.max() + np.log(weights.sum()))
    posterior = weights / weights.sum(), noises * snr / gain, noises
    return Levels(ratio * noise, noise, log_evidence, *posterior)
