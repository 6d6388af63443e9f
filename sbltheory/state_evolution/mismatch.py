"""State evolution when the estimator's prior or noise is wrong.

Each variance now comes twice: the one that the estimator believes, and the actual one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..errors import AssumptionError, ConvergenceError
from ..fields import Array, Field, abs2
from ..numerics.scale_rule import ScaleRule
from ..priors import Gaussian, Prior
from ..priors.expectation import mismatched_errors
from .linear_steps import LinearStep, RowStep

_TOLERANCE = 1e-9
_MOST_ITERATIONS = 3000
_UNDAMPED_ITERATIONS = 8
_MOST_INTEGRALS = 100_000
# Relative to the signal's power: an error of zero, and one that has run away.
_EXACT, _RUNAWAY = 1e-20, 1e30


class Variances(NamedTuple):
    """One entry per point."""

    actual: Array
    believed: Array


class MismatchedChannel:
    """``r = x + noise``, denoised under an assumed prior and an assumed noise variance."""

    def __init__(self, true: Prior, assumed: Prior, field: Field, snapshots: int) -> None:
        self.true, self.assumed, self.field, self.snapshots = true, assumed, field, snapshots
        self.second_moments = true.covariance.diagonal + abs2(true.mean - assumed.mean)
        self.start = Variances(self.second_moments.mean(), assumed.covariance.diagonal.mean())
        p, q = np.broadcast_arrays(true.variances, assumed.variances)
        # A variance of zero is the limit of a small one.
        p, q = np.maximum(p, 1e-32 * p.max()), np.maximum(q, 1e-60 * q.max())
        self._rule: ScaleRule | None = None
        if isinstance(assumed, Gaussian):
            self._weights = np.full(p.size, 1 / p.size)
        elif np.ptp(p) == 0:
            self._rule = ScaleRule(q)
            self._p, self._q = np.broadcast_arrays(p.max(), self._rule.nodes)
        elif np.ptp(q) == 0 or np.ptp(np.log(q / p)) < 1e-14:
            self._rule = ScaleRule(p)
            self._p = self._rule.nodes
            self._q = (
                np.full_like(self._p, q.max()) if np.ptp(q) == 0 else self._p * (q.max() / p.max())
            )
        else:
            pairs, self._slot = np.unique([p, q], axis=1, return_inverse=True)
            self._p, self._q = pairs
            self._weights = np.bincount(self._slot) / p.size
        if self._rule:
            self._weights = self._rule.weights

    def _at_nodes(self, noise: Variances) -> Array:
        """Actual and reported errors, with shape (2, points, nodes)."""
        actual, believed = noise.actual[:, None], noise.believed[:, None]
        if isinstance(self.assumed, Gaussian):
            q = self.assumed.variances
            total = np.maximum(q + believed, 1e-300)
            gain, kept = q / total, np.where(q > 0, believed / total, 1)
            return np.array(
                np.broadcast_arrays(
                    kept**2 * self.second_moments + gain**2 * actual, gain * believed
                )
            )
        problems = np.broadcast_arrays(
            np.sqrt(self._q / self._p), actual / self._p, believed / self._p
        )
        if problems[0].size > _MOST_INTEGRALS:
            raise ValueError(
                f"this mismatch needs {problems[0].size:,} integrals in each iteration, over the "
                f"limit of {_MOST_INTEGRALS:,}; round the variances, or use fewer points"
            )
        scale, *noises = (values.ravel() for values in problems)
        actual, believed = np.maximum(noises, 1e-60)
        errors = mismatched_errors(
            self.true, self.assumed, scale, actual, believed, self.field, self.snapshots
        )
        return self._p * errors.reshape(2, len(noise.actual), -1)

    def errors(self, noise: Variances) -> Variances:
        """The mean error per component."""
        at_nodes = self._at_nodes(noise)
        return Variances(
            *(
                at_nodes.mean(axis=2)
                if isinstance(self.assumed, Gaussian)
                else at_nodes @ self._weights
            )
        )

    def per_component(self, noise: Variances) -> Array:
        """The actual and the reported error of each component; shape (2, points, components)."""
        at_nodes = self._at_nodes(noise)
        if isinstance(self.assumed, Gaussian):
            return at_nodes
        if self._rule is None:
            return at_nodes[..., self._slot]
        return np.array(
            [[np.atleast_1d(self._rule.expand(row)) for row in rows] for rows in at_nodes]
        )


@dataclass(frozen=True, eq=False)
class MismatchedStep:
    """A linear step built on the assumed noise, while the true one is ``noise_var``."""

    step: LinearStep
    noise_var: Array

    def at(self, points: Array) -> "MismatchedStep":
        """The step for some of the points."""
        return MismatchedStep(self.step.at(points), self.noise_var[points])

    def amp(self, error: Variances) -> Variances:
        """The noise after an AMP step."""
        assert isinstance(self.step, RowStep)
        by_error, by_noise = self.step.amp_slopes(error.believed)
        return Variances(
            by_error * error.actual + by_noise * self.noise_var, self.step.amp(error.believed)
        )

    def vamp(self, extrinsic: Variances) -> Variances:
        """The noise after an LMMSE step. Errors pass through it with the slopes of its w."""
        by_error, by_noise = self.step.vamp_slopes(extrinsic.believed)
        return Variances(
            by_error * extrinsic.actual + by_noise * self.noise_var,
            self.step.vamp(extrinsic.believed),
        )


def _extrinsic(error: Variances, noise: Variances) -> Variances:
    slope = error.believed / np.maximum(noise.believed, 1e-300)
    if (slope >= 1).any():
        raise AssumptionError(
            "under this mismatch the denoiser's variance exceeds its noise, where VAMP has to clip "
            "it and leaves its state evolution; simulate instead"
        )
    actual = np.maximum(error.actual - slope**2 * noise.actual, 0) / (1 - slope) ** 2
    return Variances(actual, error.believed / (1 - slope))


def trajectory(
    channel: MismatchedChannel, step: MismatchedStep, is_amp: bool
) -> Iterator[Variances]:
    """The noise at the input of each denoising step, without end."""
    noise = step.amp(channel.start) if is_amp else step.vamp(channel.start)
    while True:
        yield noise
        noise = _advance(channel, step, noise, is_amp)


def _advance(
    channel: MismatchedChannel, step: MismatchedStep, noise: Variances, is_amp: bool
) -> Variances:
    error = channel.errors(noise)
    return step.amp(error) if is_amp else step.vamp(_extrinsic(error, noise))


def linear_fixed_point(channel: MismatchedChannel, step: MismatchedStep, w: Array) -> Variances:
    """For an assumed Gaussian prior with the believed noise w, the actual noise is linear."""
    q = channel.assumed.variances
    gain, kept = q / (q + w[:, None]), w[:, None] / (q + w[:, None])
    left = kept.mean(axis=1)
    by_error, by_noise = step.step.vamp_slopes(w * gain.mean(axis=1) / left)
    bias = np.mean(kept**2 * channel.second_moments, axis=1) / left**2
    feedback = by_error * kept.var(axis=1) / left**2
    return Variances((by_error * bias + by_noise * step.noise_var) / (1 - feedback), w)


def fixed_point(channel: MismatchedChannel, step: MismatchedStep, is_amp: bool) -> Variances:
    """Where the recursion settles from the uninformed start, damped where it oscillates."""
    power = channel.start.actual
    state = np.log(np.maximum(next(trajectory(channel, step, is_amp)), 1e-300))
    moving = np.arange(state.shape[1])
    damping, last = np.ones(len(moving)), np.zeros_like(state)
    for iteration in range(_MOST_ITERATIONS):
        proposed = _advance(channel, step.at(moving), Variances(*np.exp(state[:, moving])), is_amp)
        move, before = np.log(np.maximum(proposed, 1e-300)) - state[:, moving], last[:, moving]
        size, size_before = np.abs(move).max(axis=0), np.abs(before).max(axis=0)
        if iteration > _UNDAMPED_ITERATIONS:
            turns = (np.sum(move * before, axis=0) < 0.5 * size * size_before) & (
                size > 0.7 * size_before
            )
            damping[moving[turns]] = np.maximum(0.7 * damping[moving[turns]], 0.05)
        state[:, moving] += damping[moving] * move
        last[:, moving] = move
        if (proposed.actual > _RUNAWAY * np.maximum(power, step.noise_var[moving])).any():
            raise ConvergenceError(
                "under this mismatch the error of message passing grows without bound"
            )
        # Moves shrink geometrically, so this bounds all that are still to come.
        is_settled = (size < 1e-13) | (size * size_before < _TOLERANCE * (size_before - size))
        is_exact = (proposed.actual < _EXACT * power) & (step.noise_var[moving] == 0)
        moving = moving[~(is_settled | is_exact)]
        if not moving.size:
            return Variances(*np.exp(state))
    raise ConvergenceError("state evolution did not settle under this mismatch or penalty")
