"""What a factor provides, and the factors on discrete and Gamma variables."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import reduce
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sbltheory import checks
from sbltheory.fields import Array, abs2

from .variables import (
    Beliefs,
    Cavities,
    Discrete,
    Gamma,
    Gaussian,
    GaussianBelief,
    ImproperError,
    Variable,
    entropy_of,
    normalised,
)

Rule = Literal["bp", "mean-field"]


class Factor(ABC):
    """A function f of ``variables``.

    It keeps one belief over those in ``joint``, which is BP or EP, and averages ln f over the
    beliefs of the others, which is mean field. ``cavities`` holds, for each variable in ``joint``,
    the product of the messages from its other factors.
    """

    def __init__(self, variables: Sequence[Variable], joint: Sequence[Variable]) -> None:
        if len(set(variables)) < len(variables):
            raise ValueError("a variable may appear only once in a factor")
        self.variables, self.joint = tuple(variables), tuple(joint)

    @abstractmethod
    def message(self, target: Variable, cavities: Cavities, beliefs: Beliefs) -> Array:
        """What this factor tells ``target``."""

    @abstractmethod
    def belief(self, cavities: Cavities, beliefs: Beliefs) -> Any:
        """The belief over ``joint``: f times the cavities. Called only if there is a ``joint``."""

    @abstractmethod
    def free_energy(self, belief: Any, beliefs: Beliefs) -> float:
        """``−E ln f``, less the entropy of ``belief``, which is None if there is no ``joint``."""


class Table(Factor):
    """Non-negative ``values``, with one axis for each of the discrete ``variables``."""

    def __init__(
        self, variables: Sequence[Discrete], values: ArrayLike, *, rule: Rule = "bp"
    ) -> None:
        require("variables", variables, Discrete)
        super().__init__(variables, joint_under(rule, variables))
        table, shape = checks.powers("values", values, [len(variables)]), _shape(variables)
        if table.shape != shape:
            raise ValueError(f"values has shape {table.shape}, but the variables need {shape}")
        if not (self.joint or table.all()):
            raise ValueError('mean field needs positive values; use rule="bp" for a constraint')
        with np.errstate(divide="ignore"):
            self.logs = np.log(table)

    def message(self, target: Variable, cavities: Cavities, beliefs: Beliefs) -> Array:
        others = tuple(k for k, v in enumerate(self.variables) if v is not target)
        if not self.joint:
            return (self._product({**beliefs, target: target.flat + 1}) * self.logs).sum(others)
        logs = np.logaddexp.reduce(self._tilted({**cavities, target: target.flat}), others)
        if not np.isfinite(logs.max()):
            raise ImproperError
        return logs - logs.max()

    def belief(self, cavities: Cavities, beliefs: Beliefs) -> Array:
        return normalised(self._tilted(cavities))

    def free_energy(self, belief: Array | None, beliefs: Beliefs) -> float:
        if belief is None:
            return float(-np.sum(self._product(beliefs) * self.logs))
        return float(-belief[belief > 0] @ self.logs[belief > 0]) - entropy_of(belief)

    def _product(self, beliefs: Beliefs) -> Array:
        return reduce(np.multiply.outer, [beliefs[v] for v in self.variables])

    def _tilted(self, cavities: Cavities) -> Array:
        return self.logs + reduce(np.add.outer, [cavities[v] for v in self.variables])


class GammaPrior(Factor):
    """The Gamma density. With a shape or a rate of 0 it is left unnormalised."""

    def __init__(self, precision: Gamma, *, shape: float = 0, rate: float = 0) -> None:
        require("precision", [precision], Gamma)
        super().__init__([precision], [])
        self.shape = float(checks.non_negative("shape", shape, [0]))
        self.rate = float(checks.non_negative("rate", rate, [0]))

    def message(self, target: Variable, cavities: Cavities, beliefs: Beliefs) -> Array:
        return np.array([self.shape - 1, self.rate])

    def belief(self, cavities: Cavities, beliefs: Beliefs) -> None:
        return None

    def free_energy(self, belief: None, beliefs: Beliefs) -> float:
        a, b, law = self.shape, self.rate, beliefs[self.variables[0]]
        log_integral = math.lgamma(a) - a * math.log(b) if a and b else 0
        return log_integral + b * law.mean - (a - 1) * law.mean_log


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


def joint_under(rule: Rule, variables: Sequence[Variable]) -> Sequence[Variable]:
    return variables if checks.choice("rule", rule, ("bp", "mean-field")) == "bp" else ()


def require(name: str, given: Any, kind: type) -> None:
    if not (isinstance(given, Sequence) and given and all(isinstance(v, kind) for v in given)):
        raise ValueError(f"{name} takes only {kind.__name__} objects, and at least one in a list")


def _shape(variables: Sequence[Discrete]) -> tuple[int, ...]:
    return tuple(variable.states for variable in variables)
