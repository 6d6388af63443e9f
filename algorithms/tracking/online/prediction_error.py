"""The recursive prediction-error method: Gauss-Newton steps with the filter's exact derivatives."""

import numpy as np

from sbltheory import checks
from sbltheory.fields import KAPPA, Array, abs2, adjoint

from ..autoregression import Dynamics, Given, inside_circle
from ..exact.sensitivity import Sensitivity, Slopes, information_root, score
from ..exact.steps import LearningStep
from .engine import Belief
from .full import FullFilter
from .learner import SelfScaling
from .rules import checked_forgetting, revised

# What a step is taken to say of f, ln q and ln noise_var before it has said anything.
_RIDGE = {"correlation": 1.0, "prior": 0.01, "noise_var": 0.01}
# The most that one step may move ln q, and f as a share of its distance from the unit circle.
_REACH = 0.5


class PredictionError(SelfScaling):
    """The parameters are Re f, Im f, ln q and ln noise_var, as far as they are learned."""

    def __init__(self, given: Given, depth: int, *, forgetting: float = 0.995) -> None:
        super().__init__(given)
        m, self.forgetting = given.m, checked_forgetting(forgetting)
        sizes = {"correlation": m * (1 + (given.field == "complex")), "prior": m, "noise_var": 1}
        self.names = np.array(
            [name for name in sizes if name in given.learns for _ in range(sizes[name])]
        )
        count = len(self.names)
        checks.dense_size('the derivatives that "rpem" carries', (4 * count, m, m))
        start = given.zeros()
        self.filter = FullFilter(start, max(depth, 1), LearningStep)
        self.sensitivity = Sensitivity(count, start[:, None])
        self.ridge = np.array([_RIDGE[name] for name in self.names])
        self.information = np.diag(self.ridge)
        self.d_f, self.d_log_q = np.tile(start, (count, 1)), np.zeros((count, m))
        if "correlation" in given.learns:
            units = np.eye(m) if given.field == "real" else np.vstack([np.eye(m), 1j * np.eye(m)])
            self.d_f[: len(units)] = units
        if "prior" in given.learns:
            self.d_log_q[self.names == "prior"] = np.eye(m)
        self.d_log_noise = np.array([name == "noise_var" for name in self.names], float)

    def begin(self) -> Dynamics:
        return self.given.start(self.scales, self.power)

    def advance(self, A: Array, y: Array, dynamics: Dynamics) -> float:
        sensor = self.sensor(A, y, dynamics)
        energy, log_det = self.filter.push(dynamics.motion(first=not self.steps), sensor, y)
        if self.steps and self.given.learns:
            f, q, p, _ = dynamics
            learns_prior = "prior" in self.given.learns
            d_q = self.d_log_q * q if learns_prior else -2 * p * (f.conj() * self.d_f).real
            slopes = Slopes(self.d_f, d_q, noise=np.outer(self.d_log_noise, sensor.noise))
            earlier, (step, _, white, _) = (self.filter.window.records[i] for i in (-2, -1))
            before = earlier.mean, earlier.step.covariance
            d_white, d_S = self.sensitivity.advance(step, slopes, before, white)
            if len(y):
                self._learn(dynamics, d_white, d_S, white)
        return self.log_density(energy, log_det, len(y))

    def _learn(self, dynamics: Dynamics, d_white: Array, d_S: Array, white: Array) -> None:
        kappa, (f, q, p, noise) = KAPPA[self.given.field], dynamics
        root = information_root(d_white, d_S, kappa)
        rate = max(1 - self.forgetting, 3 / (self.steps + 20))
        self.information += rate * ((adjoint(root) @ root).real - self.information)
        move = rate * np.linalg.solve(
            self.information + np.diag(self.ridge), score(d_white, d_S, white, kappa)
        )
        d_f = move @ self.d_f
        reach = _REACH * (1 - abs2(f)) / 2
        if "correlation" in self.given.learns:
            f = inside_circle(f + d_f / np.maximum(abs(d_f) / reach, 1))
        q = q * np.exp(np.clip(move @ self.d_log_q, -_REACH, _REACH))
        noise *= float(np.exp(np.clip(move @ self.d_log_noise, -_REACH, _REACH)))
        self.dynamics = self.floored(revised(self.given, dynamics, f, q, noise, p), 1e-6)

    def held(self, lag: int) -> Belief:
        return self.filter.belief(lag)
