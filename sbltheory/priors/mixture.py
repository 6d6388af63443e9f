"""Gaussian mixtures, which also carry the constellations and the scale mixtures."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..fields import Array, Field, abs2, log_normal, normal
from .base import Prior

_BLOCK_ENTRIES = 2**17
# Gaussians times snapshots: a minute or two of quadrature.
_MOST_TERMS = 100_000


class Components(NamedTuple):
    """One entry per Gaussian; a variance of 0 is a point mass."""

    weights: Array
    means: Array
    variances: Array


class MixturePrior(Prior):
    """u is drawn from one of several Gaussians."""

    @abstractmethod
    def components(self, field: Field, snapshots: int) -> Components:
        """The Gaussians. If ``couples_snapshots``, all snapshots come from the same one."""

    def unit_mmse(self, noise_var: Array, field: Field, snapshots: int) -> Array:
        if self.couples_snapshots and snapshots > 1:
            count = len(self.components(field, snapshots).weights)
            if count * snapshots > _MOST_TERMS:
                raise ValueError(
                    f"{snapshots} snapshots of {self!r} need {count * snapshots:,} terms at each "
                    f"quadrature node, over the limit of {_MOST_TERMS:,}; use fewer, or simulate"
                )
        return super().unit_mmse(noise_var, field, snapshots)

    def sample_unit(self, rng: np.random.Generator, shape: tuple[int, int], field: Field) -> Array:
        weights, means, variances = self.components(field, shape[1])
        size = (shape[0], 1) if self.couples_snapshots else shape
        chosen = rng.choice(len(weights), size, p=weights / weights.sum())
        return means[chosen] + np.sqrt(variances[chosen]) * normal(rng, shape, field)

    def denoise_unit(self, r: Array, noise_var: Array, field: Field) -> tuple[Array, Array]:
        return self.posterior_unit(r, noise_var, field)[1:]

    def log_marginal_unit(self, r: Array, noise_var: Array, field: Field) -> Array:
        return self.posterior_unit(r, noise_var, field)[0]

    def posterior_unit(
        self, r: Array, noise_var: Array, field: Field
    ) -> tuple[Array, Array, Array]:
        components = self.components(field, r.shape[1])
        noise = np.broadcast_to(noise_var, r.shape)
        rows = max(1, _BLOCK_ENTRIES // (len(components.weights) * r.shape[1]))
        blocks = [
            self._posterior(components, r[i : i + rows], noise[i : i + rows], field)
            for i in range(0, len(r), rows)
        ]
        log_marginal, mean, variance = map(np.concatenate, zip(*blocks, strict=True))
        return log_marginal, mean, variance

    def _posterior(
        self, components: Components, r: Array, noise: Array, field: Field
    ) -> tuple[Array, Array, Array]:
        weights, means, variances = (values[:, None, None] for values in components)
        spread = variances + noise
        log_joint = log_normal(r - means, spread, field)
        if self.couples_snapshots:
            log_joint = log_joint.sum(axis=2, keepdims=True)
        log_joint += np.log(weights)
        likeliest, peak = log_joint.argmax(axis=0), log_joint.max(axis=0)
        shares = np.exp(log_joint - peak)
        total = shares.sum(axis=0)
        shares /= total

        # Means are taken relative to the likeliest Gaussian's, so that they cancel at no SNR.
        base_mean, base_variance = components.means[likeliest], components.variances[likeliest]
        kept, base_kept = noise / spread, noise / (base_variance + noise)
        offsets = (variances - base_variance) / spread * base_kept * r
        offsets += means * kept - base_mean * base_kept
        shift = np.sum(shares * offsets, axis=0)
        variance = np.sum(shares * (variances * kept + abs2(offsets - shift)), axis=0)
        base = base_mean * base_kept + base_variance / (base_variance + noise) * r
        return np.sum(peak + np.log(total), axis=1), base + shift, variance


class GaussianMixture(MixturePrior):
    """A mixture of Gaussians with the given ``weights``, ``variances`` and ``means``.

    Component i of x is scaled by ``sqrt(profile[i])``. If all means are zero, its snapshots come
    from the same Gaussian; otherwise they are independent.

    >>> GaussianMixture([0.9, 0.1], [1e-3, 1.0])
    GaussianMixture(2 Gaussians)
    """

    def __init__(
        self,
        weights: ArrayLike,
        variances: ArrayLike,
        *,
        means: ArrayLike = 0.0,
        profile: ArrayLike = 1.0,
    ) -> None:
        shares = checks.powers("weights", weights, [1])
        if abs(shares.sum() - 1) > 1e-6:
            raise ValueError(f"weights must sum to 1, got {shares.sum():g}")
        parts = {
            "means": checks.array("means", means, [0, 1]),
            "variances": checks.non_negative("variances", variances, [0, 1]),
        }
        for name, values in parts.items():
            if values.ndim and len(values) != len(shares):
                raise ValueError(
                    f"{name} has {len(values)} entries, but there are {len(shares)} weights"
                )
        centres, spreads = (np.broadcast_to(v, shares.shape)[shares > 0] for v in parts.values())
        shares = shares[shares > 0] / shares.sum()
        self.is_complex = bool(centres.imag.any())
        centres = centres if self.is_complex else centres.real

        # u has unit power, so that the units sit in `variances` alone.
        power = shares @ (spreads + abs2(centres))
        if not shares @ (spreads + abs2(centres - shares @ centres)) > 1e-30 * power:
            raise ValueError("the prior must allow more than one value")
        super().__init__(power * checks.powers("profile", profile, [0, 1]))
        centres, spreads = centres / np.sqrt(power), spreads / power
        self._components = Components(shares, centres, spreads)
        mean = shares @ centres
        self.unit_mean = mean if abs(mean) > 1e-14 else 0.0
        self.unit_power = float(shares @ (spreads + abs2(centres - self.unit_mean)))
        self.rate = float(shares[(spreads > 0) | (centres != 0)].sum())
        self.reach = float(np.max(np.abs(centres) + 12 * np.sqrt(spreads)))
        self.couples_snapshots = not centres.any()
        self.rotations = 0 if self.couples_snapshots else _rotations(self._components)

    def components(self, field: Field, snapshots: int) -> Components:
        return self._components

    def landmarks(self, noise_var: Array) -> tuple[Array, Array]:
        return self._components.means, self._components.variances

    def __repr__(self) -> str:
        return f"GaussianMixture({len(self._components.weights)} Gaussians)"


def _rotations(components: Components) -> int:
    """The order of the mixture's rotational symmetry."""
    weights, means, variances = components
    alike = np.isclose(weights[:, None], weights, atol=0) & (variances[:, None] == variances)
    count = np.count_nonzero(means)
    for order in range(count, 1, -1):
        if count % order == 0:
            turned = means[:, None] * np.exp(2j * np.pi / order)
            if (alike & (np.abs(turned - means) < 1e-12)).any(axis=1).all():
                return order
    return 1
