"""Derivatives of the filter in k parameters, which give the score and the exact information."""

from typing import NamedTuple

import numpy as np

from sbltheory.fields import Array, adjoint

from ..stage import times
from .steps import CovarianceStep


class Slopes(NamedTuple):
    """The derivatives of a stage's arrays, each with a leading axis of k; None for zero.

    As in a stage, a diagonal matrix has one axis less.
    """

    transition: Array | None = None
    process: Array | None = None
    drift: Array | None = None
    design: Array | None = None
    noise: Array | None = None
    offset: Array | None = None


class Sensitivity:
    """``mean`` is (k, m, columns) and ``covariance`` is (k, m, m), both of the filtered state."""

    def __init__(self, count: int, start: Array) -> None:
        self.mean = np.zeros((count, *start.shape), start.dtype)
        self.covariance = np.zeros((count, len(start), len(start)), start.dtype)

    def advance(
        self, step: CovarianceStep, slopes: Slopes, before: tuple[Array, Array], white: Array
    ) -> tuple[Array, Array]:
        """Follow a step from the filtered mean and covariance ``before`` it.

        Returns the derivatives of the innovation and of its covariance, both whitened.
        """
        d_mean, d_V = self._predicted(step, slopes, *before)
        H, W = step.sensor.design, step.whitener
        seen, gain = W @ H, adjoint(step.gain)
        d_white = -seen @ d_mean
        d_cross = seen @ d_V  # of W H V, with W held
        d_S = d_cross @ adjoint(seen)
        if slopes.design is not None:
            d_seen = W @ slopes.design
            d_white = d_white - d_seen @ step.motion.move(before[0])
            moved = d_seen @ step.motion.spread(before[1])
            d_cross, d_S = d_cross + moved, d_S + _with_adjoint(moved @ adjoint(seen))
        if slopes.offset is not None:
            d_white[..., 0] -= slopes.offset @ W.T
        if slopes.noise is not None:
            d_S = d_S + W @ _times(slopes.noise, adjoint(W))
        self.mean = d_mean + (_adjoints(d_cross) - gain @ d_S) @ white + gain @ d_white
        self.covariance = _with_adjoint(0.5 * d_V - gain @ (d_cross - 0.5 * d_S @ step.gain))
        return d_white, d_S

    def _predicted(
        self, step: CovarianceStep, slopes: Slopes, mean: Array, P: Array
    ) -> tuple[Array, Array]:
        F = step.motion.transition
        d_mean = times(F, self.mean)
        if F.ndim == 1:
            d_V = self.covariance * np.outer(F, F.conj())
        else:
            d_V = F @ self.covariance @ adjoint(F)
        if slopes.transition is not None:
            d_mean = d_mean + _times(slopes.transition, mean)
            d_V += _with_adjoint(_times(slopes.transition, adjoint(times(F, P))))
        if slopes.drift is not None:
            d_mean[..., 0] += slopes.drift
        if slopes.process is not None and slopes.process.ndim == 2:
            np.einsum("kii->ki", d_V)[...] += slopes.process
        elif slopes.process is not None:
            d_V += slopes.process
        return d_mean, d_V


def information_root(d_white: Array, d_S: Array, kappa: float) -> Array:
    """R with ``Re(Rᴴ R)`` the information that one innovation holds."""
    rows = [np.sqrt(kappa) * d_S, np.sqrt(2 * kappa) * d_white]
    return np.hstack([part.reshape(len(part), -1) for part in rows]).T


def score(d_white: Array, d_S: Array, white: Array, kappa: float) -> Array:
    """The gradient of one innovation's log-density."""
    e = white[:, 0]
    spread = (d_S @ e) @ e.conj() - np.trace(d_S, axis1=1, axis2=2)
    return kappa * (spread - 2 * d_white[..., 0] @ e.conj()).real


def _times(slopes: Array, columns: Array) -> Array:
    return slopes[..., None] * columns if slopes.ndim == 2 else slopes @ columns


def _adjoints(stack: Array) -> Array:
    return stack.conj().swapaxes(1, 2)


def _with_adjoint(stack: Array) -> Array:
    return stack + _adjoints(stack)
