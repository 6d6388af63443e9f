"""The LASSO's denoiser."""

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..fields import KAPPA, Array, Field, abs2
from .base import Prior


class SoftThreshold(Prior):
    """An assumed prior whose denoiser shrinks ``‖r_i‖`` by ``penalty`` times the noise variance.

    Message passing with it minimises ``‖y − A x‖² / (2 noise_var) + Σ_i penalty[i] ‖x_i‖``. It is
    a rule and not a law, so it cannot be sampled; its "variance" is the noise times its slope.

    >>> SoftThreshold(2.0).denoise(np.array([[3.0], [-0.5]]), 0.5, "real")[0].ravel()
    array([ 2., -0.])
    """

    rotations = 0
    couples_snapshots = True

    def __init__(self, penalty: ArrayLike) -> None:
        self.penalty = checks.non_negative("penalty", penalty, [0, 1])
        if not self.penalty.all():
            raise ValueError("penalty must be positive")
        super().__init__(self.penalty**-2.0)

    def sample_unit(self, rng: np.random.Generator, shape: tuple[int, int], field: Field) -> Array:
        raise ValueError("SoftThreshold cannot be sampled; use it as the assumed prior")

    def denoise_unit(self, r: Array, noise_var: Array, field: Field) -> tuple[Array, Array]:
        norms = np.sqrt(abs2(r).sum(axis=1, keepdims=True))
        removed = noise_var / np.maximum(norms, noise_var)
        dimensions = 2 * KAPPA[field] * r.shape[1]
        return (1 - removed) * r, noise_var * (removed < 1) * (1 - removed * (1 - 1 / dimensions))

    def landmarks(self, noise_var: Array) -> tuple[Array, Array]:
        return noise_var[:, None] * [-1, 1], np.zeros(2)

    def __repr__(self) -> str:
        low, high = self.penalty.min(), self.penalty.max()
        return f"SoftThreshold(penalty={low:g}{'' if low == high else f' to {high:g}'})"
