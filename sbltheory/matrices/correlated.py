"""The Kronecker model: correlated rows and correlated columns."""

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..covariance import Covariance
from ..fields import Array, Field, adjoint
from ..numerics.scale_rule import ScaleRule
from ..numerics.svd import thin_svd
from ..state_evolution.linear_steps import RowStep
from .base import Matrix
from .iid import IID


class Correlated(Matrix):
    """``A = R^½ A₀ Θ^½`` with A₀ drawn from :class:`IID`.

    ``rows`` is R (n by n) and ``columns`` is Θ (m by m); a 1-D array stands for a diagonal.
    """

    def __init__(self, rows: ArrayLike, columns: ArrayLike) -> None:
        self.row_covariance = Covariance.checked("rows", rows)
        self.column_covariance = Covariance.checked("columns", columns)
        self.is_complex = self.row_covariance.is_complex or self.column_covariance.is_complex
        super().__init__(len(self.row_covariance.values), len(self.column_covariance.values))

    def sample(self, rng: np.random.Generator, field: Field) -> Array:
        left = self.row_covariance.colour(IID(self.n, self.m).sample(rng, field))
        return adjoint(self.column_covariance.colour(adjoint(left)))

    def entry_variances(self) -> Array:
        checks.dense_size("the variance profile", (self.n, self.m))
        return np.outer(self.row_covariance.diagonal, self.column_covariance.diagonal) / self.n

    def column_energies(self, row_weights: Array) -> Array:
        return np.mean(row_weights * self.row_covariance.diagonal) * self.column_covariance.diagonal

    def signal_energy(self, prior: Covariance) -> float:
        row_power = float(self.row_covariance.diagonal.mean())
        return row_power * prior.trace_with(self.column_covariance.values)

    def linear_step(self, noise: Covariance, noise_var: Array, n: Array) -> RowStep:
        rows = self.row_covariance
        if noise.is_flat or (noise.is_diagonal and rows.is_diagonal):
            gains = rows.eigenvalues / noise.diagonal
        else:
            gains = thin_svd(noise.whiten(rows.colour(np.eye(self.n)))).values ** 2
        return RowStep(noise_var, ScaleRule(gains), n / self.m)
