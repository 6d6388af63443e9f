"""The scalar channel ``r_i = x_i + noise``, averaged over components with different variances."""

from collections.abc import Callable

import numpy as np

from ..fields import Array, Field
from ..numerics.scale_rule import ScaleRule
from ..priors import Gaussian, Prior
from ..priors.base import NOISE_RANGE

# Evaluations per block: with the quadrature nodes behind each, a block stays in the cache.
_BLOCK = 1024


class Channel:
    """The error of the best estimate of x from ``x + N(0, w)``; ``w`` may have any shape."""

    def __init__(
        self, variances: Array, unit_mmse: Callable[[Array], Array], unit_power: float
    ) -> None:
        self.rule = ScaleRule(variances)
        self.unit_mmse = unit_mmse
        self.power = unit_power * float(self.rule.nodes @ self.rule.weights)

    @property
    def faint_noise(self) -> float:
        """A w at which almost nothing of x shows, but more than rounding error."""
        return max(1e7 * self.power, 100 * float(self.rule.nodes.max()))

    def _unit_noise(self, w: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.minimum(
                np.maximum(w[..., None] / self.rule.nodes, NOISE_RANGE[0]), NOISE_RANGE[1]
            )

    def _at_nodes(self, w: Array) -> Array:
        noise = self._unit_noise(w)
        if noise.size <= _BLOCK:
            return self.rule.nodes * self.unit_mmse(noise)
        flat = noise.ravel()
        blocks = [self.unit_mmse(flat[i : i + _BLOCK]) for i in range(0, flat.size, _BLOCK)]
        return self.rule.nodes * np.concatenate(blocks).reshape(noise.shape)

    def mmse(self, w: Array) -> Array:
        """The mean error per component."""
        return (self._at_nodes(w) @ self.rule.weights) * (w > 0)

    def per_component(self, w: float) -> Array:
        """The error of each component."""
        return self.rule.expand(self._at_nodes(np.array(w)) * (w > 0))

    def extrinsic(self, w: Array) -> Array:
        """The variance that the channel passes on to the linear step."""
        return extrinsic_variance(self.mmse(w), w, self.power)


class GaussianChannel(Channel):
    """Gaussian components, of which a known random ``share`` is active and the rest zero."""

    def __init__(self, variances: Array, share: float = 1.0) -> None:
        super().__init__(variances, lambda noise: share * noise / (1 + noise), share)
        self._share = share

    def extrinsic(self, w: Array) -> Array:
        # 1 − mmse / w as a sum of positive terms: for n = m it is tiny and decides the result.
        noise, rule = self._unit_noise(w), self.rule
        kept = noise / (1 + noise)
        left_out = 1 - self._share + self._share * (rule.zero_share + kept @ rule.weights)
        return self._share * (kept @ (rule.nodes * rule.weights)) / left_out


def extrinsic_variance(mmse: Array, w: Array, power: Array | float) -> Array:
    """g with ``1/g = 1/mmse − 1/w``. It never exceeds the prior ``power``, even after rounding."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(w > 0, np.fmin(mmse / np.maximum(1 - mmse / w, 0), power), 0)


def prior_channel(prior: Prior, field: Field, snapshots: int) -> Channel:
    """The channel of a matched denoiser; correlated components are taken along their axes."""
    if isinstance(prior, Gaussian):
        return GaussianChannel(prior.covariance.eigenvalues)
    return Channel(
        prior.variances, lambda noise: prior.unit_mmse(noise, field, snapshots), prior.unit_power
    )
