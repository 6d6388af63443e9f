"""Batch EM and type-II maximum likelihood for the AR(1) parameters."""

import numpy as np

from sbltheory import checks
from sbltheory.fields import KAPPA, Array, abs2

from ...estimate import Status
from ..autoregression import LEAST_NOISE, MAX_CORRELATION, Dynamics, Given, scales_of
from .likelihood import Evaluation, ExactLikelihood
from .sparse_fit import sparse_fit

Fitted = tuple[Dynamics, Status, int]


def _start(given: Given, A: Array, Y: Array) -> tuple[Dynamics, float]:
    """First guesses, and the least noise variance."""
    seen = ~np.isnan(Y)
    if len(Y) < 2 or not seen.any():
        raise ValueError("learning the dynamics needs at least two steps, with some data")
    rows = A[seen.any(axis=0)] if A.ndim == 2 else A[seen]
    scales, power = scales_of(given, abs2(rows), abs2(Y[seen]))
    if not power:
        raise ValueError("Y or A is zero throughout, so there are no dynamics to learn")
    start = given.start(scales, power)
    if (
        given.correlation is not None
        and "prior" in given.learns
        and (abs(start.correlation) >= 1).any()
    ):
        raise ValueError('the batch methods need |correlation| < 1; "auto" can track a random walk')
    return Dynamics.stationary(
        start.correlation, start.variances, start.noise_var
    ), LEAST_NOISE * power


def batch_em(given: Given, A: Array, Y: Array, *, max_iter: int = 500, tol: float = 1e-2) -> Fitted:
    """Stops when an iteration adds less than ``tol`` to the log-likelihood."""
    max_iter, tol = checks.count("max_iter", max_iter), float(checks.non_negative("tol", tol, [0]))
    (dynamics, least), everything = _start(given, A, Y), np.arange(given.m)
    likelihood, before = ExactLikelihood(A, Y, given.field, exact_power=True), -np.inf
    for done in range(max_iter):
        found = likelihood(dynamics, everything)
        if found.log_likelihood - before < tol:
            return dynamics, "converged", done + 1
        before = found.log_likelihood
        dynamics = _maximised(given, dynamics, found, len(Y), least)
    return dynamics, "max_iter", max_iter


def _maximised(
    given: Given, now: Dynamics, found: Evaluation, steps: int, least: float
) -> Dynamics:
    """The M-step, with the stationary law of the first state included."""
    (f, q, p, noise), scores = now, found.scores
    first = p + p**2 * (found.first_energy - found.first_expected)
    shocks, shift = (steps - 1) * q + q**2 * (scores.energy - scores.expected), q * scores.slope

    def squares(new: Array) -> Array:
        change = new - f
        residual = shocks - 2 * (change.conj() * shift).real + abs2(change) * scores.power
        return residual + (1 - abs2(new)) * first

    new = f
    if "correlation" in given.learns:
        cross = f * scores.power + shift
        phase, low, high = np.sign(cross), np.zeros_like(p), np.full_like(p, MAX_CORRELATION)
        for _ in range(45):
            size = (low + high) / 2
            room, total = 1 - size**2, squares(size * phase)
            variance = total / steps if "prior" in given.learns else p * room
            pull = abs(cross) + size * (first - scores.power) - size * variance / room
            rises = pull > size * (total - steps * variance) / room
            low, high = np.where(rises, size, low), np.where(rises, high, size)
        new = size * phase
    if "prior" in given.learns:
        p = np.maximum(squares(new), 0) / steps / (1 - abs2(new))
    if "noise_var" in given.learns:
        noise *= 1 + noise * (scores.noise_energy - scores.noise_expected) / scores.rows
    return Dynamics.stationary(new, p, max(noise, least))


