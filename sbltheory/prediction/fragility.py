"""Where a few failed draws may set the mean, which a large-system result leaves out."""

import copy

import numpy as np

from ..fields import Array
from ..state_evolution.channel import Channel
from ..state_evolution.linear_steps import LinearStep
from ..state_evolution.recursion import fixed_point
from .request import decibels

# A draw this many standard deviations harder may raise the error by so many decibels.
_ALLOWED_DB = {3: 3.0, 5: 8.0, 7: 15.0}


def is_fragile(channel: Channel, step: LinearStep, w: Array, n: Array, m: int) -> Array:
    """For each fixed point w: whether more noise, or more components in use, would cost much."""
    error, mildest = channel.mmse(w), min(_ALLOWED_DB)
    noisier = channel.mmse(w * (1 + mildest * np.sqrt(2 / n)))
    fragile = decibels(noisier, error) > _ALLOWED_DB[mildest]
    for deviations, allowed in _ALLOWED_DB.items():
        harder = fixed_point(_crowded(channel, deviations / np.sqrt(m)), step)
        fragile |= decibels(channel.mmse(harder), error) > allowed
    return fragile


def _crowded(channel: Channel, excess: float) -> Channel:
    """The share ``α = mmse / w`` of components in use, raised by ``excess √(α (1 − α))``."""

    def mmse(w: Array) -> Array:
        error = channel.mmse(w)
        return error + excess * np.sqrt(error) * np.sqrt(np.maximum(w - error, 0))

    crowded = copy.copy(channel)
    crowded.mmse = mmse  # type: ignore[method-assign]
    return crowded
