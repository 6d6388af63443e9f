"""Generalised AMP, for independent zero-mean entries."""

import numpy as np

from sbltheory.fields import Array

from ..loop import Schedule, State
from ..problem import Fit, Problem
from .extrapolation import iterate_with_jumps
from .observed import Observed


def gamp(problem: Problem, schedule: Schedule) -> Fit:
    """Two products with A per iteration; ``leak * s`` is the Onsager term."""
    matrix, observed = problem.matrix, Observed(problem)
    row_energies = matrix.row_energies[:, None]
    weights = row_energies * matrix.n / matrix.m

    def step(state: State) -> tuple[State, Array, Array]:
        x, s, mse = state
        leak = row_energies * mse
        s, curvature = observed.score(matrix.apply(x) - leak * s, leak)
        w = 1 / observed.precision(s, curvature, weights)
        x, variance = problem.denoise(x + w * matrix.apply_adjoint(s), w)
        return (x, s, observed.pool(variance)), x, variance

    x, mse = observed.start()
    fit = iterate_with_jumps(step, (x, np.zeros_like(problem.y), mse), schedule, observed.caution)
    return observed.with_doubt_about_norm(fit)
