"""VAMP that learns the prior and the noise, and checks that its own assumptions hold."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sbltheory.fields import KAPPA, Array, abs2

from ..known_prior.vamp import extrinsic_variance
from ..loop import Iterate, Schedule, blend, run
from ..problem import Fit, Problem
from .mixture import Mixture
from .small_components import widened

_FIRST_NOISE = 0.03
_FIRST_RATE_PER_ROW = 0.3
_CONDITION_LIMIT = 1e12
_ROUNDING = 1e-28
# Each solve starts from the last, so their errors shrink together with the steps.
_SOLVE_TOLERANCE = 0.1
_CHANCE_EXCESS = 1.1
_MISFIT_LIMIT = 2
_MOST_HIDDEN = 0.5
# What the mixture's six free numbers gain on pure chance.
_MIXTURE_NATS = 3
# A sparse fit leaves some of the rows unused, and is this much likelier than one Gaussian.
_SATURATED, _CLEAR_NATS = 0.8, 10


class Outcome(NamedTuple):
    fit: Fit
    holds: bool
    """Whether it converged, with a residual of the size that its variances claim."""
    log_evidence: float
    """Expectation propagation's value of ln p(y); meaningful if it holds and learned its prior."""
    is_sparse: bool = False
    """Whether the result is clearly unlike that of a dense x."""


class _State(NamedTuple):
    """The linear step believes ``u ~ N(r, g I)``."""

    r: Array
    g: float
    noise_var: float
    guess: Array
    weights: Array
    variances: Array


class _Linear(NamedTuple):
    """With e the residual of r, and ``C = g B Bᴴ + noise_var I``."""

    noisy: Array
    """u plus noise of variance ``w``."""
    w: float
    noise_var: float
    solution: Array
    misfit: float
    """``eᴴ C⁻¹ e`` per entry: 1 if the variances are right."""
    noise_ratio: float
    """``‖C⁻¹ e‖²`` over its expected value: above 1 if the evidence asks for more noise."""
    signal_ratio: float
    """Likewise for g."""

    @property
    def believed_w(self) -> float:
        """Believing a larger error than predicted, when one is seen, stops most divergences."""
        return self.w * max(self.signal_ratio / _CHANCE_EXCESS, 1)


