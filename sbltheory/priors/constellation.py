"""Signals from a finite alphabet."""

import math

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from .base import Prior
from .mixture import GaussianMixture

_MOST_POINTS = 4096


class Constellation(GaussianMixture):
    """Each component is one of ``points``, times ``sqrt(variances[i])``.

    The points are used as given, and are equally likely without ``probabilities``.

    >>> Constellation([0, 1], probabilities=[0.9, 0.1])
    Constellation(2 points)
    """

    def __init__(
        self,
        points: ArrayLike,
        variances: ArrayLike = 1.0,
        *,
        probabilities: ArrayLike | None = None,
    ) -> None:
        values = checks.array("points", points, [1])
        if len(values) > _MOST_POINTS:
            raise ValueError(f"points has {len(values)} entries; the limit is {_MOST_POINTS}")
        weights = np.full(len(values), 1 / len(values))
        if probabilities is not None:
            weights = checks.powers("probabilities", probabilities, [1])
            if len(weights) != len(values) or abs(weights.sum() - 1) > 1e-6:
                raise ValueError(f"probabilities must be {len(values)} numbers that sum to 1")
        profile = checks.powers("variances", variances, [0, 1])
        super().__init__(weights, 0.0, means=values, profile=profile)
        self.is_real_valued = not self.is_complex

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self._components.weights)} points)"


class Binary(Constellation):
    """±1 with equal probability, times ``sqrt(variances[i])``."""

    def __init__(self, variances: ArrayLike = 1.0) -> None:
        super().__init__([-1, 1], variances)

    def __repr__(self) -> str:
        return f"Binary({self._describe_variances()})"


class PSK(Constellation):
    """``order`` points on the unit circle, starting at 1."""

    def __init__(self, order: int, variances: ArrayLike = 1.0) -> None:
        order = checks.count("order", order, least=2)
        super().__init__(np.exp(2j * np.pi * np.arange(order) / order).round(15), variances)


class QAM(Constellation):
    """A square grid of ``order`` points with unit mean power."""

    def __init__(self, order: int, variances: ArrayLike = 1.0) -> None:
        side = math.isqrt(checks.count("order", order, least=4))
        if side**2 != order:
            raise ValueError(f"order must be a square, got {order}; use Constellation for others")
        levels = np.arange(1 - side, side, 2) * math.sqrt(1.5 / (order - 1))
        super().__init__(np.add.outer(levels, 1j * levels).ravel(), variances)
        self._levels = Constellation(levels)

    def real_parts(self) -> tuple[Prior, int]:
        return self._levels, 2
