"""Error bars for an x whose components fade away instead of being zero.

Many small components look like noise, so a prior with a spike calls them zero and is sure of it.
Their trace is a count of components that keeps rising towards the noise level. A prior with a power
law in place of the spike extrapolates that count, and is believed as far as it explains the data.
"""

import numpy as np

from sbltheory.fields import Array, abs2

from .mixture import Mixture

# The share of variances above v falls as v to these powers, between a least and a largest value.
_EXPONENTS = np.array([0.3, 0.45, 0.65, 0.9, 1.3])
# Logarithms of variances, in units of the noise on r.
_LOWEST, _HIGHEST_START, _STEP = -6.0, 1.0, 0.75
_TOPS = np.array([3, 2, 1, 0])
_BIN_WIDTH = 0.2
_SPLITS = 4
_RATES, _HIGHEST_RATE = 16, 0.6
# The price of the learned mixture's six free numbers, beside laws that are averaged over.
_MIXTURE_NATS = 9
# No law on these grids fits closely, so no more large components than this count as evidence.
_MOST_WITNESSES = 60
# Where the data cannot decide, error bars that are too wide do less harm. Real signals follow no
# power law exactly, so each large component is forgiven some misfit.
_LEAST_CAUTION, _CAUTION_PER_WITNESS, _MOST_CAUTION = 2, 0.25, 6


def widened(
    r: Array, w: float, kappa: float, mixture: Mixture, most_hidden: float, variance: Array
) -> Array:
    """``variance``, averaged with the error of the mixture's estimate under the power laws.

    r is x plus what seems to be noise of variance w. Up to the share ``most_hidden`` of that may
    be small components.
    """
    shape, energy = kappa * r.shape[1], abs2(r).mean(axis=1) / w
    places = np.floor(np.log(0.1 + energy) * np.sqrt(shape) / _BIN_WIDTH)
    _, bins, counts = np.unique(places, return_inverse=True, return_counts=True)
    levels = np.bincount(bins, energy) / counts
    spiked = Mixture(mixture.weights, mixture.variances / w)
    used = spiked.variances / (spiked.variances + 1) @ spiked.shares(levels, 1, shape)
    witnesses = counts @ used
    counts = counts / max(witnesses / _MOST_WITNESSES, 1)
    grid = np.arange(_LOWEST, max(np.log1p(levels[-1]), _HIGHEST_START + 3) + _STEP, _STEP)
    variances, laws = np.append(0, np.exp(grid)), _power_laws(grid)

    # Axes: the true noise on r, the bin, then the variance or the law.
    noise = 1 - np.linspace(0, most_hidden, _SPLITS)[:, None, None]
    logs = -shape * (levels[:, None] / (variances + noise) + np.log(variances + noise))
    peaks = logs.max(axis=2, keepdims=True)
    likelihoods = np.exp(np.maximum(logs - peaks, -200))
    densities = likelihoods @ laws
    fits = counts @ (np.log(densities) + peaks)
    total = np.logaddexp.reduce(fits.ravel())
    shares = likelihoods * ((np.exp(fits - total)[:, None] / densities) @ laws.T)

    simple = counts @ (np.log(likelihoods[0] @ _spiked_laws(grid, len(r))) + peaks[0])
    learned = counts @ np.logaddexp.reduce(spiked.logs(levels, 1, shape)) - _MIXTURE_NATS
    rival = np.logaddexp(np.logaddexp.reduce(simple) - np.log(simple.size), learned)
    caution = np.clip(_CAUTION_PER_WITNESS * witnesses, _LEAST_CAUTION, _MOST_CAUTION)
    fading = total - np.log(fits.size) + caution
    belief = np.exp(fading - np.logaddexp(fading, rival))
    gains = variances / (variances + noise)
    spread = (shares * gains * noise).sum(axis=(0, 2))[bins, None] * w
    doubt = (shares * (gains - used[:, None]) ** 2).sum(axis=(0, 2))[bins, None] * abs2(r)
    return (1 - belief) * variance + belief * (spread + doubt)


def _power_laws(grid: Array) -> Array:
    """Each column weighs the variance 0 and those whose logarithms are on the grid."""
    starts, tops = grid[grid <= _HIGHEST_START], grid[-1 - _TOPS]
    is_inside = (grid >= starts[:, None, None]) & (grid <= tops[:, None])
    return _with_spike(is_inside * np.exp(-np.outer(_EXPONENTS, grid))[:, None, None], np.ones(1))


def _spiked_laws(grid: Array, m: int) -> Array:
    """Likewise, for exact zeros beside Gaussian, Laplace or still more varied amplitudes."""
    above = grid - grid[-7:, None]
    slabs = [
        above == 0,
        *(np.exp(power * (above - np.exp(np.minimum(above, 5)))) for power in (1, 0.5)),
    ]
    return _with_spike(np.array(slabs), np.geomspace(1 / (m + 1), _HIGHEST_RATE, _RATES))


def _with_spike(slabs: Array, rates: Array) -> Array:
    slabs = slabs.reshape(-1, slabs.shape[-1])
    weights = np.kron(rates, slabs.T / slabs.sum(axis=1))
    return np.vstack([np.repeat(1 - rates, len(slabs)), weights])
