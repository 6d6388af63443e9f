"""A costly smooth function, replaced by Chebyshev pieces as they are needed."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from ..fields import Array

_ORDER = 20
_NODES = chebyshev.chebpts1(_ORDER)
_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_NODES, _ORDER - 1))
_WIDEST, _NARROWEST = 8.0, 0.25
_TOLERANCE = 1e-11
# Values below this are taken as 0. They are 1000 dB down, and their logarithms turn rough.
_FLOOR = 1e-100


class Tabulated:
    """Interpolates a non-negative function of one real variable to about 1e-12 relative."""

    def __init__(self, f: Callable[[Array], Array]) -> None:
        self._f = f
        self._blocks: set[float] = set()
        self._pieces: list[tuple[float, float, Array]] = []

    def __call__(self, x: Array) -> Array:
        missing = set(np.unique(np.floor(x / _WIDEST)).tolist()) - self._blocks
        if missing:
            self._fit(np.array(sorted(missing)) * _WIDEST, _WIDEST)
            self._blocks |= missing
        starts, widths, coefficients = map(np.array, zip(*self._pieces, strict=True))
        piece = np.searchsorted(starts, x, side="right") - 1
        offset = 2 * (x - starts[piece]) / widths[piece] - 1
        values = np.exp(chebyshev.chebval(offset, coefficients.T[:, piece], tensor=False))
        return np.where(values > _FLOOR, values, 0)

    def _fit(self, starts: Array, width: float) -> None:
        values = self._f((starts[:, None] + width * (_NODES + 1) / 2).ravel()).reshape(-1, _ORDER)
        coefficients = np.log(np.maximum(values, 1e-280)) @ _TO_COEFFICIENTS.T
        is_zero = values.max(axis=1) < _FLOOR**1.2
        coefficients[is_zero] = -1e3 * np.eye(_ORDER)[0]
        is_good = (np.abs(coefficients[:, -2:]).sum(axis=1) < _TOLERANCE) | (width <= _NARROWEST)
        new = [(s, width, c) for s, c in zip(starts[is_good], coefficients[is_good], strict=True)]
        self._pieces = sorted(self._pieces + new, key=lambda piece: piece[0])
        if not is_good.all():
            self._fit(np.append(starts[~is_good], starts[~is_good] + width / 2), width / 2)
