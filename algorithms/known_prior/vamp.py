"""Vector approximate message passing, for matrices whose right singular vectors are generic."""

import numpy as np

from sbltheory.fields import Array, adjoint

from ..loop import Schedule, State, iterate
from ..problem import Fit, Problem

# The extrinsic variance is below the prior's power on average; one draw can exceed it.
_MOST_EXTRINSIC = 4


def vamp(problem: Problem, schedule: Schedule) -> Fit:
    """An exact linear step and a denoiser in turn: two products per iteration after one SVD.

    The state is the linear step's input r and its error variance g.
    """
    left, values, right = problem.matrix.svd
    right_adjoint, values = adjoint(right), values[:, None]
    rotated_y, noise_var, m = adjoint(left) @ problem.y, problem.working_noise_var, problem.matrix.m
    power = problem.prior.covariance.diagonal.mean()

    def step(state: State) -> tuple[State, Array, Array]:
        r, g = state
        inverse = 1 / (g * values**2 + noise_var)
        resolved = np.sum(values**2 * inverse) / m
        w = (1 - len(values) / m + noise_var * inverse.sum() / m) / resolved
        noisy = (
            r + right_adjoint @ (values * inverse * (rotated_y - values * (right @ r))) / resolved
        )
        x, variance = problem.denoise(noisy, w)
        mse = variance.mean()
        g = mse / max(1 - mse / w, mse / (_MOST_EXTRINSIC * power))
        return (x + g / w * (x - noisy), g), x, variance

    return iterate(step, (np.zeros((m, problem.y.shape[1])), power), schedule)
