"""What every prior provides."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..covariance import Covariance
from ..fields import Array, Field

# Noise is held between these multiples of a component's variance, so that nothing overflows.
NOISE_RANGE = (1e-200, 1e200)


class Prior(ABC):
    """Independent components ``x_i = sqrt(variances[i]) * u_i``, with one law for all ``u_i``.

    A subclass describes the law of u; the scale of each component is handled here.
    """

    is_complex = False
    unit_power = 1.0
    """``E|u − E u|²``."""
    unit_mean: complex = 0.0

    def __init__(self, variances: ArrayLike = 1.0) -> None:
        self.variances = checks.powers("variances", variances, [0, 1])

    @abstractmethod
    def sample_unit(self, rng: np.random.Generator, shape: tuple[int, int], field: Field) -> Array:
        """Draw u, with shape (m, snapshots)."""

    @abstractmethod
    def denoise_unit(self, r: Array, noise_var: Array, field: Field) -> tuple[Array, Array]:
        """Posterior mean and variance of u given ``r = u + noise``.

        ``r`` is (m, snapshots) and ``noise_var`` broadcasts against it.
        """

    @abstractmethod
    def unit_mmse(self, noise_var: Array, field: Field, snapshots: int) -> Array:
        """The mean of that posterior variance, for each entry of ``noise_var``."""

    @cached_property
    def covariance(self) -> Covariance:
        """The covariance of x about its mean."""
        return Covariance(self.unit_power * self.variances)

    @property
    def mean(self) -> Array:
        """``E x``: a number or one per component."""
        return np.sqrt(self.variances) * self.unit_mean

    def for_size(self, m: int) -> Self:
        """This prior as the law of m components."""
        if self.variances.ndim and len(self.variances) != m:
            raise ValueError(
                f"prior has {len(self.variances)} variances, but the matrix has {m} columns"
            )
        return self

    def with_rate(self, rate: float, m: int) -> "Prior":
        """The same prior with another share of non-zero components."""
        raise ValueError(f"rate can be varied only for a sparse prior, not for {self!r}")

    def sample(self, rng: np.random.Generator, shape: tuple[int, int], field: Field) -> Array:
        """Draw x, with shape (m, snapshots)."""
        return np.sqrt(self.variances)[..., None] * self.sample_unit(rng, shape, field)

    def denoise(self, r: Array, noise_var: Array | float, field: Field) -> tuple[Array, Array]:
        """Posterior mean and variance of x given ``r = x + noise``; r is (m, snapshots)."""
        variances = self.variances[..., None]
        divisor = np.where(variances > 0, variances, 1)
        with np.errstate(over="ignore"):
            unit_noise = np.clip(noise_var / divisor, *NOISE_RANGE)
        mean, variance = self.denoise_unit(r / np.sqrt(divisor), unit_noise, field)
        return np.sqrt(variances) * mean, np.broadcast_to(variances * variance, r.shape)

    def _describe_variances(self) -> str:
        low, high = self.variances.min(), self.variances.max()
        return f"variances={low:g}" if low == high else f"variances from {low:.3g} to {high:.3g}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._describe_variances()})"
