"""The output's side of message passing, and a start that breaks its symmetry."""

from dataclasses import replace
from typing import Any

import numpy as np

from sbltheory.fields import KAPPA, Array, abs2, normal
from sbltheory.outputs import Sign
from sbltheory.priors import Constellation

from ..problem import Fit, Problem

_START_DAMPING = 0.7


class Observed:
    """y seen through the problem's output."""

    def __init__(self, problem: Problem) -> None:
        assert problem.output is not None
        if not problem.matrix.noise_shape.is_flat:
            raise ValueError("noise_cov cannot be used with an output; give noise_var")
        problem.output.check(problem.y, problem.field)
        self.problem, self.output = problem, problem.output
        self.caution = _START_DAMPING if self.output.hides_phase else 1.0
        self.power = float(problem.prior.covariance.diagonal.mean())
        self._rounding = 1e-30 * self.power * float(problem.matrix.row_energies.mean())

    def score(self, centre: Array, leak: Array) -> tuple[Array, Array]:
        """The slope of ``ln p(y | centre)``, and minus its curvature, for z ~ N(centre, leak)."""
        problem = self.problem
        variance = leak + problem.noise_var + self._rounding
        shift, remaining = self.output.posterior(problem.y, centre, variance, problem.field)
        return shift / variance, (1 - remaining / variance) / variance

    def start(self) -> tuple[Array, float]:
        """A first estimate of x and its error: the prior's, nudged off a symmetric point."""
        problem, matrix = self.problem, self.problem.matrix
        x = np.zeros((matrix.m, problem.y.shape[1])) + problem.prior.mean[..., None]
        if self.output.hides_phase:
            # A random vector overlaps x by 1/m, and the iteration amplifies that overlap.
            nudge = normal(np.random.default_rng(0), x.shape, problem.field)
            x = x + nudge * np.sqrt(0.1 * self.power / matrix.m)
        return x, self.power

    def with_doubt_about_norm(self, fit: Fit) -> Fit:
        """Signs hide the norm of x, which message passing takes to be the prior's exactly."""
        problem = self.problem
        if not isinstance(self.output, Sign) or isinstance(problem.prior, Constellation):
            return fit
        kappa, centre = KAPPA[problem.field], problem.matrix.apply(fit.mean)
        noise = np.full(centre.shape, problem.noise_var + self._rounding)
        # A binary outcome's Fisher information is minus the product of its two possible scores.
        seen, unseen = (
            2 * kappa * self.output.posterior(y, centre, noise, problem.field)[0] / noise
            for y in (problem.y, -problem.y)
        )
        from_flips = -sum(
            (part(seen) * part(unseen) * part(centre) ** 2).sum(axis=0)
            for part in (np.real, np.imag)
        )
        dimensions = 2 * kappa * problem.prior.rate * problem.matrix.m
        along_x = abs2(fit.mean) / (2 * dimensions + from_flips)
        # The variances already hold their share of that direction.
        extra = np.maximum(along_x - fit.variance / max(dimensions, 1), 0)
        return replace(fit, variance=fit.variance + extra)

    def pool(self, values: Array) -> Any:
        """The mean of a column or of all. Snapshots find their phases at different times."""
        is_apart = self.output.hides_phase and self.problem.prior.covariance.is_diagonal
        return values.mean(axis=0 if is_apart else None)

    def precision(self, score: Array, curvature: Array, weights: Array | float = 1.0) -> Any:
        """The mean curvature, kept positive: under a symmetric output, its first sign is chance."""
        return np.maximum(self.pool(weights * curvature), 1e-3 * self.pool(weights * abs2(score)))
