"""The AR(1) model: its parameters, what the user fixed of them, and its exact smoother."""

import contextlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sbltheory.dynamic.model import measured
from sbltheory.fields import KAPPA, Array, Field, abs2

from .exact import diagonal_motion
from .exact.moments import Moments, log_density, moments
from .exact.steps import CancellationError
from .product import column_sums, entrywise
from .stage import Motion, Sensor, Stage, observed

# Learned correlations stay this far inside the unit circle.
MAX_CORRELATION = 0.9999
# Learners keep the noise above this share of the measured power, or rounding would take over.
LEAST_NOISE = 1e-11
# Up to here, a step with fewer rows would be no quicker.
_FEW_ROWS = 32


class Dynamics(NamedTuple):
    """``x_t = correlation x_{t−1} + w_t``. The covariances are diagonals or full matrices."""

    correlation: Array
    innovation: Array
    variances: Array
    """Of the first state: the stationary ones, where those exist."""
    noise_var: float

    @classmethod
    def stationary(cls, correlation: Array, variances: Array, noise_var: float) -> "Dynamics":
        f = correlation
        share = np.maximum(1 - abs2(f), 0) if variances.ndim == 1 else 1 - np.outer(f, f.conj())
        return cls(f, variances * share, variances, noise_var)

    @property
    def powers(self) -> Array:
        return self.variances if self.variances.ndim == 1 else self.variances.diagonal().real

    def subset(self, kept: Array) -> "Dynamics":
        """Of these components alone."""
        block = kept if self.variances.ndim == 1 else np.ix_(kept, kept)
        return Dynamics(
            self.correlation[kept], self.innovation[block], self.variances[block], self.noise_var
        )

    def motion(self, *, first: bool = False) -> Motion:
        return Motion(self.correlation, self.variances if first else self.innovation)

    def forecast(self, mean: Array, variance: Array, steps: int) -> tuple[Array, Array]:
        innovation = self.innovation if self.innovation.ndim == 1 else self.innovation.diagonal()
        f, added = self.correlation, innovation.real
        while steps:
            if steps % 2:
                mean, variance = f * mean, abs2(f) * variance + added
            f, added, steps = f * f, (1 + abs2(f)) * added, steps // 2
        return mean, variance


@dataclass(frozen=True, eq=False)
class Given:
    """What the user said of the model. A value that ``learns`` names is only a start."""

    m: int
    field: Field
    variances: Array | None
    correlation: Array | None
    noise_var: float | None
    learns: frozenset[str]

    @property
    def dtype(self) -> type:
        return complex if self.field == "complex" else float

    def zeros(self) -> Array:
        return np.zeros(self.m, self.dtype)

    def dynamics(self) -> Dynamics:
        """For a method that is told everything."""
        assert self.correlation is not None
        assert self.variances is not None
        assert self.noise_var is not None
        return Dynamics.stationary(self.correlation, self.variances, self.noise_var)

    def start(self, scales: Array, power: float, correlation: float = 0.5) -> Dynamics:
        """First guesses, from the ``power`` per measurement and variances that would give it."""
        f = self.zeros() + correlation
        f = f if self.correlation is None else self.correlation
        f = inside_circle(f) if "correlation" in self.learns else f
        p = scales if self.variances is None else self.variances
        noise = 0.1 * power if self.noise_var is None else self.noise_var
        guess = Dynamics.stationary(f, p, max(noise, LEAST_NOISE * power))
        if "prior" in self.learns:
            return guess._replace(innovation=np.maximum(guess.innovation, 1e-3 * p))
        return guess


def inside_circle(correlation: Array) -> Array:
    return correlation / np.maximum(abs(correlation) / MAX_CORRELATION, 1)


def stages_of(dynamics: Dynamics, A: Array, Y: Array) -> list[Stage]:
    """Steps that share what is constant, so that the filter can see when it has settled."""
    motion, noise = dynamics.motion(), np.full(Y.shape[1], dynamics.noise_var)
    sensors = [Sensor(A, noise)] * len(Y) if A.ndim == 2 else [Sensor(one, noise) for one in A]
    motions = [dynamics.motion(first=True), *[motion] * (len(Y) - 1)]
    stages = list(zip(motions, sensors, Y, strict=True))
    return [observed(*stage) for stage in stages] if np.isnan(Y).any() else stages


