"""One run of the state evolution with memory, on one sample of components."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...fields import Array
from ...numerics.roots import bracketed_root
from .coordinates import squared_norms
from .eigenvalues import Eigenvalues
from .population import Population
from .rotation import Action, Rotation
from .rules import Rule

NoiseRule = Literal["em", "mackay"]

# Learned variances stay above this multiple of w, or of the true noise, so that none underflows.
_FLOOR = 1e-60


@dataclass(frozen=True, eq=False)
class Setting:
    """The matrix, the noise, and what the estimator does after each iteration."""

    eigenvalues: Eigenvalues
    snapshots: int
    noise_var: float
    assumed_noise_var: float
    """Held or, with a ``noise_rule``, the start."""
    rule: Rule
    noise_rule: NoiseRule | None = None


@dataclass(frozen=True, eq=False)
class Run:
    """Each iteration's error and reported error, of shape (iterations, cells of the profile)."""

    errors: Array
    reported: Array


def evolve(setting: Setting, population: Population) -> Run:
    """Follow the population through one iteration for each of its normals."""
    x, weights, steps = population.x, population.weights, len(population.normals)
    modes = _Modes(setting, steps)
    rotation = Rotation((len(x), weights), (steps + 1, modes.weights), steps)
    variance, assumed = population.start, setting.assumed_noise_var
    mean = setting.rule.first_mean(population.start)
    errors, reported = [], []
    for t in range(steps):
        w, feedback = modes.balance(variance, weights, assumed)
        shrinkage, kept = variance / (variance + w), w / (variance + w)
        determined = float(shrinkage @ weights)
        offset = kept * (x - mean) / (w * determined)
        on_components = Action(1 - shrinkage / determined, offset, population.normals[t])
        field, mode_field = rotation.solve(on_components, modes.action(t, w, feedback, assumed))

        renewal = setting.rule.renew(x + w * field, w, shrinkage, population.start)
        variance = np.maximum(renewal.variance, _FLOOR * w) * (population.start > 0)
        mean = renewal.mean
        errors.append(population.by_cell(squared_norms(renewal.estimate - x) / setting.snapshots))
        reported.append(population.by_cell(renewal.reported))
        if setting.noise_rule:
            residual, freedom = modes.residual(mode_field, feedback, assumed)
            if setting.noise_rule == "em":
                assumed = (residual + assumed * determined) / setting.eigenvalues.ratio
            else:
                assumed = residual / freedom
            assumed = max(assumed, _FLOOR * setting.noise_var)
    return Run(np.array(errors), np.array(reported))


class _Modes:
    """The eigenvectors of AᴴA. All is linear here, so nothing is sampled.

    A vector's coordinates are its coefficients on each step's normal and, last, on the noise.
    """

    def __init__(self, setting: Setting, steps: int) -> None:
        spectrum = setting.eigenvalues
        self._setting = setting
        self._nodes, self.weights = spectrum.with_zeros()
        self._axes = np.eye(steps + 1)[:, :, None]
        level = math.sqrt(setting.noise_var * setting.snapshots)
        self._noise = level * self._axes[-1] * (self._nodes > 0)
        self._rows_of_noise = max(spectrum.ratio - spectrum.weights.sum(), 0)

    def balance(self, variances: Array, weights: Array, assumed: float) -> tuple[float, float]:
        """w, and the precision that the modes get back, at which both sides report one error."""
        precisions = self._nodes / assumed

        def feedback(w: float) -> float:
            inverse = weights / (variances + w)
            return float(inverse.sum() / (inverse @ variances))

        def noise(feedback: float) -> float:
            inverse = self.weights / (precisions + feedback)
            return float(inverse.sum() / (inverse @ precisions))

        def residual(log_w: Array) -> Array:
            return math.log(noise(feedback(float(np.exp(log_w))))) - log_w

        low = np.log(0.99 / (precisions @ self.weights))
        high = np.log(1.01 * noise(1 / (variances @ weights)))
        w = float(np.exp(bracketed_root(residual, low, high, residual(low), residual(high))))
        return w, feedback(w)

    def action(self, t: int, w: float, feedback: float, assumed: float) -> Action:
        precisions = self._nodes / assumed
        gain = 1 / (precisions + feedback)
        offset = self._noise * (gain / (gain @ self.weights) * np.sqrt(self._nodes) / assumed)
        return Action((precisions - 1 / w) * gain, offset, self._axes[t])

    def residual(self, field: Array, feedback: float, assumed: float) -> tuple[float, float]:
        """``‖y − A x̂‖²`` per snapshot and its degrees of freedom, both over m."""
        gain = 1 / (self._nodes / assumed + feedback)
        residual = gain * (np.sqrt(self._nodes) * field + feedback * self._noise)
        energy = squared_norms(residual) @ self.weights / self._setting.snapshots
        freedom = float((feedback * gain * (self._nodes > 0)) @ self.weights)
        return energy + self._rows_of_noise * self._setting.noise_var, freedom + self._rows_of_noise
