"""The output's side of message passing, and a start that breaks its symmetry."""

import numpy as np

from sbltheory.fields import Array, abs2, normal

from ..problem import Problem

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
        """A first estimate of x and its error; the prior's own unless that is a dead end."""
        problem, matrix = self.problem, self.problem.matrix
        shape = matrix.m, problem.y.shape[1]
        if not self.output.hides_phase or problem.prior.unit_mean:
            return np.zeros(shape) + problem.prior.mean[..., None], self.power
        # A random vector overlaps x by 1/m, and the iteration amplifies that overlap.
        return normal(np.random.default_rng(0), shape, problem.field) * np.sqrt(
            0.1 * self.power / matrix.m
        ), self.power


def usable_precision(score: Array, curvature: Array, weights: Array | float) -> float:
    """The mean curvature, kept positive: under a symmetric output, chance sets its first sign."""
    return max(float(np.mean(weights * curvature)), 1e-3 * float(np.mean(weights * abs2(score))))
