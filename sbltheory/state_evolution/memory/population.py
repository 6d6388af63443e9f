"""A weighted quasi-random sample of components, each with its Gaussian sequence."""

from dataclasses import dataclass

import numpy as np

from ...fields import Array, Field
from ...priors import Prior
from ...priors.spike_and_slab import SpikeAndSlab
from .coordinates import squared_norms, to_coordinates
from .profile import Profile

# A prior offers only draws, so its quantiles are read from a sorted pool of them.
_LEAST_POOL = 2**16
_POOL_PER_POINT = 4
_SOBOL_BITS = 30
# Later normals are weak and gain nothing from Sobol points, which are slow to scramble.
_SOBOL_NORMALS = 48


@dataclass(frozen=True, eq=False)
class Population:
    """``x`` is real, (coordinates, points); ``normals`` has one such array for each step."""

    x: Array
    weights: Array
    start: Array
    normals: Array
    cells: Array
    cell_shares: Array

    def by_cell(self, values: Array) -> Array:
        """The mean of the values within each cell of the profile."""
        sums = np.bincount(self.cells, values * self.weights, len(self.cell_shares))
        return sums / self.cell_shares


@dataclass(frozen=True, eq=False)
class Source:
    """The law of one component."""

    prior: Prior
    field: Field
    snapshots: int
    profile: Profile

    @property
    def coordinates(self) -> int:
        return self.snapshots * (2 if self.field == "complex" else 1)

    def sample(self, rng: np.random.Generator, size: int, steps: int) -> Population:
        """``size`` components, a power of two."""
        from scipy.special import ndtri
        from scipy.stats.qmc import Sobol

        count = steps * self.coordinates
        sobol = Sobol(2 + min(count, _SOBOL_NORMALS), bits=_SOBOL_BITS, rng=rng)
        uniform = sobol.random(size).T + 0.5 ** (_SOBOL_BITS + 1)
        unit, weights = self._units(rng, uniform[0])
        picked, importance = self.profile.pick(uniform[1])
        cells, shares = self.profile.cell_of[picked], self.profile.shares
        weights *= importance
        weights *= shares[cells] / np.bincount(cells, weights)[cells]

        normals = np.empty((count, size))
        ndtri(uniform[2:], out=normals[:_SOBOL_NORMALS])
        rng.standard_normal(out=normals[_SOBOL_NORMALS:])
        normals = _aligned(normals.reshape(steps, -1, size), unit)
        x = np.sqrt(self.profile.variances[picked]) * unit
        return Population(x, weights, self.profile.start[picked], normals, cells, shares)

    def _units(self, rng: np.random.Generator, uniform: Array) -> tuple[Array, Array]:
        """Values of the prior at unit scale, and their weights.

        Half or more are non-zero. They crowd at the smallest magnitudes, which decide the error at
        high SNR, and at the largest, which decide it at first.
        """
        pool, rate = _non_zero_draws(
            self.prior,
            rng,
            max(_LEAST_POOL, _POOL_PER_POINT * len(uniform)),
            self.snapshots,
            self.field,
        )
        order = np.argsort(squared_norms(pool))
        share = max(rate, 0.5)
        active = uniform < share
        s = uniform[active] / share
        unit = np.zeros((len(pool), len(uniform)))
        places = np.minimum(s * s * (3 - 2 * s) * len(order), len(order) - 1).astype(int)
        unit[:, active] = pool[:, order[places]]
        weights = np.full(len(uniform), (1 - rate) / max(int(np.sum(~active)), 1))
        weights[active] = rate * s * (1 - s) / (s @ (1 - s))
        return unit, weights


def _non_zero_draws(
    prior: Prior, rng: np.random.Generator, count: int, snapshots: int, field: Field
) -> tuple[Array, float]:
    """Up to ``count`` non-zero values at unit scale, in coordinates, and the chance of one."""
    rate = 1.0
    if isinstance(prior, SpikeAndSlab):
        rate, values = prior.rate, prior.sample_slab(rng, (count, snapshots), field)
    else:
        values = prior.sample_unit(rng, (count, snapshots), field)
    draws = to_coordinates(values, field)
    non_zero = draws.any(axis=0)
    return draws[:, non_zero], rate * float(non_zero.mean())


def _aligned(normals: Array, x: Array) -> Array:
    """Reflect the first axis onto x. The law is unchanged, and the sign or phase of x drops out."""
    mirror = x.copy()
    mirror[0] -= np.sqrt(squared_norms(x))
    size = squared_norms(mirror)
    mirror /= np.sqrt(np.where(size > 0, size / 2, 1))
    normals -= np.einsum("tdn,dn->tn", normals, mirror)[:, None] * mirror
    return normals
