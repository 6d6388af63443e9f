"""Where a few failed draws may set the mean, which a large-system result leaves out."""

import copy

import numpy as np

from ..fields import Array
from ..state_evolution.channel import Channel
from ..state_evolution.linear_steps import LinearStep
from ..state_evolution.recursion import fixed_point
from .request import decibels

# A fixed point is fragile if a draw this many standard deviations harder raises w this far.
_HARDER, _FRAGILE_DB = 3.0, 3.5


def is_fragile(channel: Channel, step: LinearStep, w: Array, m: int) -> Array:
    """For each fixed point w. The share ``mmse / w`` of components in use scatters binomially."""
    harder = copy.copy(channel)

    def mmse(noise: Array) -> Array:
        error = channel.mmse(noise)
        return error + _HARDER * np.sqrt(error / m) * np.sqrt(np.maximum(noise - error, 0))

    harder.mmse = mmse  # type: ignore[assignment, method-assign]
    return decibels(fixed_point(harder, step), w) > _FRAGILE_DB