class LearningVAMP:
    """Estimates u in ``y = B u + v``, where B has the columns of A at unit norm."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.B = problem, problem.matrix.unit_columns
        self.kappa, self.prior = KAPPA[problem.field], problem.held_prior
        self.y_power = float(abs2(problem.y).mean())
        self.power = self.y_power * self.B.n / self.B.m
        self.centre = np.zeros((self.B.m, problem.y.shape[1]))
        if self.prior is not None:
            column = np.ones((problem.matrix.m, 1))
            self.power = self.B.reduce(self.prior.covariance.diagonal[..., None] * column, 2).mean()
            self.centre = self.centre + self.B.reduce(self.prior.mean[..., None] * column)

    def solve(self, schedule: Schedule) -> Outcome:
        B = self.B
        start = _State(
            self.centre,
            self.power,
            self.problem.held_noise_var or _FIRST_NOISE * self.y_power,
            np.zeros((min(B.n, B.m), self.centre.shape[1])),
            *Mixture.start(min(0.5, _FIRST_RATE_PER_ROW * B.n / B.m), self.power),
        )
        fit, state = run(self._step, start, schedule)
        if fit.status == "converged":
            linear = self._linear(state)
            is_sparse = self._is_sparse(state, linear, fit.variance)
            if self.prior is None:
                fit = replace(fit, variance=self._widened(state, linear, fit.variance))
        fit = replace(
            fit,
            mean=B.expand(fit.mean),
            variance=B.expand(fit.variance, 2),
            history=fit.history and [B.expand(mean) for mean in fit.history],
            noise_var=float(state.noise_var),
            route="vamp",
        )
        if fit.status != "converged":
            return Outcome(fit, False, -np.inf)
        # A given noise or prior may overstate the truth, and so does the rounding floor.
        may_be_small = len(self.problem.learn) < 2 or linear.noise_var > state.noise_var
        holds = linear.misfit < _MISFIT_LIMIT and (
            may_be_small or linear.misfit > 1 / _MISFIT_LIMIT
        )
        return Outcome(fit, holds, self._log_evidence(state, linear), is_sparse)

    def _is_sparse(self, state: _State, linear: _Linear, variance: Array) -> bool:
        noisy, w = linear.noisy, linear.believed_w
        mixed = Mixture(state.weights, state.variances).log_density(noisy, w, self.kappa)
        single = Mixture(np.ones(1), np.zeros(1)).log_density(
            noisy, max(abs2(noisy).mean(), w), self.kappa
        )
        used_share = variance.mean() / w * self.B.m / self.B.n
        return used_share <= _SATURATED and mixed > single + _CLEAR_NATS

    def _widened(self, state: _State, linear: _Linear, variance: Array) -> Array:
        B, noisy, w = self.B, linear.noisy, linear.believed_w
        mixture = Mixture(state.weights, state.variances).learn(noisy, w, self.kappa)
        # Rows to spare show the noise apart from x.
        most_hidden = min(B.n / B.m, _MOST_HIDDEN) if B.is_wide else 0.0
        return widened(noisy, w, self.kappa, mixture, most_hidden, variance)

    def _linear(self, state: _State) -> _Linear:
        B, gram, y, g = self.B, self.B.gram, self.problem.y, state.g
        least = max(g * gram.eigenvalues.max() / _CONDITION_LIMIT, _ROUNDING * self.y_power)
        noise_var, size = max(state.noise_var, least), min(B.n, B.m)
        residual = y - B.apply(state.r)
        target = residual if B.is_wide else B.apply_adjoint(residual)
        solution = gram.solve(target, g, noise_var, state.guess, _SOLVE_TOLERANCE)
        if B.is_wide:
            white, back = solution, B.apply_adjoint(solution)
        else:
            white, back = (residual - g * B.apply(solution)) / noise_var, solution
        inverse = gram.counts / (g * gram.eigenvalues + noise_var)
        resolved, trace = inverse @ gram.eigenvalues, inverse.sum()
        return _Linear(
            noisy=state.r + back * (B.m / resolved),
            w=(B.m - size + noise_var * trace) / resolved,
            noise_var=noise_var,
            solution=solution,
            misfit=np.vdot(residual, white).real / y.size,
            noise_ratio=abs2(white).sum() / y.shape[1] / (trace + (B.n - size) / noise_var),
            signal_ratio=abs2(back).sum() / y.shape[1] / resolved,
        )

    def _step(self, state: _State, damping: float) -> Iterate:
        B, linear = self.B, self._linear(state)
        noisy, w = linear.noisy, linear.believed_w
        mixture = Mixture(state.weights, state.variances)
        if self.prior is None:
            mixture = mixture.learn(noisy, w, self.kappa)
            x, variance = mixture.denoise(noisy, w, self.kappa)
        else:
            noise = w * np.where(B.scales > 0, B.scales, 1)[:, None] ** 2
            x, variance = self.prior.denoise(B.expand(noisy), noise, self.problem.field)
            x, variance = B.reduce(x), B.reduce(variance, 2)
        g = extrinsic_variance(max(variance.mean(), _ROUNDING * w), w, self.power)
        learns_noise = "noise_var" in self.problem.learn
        noise_var = linear.noise_var * linear.noise_ratio if learns_noise else state.noise_var
        new = _State(x + g / w * (x - noisy), g, noise_var, linear.solution, *mixture)
        damped = _State(*(blend(a, b, damping) for a, b in zip(state, new, strict=True)))
        return Iterate(damped, x, variance)

    def _log_evidence(self, state: _State, linear: _Linear) -> float:
        y, gram, kappa, noise_var = self.problem.y, self.B.gram, self.kappa, linear.noise_var
        log_det = gram.counts @ np.log1p(state.g * gram.eigenvalues / noise_var)
        data = y.size * (linear.misfit + np.log(noise_var * np.pi / kappa)) + y.shape[1] * log_det
        both, gap = state.g + linear.w, linear.noisy - state.r
        overlap = abs2(gap).sum() / both + gap.size * np.log(both * np.pi / kappa)
        prior = Mixture(state.weights, state.variances).log_density(linear.noisy, linear.w, kappa)
        return prior - kappa * (data - overlap) - _MIXTURE_NATS
