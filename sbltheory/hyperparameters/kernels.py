"""Prior covariances ``scale · K(shape parameters)`` for regularised least squares."""

from collections.abc import Callable, Mapping
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..covariance import Covariance
from ..fields import Array

Hyperparameters = dict[str, Any]

_GRID_POINTS = {0: 1, 1: 12, 2: 6}
_RANDOM_STARTS = 100
# Radians per unit of a coordinate: a search's first step, of length 1, stays in its grid cell.
_TURN = 0.1
_STEP = 1e-4
_AT_BOUND = 1e-5
_LOG_RANGE = 60
_VANISHED = 1e-100


class Kernel:
    """``function(m, **parameters)`` gives K, m by m or its diagonal; each parameter has bounds.

    The scale is not a parameter: it is always tuned as well.

    >>> Kernel(lambda m, power: np.arange(1.0, m + 1) ** -power, power=(0, 6))
    Kernel(power)
    """

    def __init__(self, function: Callable[..., ArrayLike], /, **bounds: tuple[float, float]):
        if "scale" in bounds:
            raise ValueError("scale multiplies every kernel; give your parameter another name")
        self.function, self.names = function, list(bounds)
        self._bounds = np.zeros((len(bounds), 2))
        for row, (name, pair) in zip(self._bounds, bounds.items(), strict=True):
            values = checks.array(name, pair, [1], real=True)
            if len(values) != 2 or values[0] >= values[1]:
                raise ValueError(f"{name} needs bounds (low, high) with low < high, got {pair}")
            row[:] = values

    def __repr__(self) -> str:
        return f"Kernel({', '.join(self.names)})"

    def covariance(self, m: int, hyperparameters: Mapping[str, Any]) -> Covariance:
        """``scale · K``, checked, for a user's values."""
        if set(hyperparameters) != {"scale", *self.names}:
            raise ValueError(
                f"hyperparameters must name {['scale', *self.names]}, got {list(hyperparameters)}"
            )
        shape = {name: hyperparameters[name] for name in self.names}
        values = np.asarray(self.function(m, **shape))
        if values.shape not in ((m,), (m, m)):
            raise ValueError(f"kernel has shape {values.shape}, but x has {m} components")
        scale = checks.non_negative("scale", hyperparameters["scale"], [0])
        return Covariance(scale * Covariance.checked("kernel", values).values)

    def starts(self, m: int) -> Array:
        """Rows of coordinates for a search, closer together near the bounds."""
        count = len(self.names)
        if count not in _GRID_POINTS:
            return np.random.default_rng(0).uniform(0, np.pi / _TURN, (_RANDOM_STARTS, count))
        nodes = (np.arange(_GRID_POINTS[count]) + 0.5) * np.pi / (_TURN * _GRID_POINTS[count])
        return np.array(list(product(nodes, repeat=count)))

    def parameters(self, coordinates: Array) -> Hyperparameters:
        """Any coordinates give parameters within the bounds, so the search needs none."""
        low, high = self._bounds.T
        values = low + (high - low) * np.sin(_TURN * coordinates / 2) ** 2
        return dict(zip(self.names, values.tolist(), strict=True))

    def at_bounds(self, found: Hyperparameters) -> list[str]:
        """The parameters that a search has taken to a bound."""
        return [
            name
            for name, (low, high) in zip(self.names, self._bounds, strict=False)
            if min(found[name] - low, high - found[name]) < _AT_BOUND * (high - low)
        ]

    def at(self, m: int, coordinates: Array) -> Array:
        return np.asarray(self.function(m, **self.parameters(coordinates)))

    def slopes(self, m: int, coordinates: Array, weights: Array) -> Array:
        """The gradient of ``tr(weights · K)``."""
        changes = (
            self.at(m, coordinates + step) - self.at(m, coordinates - step)
            for step in _STEP * np.eye(len(coordinates))
        )
        traces = [np.vdot(weights if d.ndim == 2 else weights.diagonal(), d).real for d in changes]
        return np.array(traces) / (2 * _STEP)


class _FreeDiagonal(Kernel):
    """One variance per component, with mean 1. The coordinates are their logarithms."""

    def __init__(self) -> None:
        super().__init__(lambda m, profile: profile)
        self.names = ["profile"]

    def starts(self, m: int) -> Array:
        return np.zeros((1, m))

    def parameters(self, coordinates: Array) -> Hyperparameters:
        profile = np.exp(np.maximum(coordinates - coordinates.max(), -_LOG_RANGE))
        return {"profile": profile / profile.mean()}

    def slopes(self, m: int, coordinates: Array, weights: Array) -> Array:
        # The normalisation adds nothing where the scale is already the best one.
        return weights.diagonal().real * self.at(m, coordinates)


def _powers(base: float, exponents: Array) -> Array:
    """Those so small that their products would lose digits are 0."""
    powers = base**exponents
    return np.where(abs(powers) > _VANISHED, powers, 0)


def _decaying(m: int, decay: float) -> Array:
    return _powers(decay, np.arange(1.0, m + 1))


def _tuned_correlated(m: int, decay: float) -> Array:
    return np.minimum.outer(_decaying(m, decay), _decaying(m, decay))


def _diagonal_correlated(m: int, decay: float, correlation: float) -> Array:
    roots, lags = np.sqrt(_decaying(m, decay)), np.arange(m)
    return np.outer(roots, roots) * _powers(correlation, lags)[np.abs(lags[:, None] - lags)]


KERNELS = {
    "ridge": Kernel(np.ones),
    "diagonal": _FreeDiagonal(),
    "di": Kernel(_decaying, decay=(1e-4, 1)),
    "tc": Kernel(_tuned_correlated, decay=(1e-4, 0.9999)),
    "dc": Kernel(_diagonal_correlated, decay=(1e-4, 1), correlation=(-0.9999, 0.9999)),
}


def as_kernel(kernel: str | Kernel | ArrayLike) -> Kernel:
    """From a name, or from a fixed matrix or diagonal of which only the scale is tuned."""
    if isinstance(kernel, Kernel):
        return kernel
    if isinstance(kernel, str):
        return KERNELS[checks.choice("kernel", kernel, KERNELS)]
    if callable(kernel):
        raise ValueError("kernel is a function; wrap it as Kernel(function, name=(low, high))")
    values = Covariance.checked("kernel", kernel).values
    return Kernel(lambda m: values)
