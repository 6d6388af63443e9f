"""A constant matrix and one autocorrelation for all components: tracking is a static problem.

The eigenvectors of the covariance over time split the data into independent static problems. The
one with eigenvalue λ has the noise ``noise_var / λ``, and the error is a weighted sum of theirs.
"""

import math
from typing import NamedTuple

import numpy as np

from .. import checks
from ..fields import Array, abs2
from ..posterior import GaussianPosterior
from .autocorrelation import Autocorrelation, modes_of
from .queries import Query, by_steps

# Quadrature errors and neglected transients are near exp(-_DIGITS).
_DIGITS = 36
_MOST_WORK = 3e9


class Modes(NamedTuple):
    """The error is ``weights @ static(noise_var / levels) + rest * prior``, for each query."""

    queries: list[Query]
    levels: Array
    weights: Array
    rest: Array


def is_affordable(correlation: float, queries: list[Query]) -> bool:
    """Whether an AR(1) process has few enough modes."""
    lags = by_steps(_settled(correlation, query) for query in queries)
    work = sum(steps**3 for steps in lags if steps < math.inf)
    widest = max((lag for lag in lags.get(math.inf, []) if lag < math.inf), default=0)
    return work <= _MOST_WORK and widest <= 2000


def modes_for(process: float | Autocorrelation, queries: list[Query]) -> list[Modes]:
    """For an autocorrelation, or the magnitude of an AR(1) correlation, whose phase is idle."""
    groups: dict[float, list[tuple[Query, float]]] = {}
    for query in queries:
        steps, lag = query if isinstance(process, Autocorrelation) else _settled(process, query)
        groups.setdefault(steps, []).append((query, lag))
    found = []
    for steps, members in groups.items():
        lags = np.array([lag for _, lag in members])
        if isinstance(process, Autocorrelation):
            parts = _of_any_process(process, int(steps), lags)
        else:
            parts = _of_autoregression(process, steps, lags)
        found.append(Modes([query for query, _ in members], *parts))
    return found


def _settled(f: float, query: Query) -> Query:
    """The query with inf in place of times after which nothing changes."""
    memory = math.inf if f >= 1 else (_DIGITS - math.log1p(-f)) / -(2 * math.log(max(f, 1e-9)))
    if math.isinf(query.steps) or query.steps - max(query.lag, 0) > memory:
        return Query(math.inf, math.inf if query.lag > memory else query.lag)
    return query


def _of_any_process(process: Autocorrelation, steps: int, lags: Array) -> tuple[Array, ...]:
    levels, shapes = modes_of(process.at(np.arange(min(steps, 10**5))))
    weights = abs2(shapes[steps - 1 - np.maximum(lags, 0)]) * levels
    for row in np.flatnonzero(lags < 0):
        weights[row] = abs2(process.at(np.arange(steps)[::-1] - lags[row]) @ shapes) / levels
    return levels, weights, np.where(lags < 0, np.maximum(1 - weights.sum(axis=1), 0), 0)


def _of_autoregression(f: float, steps: float, lags: Array) -> tuple[Array, ...]:
    ages, kept = np.maximum(lags, 0), f ** (2.0 * np.maximum(-lags, 0))
    if math.isinf(steps):
        levels, weights = _of_endless_past(f, ages)
    else:
        levels, shapes = modes_of(f ** np.arange(int(steps)))
        weights = abs2(shapes[int(steps) - 1 - ages]) * levels
    return levels, kept[:, None] * weights, 1 - kept


def _of_endless_past(f: float, ages: Array) -> tuple[Array, Array]:
    """The modes are the waves ``sin((k + 1) ω) − f sin(k ω)``, with k the age of the step.

    With ``tan(ω/2) = eᵘ``, the trapezoid rule in u converges equally fast for any f and SNR.
    """
    is_finite = np.isfinite(ages)
    ages = np.where(is_finite, ages, 0)[:, None]
    step = 2 * np.pi / (24 + 3 * ages.max())
    u = np.arange(math.log1p(-f) - _DIGITS + 4, _DIGITS - 4, step)
    checks.dense_size("the modes", (len(ages), len(u)))
    omega = 2 * np.arctan(np.exp(u))
    squared = (1 - f) ** 2 + 4 * f * np.sin(omega / 2) ** 2
    waves = (1 - f) * np.sin(ages * omega) + 2 * np.cos((ages + 0.5) * omega) * np.sin(omega / 2)
    levels = (1 - f) * (1 + f) / squared
    shares = np.where(is_finite[:, None], 2 * waves**2 / squared, 1)
    return levels, shares * levels * step / (np.pi * np.cosh(u))


class ModalPosterior(GaussianPosterior):
    """The errors for one matrix, at all noise levels and times, from one factorisation."""

    def errors(self, modes: Modes, noise_var: Array, target: Array | None) -> Array:
        """Shape (noise levels, queries, entries)."""
        self.modes = modes
        return self.variances(noise_var, target).reshape(len(noise_var), len(modes.queries), -1)

    def _remaining(self, noise_var: Array) -> Array:
        _, levels, weights, rest = self.modes
        static = super()._remaining
        return np.vstack([weights @ static(noise / levels) + rest[:, None] for noise in noise_var])
