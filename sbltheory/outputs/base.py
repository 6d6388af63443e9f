"""What every output provides."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from ..fields import Array, Field


class Output(ABC):
    """The map g in ``y = g(t)``, where ``t = A x + v``.

    Message passing believes ``t ~ N(centre, variance)`` before it looks at y.
    """

    hides_phase = False
    """Whether y is the same for -x, and for any rotation of a complex x."""
    is_continuous = False
    """Whether y pins t down to a set of measure zero, so that it can recover x exactly."""
    is_scale_free = True
    """Whether y is as informative about a scaled t."""

    @abstractmethod
    def apply(self, t: Array, rng: np.random.Generator, field: Field) -> Array:
        """Draw y."""

    @abstractmethod
    def posterior(
        self, y: Array, centre: Array, variance: Array, field: Field
    ) -> tuple[Array, Array]:
        """``E[t | y] − centre`` and ``Var[t | y]``, entry by entry."""

    @abstractmethod
    def explained(self, variance: Array, centre_power: Array, field: Field) -> Array:
        """The mean share of ``variance`` that y removes, for ``centre ~ N(0, centre_power)``."""

    def for_power(self, power: float, field: Field) -> Self:
        """This output with any automatic gain set for ``E|t|² = power``."""
        return self

    @abstractmethod
    def check(self, y: Array, field: Field) -> None:
        """Raise ``ValueError`` if this output cannot have produced y."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class PartwiseOutput(Output):
    """An output that treats the real and the imaginary part as two real measurements."""

    @abstractmethod
    def apply_real(self, t: Array, rng: np.random.Generator) -> Array:
        """:meth:`apply` for one part."""

    @abstractmethod
    def posterior_real(self, y: Array, centre: Array, variance: Array) -> tuple[Array, Array]:
        """:meth:`posterior` for one part."""

    @abstractmethod
    def explained_real(self, variance: Array, centre_power: Array) -> Array:
        """:meth:`explained` for one part."""

    def apply(self, t: Array, rng: np.random.Generator, field: Field) -> Array:
        real = self.apply_real(t.real, rng)
        return real if field == "real" else real + 1j * self.apply_real(t.imag, rng)

    def posterior(
        self, y: Array, centre: Array, variance: Array, field: Field
    ) -> tuple[Array, Array]:
        if field == "real":
            return self.posterior_real(y, centre, variance)
        real = self.posterior_real(y.real, centre.real, variance / 2)
        imaginary = self.posterior_real(y.imag, centre.imag, variance / 2)
        return real[0] + 1j * imaginary[0], real[1] + imaginary[1]

    def explained(self, variance: Array, centre_power: Array, field: Field) -> Array:
        share = 1 if field == "real" else 0.5
        return self.explained_real(*np.broadcast_arrays(share * variance, share * centre_power))


def parts_of(y: Array, field: Field) -> Array:
    """The real measurements that y holds."""
    return y if field == "real" else np.array([y.real, y.imag])
