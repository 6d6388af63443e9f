"""What the sparse priors share: a support that all snapshots have in common."""

import math
from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..fields import Array, Field, abs2, log_normal
from .base import Prior

LARGEST_EXPONENT = 700


class SpikeAndSlab(Prior):
    """u is zero or, with probability ``rate``, drawn from a slab with ``E|u|² = 1``."""

    couples_snapshots = True
    slab_mean = 0.0

    def __init__(self, rate: float, variances: ArrayLike = 1.0) -> None:
        super().__init__(variances)
        self._set_rate(checks.fraction("rate", rate))

    def _set_rate(self, rate: float) -> None:
        self.rate, self.unit_mean = rate, rate * self.slab_mean
        self.unit_power = rate - (rate * self.slab_mean) ** 2
        self.log_odds_of_zero = math.log1p(-rate) - math.log(rate) if rate < 1 else -math.inf

    @abstractmethod
    def sample_slab(self, rng: np.random.Generator, shape: tuple[int, int], field: Field) -> Array:
        """Draw the active values."""

    @abstractmethod
    def slab_posterior(
        self, r: Array, noise_var: Array, field: Field
    ) -> tuple[Array, Array, Array]:
        """Per entry: the log odds that r gives the slab, and the slab's mean and variance."""

    @abstractmethod
    def slab_log_marginal(self, r: Array, noise_var: Array, field: Field) -> Array:
        """Per entry: ln of the density of r for an active component."""

    def with_rate(self, rate: float, m: int) -> Prior:
        return type(self)(rate, self.variances)

    def sample_support(self, rng: np.random.Generator, m: int) -> Array:
        """Which components are active, as a boolean mask."""
        return rng.random(m) < self.rate

    def sample_unit(self, rng: np.random.Generator, shape: tuple[int, int], field: Field) -> Array:
        return self.sample_support(rng, shape[0])[:, None] * self.sample_slab(rng, shape, field)

    def denoise_unit(self, r: Array, noise_var: Array, field: Field) -> tuple[Array, Array]:
        evidence, mean, variance = self.slab_posterior(r, noise_var, field)
        exponent = self.log_odds_of_zero - evidence.sum(axis=1, keepdims=True)
        odds = np.exp(np.minimum(exponent, LARGEST_EXPONENT))
        active = 1 / (1 + odds)
        return active * mean, active * (variance + odds * active * abs2(mean))

    def log_marginal_unit(self, r: Array, noise_var: Array, field: Field) -> Array:
        spike = self.log_odds_of_zero + log_normal(r, noise_var, field).sum(axis=1)
        slab = self.slab_log_marginal(r, noise_var, field).sum(axis=1)
        return math.log(self.rate) + np.logaddexp(spike, slab)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(rate={self.rate:g}, {self._describe_variances()})"
