"""Impulsive noise."""

import numpy as np

from .. import checks
from ..fields import Array, Field
from ..priors import BernoulliGaussian
from .base import Output


class Outliers(Output):
    """With probability ``rate``, a measurement gets further Gaussian noise of this ``variance``.

    >>> Outliers(0.05, 10.0)
    Outliers(rate=0.05, variance=10)
    """

    is_continuous = True
    is_scale_free = False

    def __init__(self, rate: float, variance: float) -> None:
        self._impulses = BernoulliGaussian(rate, checks.powers("variance", variance, [0]))

    def apply(self, t: Array, rng: np.random.Generator, field: Field) -> Array:
        return t + self._impulses.sample(rng, (t.size, 1), field).reshape(t.shape)

    def posterior(
        self, y: Array, centre: Array, variance: Array, field: Field
    ) -> tuple[Array, Array]:
        residual = y - centre
        noise = np.broadcast_to(variance, y.shape).reshape(-1, 1)
        impulse, spread = self._impulses.denoise(residual.reshape(-1, 1), noise, field)
        return residual - impulse.reshape(y.shape), spread.reshape(y.shape)

    def explained(self, variance: Array, centre_power: Array, field: Field) -> Array:
        noise = variance / self._impulses.variances
        return 1 - self._impulses.unit_mmse(noise, field, 1) / noise

    def check(self, y: Array, field: Field) -> None:
        """Any value can occur."""

    def __repr__(self) -> str:
        return f"Outliers(rate={self._impulses.rate:g}, variance={self._impulses.variances:g})"
