"""What every step-by-step tracker provides, and the tracker that is told the model."""

import math
from abc import ABC, abstractmethod

import numpy as np

from sbltheory.fields import KAPPA, Array

from ..autoregression import Dynamics, Given
from ..stage import Sensor
from .diagonal import DiagonalFilter
from .full import FullFilter

Filter = FullFilter | DiagonalFilter
Belief = tuple[Array, Array]


class Engine(ABC):
    """``dynamics`` holds the current parameters; it is None until the data have shown a scale."""

    dynamics: Dynamics | None = None
    route: str | None = None
    steps = 0

    def __init__(self, given: Given) -> None:
        self.given = given

    @abstractmethod
    def push(self, A: Array, y: Array) -> float:
        """Take the observed rows of a step. Returns their predictive log-density."""

    @abstractmethod
    def belief(self, lag: int) -> Belief:
        """Of the state ``lag ≥ 0`` steps ago."""

    def beliefs(self, lag: int) -> list[Belief]:
        """Of the last ``lag + 1`` states, newest first."""
        return [self.belief(age) for age in range(lag + 1)]

    def forecast(self, steps: int) -> Belief:
        if self.dynamics is None or not self.steps:
            return self.ignorance()
        return self.dynamics.forecast(*self.belief(0), steps)

    def ignorance(self) -> Belief:
        """The belief before any data: the prior, or infinite variances if there is none."""
        given, variances = self.given, self.given.variances
        if variances is None:
            return given.zeros(), np.full(given.m, np.inf)
        powers = variances if variances.ndim == 1 else variances.diagonal().real
        return given.zeros(), powers

    def log_density(self, energy: float, log_det: float, rows: int) -> float:
        kappa = KAPPA[self.given.field]
        return -kappa * (energy + log_det + rows * math.log(math.pi / kappa))


class Told(Engine):
    """A filter with fixed parameters."""

    dynamics: Dynamics

    def __init__(self, given: Given, dynamics: Dynamics, filter: Filter) -> None:
        super().__init__(given)
        self.dynamics, self.filter, self.motion = dynamics, filter, dynamics.motion()
        self.sensor: Sensor | None = None

    def push(self, A: Array, y: Array) -> float:
        if self.sensor is None or A is not self.sensor.design:
            self.sensor = Sensor(A, np.full(len(y), self.dynamics.noise_var))
        motion = self.motion if self.steps else self.dynamics.motion(first=True)
        energy, log_det = self.filter.push(motion, self.sensor, y)
        self.steps += 1
        return self.log_density(energy, log_det, len(y))

    def belief(self, lag: int) -> Belief:
        return self.filter.belief(lag)

    def beliefs(self, lag: int) -> list[Belief]:
        return self.filter.beliefs(lag)
