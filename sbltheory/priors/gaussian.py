"""The Gaussian prior of sparse Bayesian learning."""

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..covariance import Covariance
from ..fields import Array, Field, log_normal, normal
from .base import Prior


class Gaussian(Prior):
    """Zero-mean Gaussian x, with one variance, one per component, or a full ``covariance``.

    >>> Gaussian([1.0, 0.5, 0.25])
    Gaussian(variances from 0.25 to 1)
    >>> Gaussian(covariance=[[1.0, 0.9], [0.9, 1.0]])
    Gaussian(2 by 2 covariance)
    """

    rotations = 0

    def __init__(
        self, variances: ArrayLike | None = None, *, covariance: ArrayLike | None = None
    ) -> None:
        if covariance is None:
            values = checks.array("variances", 1.0 if variances is None else variances, [0, 1, 2])
            if values.ndim == 2 and 1 not in values.shape:
                raise ValueError(
                    f"variances must be a number or 1-D, got shape {values.shape}; "
                    "pass a matrix as covariance="
                )
            super().__init__(values)
        elif variances is None:
            self.covariance = Covariance.checked("covariance", covariance, [2])
            self.is_complex = self.covariance.is_complex
            super().__init__(self.covariance.diagonal)
        else:
            raise ValueError("give either variances or covariance, not both")

    def sample_unit(self, rng: np.random.Generator, shape: tuple[int, int], field: Field) -> Array:
        return normal(rng, shape, field)

    def sample(self, rng: np.random.Generator, shape: tuple[int, int], field: Field) -> Array:
        return self.covariance.colour(self.sample_unit(rng, shape, field))

    def denoise_unit(self, r: Array, noise_var: Array, field: Field) -> tuple[Array, Array]:
        return r / (1 + noise_var), noise_var / (1 + noise_var)

    def log_marginal_unit(self, r: Array, noise_var: Array, field: Field) -> Array:
        return log_normal(r, 1 + noise_var, field).sum(axis=1)

    def unit_mmse(self, noise_var: Array, field: Field, snapshots: int) -> Array:
        return noise_var / (1 + noise_var)

    def __repr__(self) -> str:
        if self.covariance.is_diagonal:
            return super().__repr__()
        return f"Gaussian({len(self.variances)} by {len(self.variances)} covariance)"
