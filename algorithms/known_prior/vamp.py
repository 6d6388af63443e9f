"""Vector approximate message passing, for matrices whose right singular vectors are generic."""

from typing import Any

import numpy as np

from sbltheory.fields import Array, adjoint

from ..loop import Schedule, State, iterate
from ..problem import Fit, Problem

# The extrinsic variance is below the prior's power on average; one draw can exceed it.
_MOST_EXTRINSIC = 4


def linear_step_noise(energies: Array, m: int, g: float, noise_var: float) -> tuple[float, float]:
    """The variance that the linear step passes on for an input of variance g, and its divisor.

    ``energies`` are the squared singular values; the other eigenvalues of AᴴA are zero.
    """
    inverse = 1 / (g * energies + noise_var)
    resolved = np.sum(energies * inverse) / m
    return (1 - len(energies) / m + noise_var * inverse.sum() / m) / resolved, resolved


def extrinsic_variance(mse: Any, w: Any, power: float) -> Any:
    """The variance that a denoiser passes on, when it leaves ``mse`` of a noise of variance w."""
    return mse / np.maximum(1 - mse / w, mse / (_MOST_EXTRINSIC * power))


def vamp(problem: Problem, schedule: Schedule) -> Fit:
    """An exact linear step and a denoiser in turn: two products per iteration after one SVD.

    The state is the linear step's input r and its error variance g.
    """
    left, values, right = problem.matrix.svd
    right_adjoint, values = adjoint(right), values[:, None]
    rotated_y, noise_var, m = adjoint(left) @ problem.y, problem.working_noise_var, problem.matrix.m
    power, energies = problem.prior.covariance.diagonal.mean(), values**2

    def step(state: State) -> tuple[State, Array, Array]:
        r, g = state
        w, resolved = linear_step_noise(energies, m, g, noise_var)
        gain = values / (resolved * (g * energies + noise_var))
        noisy = r + right_adjoint @ (gain * (rotated_y - values * (right @ r)))
        x, variance = problem.denoise(noisy, w)
        g = extrinsic_variance(variance.mean(), w, power)
        return (x + g / w * (x - noisy), g), x, variance

    start = np.zeros((m, problem.y.shape[1])) + problem.prior.mean[..., None]
    return iterate(step, (start, power), schedule)
