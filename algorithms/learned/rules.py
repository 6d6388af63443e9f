"""Update rules for the prior variances and the noise, given the marginals of any scheme.

With ``γ = p / (p + w)`` and the cavity ``r ± sqrt(w)``, the evidence peaks at ``p = (|r|² − w)₊``.
EM goes the share γ² of the way there, and MacKay's rule the share γ.
"""

from typing import NamedTuple

import numpy as np

from sbltheory.fields import Array

_FIRST_PACE = 0.2
_PACE_GROWTH = 1.2
_LIMIT_DECAY = 0.8
_LEAST_LIMIT = 0.02


class Hyperprior(NamedTuple):
    """A Gamma law on a precision, as earlier ``samples`` with this total ``energy``."""

    samples: float = 0.0
    energy: Array | float = 0.0


def em(energy: Array, variance: Array, used: Array, count: int, hyperprior: Hyperprior) -> Array:
    """The mean posterior second moment of ``count`` samples.

    ``energy`` and ``variance`` are the totals of their squared means and their variances; ``used``
    is how many of them the data determine.
    """
    return (hyperprior.energy + energy + variance) / (hyperprior.samples + count)


def mackay(
    energy: Array, variance: Array, used: Array, count: int, hyperprior: Hyperprior
) -> Array:
    """The energy per determined sample. It has the stationary points of ``em``."""
    total = hyperprior.samples + used
    return (hyperprior.energy + energy) / np.where(total > 0, total, np.inf)


class Pace(NamedTuple):
    """What ``accelerate`` remembers of each component."""

    share: Array | float = _FIRST_PACE
    limit: Array | float = 1.0
    direction: Array | float = 0.0


def accelerate(
    variances: Array, peak: Array, gain: Array, pace: Pace, damping: float
) -> tuple[Array, Pace]:
    """Step towards ``peak = |r|² − w`` by MacKay's share ``gain``, or by the pace if larger.

    Both rules only creep towards a variance of zero and cannot leave it; this reaches it and
    leaves it. A component's pace grows while it keeps its direction and halves when it turns,
    which calms correlated columns that all answer the same residual. Each turn also lowers its
    limit, which ends the slow cycles that lagging messages cause.
    """
    direction = np.sign(np.maximum(peak, 0) - variances)
    turn = direction * pace.direction
    limit = np.where(turn < 0, np.maximum(_LIMIT_DECAY * pace.limit, _LEAST_LIMIT), pace.limit)
    change = np.where(turn < 0, 0.5, np.where(turn > 0, _PACE_GROWTH, 1))
    share = np.minimum(pace.share * change, limit)
    updated = np.maximum(variances + damping * np.maximum(gain, share) * (peak - variances), 0)
    return updated, Pace(share, limit, np.where(direction == 0, pace.direction, direction))
