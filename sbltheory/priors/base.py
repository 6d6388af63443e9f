"""What every prior provides."""

from abc import ABC, abstractmethod
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..covariance import Covariance
from ..errors import AssumptionError
from ..fields import Array, Field
from ..numerics.tabulated import Tabulated
from .expectation import relative_mmse

# Noise is held between these multiples of a component's variance, so that nothing overflows.
NOISE_RANGE = (1e-200, 1e200)
# Outside this range, the MMSE is proportional to the noise or constant.
_TABLE_RANGE = (1e-41, 1e41)


class Prior(ABC):
    """Independent components ``x_i = sqrt(variances[i]) * u_i``, with one law for all ``u_i``.

    A subclass describes the law of u; the scale of each component is handled here. Estimators need
    :meth:`denoise_unit` and simulations :meth:`sample_unit`. With :meth:`log_marginal_unit` as
    well, every prediction follows by quadrature.
    """

    is_complex = False
    unit_power = 1.0
    """``E|u − E u|²``."""
    unit_mean: complex = 0.0
    rate = 1.0
    """The probability that u is not zero."""
    is_real_valued = False
    """Whether u stays real when the data are complex; it is then described in the real field."""
    rotations = 1
    """u keeps its law under a rotation by 2π / rotations; 0 means under any rotation, of the
    phase and between snapshots."""
    couples_snapshots = False
    """Whether the snapshots of a component depend on each other, as with a shared support."""
    reach = 40.0
    """A bound on |u| outside which its probability and its power are negligible."""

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

    def log_marginal_unit(self, r: Array, noise_var: Array, field: Field) -> Array:
        """ln of the density of each row of ``r = u + noise``; shape (m,)."""
        raise AssumptionError(f"{self!r} has no log_marginal_unit, so it cannot be the true prior")

    def posterior_unit(
        self, r: Array, noise_var: Array, field: Field
    ) -> tuple[Array, Array, Array]:
        """The log marginal, mean and variance together; override it if they share work."""
        return self.log_marginal_unit(r, noise_var, field), *self.denoise_unit(r, noise_var, field)

    def landmarks(self, noise_var: Array) -> tuple[Array, Array]:
        """Centres and variances of the narrow features of u's law, to guide the quadrature."""
        return np.zeros(1), np.zeros(1)

    def real_parts(self) -> "tuple[Prior, int] | None":
        """In the complex field: a real prior, and how many parts of u follow it up to scale."""
        return (self, 1) if self.is_real_valued else None

    def unit_mmse(self, noise_var: Array, field: Field, snapshots: int) -> Array:
        """The mean posterior variance of u, for each entry of ``noise_var``."""
        if field == "complex" and (parts := self.real_parts()):
            return parts[0].unit_mmse(noise_var * parts[1] / 2, "real", snapshots)
        key = field, snapshots if self.couples_snapshots else 1
        if key not in self._mmse_tables:
            self._mmse_tables[key] = Tabulated(partial(self._relative_mmse, *key))
        noise = np.minimum(noise_var, _TABLE_RANGE[1])
        return (
            noise / (1 + noise) * self._mmse_tables[key](np.log(np.maximum(noise, _TABLE_RANGE[0])))
        )

    def _relative_mmse(self, field: Field, snapshots: int, log_noise: Array) -> Array:
        return relative_mmse(self, field, snapshots, log_noise)

    @cached_property
    def _mmse_tables(self) -> dict[tuple[Field, int], Tabulated]:
        return {}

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
        unit = self.sample_unit(rng, shape, "real" if self.is_real_valued else field)
        return np.sqrt(self.variances)[..., None] * unit

    def denoise(self, r: Array, noise_var: Array | float, field: Field) -> tuple[Array, Array]:
        """Posterior mean and variance of x given ``r = x + noise``; r is (m, snapshots)."""
        variances = self.variances[..., None]
        divisor = np.where(variances > 0, variances, 1)
        with np.errstate(over="ignore"):
            unit_noise = np.clip(noise_var / divisor, *NOISE_RANGE)
        if field == "complex" and self.is_real_valued:
            r, unit_noise, field = r.real, unit_noise / 2, "real"
        mean, variance = self.denoise_unit(r / np.sqrt(divisor), unit_noise, field)
        return np.sqrt(variances) * mean, np.broadcast_to(variances * variance, r.shape)

    def _describe_variances(self) -> str:
        low, high = self.variances.min(), self.variances.max()
        return f"variances={low:g}" if low == high else f"variances from {low:.3g} to {high:.3g}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._describe_variances()})"
