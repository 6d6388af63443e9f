"""Approximate message passing, for independent zero-mean entries of any scale per row."""

import numpy as np

from sbltheory.fields import Array, abs2, adjoint

from ..loop import Schedule, State, iterate
from ..problem import Fit, Problem


def amp(problem: Problem, schedule: Schedule) -> Fit:
    """Two products with A per iteration; ``leak * s`` is the Onsager term."""
    A, y, noise_var = problem.matrix.whitened, problem.y, problem.working_noise_var
    A_adjoint, m = adjoint(A), problem.matrix.m
    row_energies = abs2(A).sum(axis=1, keepdims=True)

    def step(state: State) -> tuple[State, Array, Array]:
        x, s, mse = state
        leak = row_energies * mse
        s = (y - A @ x + leak * s) / (leak + noise_var)
        w = m / np.sum(row_energies / (leak + noise_var))
        x, variance = problem.denoise(x + w * (A_adjoint @ s), w)
        return (x, s, variance.mean()), x, variance

    power = problem.prior.covariance.diagonal.mean()
    return iterate(step, (np.zeros((m, y.shape[1])), np.zeros_like(y), power), schedule)
