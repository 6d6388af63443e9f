"""A filter whose parameters follow the data."""

from abc import abstractmethod
from collections import deque

import numpy as np

from sbltheory.fields import Array, abs2

from ..autoregression import LEAST_NOISE, Dynamics, Given, scales_of
from ..product import entrywise
from ..stage import Sensor
from .engine import Belief, Engine
from .filters import FilterMaker
from .rules import MeanField, Scoring

# Within these first steps, a measurement this much stronger than the first replaces it.
_EARLY_STEPS, _LOUDER = 32, 30.0
# Idle variances may fall to this share of the noise, or together they would stand in for it.
_BELOW_NOISE = 1e-3


class SelfScaling(Engine):
    """Takes its units from the first measurement that is not zero, and waits until then."""

    first_power: float

    def push(self, A: Array, y: Array) -> float:
        measured = np.vdot(y, y).real / max(len(y), 1)
        is_early = self.dynamics is not None and self.steps < _EARLY_STEPS and self.given.learns
        if self.dynamics is None or (is_early and measured > _LOUDER * self.first_power):
            self._take_units(A, y)
        if self.dynamics is None:
            return 0.0
        if len(y):
            rate = max(1 / (self.steps + 2), 0.01)
            self.power += rate * (max(measured, LEAST_NOISE * self.first_power) - self.power)
        density = self.advance(A, y, self.dynamics)
        self.steps += 1
        return density

    def _take_units(self, A: Array, y: Array) -> None:
        scales, power = scales_of(self.given, entrywise(abs2, A), abs2(y))
        if power:
            self.scales, self.power, self.first_power = scales, power, power
            self.dynamics = self.begin()

    @abstractmethod
    def begin(self) -> Dynamics:
        """Set up, once ``scales`` and ``power`` are known. Returns the first parameters."""

    @abstractmethod
    def advance(self, A: Array, y: Array, dynamics: Dynamics) -> float:
        """Filter one step with these parameters, then revise them."""

    @abstractmethod
    def held(self, lag: int) -> Belief:
        """The belief on a step that was filtered."""

    def belief(self, lag: int) -> Belief:
        return self.held(lag) if lag < self.steps else self.ignorance()

    def floored(self, dynamics: Dynamics, share: float) -> Dynamics:
        """With variances kept where they can still come back, and the noise above rounding."""
        noise = max(dynamics.noise_var, LEAST_NOISE * self.power)
        if "prior" not in self.given.learns:
            return dynamics._replace(noise_var=noise)
        floor = min(share * self.power, _BELOW_NOISE * noise) / self.first_power * self.scales
        f, q, p, _ = dynamics
        return Dynamics(f, np.maximum(q, floor), np.maximum(p, floor), noise)

    def sensor(self, A: Array, y: Array, dynamics: Dynamics) -> Sensor:
        # A jump in level must not outrun the floor, which follows the running power.
        loudest = np.vdot(y, y).real / max(len(y), 1)
        return Sensor(A, np.full(len(y), max(dynamics.noise_var, LEAST_NOISE * loudest)))


class Learner(SelfScaling):
    """Learns from the moments of ``(x_t, x_{t−1})`` given the data up to ``t − 1 + lag``."""

    def __init__(
        self,
        given: Given,
        make_filter: FilterMaker,
        depth: int,
        rule: type[MeanField | Scoring],
        lag: int,
        forgetting: float,
    ) -> None:
        super().__init__(given)
        self.filter = make_filter(given.zeros(), max(depth, lag, 1))
        self.rule_type, self.lag, self.forgetting, self.floor = rule, lag, forgetting, rule.floor
        self.used: deque[Dynamics] = deque(maxlen=max(lag, 1))

    def begin(self) -> Dynamics:
        start = self.given.start(self.scales, self.power)
        self.rule = self.rule_type(self.given, start, self.forgetting)
        return start

    def advance(self, A: Array, y: Array, dynamics: Dynamics) -> float:
        earlier = self.filter.belief(0) if self.steps and not self.lag else None
        motion = dynamics.motion(first=not self.steps)
        energy, log_det = self.filter.push(motion, self.sensor(A, y, dynamics), y)
        self.used.append(dynamics)
        if self.given.learns and self.steps >= max(self.lag, 1):
            self._learn(dynamics, earlier)
        return self.log_density(energy, log_det, len(y))

    def _learn(self, dynamics: Dynamics, earlier: Belief | None) -> None:
        scores = self.filter.scores(max(self.lag, 1), exact_power=self.rule.needs_power)
        if not scores.rows:
            return
        if earlier is not None and isinstance(self.rule, MeanField):
            (x0, P0), (x1, P1) = earlier, self.filter.belief(0)
            moments = abs2(x0) + P0, x1 * x0.conj(), abs2(x1) + P1
            moved = self.rule.absorb(dynamics, dynamics, scores, moments)
        else:
            moved = self.rule.update(dynamics, self.used[0], scores)
        self.dynamics = self.floored(moved, self.floor)

    def held(self, lag: int) -> Belief:
        return self.filter.belief(lag)

    def beliefs(self, lag: int) -> list[Belief]:
        held = self.filter.beliefs(min(lag, self.steps - 1)) if self.steps else []
        return held + [self.ignorance()] * (lag + 1 - len(held))
