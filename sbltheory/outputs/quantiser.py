"""A uniform analogue-to-digital converter."""

import functools
import math
from typing import Self

import numpy as np

from .. import checks
from ..fields import Array, Field
from ..numerics.truncated_normal import interval_moments
from .base import PartwiseOutput, parts_of

_MOST_BITS = 12
# In standard deviations: how far a Gaussian reaches, and the spacing of the quadrature nodes.
_REACH, _SPACING = 8.5, 0.5
# With a belief this sharp, only the edges inform, and the result is proportional to its width.
_SHARPEST = 1e-18


class Quantiser(PartwiseOutput):
    """``2**bits`` cells of width ``step`` around zero; y is the middle of the cell that t is in.

    The outer cells reach to infinity, and each part of complex data has its own converter. Without
    ``step``, the converter adapts to the power of its input, with the step of least distortion.

    >>> round(Quantiser(3).for_power(1.0, "real").step, 4)
    0.586
    """

    def __init__(self, bits: int, step: float | None = None) -> None:
        self.bits = checks.count("bits", bits)
        if self.bits > _MOST_BITS:
            raise ValueError(f"bits must be at most {_MOST_BITS}, got {bits}; treat more as noise")
        self.step = None if step is None else float(checks.powers("step", step, [0]))
        self._half = 2 ** (self.bits - 1)

    def for_power(self, power: float, field: Field) -> Self:
        per_part = power if field == "real" else power / 2
        return type(self)(self.bits, self.step or _best_step(self._half) * math.sqrt(per_part))

    def _cells(self, t: Array) -> tuple[Array, float]:
        if self.step is None:
            raise ValueError("output needs a step here: Quantiser(bits, step), or model.output")
        return np.clip(np.floor(t / self.step), -self._half, self._half - 1), self.step

    def apply_real(self, t: Array, rng: np.random.Generator) -> Array:
        cells, step = self._cells(t)
        return (cells + 0.5) * step

    def posterior_real(self, y: Array, centre: Array, variance: Array) -> tuple[Array, Array]:
        cells, step = self._cells(y)
        low, high = _ends(cells, step, self._half)
        spread = np.sqrt(variance)
        _, mean, share = interval_moments((low - centre) / spread, (high - centre) / spread)
        return spread * mean, variance * share

    def explained_real(self, variance: Array, centre_power: Array) -> Array:
        power = variance + centre_power
        step = self.step or _best_step(self._half) * np.sqrt(power)
        blurred = np.maximum(variance, _SHARPEST * centre_power)
        each = np.vectorize(self._explained, otypes=[float])
        return each(step / np.sqrt(blurred), np.sqrt(centre_power / blurred)) * np.sqrt(
            variance / blurred
        )

    def _explained(self, step: float, spread: float) -> float:
        """For a belief of unit variance whose centre has the standard deviation ``spread``."""
        half, spread = self._half, max(spread, 1e-9)
        spacing = _SPACING * min(spread, 1)
        if step > 2 * _REACH + 1 and spread > 1:
            # The edges are far apart, and nothing is learned between them.
            near_edge = np.arange(-_REACH, _REACH + spacing, spacing)
            centres = np.add.outer(np.arange(half) * step, near_edge)
            centres = centres[(centres >= 0) & (centres < _REACH * spread)]
        else:
            centres = np.arange(0, min(_REACH * spread, half * step + _REACH), spacing)
        weights = np.where(centres > 0, 2, 1) * np.exp(-((centres / spread) ** 2) / 2)
        window = min(2 * half, math.ceil(2 * _REACH / step) + 1)
        first = np.clip(np.floor((centres - _REACH) / step), -half, half - window)
        low, high = _ends(first[:, None] + np.arange(window), step, half)
        mass, mean, _ = interval_moments(low - centres[:, None], high - centres[:, None])
        return (
            weights @ np.sum(mass * mean**2, axis=1) * spacing / (spread * math.sqrt(2 * math.pi))
        )

    def check(self, y: Array, field: Field) -> None:
        parts = parts_of(y, field)
        cells, step = self._cells(parts)
        if (np.abs(parts / step - cells - 0.5) > 0.01).any():
            raise ValueError(
                f"y must hold the middles of the cells of {self!r}: odd multiples of step/2"
            )

    def __repr__(self) -> str:
        return f"Quantiser(bits={self.bits}{f', step={self.step:.6g}' if self.step else ''})"


def _ends(cells: Array, step: float, half: int) -> tuple[Array, Array]:
    low = np.where(cells > -half, cells * step, -np.inf)
    return low, np.where(cells < half - 1, (cells + 1) * step, np.inf)


@functools.cache
def _best_step(half: int) -> float:
    """The step of least mean squared error for a standard normal input."""
    from scipy.optimize import brentq

    cells = np.arange(half)

    def slope(step: float) -> float:
        mass, mean, _ = interval_moments(*_ends(cells, step, half))
        return float((mass * (cells + 0.5)) @ ((cells + 0.5) * step - mean))

    return float(brentq(slope, 1 / half, 8 / half, xtol=1e-15))
