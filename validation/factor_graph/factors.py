"""What a factor provides, and the factors on discrete and Gamma variables."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import reduce
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from sbltheory import checks
from sbltheory.fields import Array

from .variables import (
    Beliefs,
    Cavities,
    Discrete,
    Gamma,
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


def joint_under(rule: Rule, variables: Sequence[Variable]) -> Sequence[Variable]:
    return variables if checks.choice("rule", rule, ("bp", "mean-field")) == "bp" else ()


def require(name: str, given: Any, kind: type) -> None:
    if not (isinstance(given, Sequence) and given and all(isinstance(v, kind) for v in given)):
        raise ValueError(f"{name} takes only {kind.__name__} objects, and at least one in a list")


def _shape(variables: Sequence[Discrete]) -> tuple[int, ...]:
    return tuple(variable.states for variable in variables)
