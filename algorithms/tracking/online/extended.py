"""Extended Kalman filters, which carry the correlations as further states."""

import numpy as np

from sbltheory import checks
from sbltheory.fields import Array

from ..autoregression import Dynamics, Given, inside_circle
from ..exact.window import Window
from ..stage import Motion, Sensor, inner
from .engine import Belief, Engine


class Extended(Engine):
    """The state is (x, f), and the product ``f x`` is linearised about the estimate.

    The second order adds the product's exact Gaussian mean and covariance. For circular complex
    errors ``E[δf δx] = 0``, so only the real field has a term in the mean.
    """

    dynamics: Dynamics

    def __init__(self, given: Given, depth: int, doubt: float, *, second_order: bool) -> None:
        super().__init__(given)
        assert given.variances is not None
        assert given.noise_var is not None
        doubt = checks.fraction("correlation_var", doubt)
        self.doubt = doubt if "correlation" in given.learns else 0.0
        f = given.start(given.variances, 0.0).correlation
        self.dynamics = Dynamics.stationary(f, given.variances, given.noise_var)
        self.second_order = second_order
        self.window = Window(np.concatenate([0 * f, f])[:, None], depth)

    def push(self, A: Array, y: Array) -> float:
        m, (_, _, p, noise) = self.given.m, self.dynamics
        if self.steps:
            motion = self._linearised()
        else:
            motion = Motion(np.ones(2 * m), np.append(self.dynamics.powers, [self.doubt] * m))
        sensor = Sensor(np.hstack([A, np.zeros_like(A)]), np.full(len(y), noise))
        step, mean, white, _ = self.window.push(motion, sensor, y)
        if self.doubt:
            self.dynamics = Dynamics.stationary(inside_circle(mean[m:, 0]), p, noise)
        self.steps += 1
        return self.log_density(inner(white, white), step.log_det, len(y))

    def _linearised(self) -> Motion:
        m, f, last = self.given.m, self.dynamics.correlation, self.window.records[-1]
        x, unclipped = last.mean[:m, 0], last.mean[m:, 0]
        jacobian = np.diag(np.append(f, np.ones(m))) + np.diag(x, m)
        drift = np.append(-x * unclipped, f - unclipped)
        process = np.zeros((2 * m, 2 * m), x.dtype)
        q = self.dynamics.innovation
        process[:m, :m] = np.diag(q) if q.ndim == 1 else q
        if self.second_order:
            P = last.step.covariance
            process[:m, :m] += P[m:, m:] * P[:m, :m] + P[m:, :m] * P[:m, m:]
            if self.given.field == "real":
                drift[:m] += P[m:, :m].diagonal()
        return Motion(jacobian, process, drift)

    def belief(self, lag: int) -> Belief:
        mean, variance = self.window.belief(lag)
        return mean[: self.given.m, 0], variance[: self.given.m]
