"""Scalar variables and their beliefs. Messages are natural parameters, so they multiply by sums."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from sbltheory import checks
from sbltheory.fields import KAPPA, Array, Field


class ImproperError(ValueError):
    """A product of messages has no finite, positive integral."""


class GaussianBelief(NamedTuple):
    mean: complex
    variance: float


class GammaBelief(NamedTuple):
    shape: float
    rate: float

    @property
    def mean(self) -> float:
        return self.shape / self.rate

    @property
    def mean_log(self) -> float:
        from scipy.special import digamma

        return float(digamma(self.shape)) - math.log(self.rate)


class Variable(ABC):
    """``flat`` is the message that says nothing, and ``start`` the belief before any message."""

    flat: Array
    start: Any

    @abstractmethod
    def belief(self, message: Array) -> Any:
        """The normalised message. Raises ``ImproperError`` if there is none."""

    @abstractmethod
    def entropy(self, belief: Any) -> float:
        """``−E ln q``."""

    @abstractmethod
    def distance(self, old: Any, new: Any) -> float:
        """Between two beliefs, free of units."""


Beliefs = Mapping[Variable, Any]
Cavities = Mapping[Variable, Array]


class Gaussian(Variable):
    """A real or circular complex number, first believed to have this mean and variance.

    The message (J, h) is ``exp(−κ (J |x|² − 2 Re h* x))``, with κ = 1/2 if real and 1 if complex.
    """

    def __init__(self, field: Field = "real", *, mean: complex = 0, variance: float = 1) -> None:
        self.field: Field = checks.choice("field", field, KAPPA)
        self.kappa = KAPPA[field]
        self.flat = np.zeros(2, complex if field == "complex" else float)
        self.start = GaussianBelief(self.number("mean", mean), positive("variance", variance))

    def number(self, name: str, value: Any) -> complex:
        """One number of this variable's field."""
        return checks.array(name, value, [0], real=self.field == "real").item()

    def belief(self, message: Array) -> GaussianBelief:
        precision, shift = message.tolist()
        if not 0 < precision.real < math.inf:
            raise ImproperError
        return GaussianBelief(shift / precision.real, 1 / precision.real)

    def entropy(self, belief: GaussianBelief) -> float:
        return self.kappa * math.log(math.pi * math.e * belief.variance / self.kappa)

    def distance(self, old: GaussianBelief, new: GaussianBelief) -> float:
        size = abs(new.mean) + math.sqrt(new.variance)
        return max(abs(new.mean - old.mean) / size, abs(old.variance / new.variance - 1))


class Gamma(Variable):
    """A precision λ, first believed to be ``1 / variance``.

    The message (a, b) is ``λ^a exp(−b λ)``.
    """

    def __init__(self, *, variance: float = 1) -> None:
        self.flat, self.start = np.zeros(2), GammaBelief(1, positive("variance", variance))

    def belief(self, message: Array) -> GammaBelief:
        power, rate = message.tolist()
        if not (power > -1 and 0 < rate < math.inf):
            raise ImproperError
        return GammaBelief(power + 1, rate)

    def entropy(self, belief: GammaBelief) -> float:
        a, b = belief
        return a + math.lgamma(a) - a * math.log(b) - (a - 1) * belief.mean_log

    def distance(self, old: GammaBelief, new: GammaBelief) -> float:
        return max(abs(old.shape / new.shape - 1), abs(old.rate / new.rate - 1))


class Discrete(Variable):
    """One of 0, ..., ``states`` − 1. A belief holds probabilities, and a message logarithms."""

    def __init__(self, states: int) -> None:
        self.states = checks.count("states", states, most=checks.MAX_DENSE_ENTRIES)
        self.flat, self.start = np.zeros(self.states), np.full(self.states, 1 / self.states)

    def belief(self, message: Array) -> Array:
        return normalised(message)

    def entropy(self, belief: Array) -> float:
        return entropy_of(belief)

    def distance(self, old: Array, new: Array) -> float:
        return float(abs(new - old).max())


def normalised(logs: Array) -> Array:
    """Probabilities in proportion to ``exp(logs)``."""
    if not np.isfinite(logs.max()):
        raise ImproperError
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


def entropy_of(probabilities: Array) -> float:
    possible = probabilities[probabilities > 0]
    return float(-possible @ np.log(possible))


def positive(name: str, value: Any) -> float:
    return float(checks.powers(name, value, [0]))