def estimate(
    dynamics: Dynamics, A: Array, Y: Array, lag: int | None, field: Field
) -> tuple[Array, Array, float]:
    """Exact means, variances and log-likelihood. Components without variance cost nothing."""
    powers = dynamics.powers
    if lag is not None and lag < 0:
        mean, variance, evidence = estimate(dynamics, A, Y, 0, field)
        mean[-lag:], variance[-lag:] = dynamics.forecast(mean[:lag], variance[:lag], -lag)
        mean[:-lag], variance[:-lag] = 0, powers
        return mean, variance, evidence
    kept = np.flatnonzero(powers) if powers.any() else np.arange(1)
    if len(kept) < len(powers):
        dynamics, A = dynamics.subset(kept), A[..., kept]
    outside = 0.0
    if A.shape[-2] > max(2 * len(kept), _FEW_ROWS) and dynamics.noise_var and not np.isnan(Y).any():
        A, Y, outside = _within_span(A, Y, dynamics.noise_var, field)
    found = _quickly_smoothed(dynamics, A, Y) if lag is None else None
    if found is None:
        found = moments(stages_of(dynamics, A, Y), np.zeros((len(kept), 1), Y.dtype), lag)
    mean, variance = np.zeros((len(Y), len(powers)), Y.dtype), np.zeros((len(Y), len(powers)))
    mean[:, kept], variance[:, kept] = found.mean[..., 0], found.variance
    return mean, variance, log_density(found.whites, found.log_dets, field) + outside


def _within_span(A: Array, Y: Array, noise_var: float, field: Field) -> tuple[Array, Array, float]:
    """The same problem with one row for each column, and the log-density of the noise left out."""
    basis, triangle = np.linalg.qr(A)
    inside = (Y[:, None] @ basis.conj())[:, 0]
    energy = abs2(Y - measured(basis, inside)).sum() / noise_var
    log_det = (Y.size - inside.size) * np.log(noise_var * np.pi / KAPPA[field])
    return triangle, inside, -KAPPA[field] * float(energy + log_det)


def _quickly_smoothed(dynamics: Dynamics, A: Array, Y: Array) -> Moments | None:
    """By a route that the model's structure allows, if there is one."""
    if dynamics.variances.ndim == 1 and diagonal_motion.is_affordable(A, len(Y)):
        with contextlib.suppress(CancellationError):
            return diagonal_motion.smooth(*dynamics, A, Y)
    if A.ndim == 2 and diagonal_motion.is_reversible(*dynamics[:3]) and not np.isnan(Y).any():
        return _from_both_ends(dynamics, A, Y)
    return None


def _from_both_ends(dynamics: Dynamics, A: Array, Y: Array) -> Moments:
    """For a reversible model the first half is the second half of the reversed data."""
    stages = stages_of(dynamics, A, np.stack([Y, Y[::-1]], axis=-1))
    half = len(Y) // 2
    found = moments(stages, np.zeros((A.shape[1], 2), Y.dtype), None, first=half)
    found.mean[:half, :, 0] = found.mean[::-1][:half, :, 1]
    found.variance[:half] = found.variance[::-1][:half]
    return found


def scales_of(given: Given, squares: Array, energies: Array) -> tuple[Array, float]:
    """Variances that share the measured power equally, and that power; 0 if there is none.

    ``squares`` and ``energies`` are the squared magnitudes of some rows of A and of y.
    """
    totals = column_sums(squares)
    if not totals.any():
        return np.zeros(given.m), 0.0
    columns, power = totals / len(squares), float(energies.mean())
    if given.variances is not None and "prior" not in given.learns:
        power = max(power, float(columns @ given.variances))
    # A column's size is judged alone only where enough rows show it.
    is_shown = column_sums(entrywise(np.sign, squares)) >= 4
    return power / given.m / np.where(is_shown, columns, columns.mean()), power
