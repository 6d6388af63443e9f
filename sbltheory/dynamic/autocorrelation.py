"""Stationary Gaussian processes that are not AR(1)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..errors import AssumptionError
from ..fields import Array

MOST_DENSE_STEPS = 4096
_CHECKED_STEPS = 64
# A negative eigenvalue smaller than this share of the largest one is rounding.
_ROUNDING = 1e-8


class Autocorrelation:
    """``E[x_{t+k} conj(x_t)] / E|x_t|² = function(k)``, the same for every component.

    ``function`` takes an array of lags k ≥ 0, and gives 1 at 0.

    >>> Autocorrelation(lambda k: np.exp(-((k / 20) ** 2)))
    Autocorrelation(0.997503 at lag 1)
    """

    def __init__(self, function: Callable[[Array], ArrayLike]) -> None:
        if not callable(function):
            raise ValueError(
                f"function must map lags to correlations, got {type(function).__name__}"
            )
        self.function = function
        values = self.at(np.arange(_CHECKED_STEPS))
        if abs(values[0] - 1) > _ROUNDING:
            raise ValueError(f"an autocorrelation must be 1 at lag 0, got {values[0]:g}")
        self.lag_one = values[1]
        self._root = self._longer_root(_CHECKED_STEPS)

    def at(self, lags: Array) -> Array:
        """The values at these lags."""
        values = checks.array("the autocorrelation", self.function(lags), [1])
        if values.shape != lags.shape:
            raise ValueError(f"the autocorrelation gave {len(values)} values for {len(lags)} lags")
        return values

    def root(self, steps: int) -> Array:
        """L, with one row per step, such that ``L Lᴴ`` is the covariance over time."""
        if steps > len(self._root):
            self._root = self._longer_root(steps)
        return self._root[:steps]

    def _longer_root(self, steps: int) -> Array:
        levels, shapes = modes_of(self.at(np.arange(steps)))
        return shapes * np.sqrt(levels)

    def __repr__(self) -> str:
        return f"Autocorrelation({self.lag_one:g} at lag 1)"


class Jakes(Autocorrelation):
    """Fading among scatterers on all sides: ``J₀(2π doppler k)``.

    ``doppler`` is the largest Doppler shift times the duration of a step.

    >>> round(float(Jakes(0.01).lag_one), 6)
    0.999013
    """

    def __init__(self, doppler: float) -> None:
        self.doppler = float(checks.non_negative("doppler", doppler, [0]))
        if self.doppler > 10:
            raise ValueError(
                f"doppler is in cycles per step, not in hertz, and at most 10; got {self.doppler:g}"
            )
        super().__init__(self._bessel)

    def _bessel(self, lags: Array) -> Array:
        from scipy.special import j0

        return j0(2 * np.pi * self.doppler * lags)

    def _longer_root(self, steps: int) -> Array:
        """Sinusoids from evenly spread angles, of which enough are exact to rounding."""
        count = int(2 * np.pi * self.doppler * steps / 3) + 20
        checks.dense_size("the fading process", (steps, 2 * count))
        shifts = 2 * np.pi * self.doppler * np.cos((np.arange(count) + 0.5) * np.pi / (2 * count))
        phases = np.outer(np.arange(steps), shifts)
        return np.hstack([np.cos(phases), np.sin(phases)]) / np.sqrt(count)

    def __repr__(self) -> str:
        return f"Jakes({self.doppler:g})"


def over_time(values: Array) -> Array:
    """Hermitian Toeplitz matrices, from their values at lags 0, 1, ... along the last axis."""
    times = np.arange(values.shape[-1])
    both = np.concatenate([values[..., :0:-1].conj(), values], axis=-1)
    return both[..., times[:, None] - times + times[-1]]


def modes_of(values: Array) -> tuple[Array, Array]:
    """The positive eigenvalues of that matrix, and their eigenvectors."""
    if len(values) > MOST_DENSE_STEPS:
        raise AssumptionError(
            f"this needs the covariance of {len(values):,} steps, and the limit is "
            f"{MOST_DENSE_STEPS:,}; give fewer steps"
        )
    levels, shapes = np.linalg.eigh(over_time(values))
    if levels[0] < -_ROUNDING * levels[-1]:
        raise ValueError("no process has this autocorrelation: it is not positive semi-definite")
    kept = levels > 8 * np.finfo(float).eps * levels[-1]
    return levels[kept], shapes[:, kept]
