"""Phase retrieval."""

import math

import numpy as np

from ..fields import Array, Field
from .base import Output

_STEP = 0.25
# Beyond this ratio of the centre's power to the variance, the result has reached its limit.
_SHARPEST = 1e14


class Magnitude(Output):
    """``y = |A x + v|``. Errors are scored up to a global sign or phase."""

    hides_phase = True
    is_continuous = True

    def apply(self, t: Array, rng: np.random.Generator, field: Field) -> Array:
        return np.abs(t)

    def posterior(
        self, y: Array, centre: Array, variance: Array, field: Field
    ) -> tuple[Array, Array]:
        y = y.real
        agreement = y * np.abs(centre) / variance
        doubt = (
            2 * np.exp(-np.logaddexp(0, 2 * agreement))
            if field == "real"
            else _doubt(2 * agreement)
        )
        return y * (1 - doubt) * np.sign(centre) - centre, y**2 * doubt * (2 - doubt)

    def explained(self, variance: Array, centre_power: Array, field: Field) -> Array:
        """The double integral over y and the centre, with one of the two done by hand.

        What is left runs over v, their scaled product, against the Bessel function K₁.
        """
        from scipy.special import i0e, k1e

        left = variance / (variance + centre_power)
        b = np.sqrt(centre_power / (variance + centre_power))
        if field == "real":
            v = np.exp(np.arange(-13, 3.9, _STEP))
            falling = np.expm1(-np.multiply.outer(b, v))
            weights = 2 / math.pi * _STEP * v**2 * k1e(v) * np.exp(-v)
            resolved = falling**2 / (1 + (1 + falling) ** 2) @ weights
            return b**2 / (1 + np.sqrt(left)) + np.sqrt(left) * resolved

        left = np.maximum(left, 1 / _SHARPEST)
        decay = left / (1 + b)
        v = np.exp(np.arange(-16, math.log(50 / decay.min()), _STEP))
        x = np.multiply.outer(b, v)
        density = left[..., None] * np.exp(-np.multiply.outer(decay, v)) * i0e(x)
        weights, doubt = _STEP / 2 * v**3 * k1e(v), _doubt(x)
        # Two forms of one integral; each cancels where the other does not.
        faint = (density * (1 - doubt) ** 2) @ weights - b**2 / left
        return np.where(left > 0.5, faint, 1 - (density * doubt * (2 - doubt)) @ weights)

    def check(self, y: Array, field: Field) -> None:
        if y.imag.any() or (y.real < 0).any():
            raise ValueError("y must be real and not negative for Magnitude()")


def _doubt(x: Array) -> Array:
    """``1 − I₁(x) / I₀(x)``, by its series where the quotient cancels."""
    from scipy.special import i0e, i1e

    z = 1 / np.maximum(x, 1e3)
    return np.where(
        x > 1e3, z * (1 / 2 + z * (1 / 8 + z * (1 / 8 + z * 25 / 128))), 1 - i1e(x) / i0e(x)
    )
