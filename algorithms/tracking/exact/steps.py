"""The part of a Kalman step that does not depend on the data, in two forms with one interface.

Forwards, a step whitens the innovation, ``e = whitener (y − H x)``, and adds ``gainᴴ e`` to the
mean. Backwards, it carries a message (r, N) that says what later data add: the smoothed mean is
the filtered one plus ``spread @ r``. Neither form inverts a matrix of the state's size.
"""

from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from sbltheory.fields import Array, abs2, adjoint

from ..stage import Motion, Sensor, plus, root_of, times, triangle_of

# The covariance form gives way when a subtraction would lose more than this factor.
MAX_LOSS = 1e6
# The relative change of a covariance, in one step, at which a recursion counts as settled.
_SETTLED = 1e-11
_CHECK_EVERY = 4


class CancellationError(ArithmeticError):
    """The covariance form cannot keep its digits on this model."""


@cache
def routine(name: str, kind: str) -> Any:
    """A BLAS or LAPACK routine for the real (``"f"``) or complex (``"c"``) field."""
    from scipy.linalg import blas, lapack

    full = {"f": "d", "c": "z"}[kind] + name
    return getattr(lapack, full, None) or getattr(blas, full)


def whitener_of(covariance: Array) -> Array:
    """The lower triangular W with ``W covariance Wᴴ = I``. Only the lower triangle is read."""
    if not covariance.size:
        return covariance
    kind = covariance.dtype.kind
    factor, failed = routine("potrf", kind)(covariance.T, 0, 1, 1)
    if failed:
        raise CancellationError
    return routine("trtri", kind)(factor, 0, 0, 1)[0].T


def has_settled(now: Array, before: Array) -> bool:
    """Whether two covariances agree, each entry on the scale of its own row and column."""
    if now.ndim == 1:
        return bool((abs(now - before) <= _SETTLED * abs(now)).all())
    if not has_settled(now.diagonal(), before.diagonal()):
        return False
    scale = np.sqrt(abs(now.diagonal()))
    return bool((abs(now - before) <= _SETTLED * np.outer(scale, scale)).all())


class CovarianceStep:
    """The fast form: ``spread`` is the filtered covariance P, and the smoothed one is P − P N P."""

    checks_digits = True
    is_steady = False
    age = 0

    def __init__(self, motion: Motion, sensor: Sensor, before: Array) -> None:
        self.motion, self.sensor = motion, sensor
        predicted = motion.spread(before)
        seen = sensor.design @ predicted
        innovation = plus(seen @ adjoint(sensor.design), sensor.noise)
        if self.checks_digits and not (
            (innovation.diagonal().real < MAX_LOSS * sensor.noise_variances).all()
        ):
            raise CancellationError
        self.whitener = whitener_of(innovation)
        self.gain = self.whitener @ seen
        self.spread: Array = predicted - adjoint(self.gain) @ self.gain

    def following(self, motion: Motion, sensor: Sensor) -> Self:
        """The next step, which is this very one once a constant model has settled."""
        is_repeat = motion is self.motion and sensor is self.sensor
        if is_repeat and self.is_steady:
            return self
        step = type(self)(motion, sensor, self.spread)
        if is_repeat:
            step.age = self.age + 1
            if step.age % _CHECK_EVERY == 0:
                step.is_steady = has_settled(step.covariance, self.covariance)
        return step

    @staticmethod
    def spread_of(covariance: Array) -> Array:
        return covariance

    @property
    def covariance(self) -> Array:
        return self.spread

    @property
    def log_det(self) -> float:
        """Of the innovation's covariance."""
        return -2 * float(np.log(self.whitener.diagonal().real).sum())

    def advance(self, mean: Array, y: Array) -> tuple[Array, Array]:
        """The filtered mean and the white innovation."""
        predicted = self.motion.move(mean)
        white = self.whitener @ self.sensor.residual(y, predicted)
        return predicted + adjoint(self.gain) @ white, white

    def correction(self, r: Array | None) -> Array | float:
        return 0.0 if r is None else self.spread @ r

    def weights(self, r: Array | None, white: Array) -> tuple[Array, Array]:
        """This step's part of ``Cov(y)⁻¹ y``, and r for the predicted state."""
        weighted = adjoint(self.whitener) @ (white if r is None else white - self.gain @ r)
        own = adjoint(self.sensor.design) @ weighted
        return weighted, own if r is None else own + r

    def curvatures(self, N: Array | None) -> tuple[Array, Array]:
        """The covariance of the white form of those weights, and N for the predicted state."""
        seen = self.whitener @ self.sensor.design
        if N is None:
            return np.eye(len(seen)), adjoint(seen) @ seen
        cross = self.gain @ N
        inner = cross @ adjoint(self.gain)
        inner.ravel("K")[:: len(inner) + 1] += 1
        half = adjoint(seen) @ ((0.5 * inner) @ seen - cross)
        total = half + adjoint(half)
        total += N
        return inner, total

    def back_mean(self, r: Array | None, white: Array) -> Array:
        return self.motion.pull(self.weights(r, white)[1])

    def back_spread(self, N: Array | None) -> Array:
        return self.motion.pull_both(self.curvatures(N)[1])

    def variance(self, N: Array | None = None) -> Array:
        P = self.spread
        filtered = P.diagonal().real
        if N is None:
            return np.maximum(filtered, 0)
        smoothed = filtered - np.vecdot(P, P @ N).real
        if self.checks_digits:
            loss = (1 + filtered @ N.diagonal().real) / MAX_LOSS
            if (loss * filtered > smoothed).any():
                raise CancellationError
        return np.maximum(smoothed, 0)

    def smoothed(self, N: Array | None) -> Array:
        return self.spread if N is None else self.spread - self.spread @ N @ self.spread

    def lag_one(self, N: Array | None, before: Array) -> Array:
        """``Cov(x_t, x_{t−1})``, where ``before`` is the spread of the step before."""
        cross = times(self.motion.transition, before)
        cross = cross - adjoint(self.gain) @ (self.whitener @ (self.sensor.design @ cross))
        return cross if N is None else cross - self.spread @ (N @ cross)


