"""One time step of a linear model: how the state moves, and how it is seen.

A 1-D transition or covariance stands for a diagonal matrix. Means are columns, so that several
right-hand sides share one covariance recursion; known inputs act on the first column only.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sbltheory.covariance import Covariance
from sbltheory.fields import Array, adjoint


@dataclass(eq=False)
class Motion:
    """``x ← transition x + drift + w``, where w has the covariance ``process``."""

    transition: Array
    process: Array
    drift: Array | None = None

    def move(self, columns: Array) -> Array:
        moved = times(self.transition, columns)
        if self.drift is not None:
            moved = moved + self.drift[:, None] * (np.arange(moved.shape[1]) == 0)
        return moved

    def spread(self, covariance: Array) -> Array:
        """The covariance one step later."""
        F = self.transition
        if F.ndim == 1:
            return plus(covariance * self._outer, self.process)
        moved = F @ covariance @ adjoint(F)
        return plus((moved + adjoint(moved)) / 2, self.process)

    def pull(self, columns: Array) -> Array:
        """``transitionᴴ @ columns``."""
        return times(self._adjoint, columns)

    def pull_both(self, hermitian: Array) -> Array:
        """``transitionᴴ @ hermitian @ transition``."""
        if self.transition.ndim == 1:
            return hermitian * self._outer.conj()
        pulled = self._adjoint @ hermitian @ self.transition
        return (pulled + adjoint(pulled)) / 2

    @cached_property
    def _adjoint(self) -> Array:
        return adjoint(self.transition)

    @cached_property
    def _outer(self) -> Array:
        return self.transition[:, None] * self._adjoint

    @cached_property
    def root(self) -> Array:
        return root_of(self.process)


@dataclass(eq=False)
class Sensor:
    """``y = design x + offset + v``, where v has the covariance ``noise``."""

    design: Array
    noise: Array
    offset: Array | None = None

    def residual(self, y: Array, columns: Array) -> Array:
        """What is left of y, which is 1-D or has a column for each of ``columns``."""
        left = y.reshape(len(y), columns.shape[1]) - self.design @ columns
        if self.offset is not None:
            left = left - self.offset[:, None] * (np.arange(left.shape[1]) == 0)
        return left

    def rows(self, seen: Array) -> "Sensor":
        """The sensor without its missing rows."""
        noise = self.noise[seen] if self.noise.ndim == 1 else self.noise[np.ix_(seen, seen)]
        return Sensor(self.design[seen], noise, None if self.offset is None else self.offset[seen])

    @cached_property
    def noise_variances(self) -> Array:
        """Each row's noise variance given the other rows, or a lower bound on it."""
        if self.noise.ndim == 1 or not self.noise.size:
            return self.noise.reshape(len(self.noise))
        variances = self.noise.diagonal().real
        scale = np.sqrt(np.where(variances > 0, variances, 1))
        least = np.linalg.eigvalsh(self.noise / np.outer(scale, scale))[0]
        return variances * (least if least > 1e-13 else 0)


Stage = tuple[Motion, Sensor, Array]


def observed(motion: Motion, sensor: Sensor, y: Array) -> Stage:
    """The step without the rows at which y is NaN."""
    missing = np.isnan(y)
    if not missing.any():
        return motion, sensor, y
    seen = ~missing.reshape(len(y), -1)[:, 0]
    return motion, sensor.rows(seen), y[seen]


def times(matrix: Array, columns: Array) -> Array:
    return matrix[:, None] * columns if matrix.ndim == 1 else matrix @ columns


def plus(fresh: Array, covariance: Array) -> Array:
    """The sum, which may overwrite ``fresh``, a contiguous array."""
    if covariance.ndim == 2:
        return fresh + covariance
    fresh.ravel("K")[:: len(fresh) + 1] += covariance
    return fresh


def root_of(covariance: Array) -> Array:
    """A square L with ``L Lᴴ = covariance``, which may be singular."""
    return Covariance(covariance).colour(np.eye(len(covariance)))


def triangle_of(rows: Array) -> Array:
    """The triangular R with ``Rᴴ R = rowsᴴ rows``."""
    return np.asarray(np.linalg.qr(rows, "r"))


def inner(one: Array, other: Array) -> float:
    """The real part of the inner product."""
    return float(np.vdot(one, other).real)
