"""``"auto"``: three models run side by side, weighted by how well each has lately predicted."""

from dataclasses import replace

import numpy as np

from sbltheory.fields import Array, abs2, adjoint

from ..autoregression import Dynamics, Given
from .engine import Belief, Engine
from .filters import FilterMaker, belief_propagation, exact_diagonal, full
from .learner import Learner
from .refitted import Recent, Refitted
from .rules import FORGETTING, Scoring

# Up to the first size the covariance is always kept whole, and above the second never.
_SMALL, _LARGE = 256, 2048
_NEGLIGIBLE = 1e-4


class RandomWalk(Learner):
    """For a channel with a large static part, on which learning f costs more than it gives."""

    route = "random walk"

    def begin(self) -> Dynamics:
        self.floor, start = 1e-8, super().begin()
        is_free = self.given.noise_var is None
        return start._replace(noise_var=0.01 * self.power) if is_free else start


class Automatic(Engine):
    def __init__(self, given: Given, depth: int) -> None:
        super().__init__(given)
        self.depth, self.recent = depth, Recent()
        self.is_decided = given.m <= _SMALL
        self._enlist(full if self.is_decided else exact_diagonal)

    def _enlist(self, make_filter: FilterMaker) -> None:
        given, settings = self.given, (make_filter, self.depth, Scoring, 1, FORGETTING)
        self.guide = Learner(given, *settings)
        self.guide.route = "online scoring"
        self.members: list[Engine] = [self.guide]
        if {"prior", "correlation"} <= given.learns:
            ones = given.zeros() + 1
            walk = replace(given, correlation=ones, learns=given.learns - {"correlation"})
            self.members.append(RandomWalk(walk, *settings))
        self.scores = np.zeros(len(self.members))
        self.weights = np.full(len(self.members), 1 / len(self.members))

    def push(self, A: Array, y: Array) -> float:
        if not self.is_decided and self.guide.steps and len(y):
            self._suit(A)
        self.recent.add(A, y, self.depth)
        A, self.steps = self.recent.steps[-1][0], self.steps + 1
        densities = np.array([member.push(A, y) for member in self.members])
        with np.errstate(divide="ignore"):
            density = np.logaddexp.reduce(np.log(self.weights) + densities)
        self.scores = FORGETTING * self.scores + densities
        if self.recent.count >= self.recent.due and self.guide.steps > 1 and len(y):
            self._refit()
        weights = np.exp(self.scores - self.scores.max())
        self.weights = weights / weights.sum()
        best = self.members[weights.argmax()]
        self.dynamics, self.route = best.dynamics, best.route
        return float(density)

    def _suit(self, A: Array) -> None:
        """Choose the filter for a large state from its first two matrices, and start again."""
        self.is_decided = True
        earlier = next(matrix for matrix, _ in reversed(self.recent.steps) if len(matrix))
        if _are_independent(A, earlier):
            self._enlist(belief_propagation)
        else:
            self._enlist(full if self.given.m <= _LARGE else exact_diagonal)
        for step in self.recent.steps:
            for member in self.members:
                member.push(*step)

    def _refit(self) -> None:
        self.recent.postpone()
        count = sum(not isinstance(member, Refitted) for member in self.members)
        last = self.members[-1]
        earlier = last.fit if isinstance(last, Refitted) else None
        refitted = Refitted(self.given, self.recent, self.guide, self.depth, earlier)
        self.members[count:] = [refitted]
        self.scores = np.append(self.scores[:count], self.scores.max())

    def _blend(self, beliefs: list[tuple[float, Belief]]) -> Belief:
        total = sum(weight for weight, _ in beliefs)
        mean = sum(weight / total * own for weight, (own, _) in beliefs)
        variance = sum(weight / total * (P + abs2(own - mean)) for weight, (own, P) in beliefs)
        return np.asarray(mean), np.asarray(variance)

    def _trusted(self) -> list[tuple[float, Engine]]:
        return [
            pair for pair in zip(self.weights, self.members, strict=True) if pair[0] > _NEGLIGIBLE
        ]

    def belief(self, lag: int) -> Belief:
        return self._blend([(weight, one.belief(lag)) for weight, one in self._trusted()])

    def forecast(self, steps: int) -> Belief:
        return self._blend([(weight, one.forecast(steps)) for weight, one in self._trusted()])


def _are_independent(A: Array, earlier: Array) -> bool:
    """Whether two matrices look like separate draws with independent entries."""
    stacked = np.vstack([A, earlier])
    norms = np.linalg.norm(stacked, axis=0)
    if len(stacked) < 32 or not norms.all():
        return False
    stacked /= norms
    rows, m = stacked.shape
    overlap = abs2(stacked @ adjoint(stacked))
    across_rows = (overlap.sum() - overlap.trace()) / (rows * (rows - 1)) / (m / rows**2)
    neighbours = rows * abs2(np.vecdot(stacked.T[1:], stacked.T[:-1])).mean()
    in_time = np.median(overlap.diagonal(len(A))) / (m / rows**2)
    return bool(max(across_rows, neighbours, in_time / 2) < 1.5)