class LearningStep(CovarianceStep):
    """The fast form for learners, which keep the noise above rounding instead of giving way."""

    checks_digits = False


class RootStep(CovarianceStep):
    """The careful form, by rotations alone: the filtered error is ``spread @ z`` with white z.

    The message is the mean r of z given later data, and a root N of its covariance.
    """

    def __init__(self, motion: Motion, sensor: Sensor, before: Array) -> None:
        self.motion, self.sensor = motion, sensor
        (n, m), width = sensor.design.shape, before.shape[1]
        moved = np.hstack([times(motion.transition, before), motion.root])
        into_prediction = _rotation(moved)[0]
        predicted = moved @ into_prediction[:, :m]
        noise = root_of(sensor.noise) if n else np.zeros((0, 0))
        seen = np.hstack([noise, sensor.design @ predicted])
        into_update, triangle, order, scale = _rotation(seen)
        pivots = abs(triangle.diagonal())
        rank = n if sensor.noise_variances.all() else np.count_nonzero(pivots > 1e-13)
        self.whitener = np.zeros((rank, n), seen.dtype)
        self.whitener[:, order[:rank]] = adjoint(np.linalg.inv(triangle[:rank, :rank]))
        self.whitener /= scale
        self._log_det = 2 * float(np.log(pivots * scale).sum()) if rank == n else np.nan
        from_data, kept = into_update[n:, :rank], into_update[n:, rank:]
        self.gain, self.spread = adjoint(predicted @ from_data), predicted @ kept
        earlier = into_prediction[:width, :m]
        self._from_data, self._kept = earlier @ from_data, earlier @ kept
        self._forgotten = into_prediction[:width, m:]

    spread_of = staticmethod(root_of)

    @cached_property
    def covariance(self) -> Array:
        return self.spread @ adjoint(self.spread)

    @property
    def log_det(self) -> float:
        return self._log_det

    def following(self, motion: Motion, sensor: Sensor) -> Self:
        # A root is unique only up to a rotation, so a settled step cannot stand for the next.
        return type(self)(motion, sensor, self.spread)

    def back_mean(self, r: Array | None, white: Array) -> Array:
        return self._from_data @ white + (0 if r is None else self._kept @ r)

    def back_spread(self, N: Array | None) -> Array:
        wide = np.hstack([self._kept if N is None else self._kept @ N, self._forgotten])
        return adjoint(triangle_of(adjoint(wide)))

    def _root(self, N: Array | None) -> Array:
        return self.spread if N is None else self.spread @ N

    def variance(self, N: Array | None = None) -> Array:
        return abs2(self._root(N)).sum(axis=1)

    def smoothed(self, N: Array | None) -> Array:
        return self._root(N) @ adjoint(self._root(N))

    def lag_one(self, N: Array | None, before: Array) -> Array:
        return self._root(N) @ adjoint(before @ (self._kept if N is None else self._kept @ N))


def _rotation(rows: Array) -> tuple[Array, Array, Array, Array]:
    """A unitary U with ``(rows / scale)[order] @ U = triangleᴴ``; then triangle, order, scale.

    Sorting and pivoting keep the digits of small columns beside huge ones.
    """
    from scipy.linalg import qr

    scale = np.linalg.norm(rows, axis=1)
    scale[scale == 0] = 1
    tall = adjoint(rows) / scale
    by_size = np.argsort(-abs(tall).max(axis=1, initial=0), kind="stable")
    rotation, triangle, order = qr(tall[by_size], pivoting=True, check_finite=False)
    return rotation[np.argsort(by_size)], triangle, order, scale
