"""The effective noise of AMP and VAMP: at each iteration, and where they stop."""

import math

import numpy as np

from ..fields import Array
from ..numerics.roots import largest_roots
from .channel import Channel
from .linear_steps import NEGLIGIBLE, LinearStep, RowStep

_TINY = 1e-300


def fixed_point(channel: Channel, step: LinearStep) -> Array:
    """The w that message passing reaches from the uninformed start; 0 for exact recovery.

    The recursion is monotone and starts above every fixed point, so it stops at the largest.
    Solving for that root is as fast and accurate next to a threshold as anywhere else.
    """
    noise_var = step.noise_var
    weakest = channel.rule.nodes.min()
    least_noise = np.where(noise_var > 0, noise_var, max(NEGLIGIBLE * weakest, _TINY)).min()
    low = least_noise / step.mean_gain
    high = max(step.ceiling(channel.power).max(), low)

    def residual(log_w: Array, which: Array) -> Array:
        w = np.exp(log_w)
        points = step if len(which) == len(noise_var) else step.at(which)
        return np.log(points.balance(channel, w) / w + _TINY)

    return np.exp(largest_roots(residual, len(noise_var), math.log(low), math.log(high)))


def amp_trajectory(channel: Channel, step: RowStep, iterations: int) -> Array:
    """w at the input of each of AMP's denoising steps; shape (iterations, points)."""
    noises = [step.amp(np.array(channel.power))]
    for _ in range(iterations - 1):
        noises.append(step.amp(channel.mmse(noises[-1])))
    return np.array(noises)


def vamp_trajectory(channel: Channel, step: LinearStep, iterations: int) -> Array:
    """w at the input of each of VAMP's denoising steps; shape (iterations, points)."""
    noises = [step.vamp(np.array(channel.power))]
    for _ in range(iterations - 1):
        noises.append(step.vamp(channel.extrinsic(noises[-1])))
    return np.array(noises)
