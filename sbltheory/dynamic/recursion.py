"""The recursive Bayesian information for given matrices; the Kalman filter and smoother attain it.

Forwards, ``J_t = (Q + F J_{t−1}⁻¹ Fᴴ)⁻¹ + A_tᴴ A_t / noise_var``. Later data add their own
information, which is carried backwards. A constant matrix covers 2ᵏ steps in k doublings.
"""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from .. import checks
from ..covariance import Covariance
from ..errors import ConvergenceError
from ..fields import Array, abs2
from .model import innovation_of
from .queries import Query, by_steps
from .roots import Span, blurred, conditioned, fewer_columns, fewer_rows

# A span whose transition is this small, in the components' own units, has forgotten its start.
_FORGOTTEN = 1e-13
_MOST_DOUBLINGS = 64
# One doubling costs about as much as this many plain steps.
_DOUBLING_COST = 8
_SETTLED, _CHECK_EVERY = 1e-13, 8


class Chain:
    """A stationary AR(1) process. Covariances are given as roots."""

    def __init__(self, correlation: Array, covariance: Covariance) -> None:
        self.correlation, self.covariance = correlation, covariance
        self.size = len(correlation)
        self.variances = np.broadcast_to(covariance.diagonal, self.size)

    def subset(self, kept: Array) -> "Chain":
        """Of these components alone."""
        is_diagonal = self.covariance.is_diagonal
        values = self.variances[kept] if is_diagonal else self.covariance.values[np.ix_(kept, kept)]
        return Chain(self.correlation[kept], Covariance(values))

    @cached_property
    def stationary(self) -> Array:
        return self.covariance.after(np.eye(self.size))

    @cached_property
    def innovation(self) -> Covariance:
        return innovation_of(self.covariance, self.correlation)

    @cached_property
    def innovation_root(self) -> Array:
        return self.innovation.after(np.eye(self.size))

    def innovation_over(self, steps: int) -> Covariance:
        """What this many steps add."""
        if steps == 1:
            return self.innovation
        return innovation_of(self.covariance, self.correlation**steps)

    def forecast(self, root: Array, steps: int = 1) -> Array:
        """The covariance after this many steps without data."""
        added = self.innovation_root
        if steps > 1:
            added = self.innovation_over(steps).after(np.eye(self.size))
        return fewer_columns(self.correlation[:, None] ** steps * root, added)


def error_roots(chain: Chain, rows: Array, queries: list[Query]) -> Iterator[tuple[Query, Array]]:
    """Each query's error covariance. ``rows`` is A over the noise's deviation, 2-D or per step."""
    lags = by_steps(queries)
    if rows.ndim == 2 and max(lags) > _DOUBLING_COST * len(queries):
        return _by_doubling(chain, rows, lags)
    return _step_by_step(chain, rows, lags)


def matched_errors(chain: Chain, rows: Array, readout: Array | None, queries: list[Query]) -> Array:
    """The error variances of x or ``readout @ x``, with one row per query."""
    found = {
        query: abs2(root if readout is None else readout @ root).sum(axis=1)
        for query, root in error_roots(chain, rows, queries)
    }
    return np.array([found[query] for query in queries])


def _step_by_step(
    chain: Chain, rows: Array, lags: dict[int, list[int]]
) -> Iterator[tuple[Query, Array]]:
    depth = max(0, *(asked[-1] for asked in lags.values())) + 1
    checks.dense_size("the smoother's covariances", (depth, chain.size, chain.size))
    recent: deque[Array] = deque(maxlen=depth)

    def forwards(root: Array, design: Array) -> Array:
        return conditioned(chain.forecast(root), design)

    def backwards(later: Array, design: Array) -> Array:
        return blurred(fewer_rows(design, later), chain.innovation_root) * chain.correlation

    first = conditioned(chain.stationary, rows if rows.ndim == 2 else rows[0])
    filtered = _recursion(forwards, first, rows if rows.ndim == 2 else rows[1:])
    for steps in range(1, max(lags) + 1):
        recent.append(next(filtered))
        designs = rows if rows.ndim == 2 else rows[steps - 1 :: -1]
        informations = _recursion(backwards, np.zeros((0, chain.size)), designs)
        later, age, held = next(informations), 0, None
        for lag in lags.get(steps, ()):
            while age < lag:
                later, age = next(informations), age + 1
            if lag <= 0 or held is None or held[0] is not recent[-1 - age] or held[1] is not later:
                held = recent[-1 - age], later
                root = _with_lag(chain, *held, lag)
            yield Query(steps, lag), root


def _recursion(step: Callable[[Array, Array], Array], value: Array, rows: Array) -> Iterator[Array]:
    """The start, then each step's result: one and the same array once a constant matrix settles."""
    yield value
    for count, design in enumerate(rows if rows.ndim == 3 else itertools.repeat(rows), 1):
        before, value = value, step(value, design)
        if rows.ndim == 2 and count % _CHECK_EVERY == 0 and before.shape == value.shape:
            sizes = np.minimum.outer(abs(value).max(axis=1), abs(value).max(axis=0))
            if (abs(value - before) <= _SETTLED * sizes).all():
                yield from itertools.repeat(value)
        yield value


def _with_lag(chain: Chain, filtered: Array, later: Array, lag: float) -> Array:
    return chain.forecast(filtered, int(-lag)) if lag < 0 else conditioned(filtered, later)


def _by_doubling(
    chain: Chain, rows: Array, lags: dict[float, list[float]]
) -> Iterator[tuple[Query, Array]]:
    size, scale = chain.size, np.sqrt(np.where(chain.variances > 0, chain.variances, np.nan))
    nothing = np.zeros((0, size))
    motion = Span(np.diag(chain.correlation), chain.innovation_root, nothing)
    powers = [motion.then(Span(np.eye(size), nothing.T, fewer_rows(rows)))]

    def span(count: float) -> Span:
        while 2 ** len(powers) <= count:
            if not (abs(powers[-1].transition) * scale / scale[:, None] > _FORGOTTEN).any():
                return powers[-1]
            if len(powers) > _MOST_DOUBLINGS:
                raise ConvergenceError("the filter reaches no steady state; give steps")
            powers.append(powers[-1].then(powers[-1]))
        first, *rest = (power for k, power in enumerate(powers) if int(count) >> k & 1)
        for power in rest:
            first = first.then(power)
        return first

    for steps, asked in lags.items():
        for lag in asked:
            filtered = span(steps if math.isinf(steps) else steps - max(lag, 0))
            later = span(lag).rows if lag > 0 else nothing
            yield Query(steps, lag), _with_lag(chain, filtered.after(chain.stationary), later, lag)
