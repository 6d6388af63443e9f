"""Update rules for the prior variances and the noise, given the marginals of any scheme.

With ``γ = p / (p + w)`` and the cavity ``r ± sqrt(w)``, the evidence peaks at ``p = (|r|² − w)₊``.
EM goes the share γ² of the way there, and MacKay's rule the share γ.
"""

from typing import NamedTuple

import numpy as np

from sbltheory.fields import Array

_FIRST_PACE = 0.2
_PACE_GROWTH = 1.2


class Hyperprior(NamedTuple):
    """A Gamma law on a precision, as ``count`` earlier samples with this total ``energy``."""

    count: float = 0.0
    energy: Array | float = 0.0


def em(energy: Array, variance: Array, used: Array, count: int, hyperprior: Hyperprior) -> Array:
    """The mean posterior second moment of ``count`` samples.

    ``energy`` and ``variance`` are the totals of their squared means and their variances; ``used``
    is how many of them the data determine.
    """
    return (hyperprior.energy + energy + variance) / (hyperprior.count + count)


def mackay(
    energy: Array, variance: Array, used: Array, count: int, hyperprior: Hyperprior
) -> Array:
    """The energy per determined sample. It has the stationary points of ``em``."""
    total = hyperprior.count + used
    return (hyperprior.energy + energy) / np.where(total > 0, total, np.inf)


def first_pace(variances: Array) -> tuple[Array, Array]:
    """The memory with which ``accelerate`` starts."""
    return np.full_like(variances, _FIRST_PACE), np.zeros_like(variances)


def accelerate(
    variances: Array, peak: Array, gain: Array, memory: tuple[Array, Array]
) -> tuple[Array, tuple[Array, Array]]:
    """Step towards ``peak = |r|² − w`` by MacKay's share ``gain``, or by the pace if larger.

    Both rules only creep towards a variance of zero and cannot leave it; this reaches it and
    leaves it. A component's pace grows while it keeps its direction and halves when it turns,
    which calms correlated columns that all answer the same residual.
    """
    pace, last_direction = memory
    direction = np.sign(np.maximum(peak, 0) - variances)
    turn = direction * last_direction
    pace = np.minimum(pace * np.where(turn < 0, 0.5, np.where(turn > 0, _PACE_GROWTH, 1)), 1)
    return np.maximum(variances + np.maximum(gain, pace) * (peak - variances), 0), (pace, direction)
