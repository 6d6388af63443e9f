"""The schedule, and the combined free energy."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sbltheory import checks
from sbltheory.errors import ConvergenceError
from sbltheory.fields import Array

from .factors import Factor, require
from .variables import Beliefs, ImproperError, Variable

_IMPROPER = (
    "a belief cannot be normalised: a variable lacks a prior, constraints conflict, EP has given "
    "a variance that is not positive, or an SNR is above about 100 dB"
)


@dataclass(frozen=True, eq=False)
class FixedPoint:
    """The ``beliefs`` by variable, and the ``joints`` by factor for those that keep one."""

    beliefs: Beliefs
    joints: Mapping[Factor, Any]
    free_energy: float
    sweeps: int

    def means(self, variables: Sequence[Variable]) -> Array:
        """Of Gaussian or Gamma variables."""
        return np.array([self.beliefs[variable].mean for variable in variables])

    def variances(self, variables: Sequence[Variable]) -> Array:
        """Of Gaussian variables."""
        return np.array([self.beliefs[variable].variance for variable in variables])


def free_energy(factors: Sequence[Factor], beliefs: Beliefs, joints: Mapping[Factor, Any]) -> float:
    """The combined free energy of any beliefs, given joints whose marginals agree with them."""
    counts = Counter(variable for factor in factors for variable in factor.joint)
    return float(
        sum(f.free_energy(joints[f] if f.joint else None, beliefs) for f in factors)
        + sum((counts[v] - 1) * v.entropy(belief) for v, belief in beliefs.items())
    )


def fixed_point(
    factors: Sequence[Factor], *, damping: float = 1, tol: float = 1e-10, max_sweeps: int = 1000
) -> FixedPoint:
    """Pass messages on the product of ``factors`` until they settle.

    A sweep visits the variables in the order of their first mention, and renews every message to
    each by the share ``damping``. It is the last if no message moves its belief by more than
    ``damping * tol``. Raises ``ConvergenceError`` after ``max_sweeps``.
    """
    require("factors", factors, Factor)
    if len(set(factors)) < len(factors):
        raise ValueError("factors lists a factor twice; make a second one if it counts twice")
    damping, tol = checks.fraction("damping", damping), checks.fraction("tol", tol)
    graph = _Graph(factors)
    for sweep in range(1, checks.count("max_sweeps", max_sweeps) + 1):
        try:
            with np.errstate(over="raise"):
                moves = [graph.renew(*edge, damping) for edge in graph.edges]
        except (OverflowError, FloatingPointError):
            raise ConvergenceError("the messages diverged; try a smaller damping") from None
        if all(move is None or move <= damping * tol for move in moves):
            if None in moves:
                raise ValueError(_IMPROPER)
            joints = graph.joints()
            energy = free_energy(factors, graph.beliefs, joints)
            return FixedPoint(graph.beliefs, joints, energy, sweep)
    raise ConvergenceError(
        f"the messages did not settle in {max_sweeps} sweeps; raise max_sweeps, or lower damping"
    )


class _Graph:
    def __init__(self, factors: Sequence[Factor]) -> None:
        self.factors = factors
        self.inbox: dict[Variable, dict[Factor, Array]] = {}
        for factor in factors:
            for variable in factor.variables:
                self.inbox.setdefault(variable, {})[factor] = variable.flat
        self.edges = [(f, variable) for variable, inbox in self.inbox.items() for f in inbox]
        self.beliefs = {variable: variable.start for variable in self.inbox}
        self.heard: set[tuple[Factor, Variable]] = set()

    def cavities(self, factor: Factor) -> dict[Variable, Array]:
        return {
            v: sum((sent for f, sent in self.inbox[v].items() if f is not factor), v.flat)
            for v in factor.joint
        }

    def renew(self, factor: Factor, variable: Variable, damping: float) -> float | None:
        """How far the belief moved, or None if it must wait for other messages to be proper."""
        inbox, old, is_first = self.inbox[variable], self.beliefs[variable], False
        try:
            new = factor.message(variable, self.cavities(factor), self.beliefs)
            is_first = (factor, variable) not in self.heard
            self.heard.add((factor, variable))
            is_whole = is_first or damping == 1
            inbox[factor] = new if is_whole else damping * new + (1 - damping) * inbox[factor]
            self.beliefs[variable] = variable.belief(sum(inbox.values(), variable.flat))
        except ImproperError:
            return math.inf if is_first else None
        return math.inf if is_first else variable.distance(old, self.beliefs[variable])

    def joints(self) -> dict[Factor, Any]:
        try:
            return {f: f.belief(self.cavities(f), self.beliefs) for f in self.factors if f.joint}
        except ImproperError:
            raise ValueError(_IMPROPER) from None
