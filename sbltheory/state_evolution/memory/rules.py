"""How an estimator renews a component's Gaussian prior from that component's own data.

A rule sees ``r``, the estimate of the component from everything but its prior, with the variance
``w`` that the estimator gives it, and the ``shrinkage`` p / (p + w) of its prior variance p.
Vectors are real, of shape (coordinates, points).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ...fields import Array, Field
from ...priors import Prior
from ...priors.base import NOISE_RANGE
from .coordinates import from_coordinates, squared_norms, to_coordinates

# Expectation propagation holds a posterior variance below w divided by this.
_VARIANCE_CAP = 1.001


@dataclass(frozen=True, eq=False)
class Renewal:
    """The estimate with the variance reported for it, and the next prior."""

    estimate: Array
    reported: Array
    variance: Array
    mean: Array | float = 0.0


class Rule(ABC):
    """``start`` holds the prior variances of the first iteration."""

    def first_mean(self, start: Array) -> Array | float:
        """The prior mean of the first iteration."""
        return 0.0

    @abstractmethod
    def renew(self, r: Array, w: float, shrinkage: Array, start: Array) -> Renewal:
        """One update."""


@dataclass(frozen=True)
class EM(Rule):
    """The posterior second moment."""

    snapshots: int

    def renew(self, r: Array, w: float, shrinkage: Array, start: Array) -> Renewal:
        energy = squared_norms(r) / self.snapshots
        return Renewal(shrinkage * r, shrinkage * w, shrinkage * (shrinkage * energy + w))


@dataclass(frozen=True)
class MacKay(Rule):
    """The squared estimate, divided by the share of it that the data determine."""

    snapshots: int

    def renew(self, r: Array, w: float, shrinkage: Array, start: Array) -> Renewal:
        energy = squared_norms(r) / self.snapshots
        return Renewal(shrinkage * r, shrinkage * w, shrinkage * energy)


@dataclass(frozen=True)
class ExpectationPropagation(Rule):
    """The Gaussian that, joined with r, has the posterior moments under ``prior``."""

    prior: Prior
    field: Field
    snapshots: int

    def first_mean(self, start: Array) -> Array:
        unit = to_coordinates(np.full((1, self.snapshots), self.prior.unit_mean), self.field)
        return np.sqrt(start / self.prior.unit_power) * unit

    def renew(self, r: Array, w: float, shrinkage: Array, start: Array) -> Renewal:
        scales = start / self.prior.unit_power
        divisor = np.where(scales > 0, scales, w)
        noise = np.clip(w / divisor, *NOISE_RANGE)[:, None]
        seen = from_coordinates(r / np.sqrt(divisor), self.field)
        unit_mean, unit_variance = self.prior.denoise_unit(seen, noise, self.field)
        estimate = np.sqrt(scales) * to_coordinates(unit_mean, self.field)
        reported = scales * np.broadcast_to(unit_variance, seen.shape).mean(axis=1)
        share = np.minimum(reported / w, 1 / _VARIANCE_CAP)
        odds = share / (1 - share)
        return Renewal(estimate, reported, odds * w, estimate + odds * (estimate - r))
