"""The Gaussian mixture, the one factor whose messages are projected (EP)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sbltheory import checks
from sbltheory.fields import Array, abs2

from .factors import Factor, require
from .variables import (
    Beliefs,
    Cavities,
    Discrete,
    Gaussian,
    GaussianBelief,
    ImproperError,
    Variable,
    entropy_of,
    normalised,
)


class MixtureBelief(NamedTuple):
    """The probability of each label, and the mean and variance of x given it."""

    weights: Array
    means: Array
    variances: Array

    def projection(self) -> GaussianBelief:
        """The Gaussian with the same mean and variance."""
        mean = np.dot(self.weights, self.means).item()
        return GaussianBelief(mean, self.weights @ (self.variances + abs2(self.means - mean)))


class Mixture(Factor):
    """The density ``N(x; means[label], variances[label])``, by EP. A variance may be 0."""

    def __init__(
        self, x: Gaussian, label: Discrete, *, means: ArrayLike = 0, variances: ArrayLike = 0
    ) -> None:
        require("x", [x], Gaussian)
        require("label", [label], Discrete)
        super().__init__([x, label], [x, label])
        centres = checks.array("means", means, [0, 1], real=x.field == "real")
        spreads = checks.non_negative("variances", variances, [0, 1])
        if {centres.shape, spreads.shape} - {(), (label.states,)}:
            raise ValueError(f"means and variances must each be one number or {label.states}")
        self.x, self.label = x, label
        self.means, self.variances = centres + label.flat, spreads + label.flat

    def message(self, target: Variable, cavities: Cavities, beliefs: Beliefs) -> Array:
        if target is self.label:
            return self._given_label(cavities[self.x])[0]
        mean, variance = self.belief(cavities, beliefs).projection()
        if not variance > 1 / np.finfo(float).max:
            raise ImproperError
        return np.array([1, mean]) / variance - cavities[self.x]

    def belief(self, cavities: Cavities, beliefs: Beliefs) -> MixtureBelief:
        log_integrals, means, variances = self._given_label(cavities[self.x])
        return MixtureBelief(normalised(log_integrals + cavities[self.label]), means, variances)

    def free_energy(self, belief: MixtureBelief, beliefs: Beliefs) -> float:
        # A point mass stays where it is, so it adds no divergence.
        weights, means, variances = (part[self.variances > 0] for part in belief)
        m, v = self.means[self.variances > 0], self.variances[self.variances > 0]
        divergences = (abs2(means - m) + variances) / v - 1 - np.log(variances / v)
        return float(self.x.kappa * weights @ divergences) - entropy_of(belief.weights)

    def _given_label(self, cavity: Array) -> tuple[Array, Array, Array]:
        """Of each component times the cavity: ln of its integral, its mean and its variance."""
        J, h, m, v = cavity[0].real, cavity[1], self.means, self.variances
        narrowing = 1 + v * J
        if not (narrowing > 0).all():
            raise ImproperError
        exponent = (J * abs2(m) - 2 * (np.conj(h) * m).real - v * abs(h) ** 2) / narrowing
        logs = -self.x.kappa * (exponent + np.log(narrowing))
        return logs, (m + v * h) / narrowing, v / narrowing