def batch_ml(
    given: Given, A: Array, Y: Array, *, max_iter: int = 1000, tol: float = 1e-3
) -> Fitted:
    """Fixed-point passes, then rounds of L-BFGS, until a round adds less than ``tol``."""
    from scipy.optimize import minimize

    max_iter, tol = checks.count("max_iter", max_iter), float(checks.non_negative("tol", tol, [0]))
    (dynamics, least), everything = _start(given, A, Y), np.arange(given.m)
    likelihood = ExactLikelihood(A, Y, given.field)
    if given.learns:
        passes = min(max_iter, 12)
        dynamics, _ = sparse_fit(
            likelihood, given, dynamics, everything, least, passes, prunes=False
        )
    while given.learns:
        if likelihood.passes >= max_iter:
            return dynamics, "max_iter", likelihood.passes
        chart = _Chart(given, likelihood, dynamics, least)
        options = {
            "maxfun": min(60, max_iter - likelihood.passes),
            "gtol": 0.3 * np.sqrt(tol),
            "ftol": 0,
            "maxcor": 30,
        }
        result = minimize(chart, np.zeros(chart.size), jac=True, method="L-BFGS-B", options=options)
        dynamics = chart.dynamics(result.x)
        if -result.fun < tol:
            break
    return dynamics, "converged", max(likelihood.passes, 1)


class _Chart:
    """Unconstrained coordinates about a point, in units of roughly one standard error.

    They move ``z = f / √(1 − |f|²)`` along and across itself, and the roots of p and of the
    noise variance, so that a variance of zero is an ordinary point.
    """

    def __init__(
        self, given: Given, likelihood: ExactLikelihood, at: Dynamics, least: float
    ) -> None:
        self.given, self.likelihood, self.at, self.least = given, likelihood, at, least
        self.everything, self.kappa = np.arange(given.m), KAPPA[given.field]
        self.origin = likelihood(at, self.everything)
        on_q, between, on_size, on_phase = self.origin.information
        size, scores = abs(at.correlation), self.origin.scores
        self.room = room = np.maximum(1 - size**2, 1 - MAX_CORRELATION**2)
        follows = -2 * size / room
        along = np.maximum(on_size + 2 * follows * between + follows**2 * on_q, 0) * room**3
        across = on_phase / np.maximum(size**2, 1e-6) * room
        phase = np.sign(at.correlation) + (size == 0)
        self.z_units = np.array([phase / np.sqrt(along + room), 1j * phase / np.sqrt(across + 1)])
        if given.field == "real":
            self.z_units = self.z_units[:1].real
        on_noise = self.kappa * (at.noise_var * scores.noise_expected) ** 2 / scores.rows
        pulls = np.append(
            at.innovation * scores.expected + at.variances * self.origin.first_expected,
            at.noise_var * scores.noise_expected,
        )
        self.roots = np.sqrt(np.append(at.variances, max(at.noise_var - least, least)))
        firmness = 4 * np.append(on_q, on_noise) + 0.1 * np.minimum(pulls, 1)
        self.root_units = self.roots / np.sqrt(np.maximum(firmness, 1e-12))
        self.z_units *= "correlation" in given.learns
        self.root_units[:-1] *= "prior" in given.learns
        self.root_units[-1] *= "noise_var" in given.learns
        self.size = self.z_units.size + len(self.roots)

    def _place(self, point: Array) -> tuple[Array, Array]:
        moves, lengths = np.split(point, [self.z_units.size])
        z = self.at.correlation / np.sqrt(self.room)
        z = z + (moves.reshape(self.z_units.shape) * self.z_units).sum(axis=0)
        return z, self.roots + lengths * self.root_units

    def dynamics(self, point: Array) -> Dynamics:
        (z, roots), (f, _, p, noise), learns = self._place(point), self.at, self.given.learns
        return Dynamics.stationary(
            z / np.sqrt(1 + abs2(z)) if "correlation" in learns else f,
            roots[:-1] ** 2 if "prior" in learns else p,
            float(roots[-1] ** 2 + self.least) if "noise_var" in learns else noise,
        )

    def __call__(self, point: Array) -> tuple[float, Array]:
        """The fall of the log-likelihood from the origin, and its gradient."""
        (z, roots), dynamics = self._place(point), self.dynamics(point)
        found = self.likelihood(dynamics, self.everything) if point.any() else self.origin
        f, scores = dynamics.correlation, found.scores
        excess = scores.energy - scores.expected
        on_f = 2 * (scores.slope - dynamics.variances * f * excess)
        on_z = (on_f - f * (f.conj() * on_f).real) / np.sqrt(1 + abs2(z))
        on_p = (1 - abs2(f)) * excess + found.first_energy - found.first_expected
        on_roots = 2 * roots * np.append(on_p, scores.noise_energy - scores.noise_expected)
        gradient = np.append((self.z_units.conj() * on_z).real, on_roots * self.root_units)
        return self.origin.log_likelihood - found.log_likelihood, -self.kappa * gradient
