"""Filters that keep only each component's own variance from one step to the next."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sbltheory import checks
from sbltheory.fields import Array, abs2, adjoint

from ..exact.steps import MAX_LOSS, RootStep, has_settled, routine, whitener_of
from ..limits import require_rows
from ..product import ProductRows, column_sums, entrywise
from ..scores import Scores
from ..stage import Motion, Sensor, inner, plus

_DAMPING, _SWEEP_TOL, _MAX_SWEEPS = 0.8, 1e-4, 100
_GAUSS_SEIDEL_SWEEPS = 30
_GRADIENT_TOL, _MAX_GRADIENTS = 1e-2, 20_000
# In entries of a Kronecker product, or of its n by n system: up to here a direct solve is quick.
_LARGEST_FORMED = 4_000_000
_TINY = np.finfo(float).tiny


class Update(NamedTuple):
    """A measurement's effect on independent components of variance v.

    The mean moves by ``v * pull``; the variance becomes ``v * kept = v (1 − v * sharpness)``.
    """

    pull: Array
    sharpness: Array
    kept: Array
    weighted: Array
    """What is left of the measurement, over the noise variance."""
    noise_expected: float
    energy: float
    """With ``log_det``, of the innovation: its squared white length."""
    log_det: float


Solver = Callable[[Sensor, Array, Array], Update]
# For each row, the variance of A x and its weight; for each component, its precision and ``kept``.
_Variances = tuple[Array, Array, Array, Array]


class ExactSolver:
    """Solves the n by n system, and keeps the factors while the sensor and variances stay."""

    sensor: Sensor | None = None

    def __call__(self, sensor: Sensor, v: Array, residual: Array) -> Update:
        if sensor is not self.sensor or not has_settled(v, self.v):
            self._factor(sensor, v)
        white = self.whitener @ residual
        weighted = adjoint(self.whitener) @ white
        pull = adjoint(sensor.design) @ weighted
        if self.gain is not None:
            pull = adjoint(self.gain) @ white / np.where(v > 0, v, 1)
        energy = inner(white, white)
        return Update(pull, self.sharpness, self.kept, weighted, self.trace, energy, self.log_det)

    def _factor(self, sensor: Sensor, v: Array) -> None:
        require_rows(len(sensor.design))
        self.sensor, A = sensor, sensor.design
        self.v: Array = v
        scaled = A * np.sqrt(v)
        innovation = plus(scaled @ adjoint(scaled), sensor.noise)
        self.gain: Array | None = None
        if len(A) and (innovation.diagonal().real < MAX_LOSS * sensor.noise).all():
            self.whitener = whitener_of(innovation)
            seen = routine("trmm", A.dtype.kind)(1, self.whitener.T, A.T, side=1).T
            self.sharpness = np.einsum("ij,ij->j", seen.conj(), seen).real
            self.kept = 1 - v * self.sharpness
            self.log_det = -2 * float(np.log(self.whitener.diagonal().real).sum())
        elif sensor.noise.all():
            self._rotate(scaled, sensor.noise)
        else:
            what = f"each step of {len(v):,} states without noise"
            checks.work(what, 100.0 * len(v) ** 3, "give noise_var > 0")
            step = RootStep(Motion(np.ones(len(v)), v), sensor, np.zeros((len(v), 0)))
            self.whitener, self.gain, self.log_det = step.whitener, step.gain, step.log_det
            self.sharpness = abs2(self.whitener @ A).sum(axis=0)
            self.kept = np.divide(step.variance(), v, out=np.ones_like(v), where=v > 0)
        self.trace = inner(self.whitener, self.whitener)

    def _rotate(self, scaled: Array, noise: Array) -> None:
        """At a high SNR: by a thin QR, in which ``kept`` is what a projection leaves of an axis."""
        m, tall = len(self.v), np.vstack([adjoint(scaled), np.diag(np.sqrt(noise))])
        by_size = np.argsort(-abs2(tall).sum(axis=1))
        basis, triangle = np.linalg.qr(tall[by_size])
        basis = basis[np.argsort(by_size)]
        self.whitener = adjoint(np.linalg.inv(triangle))
        self.gain = adjoint(basis[:m]) * np.sqrt(self.v)
        self.log_det = 2 * float(np.log(abs(triangle.diagonal())).sum())
        assert self.sensor is not None
        self.sharpness = abs2(self.whitener @ self.sensor.design).sum(axis=0)
        self.kept = 1 - abs2(basis[:m]).sum(axis=1)
        sharp = np.flatnonzero(self.kept < 0.5)  # at most 2n, since the rest sums to n
        left = basis @ adjoint(basis[sharp])
        left[sharp, np.arange(len(sharp))] -= 1
        self.kept[sharp] = abs2(left).sum(axis=0)


class BeliefPropagation:
    """Sweeps of four matrix-vector products, for matrices with independent entries.

    Where they do not settle, as on a coherent matrix, the system is solved instead, from then on.
    For a large Kronecker product that is by conjugate gradients, and the variances stay BP's.
    """

    def __init__(self) -> None:
        self.exact, self.settles = ExactSolver(), True
        self.design: Array | None = None
        self.last_kept: Array | None = None

    def __call__(self, sensor: Sensor, v: Array, residual: Array) -> Update:
        A = sensor.design
        if self.settles and len(residual):
            with np.errstate(all="ignore"):
                update = self._sweeps(sensor, v, residual)
            if update is not None:
                return update
            self.settles = False
        if isinstance(A, ProductRows):
            if len(A) and len(A.seen) * max(len(A.seen), len(v)) > _LARGEST_FORMED:
                return self._by_gradients(sensor, v, residual)
            sensor = Sensor(A.array, sensor.noise)
        return self.exact(sensor, v, residual)

    def _variances(self, sensor: Sensor, v: Array) -> Iterator[_Variances]:
        """One for each sweep. They do not depend on the data, and always settle."""
        if sensor.design is not self.design:
            self.design, self.squares = sensor.design, entrywise(abs2, sensor.design)
        kept, change = np.ones_like(v) if self.last_kept is None else self.last_kept, np.inf
        for _ in range(_MAX_SWEEPS):
            if change > _SWEEP_TOL:
                z = self.squares @ (v * kept)
                w = 1 / (sensor.noise + z)
                precision = w @ self.squares
                before, kept = kept, 1 / (1 + v * precision)
                change = abs(kept / before - 1).max()
            yield z, w, precision, kept

    def _sweeps(self, sensor: Sensor, v: Array, residual: Array) -> Update | None:
        A, noise = sensor.design, sensor.noise
        shift, weighted = np.zeros_like(v, A.dtype), np.zeros_like(residual)
        for variances in self._variances(sensor, v):
            _, w, precision, kept = variances
            weighted = weighted + _DAMPING * w * (residual - A @ shift - noise * weighted)
            pull = kept * (precision * shift + _pulled(A, weighted))
            move = v * pull - shift
            shift = shift + _DAMPING * move
            moved = inner(move, move)
            if not np.isfinite(moved):
                return None
            if moved <= _SWEEP_TOL**2 * max(inner(shift, shift), float(v @ kept)):
                return self._update(variances, pull, weighted, residual)
        return None

    def _by_gradients(self, sensor: Sensor, v: Array, residual: Array) -> Update:
        """The mean that the sweeps would settle at."""
        from scipy.sparse.linalg import LinearOperator, cg

        A, noise, n = sensor.design, sensor.noise, len(residual)
        variances = deque(self._variances(sensor, v), maxlen=1)[0]
        unit = 1 / np.sqrt(noise + self.squares @ v)

        def covariance(white: Array) -> Array:
            return unit * (A @ (v * _pulled(A, unit * white)) + noise * unit * white)

        system = LinearOperator((n, n), covariance, dtype=A.dtype)
        # What is left unexplained must be small beside the noise, not only beside the signal.
        slack = _GRADIENT_TOL * np.sqrt(np.sum(noise * unit**2))
        white, failed = cg(system, unit * residual, rtol=1e-12, atol=slack, maxiter=_MAX_GRADIENTS)
        if failed:
            raise ValueError(
                f"conjugate gradients did not settle in {_MAX_GRADIENTS} steps on this product; "
                "give a larger noise_var, or pass numpy.asarray(A) for a direct solve"
            )
        return self._update(variances, _pulled(A, unit * white), unit * white, residual)

    def _update(
        self, variances: _Variances, pull: Array, weighted: Array, residual: Array
    ) -> Update:
        z, w, precision, kept = variances
        self.last_kept = kept
        log_det = float(-np.log(w).sum() - np.log(kept).sum() - z @ w)
        energy = inner(residual, weighted)
        return Update(pull, precision * kept, kept, weighted, w.sum(), energy, log_det)


def _pulled(A: Array, y: Array) -> Array:
    """``Aᴴ y``."""
    return (y.conj() @ A).conj()


def gauss_seidel(sensor: Sensor, v: Array, residual: Array) -> Update:
    """Mean field: each component in turn, as if the others were known."""
    checks.dense_size('the system that "gs-kf" sweeps', (len(v), len(v)))
    white = sensor.design / np.sqrt(sensor.noise)[:, None]
    precision, root = abs2(white).sum(axis=0), np.sqrt(v)
    scaled = white * root
    system = plus(adjoint(scaled) @ scaled, np.ones_like(v))
    target = adjoint(scaled) @ (residual / np.sqrt(sensor.noise))
    lower, upper = np.asfortranarray(system), np.triu(system, 1)
    solve, shift = routine("trsv", system.dtype.kind), np.zeros_like(target)
    for _ in range(_GAUSS_SEIDEL_SWEEPS):
        shift = solve(lower, target - upper @ shift, lower=1)
    kept = 1 / (1 + v * precision)
    weighted = (residual - sensor.design @ (root * shift)) / sensor.noise
    expected = (len(residual) - (1 - kept).sum()) / sensor.noise[0] if len(residual) else 0.0
    log_det = float(np.log(sensor.noise).sum() - np.log(kept).sum())
    pull, energy = shift / np.where(v > 0, root, 1), inner(residual, weighted)
    return Update(pull, precision * kept, kept, weighted, expected, energy, log_det)


class _Record(NamedTuple):
    motion: Motion
    sensor: Sensor
    update: Update
    mean: Array
    variance: Array
    predicted: Array
    earlier_mean: Array
    earlier_variance: Array


class DiagonalFilter:
    """Holds the last ``depth + 1`` steps. Smoothing runs along each component's own chain."""

    def __init__(self, mean: Array, depth: int, solver: Solver) -> None:
        self.solver = solver
        self.records: deque[_Record] = deque(maxlen=depth + 1)
        self.mean, self.variance = mean, np.zeros(len(mean))

    def push(self, motion: Motion, sensor: Sensor, y: Array) -> tuple[float, float]:
        """Take a step. Returns the innovation's squared white length and its ln det."""
        f = motion.transition
        process = motion.process if motion.process.ndim == 1 else motion.process.diagonal().real
        guess, v = f * self.mean, abs2(f) * self.variance + process
        update = self.solver(sensor, v, y - sensor.design @ guess)
        earlier = self.mean, self.variance
        self.mean, self.variance = guess + v * update.pull, v * update.kept
        self.records.append(_Record(motion, sensor, update, self.mean, self.variance, v, *earlier))
        return update.energy, update.log_det

    def beliefs(self, lag: int) -> list[tuple[Array, Array]]:
        """The means and variances of the last ``lag + 1`` states, newest first."""
        found = [(self.mean, self.variance)]
        for record, _ in zip(reversed(self.records), range(lag), strict=False):
            (mean, variance), f, P = found[-1], record.motion.transition, record.earlier_variance
            v = np.maximum(record.predicted, _TINY)
            gain, unexplained = P * f.conj() / v, np.maximum(1 - abs2(f) * P / v, 0)
            mean = record.earlier_mean + gain * (mean - f * record.earlier_mean)
            found.append((mean, P * unexplained + abs2(gain) * variance))
        return found

    def belief(self, lag: int) -> tuple[Array, Array]:
        return self.beliefs(lag)[-1]

    def scores(self, lag: int, *, exact_power: bool) -> Scores:
        """Of the step that ``lag − 1`` later ones have followed."""
        r, N = np.zeros_like(self.mean), np.zeros_like(self.variance)
        for age in range(lag):
            record = self.records[-1 - age]
            update, f, later_r, later_N = record.update, record.motion.transition, r, N
            pull = update.pull + update.kept * r
            sharpness = update.sharpness + update.kept**2 * N
            r, N = f.conj() * pull, abs2(f) * sharpness
        P, sensor = record.earlier_variance, record.sensor
        mean, weighted, expected = (
            record.earlier_mean + P * r,
            update.weighted,
            update.noise_expected,
        )
        if lag > 1:
            # Of S⁻¹ a only the part along a is known; it is all of it for orthogonal columns.
            norms = np.maximum(column_sums(entrywise(abs2, sensor.design)), _TINY)
            gains = record.predicted * update.sharpness
            weighted = weighted - sensor.design @ (gains / norms * later_r)
            expected += (gains / norms) @ (gains * later_N)
        return Scores(
            abs2(pull),
            sharpness,
            pull * mean.conj() - sharpness * f * P,
            abs2(mean) + (P * np.maximum(1 - P * N, 0) if exact_power else P),
            inner(weighted, weighted),
            expected,
            len(weighted),
        )
