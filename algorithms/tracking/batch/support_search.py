"""A search among supports, for a constant matrix: there one climb often ends on wrong columns."""

import numpy as np

from sbltheory.fields import Array, abs2

from ..autoregression import Dynamics, Given, inside_circle
from .likelihood import Likelihood
from .sparse_fit import sparse_fit
from .spectral import SpectralLikelihood

Fit = tuple[Dynamics, Array]

_FIRST_PASSES, _LATER_PASSES, _ROUNDS = 40, 16, 8
# In a round, this many columns are offered a place, and this many of the weakest may lose theirs.
_OFFERED, _DOUBTED = 4, 3
# The shares of its starting variance with which a column is offered, and is only listened for.
_OFFER, _TRACE = 0.3, 1e-9
# The slope of the likelihood in an idle variance, in standard deviations, that earns an offer.
_LEAST_DEMAND = 2.5
# The most columns that an exact filter is run on.
_MOST_DENSE = 4096


def searched_fit(
    likelihood: SpectralLikelihood,
    given: Given,
    start: Dynamics,
    least_noise: float,
    earlier: Fit | None,
) -> Fit:
    """Climb from ``start``, take in an ``earlier`` fit, then try the columns most asked for."""
    everything = np.arange(len(start.variances))
    best = sparse_fit(likelihood, given, start, everything, least_noise, _FIRST_PASSES)
    if "prior" not in given.learns:
        return best

    def value(fit: Fit) -> float:
        return likelihood(*fit).log_likelihood - np.log(given.m) * len(fit[1])

    best_value = value(best)

    def gains(held: Fit, offered: Array) -> bool:
        """Keep the better fit, and say whether that is another optimum."""
        nonlocal best, best_value
        columns = np.union1d(held[1], offered)
        begin = _filled(held, start, _OFFER).subset(columns)
        fit = sparse_fit(likelihood, given, begin, columns, least_noise, _LATER_PASSES)
        rise, is_new = value(fit) - best_value, not np.array_equal(fit[1], best[1])
        if rise > 0:
            best, best_value = fit, best_value + rise
        return is_new and rise > 1

    def exchanges(doubted: int) -> bool:
        dynamics, kept = best
        firm = np.sort(np.argsort(likelihood(*best).worth)[min(doubted, len(kept) - 1) :])
        held = dynamics.subset(firm), kept[firm]
        traced = _filled(held, start, _TRACE)
        found = likelihood(traced, everything)
        slopes = traced.innovation * (found.scores.energy - found.scores.expected)
        demand = slopes / np.sqrt(found.information[0] + 1e-300)
        bar = demand[np.setdiff1d(kept, held[1])].min() if len(firm) < len(kept) else _LEAST_DEMAND
        demand[kept] = -np.inf
        offered = np.argsort(-demand)[:_OFFERED]
        return demand.max() > bar and gains(held, np.append(kept, offered))

    if earlier is not None and not np.array_equal(earlier[1], best[1]):
        gains(earlier, best[1])
    for _ in range(_ROUNDS):
        if not (exchanges(0) or exchanges(_DOUBTED)):
            break
    if given.m <= _MOST_DENSE and len(best[1]) > len(likelihood.A) / 2:
        # A few columns can mimic the covariance of a dense signal, but not its errors.
        dense = _evenly(likelihood, given, start, least_noise), everything
        if likelihood(*dense).log_likelihood - np.log(given.m) > best_value:
            return dense
    return best


def _evenly(likelihood: Likelihood, given: Given, start: Dynamics, least_noise: float) -> Dynamics:
    """On all columns, with one scale for their variances and one step for their correlations."""
    everything = np.arange(given.m)
    for _ in range(_LATER_PASSES):
        (f, q, p, noise), scores = start, likelihood(start, everything).scores
        ratio = (q @ scores.energy) / (q @ scores.expected)
        if "noise_var" in given.learns:
            noise = max(noise * scores.noise_energy / scores.noise_expected, least_noise)
        if "correlation" in given.learns:
            step = scores.slope.sum() * (1 - abs2(f)) / (q @ scores.expected)
            f = inside_circle(f + step / np.maximum(2 * abs(step) / (1 - abs(f) + 1e-9), 1))
        p = ratio * np.divide(q, 1 - abs2(f), out=p.copy(), where=abs(f) < 1 - 1e-12)
        start = Dynamics(f, ratio * q, p, noise)
    return start


def _filled(fit: Fit, start: Dynamics, share: float) -> Dynamics:
    """On all columns: those outside the fit have this share of their starting variances."""
    held, kept = fit
    f, q, p = start.correlation.copy(), share * start.innovation, share * start.variances
    f[kept], q[kept], p[kept] = held[:3]
    return Dynamics(f, q, p, held.noise_var)
