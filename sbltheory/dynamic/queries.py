"""Which errors are asked for: of which step, and given how much data."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .. import checks
from ..errors import AssumptionError
from ..fields import Array
from .model import MAX_STEPS, DynamicModel

_MOST_SMOOTHED_STEPS = 100_000
# A gain in double precision adds a relative error of about (SNR × 1e-16)² to what it attains.
MAX_SNR_DB = 120


class Query(NamedTuple):
    """The error of x at step ``steps − lag``, given ``steps`` measurements.

    Infinite ``steps`` is the steady state, in which ``lag`` may be infinite too.
    """

    steps: Any
    lag: Any


def times(name: str, value: Any, ndim: Iterable[int]) -> Array:
    """Values of ``steps`` or ``lag`` as floats, in which None has become inf."""
    entries = np.array(value, object)
    endless = (entries == None) | (entries == math.inf)  # noqa: E711
    numbers = checks.array(name, np.where(endless, 1, entries).tolist(), list(ndim), real=True)
    least = 1 if name == "steps" else -MAX_STEPS
    bad = (numbers != numbers.round()) | (numbers < least) | (numbers > MAX_STEPS)
    if bad.any():
        raise ValueError(
            f"{name} must be None or a whole number from {least:,} to {MAX_STEPS:,}, "
            f"got {numbers[bad].flat[0]:g}"
        )
    return np.where(endless.reshape(numbers.shape), math.inf, numbers)


def query_of(model: DynamicModel, steps: float, lag: float) -> Query:
    """The pair, checked against the model. Finite values become integers."""
    count = model.check_steps(None if math.isinf(steps) else steps) or math.inf
    if count <= lag < math.inf:
        raise ValueError(f"lag must be below steps, got lag={lag:g} with {count} steps")
    if math.isinf(count) and not model.autocorrelation and abs(model.correlation).max() > 1 - 1e-15:
        raise ValueError("steps must be given: with a correlation of 1 there is no steady state")
    return Query(count, lag if math.isinf(lag) else int(lag))


def check_noise(model: DynamicModel, noise_var: float) -> None:
    """Refuse noise so weak that rounding would show in the errors."""
    power = model.static.signal_energy / model.n
    if not noise_var > power * 10 ** (-MAX_SNR_DB / 10) * (1 - 1e-9):
        raise AssumptionError(
            f"tracking errors are given up to an SNR of {MAX_SNR_DB} dB; give more noise"
        )


def each_step(query: Query) -> list[Query]:
    """Full smoothing of a finite record asks for every step, from the first."""
    if math.isinf(query.steps) or not math.isinf(query.lag):
        return [query]
    checks.count("steps, for full smoothing,", query.steps, most=_MOST_SMOOTHED_STEPS)
    return [Query(query.steps, lag) for lag in reversed(range(query.steps))]


def by_steps(queries: Iterable[Query]) -> dict[Any, list[Any]]:
    """The lags that are asked for each number of steps, which rises."""
    lags: dict[Any, list[Any]] = {}
    for query in sorted(set(queries)):
        lags.setdefault(query.steps, []).append(query.lag)
    return lags
