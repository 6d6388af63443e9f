"""Independent, identically distributed entries."""

import numpy as np

from ..covariance import Covariance
from ..fields import Array, Field, normal
from ..numerics.scale_rule import ScaleRule
from ..state_evolution.linear_steps import UNIT_GAINS, IIDStep, RowStep
from .base import Matrix


class IID(Matrix):
    """Gaussian entries of variance 1/n, so that columns have unit norm on average."""

    def sample(self, rng: np.random.Generator, field: Field) -> Array:
        return normal(rng, (self.n, self.m), field) / np.sqrt(self.n)

    def linear_step(self, noise: Covariance, noise_var: Array, n: Array) -> RowStep:
        if noise.is_flat:
            return IIDStep(noise_var, UNIT_GAINS, n / self.m)
        return RowStep(noise_var, ScaleRule(1 / noise.eigenvalues), n / self.m)

    def with_rows(self, n: int) -> Matrix:
        return IID(n, self.m)
