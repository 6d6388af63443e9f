"""Signals from a finite alphabet."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..fields import Array, Field, abs2
from ..numerics.quadrature import integrate
from ..numerics.tabulated import Tabulated
from .base import Prior
from .mixture import GaussianMixture
from .point_pairs import pairwise_mmse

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

    def _relative_mmse(self, field: Field, snapshots: int, log_noise: Array) -> Array:
        if self.is_real_valued:
            return super()._relative_mmse(field, snapshots, log_noise)
        weights, points, _ = self._components
        return np.array(
            [pairwise_mmse(points, weights, w) * (1 + 1 / w) for w in np.exp(log_noise)]
        )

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
        order = checks.count("order", order, least=2, most=_MOST_POINTS)
        super().__init__(np.exp(2j * np.pi * np.arange(order) / order).round(15), variances)

    def _relative_mmse(self, field: Field, snapshots: int, log_noise: Array) -> Array:
        """On a ring, the integral over the angle depends on ``2|r| / noise`` alone: tabulate it."""
        if self.is_real_valued:
            return super()._relative_mmse(field, snapshots, log_noise)
        half_wedge = math.pi / len(self._components.weights)
        along, across = math.cos(half_wedge), math.sin(half_wedge)
        noise = np.maximum(np.exp(log_noise), across**2 / 700)

        def over_radius(radius: Array, which: Array) -> Array:
            w = noise[which]
            density = radius / (math.pi * w) * np.exp(-((radius - along) ** 2 + across**2) / w)
            return (density * self._over_angle(np.log(2 * radius / w)))[None]

        edges = np.maximum(along + np.sqrt(noise)[:, None] * [-8, -3, 0, 3, 8], 0)
        return integrate(over_radius, edges, rtol=1e-10)[0] * (1 + noise) / noise

    @cached_property
    def _over_angle(self) -> Tabulated:
        return Tabulated(self._integrate_angle)

    def _integrate_angle(self, log_sharpness: Array) -> Array:
        """The posterior variance times the likelihoods, which are 1 on the decision boundary."""
        points, sharpness = self._components.means, np.exp(log_sharpness)
        half_wedge = math.pi / len(points)

        def weighted_variance(angle: Array, which: Array) -> Array:
            overlaps = (np.exp(-1j * angle) * points[:, None]).real
            odds = np.exp(sharpness[which] * (overlaps - overlaps[0]))
            total, shifts = odds.sum(axis=0), points - points[0]
            spread = abs2(shifts) @ odds - abs2(shifts @ odds) / total
            return (2 * spread * np.exp(sharpness[which] * (overlaps[0] - math.cos(half_wedge))))[
                None
            ]

        reach = np.array([40, 8, 0]) / (sharpness[:, None] * math.sin(half_wedge))
        return integrate(weighted_variance, np.maximum(half_wedge - reach, 0), rtol=1e-10)[0]


class QAM(Constellation):
    """A square grid of ``order`` points with unit mean power."""

    def __init__(self, order: int, variances: ArrayLike = 1.0) -> None:
        side = math.isqrt(checks.count("order", order, least=4, most=_MOST_POINTS))
        if side**2 != order:
            raise ValueError(f"order must be a square, got {order}; use Constellation for others")
        levels = np.arange(1 - side, side, 2) * math.sqrt(1.5 / (order - 1))
        super().__init__(np.add.outer(levels, 1j * levels).ravel(), variances)
        self._levels = Constellation(levels)

    def real_parts(self) -> tuple[Prior, int]:
        return self._levels, 2
