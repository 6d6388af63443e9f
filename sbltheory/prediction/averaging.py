"""Averages of exact errors over sampled matrices or supports."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import checks
from ..fields import Array
from .request import Errors, Request

_MOST_ENUMERATED = 1024
_RELATIVE_STDERR = 0.005
_FEWEST_SAMPLES, _MOST_SAMPLES = 4, 4000
# Multiplications, roughly: a few seconds. Counting work rather than time keeps results repeatable.
_WORK = 2e10

# One sample: the errors (points, entries), and a control of the same shape or one that broadcasts.
Sampler = Callable[[np.random.Generator], tuple[Array, Array]]


def all_supports(
    m: int, sizes: Array, chances: Array, most: int
) -> list[tuple[float, Array]] | None:
    """The probability and indices of each uniform support of these sizes; None beyond ``most``."""
    if any(total > most for total in itertools.accumulate(math.comb(m, int(k)) for k in sizes)):
        return None
    return [
        (chance / math.comb(m, k), np.array(support, int))
        for k, chance in zip(sizes.tolist(), chances, strict=True)
        for support in itertools.combinations(range(m), k)
    ]


def over_supports(
    errors_on: Callable[[Array], Array], m: int, sizes: Array, chances: Array
) -> Errors | None:
    """The exact mean over uniform supports of these sizes, or None if there are too many."""
    supports = all_supports(m, sizes, chances, _MOST_ENUMERATED)
    if supports is None:
        return None
    errors: Any = sum(chance * errors_on(support) for chance, support in supports)
    return Errors(errors.mean(axis=1), "exact", errors[0])


def average(
    request: Request, sample: Sampler, control_mean: Array, *, least: int, work: float
) -> Errors:
    """The mean error, as ``control_mean * Σ errors / Σ controls``.

    A control that follows the error removes most of the sampling noise. Sampling stops at a
    standard error of 0.5% once there are ``least`` samples, or when the budget is spent.
    """
    what = f"an average over draws of {request.model.n} by {request.model.m}"
    checks.work(what, _FEWEST_SAMPLES * work, "use a smaller size, or an i.i.d. family")
    rng = np.random.default_rng(request.seed)
    most = request.samples or int(np.clip(_WORK / work, _FEWEST_SAMPLES, _MOST_SAMPLES))
    least = request.samples or least
    means, error_sum, control_sum = [], np.zeros(()), np.zeros(())
    for count in range(1, most + 1):
        errors, controls = sample(rng)
        controls = np.broadcast_to(controls, errors.shape)
        error_sum, control_sum = error_sum + errors, control_sum + controls
        means.append((errors.mean(axis=1), controls.mean(axis=1)))
        if count == most or count % least == 0:
            ratio, stderr = _ratio(*np.swapaxes(means, 0, 1))
            if (stderr <= _RELATIVE_STDERR * ratio).all():
                break

    control_mean = np.broadcast_to(control_mean, error_sum.shape)
    scale = control_mean.mean(axis=1)
    # An entry that no sample reached takes the overall ratio.
    ratios = np.full_like(error_sum[0], ratio[0])
    np.divide(error_sum[0], control_sum[0], out=ratios, where=control_sum[0] > 0)
    entries = ratios * control_mean[0]
    if entries.any():
        entries *= ratio[0] * scale[0] / entries.mean()
    return Errors(ratio * scale, "average", entries, stderr=stderr * scale)


def _ratio(errors: Array, controls: Array) -> tuple[Array, Array]:
    """The ratio of two sample means, and its standard error by the delta method."""
    control = controls.mean(axis=0)
    control = np.where(control > 0, control, np.inf)
    ratio = errors.mean(axis=0) / control
    spread = ((errors - ratio * controls) / control).std(axis=0, ddof=1)
    return ratio, spread / np.sqrt(len(errors))
