"""Generalised VAMP, for matrices whose singular vectors are generic on both sides."""

import numpy as np

from sbltheory.fields import Array, adjoint

from ..known_prior.vamp import extrinsic_variance
from ..loop import Schedule, State
from ..problem import Fit, Problem
from .extrapolation import iterate_with_jumps
from .observed import Observed


def vamp(problem: Problem, schedule: Schedule) -> Fit:
    """The output, an exact linear step and the denoiser in turn, after one SVD."""
    matrix, observed = problem.matrix, Observed(problem)
    left, values, right = matrix.svd
    values, energies = values[:, None], values[:, None] ** 2

    def step(state: State) -> tuple[State, Array, Array]:
        r, g, centre, leak = state
        s, curvature = observed.score(centre, leak)
        precision = np.minimum(observed.precision(s, curvature), (1 - 1e-9) / leak)
        noise_var = 1 / precision - leak
        pseudo_y = centre + s / precision
        seen = values * (right @ r)
        inverse = 1 / (g * energies + noise_var)
        residual = inverse * (adjoint(left) @ pseudo_y - seen)
        unresolved = len(values) * noise_var * observed.pool(inverse)
        resolved = len(values) * observed.pool(energies * inverse) / matrix.m
        w = (matrix.m - len(values) + unresolved) / (matrix.m * resolved)
        x_in = r + adjoint(right) @ (values * residual) / resolved
        free = (matrix.n - len(values) + unresolved) / matrix.n
        share = g * resolved * matrix.m / matrix.n
        centre = (left @ (seen + g * energies * residual) - share * pseudo_y) / free
        leak = share * noise_var / free
        x, variance = problem.denoise(x_in, w)
        g = extrinsic_variance(observed.pool(variance), w, observed.power) + 1e-32 * observed.power
        return (x + g / w * (x - x_in), g, centre, leak), x, variance

    r, g = observed.start()
    start = r, g, matrix.apply(r), g * matrix.row_energies.mean()
    fit = iterate_with_jumps(step, start, schedule, observed.caution)
    return observed.with_doubt_about_norm(fit)
