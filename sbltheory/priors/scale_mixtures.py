"""Heavy-tailed priors: Gaussians whose variance is itself random, and shared by the snapshots."""

import math

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..fields import KAPPA, Array, Field, normal
from .mixture import Components, MixturePrior

# The mixing law is cut off where it has fallen to exp(-_DIGITS).
_DIGITS = 34


def _gamma_rule(shape: float, sharpness: float, low: float, high: float) -> tuple[Array, Array]:
    """Trapezoid nodes and weights in ln(s / shape), between the limits, for s ~ Gamma(shape)."""
    logs = np.arange(low, high, min(0.22, 0.6 / math.sqrt(shape + sharpness)))
    weights = np.exp(shape * (logs - np.expm1(logs)))
    return np.exp(logs), weights / weights.sum()


class Laplace(MixturePrior):
    """Density proportional to ``exp(−c |x|)``, with c set by ``variances``.

    >>> Laplace(2.0)
    Laplace(variances=2)
    """

    rotations = 0
    couples_snapshots = True

    def components(self, field: Field, snapshots: int) -> Components:
        shape = KAPPA[field] + 0.5
        variances, weights = _gamma_rule(shape, KAPPA[field] * snapshots, -_DIGITS / shape, 5.5)
        return Components(weights, np.zeros_like(weights), variances)

    def sample_unit(self, rng: np.random.Generator, shape: tuple[int, int], field: Field) -> Array:
        order = KAPPA[field] + 0.5
        return np.sqrt(rng.gamma(order, 1 / order, (shape[0], 1))) * normal(rng, shape, field)


class StudentT(MixturePrior):
    """SBL's marginal prior: a Gaussian whose precision is Gamma with shape ``dof / 2``.

    ``dof`` must exceed 2, so that ``variances`` exist.

    >>> StudentT(3)
    StudentT(dof=3, variances=1)
    """

    rotations = 0
    couples_snapshots = True

    def __init__(self, dof: float, variances: ArrayLike = 1.0) -> None:
        super().__init__(variances)
        self.dof = checks.number("dof", dof)
        if not self.dof > 2:
            raise ValueError(f"dof must be above 2 for the variance to be finite, got {self.dof:g}")
        # The logarithm of the largest variance that matters to the power.
        self._top = min(_DIGITS / (self.dof / 2 - 1) + math.sqrt(4 * _DIGITS / self.dof), 90)
        self.reach = 12 * math.exp(self._top / 2)

    def components(self, field: Field, snapshots: int) -> Components:
        shape = self.dof / 2
        high = math.log1p(_DIGITS / shape + math.sqrt(2 * _DIGITS / shape))
        precisions, weights = _gamma_rule(shape, KAPPA[field] * snapshots, -self._top, high)
        return Components(weights, np.zeros_like(weights), (1 - 1 / shape) / precisions)

    def sample_unit(self, rng: np.random.Generator, shape: tuple[int, int], field: Field) -> Array:
        precisions = rng.gamma(self.dof / 2, 2 / (self.dof - 2), (shape[0], 1))
        return normal(rng, shape, field) / np.sqrt(precisions)

    def __repr__(self) -> str:
        return f"StudentT(dof={self.dof:g}, {self._describe_variances()})"
