"""Generalised VAMP, for matrices whose singular vectors are generic on both sides."""

from sbltheory.fields import Array, adjoint

from ..known_prior.vamp import linear_step_noise
from ..loop import Schedule, State
from ..problem import Fit, Problem
from .extrapolation import iterate_with_jumps
from .observed import Observed, usable_precision


def vamp(problem: Problem, schedule: Schedule) -> Fit:
    """The output, an exact linear step and the denoiser in turn, after one SVD."""
    matrix, observed = problem.matrix, Observed(problem)
    left, values, right = matrix.svd
    values, energies = values[:, None], values[:, None] ** 2

    def step(state: State) -> tuple[State, Array, Array]:
        r, g, centre, leak = state
        s, curvature = observed.score(centre, leak)
        precision = min(usable_precision(s, curvature, 1.0), (1 - 1e-9) / leak)
        noise_var = 1 / precision - leak
        pseudo_y = centre + s / precision
        seen = values * (right @ r)
        inverse = 1 / (g * energies + noise_var)
        residual = inverse * (adjoint(left) @ pseudo_y - seen)
        w, resolved = linear_step_noise(energies, matrix.m, g, noise_var)
        x_in = r + adjoint(right) @ (values * residual) / resolved
        free = 1 - len(values) / matrix.n + noise_var * inverse.sum() / matrix.n
        share = g * resolved * matrix.m / matrix.n
        centre = (left @ (seen + g * energies * residual) - share * pseudo_y) / free
        leak = share * noise_var / free
        x, variance = problem.denoise(x_in, w)
        mse = variance.mean()
        g = mse / max(1 - mse / w, mse / (4 * observed.power)) + 1e-32 * observed.power
        return (x + g / w * (x - x_in), g, centre, leak), x, variance

    r, g = observed.start()
    return iterate_with_jumps(
        step, (r, g, matrix.apply(r), g * matrix.row_energies.mean()), schedule, observed.caution
    )
