"""The classical adaptive filters, as baselines: NLMS and its proportionate form."""

import math

import numpy as np

from sbltheory import checks
from sbltheory.fields import Array, abs2

from ..autoregression import Given
from .engine import Belief, Engine


class LeastMeanSquares(Engine):
    """For each row a: ``x += step_size g a* (y − a x) / (Σ g |a|² + δ)``.

    The gains are ``g = max(|x|, least_gain max|x|)``, so ``least_gain = 1`` is plain NLMS. δ is
    a hundredth of the denominator's running mean, which guards against a faint row in any units.
    """

    def __init__(self, given: Given, step_size: float, least_gain: float) -> None:
        super().__init__(given)
        self.step_size = checks.number("step_size", step_size)
        if not 0 < self.step_size < 2:
            raise ValueError(f"step_size must lie between 0 and 2, got {self.step_size:g}")
        self.least_gain = checks.fraction("least_gain", least_gain)
        self.mean, self.level, self.rows = given.zeros(), 0.0, 0

    def push(self, A: Array, y: Array) -> float:
        for row, value in zip(A, y, strict=True):
            direction = row.conj()
            if self.least_gain < 1 and (largest := (sizes := abs(self.mean)).max()):
                gains = np.maximum(sizes, self.least_gain * largest)
                direction = direction * (gains / gains.mean())
            self.rows += 1
            self.level += max(1 / self.rows, 0.01) * (abs2(row).sum() - self.level)
            if norm := (row @ direction).real + 0.01 * self.level:
                self.mean = (
                    self.mean + self.step_size * (value - row @ self.mean) / norm * direction
                )
        self.steps += 1
        return math.nan

    def belief(self, lag: int) -> Belief:
        return self.mean, np.full(self.given.m, np.nan)

    def forecast(self, steps: int) -> Belief:
        return self.belief(0)

    def ignorance(self) -> Belief:
        return np.zeros_like(self.mean), np.full(self.given.m, np.nan)
