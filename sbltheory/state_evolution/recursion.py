"""The effective noise of matched message passing: at each iteration, and where it stops."""

import math

import numpy as np

from ..fields import Array
from ..numerics.roots import Residual, all_roots, largest_roots
from .channel import Channel
from .linear_steps import NEGLIGIBLE, LinearStep, RowStep
from .output_step import OutputStep

_TINY = 1e-300


def fixed_point(channel: Channel, step: LinearStep) -> Array:
    """The w that message passing reaches from the uninformed start; 0 for exact recovery.

    The recursion is monotone and starts above every fixed point, so it stops at the largest.
    Solving for that root is as fast and accurate next to a threshold as anywhere else.
    """
    residual, low, high = _equation(channel, step)
    w = np.exp(largest_roots(residual, len(step.noise_var), low, high))
    return np.where(_stays_uninformed(channel, step, residual), _blind(channel), w)


def all_fixed_points(channel: Channel, step: LinearStep) -> tuple[Array, Array, Array]:
    """The number of the point, w and stability of every fixed point, by falling w per point."""
    residual, low, high = _equation(channel, step)
    points = np.arange(len(step.noise_var))
    which, log_w = all_roots(residual, len(points), low, high)
    blind = points[_stays_uninformed(channel, step, residual)]
    which, w = np.r_[blind, which], np.r_[np.full(len(blind), _blind(channel)), np.exp(log_w)]
    # Stable and unstable points alternate, so an even count leaves a stable one at w = 0.
    exact = points[np.bincount(which, minlength=len(points)) % 2 == 0]
    which, w = np.r_[which, exact], np.r_[w, np.zeros(len(exact))]
    order = np.argsort(which, kind="stable")
    which, w = which[order], w[order]
    return which, w, (np.arange(len(which)) - np.searchsorted(which, which)) % 2 == 0


def _equation(channel: Channel, step: LinearStep) -> tuple[Residual, float, float]:
    """``ln(next w / w)``, and the range of ln w that holds its roots."""
    noise_var = step.noise_var
    weakest = channel.rule.nodes.min()
    least_noise = np.where(noise_var > 0, noise_var, max(NEGLIGIBLE * weakest, _TINY)).min()
    low = least_noise / step.mean_gain
    high = max(step.ceiling(channel).max(), low)

    def residual(log_w: Array, which: Array) -> Array:
        w = np.exp(log_w)
        # Far from a root only the sign matters, and rounding there must not look like structure.
        return np.log(np.minimum(np.maximum(step.at(which).balance(channel, w) / w, 0.02), 50))

    return residual, math.log(low), math.log(high)


def _blind(channel: Channel) -> float:
    """A w at which the estimate is the prior's mean to rounding."""
    return 1e30 * float(channel.rule.nodes.max())


def _stays_uninformed(channel: Channel, step: LinearStep, residual: Residual) -> Array:
    """Under a symmetric output, knowing nothing is a fixed point: is it a stable one?"""
    points = np.arange(len(step.noise_var))
    if not (isinstance(step, OutputStep) and step.output.hides_phase):
        return points < 0
    top = np.full(len(points), channel.faint_noise)
    return residual(np.log(top), points) >= 0


def amp_trajectory(channel: Channel, step: RowStep | OutputStep, iterations: int) -> Array:
    """w at the input of each of (G)AMP's denoising steps; shape (iterations, points)."""
    noises = [step.amp(np.array(channel.power))]
    for _ in range(iterations - 1):
        noises.append(step.amp(channel.mmse(noises[-1])))
    return np.array(noises)


def vamp_trajectory(channel: Channel, step: LinearStep, iterations: int) -> Array:
    """w at the input of each of VAMP's denoising steps; shape (iterations, points)."""
    extrinsic, noises = np.array(channel.power), []
    leak = step.leak_of(extrinsic) if isinstance(step, OutputStep) else extrinsic
    for _ in range(iterations):
        w, leak = (
            step.vamp_round(extrinsic, leak)
            if isinstance(step, OutputStep)
            else (step.vamp(extrinsic), leak)
        )
        noises.append(w)
        extrinsic = channel.extrinsic(w)
    return np.array(noises)
