"""One-bit measurements."""

import numpy as np

from .. import checks
from ..fields import Array, Field
from ..numerics.truncated_normal import tail_moments
from .base import PartwiseOutput, parts_of

# Half of a trapezoid rule for an even function of a standard normal variable.
_NODES = np.arange(0.25, 9, 0.5)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.sqrt(2 * np.pi)


class Sign(PartwiseOutput):
    """``y = sign(A x + v)``; for complex data, ``±1 ± 1j``."""

    _dither = 0.0

    def apply_real(self, t: Array, rng: np.random.Generator) -> Array:
        if self._dither:
            t = t + np.sqrt(self._dither) * rng.standard_normal(t.shape)
        return np.where(t < 0, -1.0, 1.0)

    def posterior_real(self, y: Array, centre: Array, variance: Array) -> tuple[Array, Array]:
        total = variance + self._dither
        mean, _, spread = tail_moments(-y * centre / np.sqrt(total))
        return y * mean * variance / np.sqrt(total), variance * (
            self._dither + variance * spread
        ) / total

    def explained_real(self, variance: Array, centre_power: Array) -> Array:
        """``E[φ(a)² / (Φ(a) Φ(−a))]``, with one factor φ moved into the law of a."""
        from scipy.special import erfcx

        total = variance + self._dither
        a = np.multiply.outer(np.sqrt(centre_power / (2 * (total + centre_power))), _NODES)
        tail = erfcx(a)
        mean = 1 / (tail * (1 - tail * np.exp(-a * a) / 2)) @ _WEIGHTS
        return variance * mean / (np.pi * np.sqrt(total * (total + centre_power)))

    def check(self, y: Array, field: Field) -> None:
        if (np.abs(parts_of(y, field)) != 1).any():
            values = "-1 and 1" if field == "real" else "±1 ± 1j"
            raise ValueError(
                f"y must hold only {values} for {self!r}; for labels 0 and 1, pass 2y - 1"
            )


class Probit(Sign):
    """``P(y = 1) = Φ((A x + v) / sqrt(variance))``, for each part of complex data.

    >>> Probit(1.0)
    Probit(variance=1)
    """

    def __init__(self, variance: float = 1.0) -> None:
        self._dither = float(checks.non_negative("variance", variance, [0]))

    def __repr__(self) -> str:
        return f"Probit(variance={self._dither:g})"
