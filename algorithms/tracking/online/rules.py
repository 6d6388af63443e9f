"""Two ways to move the AR(1) parameters after a step: mean field (online EM), and scoring."""

import numpy as np

from sbltheory import checks
from sbltheory.fields import KAPPA, Array, abs2

from ..autoregression import Dynamics, Given, inside_circle
from ..scores import Scores

FORGETTING = 0.98
# One step may ask for at most this multiple of a variance.
_MAX_RATIO = 20.0


def checked_forgetting(forgetting: float) -> float:
    return checks.fraction("forgetting", forgetting)


def step_size(forgetting: float, count: int, delay: int) -> float:
    """Large at first, to leave the first guesses behind, then ``1 − forgetting``."""
    return max(1 - forgetting, 10 / (count + delay))


def revised(
    given: Given, old: Dynamics, f: Array, q: Array, noise_var: float, power: Array
) -> Dynamics:
    """The new values of what is learned. ``power`` stands in where no variance is stationary."""
    noise_var = noise_var if "noise_var" in given.learns else old.noise_var
    if "prior" not in given.learns:
        return Dynamics.stationary(f, old.variances, noise_var)
    share = 1 - abs2(f)
    return Dynamics(f, q, np.divide(q, share, out=power.copy(), where=share > 1e-12), noise_var)


class MeanField:
    """Running averages of the moments of ``(x_t, x_{t−1})``, and the M-step on them."""

    needs_power, floor = True, 1e-10

    def __init__(self, given: Given, start: Dynamics, forgetting: float) -> None:
        self.given, self.forgetting, self.count = given, forgetting, 0
        self.earlier = self.later = start.variances
        self.cross = start.correlation * start.variances

    def update(self, now: Dynamics, then: Dynamics, scores: Scores) -> Dynamics:
        """``then`` are the parameters with which the scored step was filtered."""
        f, q = then.correlation, then.innovation
        shock = q + q**2 * (scores.energy - scores.expected)
        cross = f * scores.power + q * scores.slope
        later = shock + 2 * (f.conj() * cross).real - abs2(f) * scores.power
        return self.absorb(now, then, scores, (scores.power, cross, later))

    def absorb(
        self, now: Dynamics, then: Dynamics, scores: Scores, moments: tuple[Array, Array, Array]
    ) -> Dynamics:
        self.count += 1
        r = step_size(self.forgetting, self.count + 1, 10)
        held = self.earlier, self.cross, self.later
        self.earlier, self.cross, self.later = (
            old + r * (new - old) for old, new in zip(held, moments, strict=True)
        )
        f, noise = now.correlation, then.noise_var
        if {"correlation", "prior"} <= self.given.learns:
            f = inside_circle(self.cross / np.where(self.earlier > 0, self.earlier, 1))
        elif "correlation" in self.given.learns:
            f = inside_circle(np.sign(self.cross) * self._size_given(now.variances))
        q = self.later - 2 * (f.conj() * self.cross).real + abs2(f) * self.earlier
        noise *= 1 + noise * (scores.noise_energy - scores.noise_expected) / scores.rows
        noise = now.noise_var + r * (noise - now.noise_var)
        return revised(self.given, now, f, q, noise, self.later)

    def _size_given(self, p: Array) -> Array:
        """The M-step for |f| when ``q = p (1 − |f|²)``: the root of a cubic, by Newton from 1."""
        p = np.where(p > 0, p, 1)
        cross, linear = abs(self.cross) / p, (self.earlier + self.later) / p - 1
        size = np.ones_like(p)
        for _ in range(6):
            value = ((size - cross) * size + linear) * size - cross
            slope = np.maximum((3 * size - 2 * cross) * size + linear, 1e-3)
            size = np.minimum(abs(size - value / slope), 1)
        return size


class Scoring:
    """A gradient step, scaled by one step's information. Idle variances shrink geometrically."""

    needs_power, floor = False, 1e-6

    def __init__(self, given: Given, start: Dynamics, forgetting: float) -> None:
        self.given, self.forgetting, self.count = given, forgetting, 0
        self.information, self.power = np.ones(given.m), start.variances

    def update(self, now: Dynamics, then: Dynamics, scores: Scores) -> Dynamics:
        self.count += 1
        r = step_size(self.forgetting, self.count + 1, 20)
        f, q, learns = now.correlation, now.innovation, self.given.learns
        self.power = self.power + r * (scores.power - self.power)
        if "correlation" in learns:
            slope, information = scores.slope, scores.expected * scores.power
            if "prior" not in learns:  # q then follows f
                slope = slope - now.variances * f * (scores.energy - scores.expected)
                information = information + 2 * abs2(now.variances * f * scores.expected)
            self.information = self.information + r * (information - self.information)
            f = inside_circle(f + r * slope / np.maximum(self.information, 1))
        ratio = np.divide(
            scores.energy, scores.expected, out=np.ones_like(q), where=scores.expected > 0
        )
        q = q * (1 + r * (np.minimum(ratio, _MAX_RATIO) - 1))
        noise = now.noise_var
        if scores.noise_expected > 0:
            # Many rows do not jump together by chance. The signal has changed then, and the
            # noise must not take the blame before the variances can.
            most = 1 + (_MAX_RATIO - 1) / scores.rows**0.75
            factor = min(scores.noise_energy / scores.noise_expected, most)
            # Random factors of mean 1 drag a product down, and weak noise has no pull to bring it
            # back. The few directions that show the noise number about √rows.
            drag = r**2 / (2 * KAPPA[self.given.field] * max(scores.rows, 2) ** 0.5)
            noise *= (1 + r * (factor - 1)) * (1 + drag)
        return revised(self.given, now, f, q, noise, self.power)
