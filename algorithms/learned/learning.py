"""An inference scheme and an update rule in turn: the one recipe of the learned methods."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sbltheory import checks
from sbltheory.fields import KAPPA, Array, abs2

from ..automatic.routes import learned_noise
from ..known_prior.lmmse import exact_posterior
from ..known_prior.scheme import (
    Belief,
    Builder,
    Marginals,
    about_mean,
    map_means,
    over_snapshots,
)
from ..loop import PLAIN_ITERATIONS, Iterate, Schedule, State, blend, run
from ..problem import Fit, Problem
from . import rules
from .rules import Hyperprior

# As shares of the power of y. Below the second, residuals are mostly rounding errors.
_FIRST_NOISE = 0.1
_LEAST_NOISE = 1e-22
_COOLING, _CATCHING_UP = 0.97, 0.999


@dataclass(frozen=True)
class Recipe:
    """What makes one learned method differ from another."""

    build: Builder
    rule: Callable[..., Array] = rules.em
    cools: bool = False
    """For schemes that stall at a small noise: it starts large and is lowered step by step."""
    is_exact: bool = False
    """Whether each step gives the exact posterior, so that there are no messages to damp."""
    sweep: Callable[[Array, Array, float], Array] | None = None
    """Takes y, the variances and the noise to new variances, in place of the rule."""


class _State(NamedTuple):
    messages: State
    variances: Array
    noise_var: float
    misfit: float
    pace: rules.Pace
    done: int = 0


def learn(
    recipe: Recipe,
    problem: Problem,
    schedule: Schedule,
    hyperprior: ArrayLike | None = None,
    noise_hyperprior: ArrayLike | None = None,
) -> Fit:
    """Learn what ``problem.learn`` names. A hyperprior is the shape and the rate of a Gamma law."""
    on_variances = _checked("hyperprior", hyperprior, "prior", problem)
    on_noise = _checked("noise_hyperprior", noise_hyperprior, "noise_var", problem)
    prior = problem.given_prior
    if prior is not None and not prior.covariance.is_diagonal:
        raise ValueError(
            "prior has a full covariance, but SBL gives each component its own variance; "
            'pass variances, or use "lmmse"'
        )

    def fit(centred: Problem) -> Fit:
        return _Learner(recipe, centred, schedule, on_variances, on_noise).fit()

    return about_mean(fit, problem, np.zeros(()) if prior is None else prior.mean)


def _checked(name: str, value: ArrayLike | None, subject: str, problem: Problem) -> Hyperprior:
    if value is None:
        return Hyperprior()
    values = checks.non_negative(name, value, [1])
    if len(values) != 2:
        raise ValueError(f"{name} must be (shape, rate), got {len(values)} values")
    if subject not in problem.learn:
        raise ValueError(f'{name} has no effect while {subject} is held; add learn="{subject}"')
    return Hyperprior(*(values / KAPPA[problem.field]))


class _Learner:
    """Works with columns of unit norm and y of unit power, so that units cannot matter."""

    def __init__(
        self,
        recipe: Recipe,
        problem: Problem,
        schedule: Schedule,
        on_variances: Hyperprior,
        on_noise: Hyperprior,
    ) -> None:
        self.recipe, self.problem, self.schedule = recipe, problem, schedule
        unit = problem.matrix.unit_columns
        self.matrix, norms = unit.prepared, unit.norms[:, None]
        self.power = float(abs2(problem.y).mean()) or problem.given_noise_var or 1.0
        self.y, self.units = problem.y / np.sqrt(self.power), self.power / norms**2
        self.on_variances = on_variances._replace(energy=on_variances.energy / self.units)
        self.on_noise = on_noise._replace(energy=on_noise.energy / self.power)

        is_plain, self.learns_prior = schedule.damping is not None, "prior" in problem.learn
        self.learns_noise = "noise_var" in problem.learn
        self.noise_var = problem.given_noise_var
        # Learned together with m variances, the noise is explained away and sinks towards 0.
        if self.learns_noise and self.learns_prior and not (is_plain or any(on_noise)):
            self.noise_var, self.learns_noise = learned_noise(problem), False
        may_help = self.learns_prior and not is_plain
        self.accelerates = may_help and not any(on_variances) and recipe.sweep is None
        self.cools = recipe.cools and may_help and not self.learns_noise
        given = _FIRST_NOISE if self.noise_var is None else self.noise_var / self.power
        self.held_noise = max(given, _LEAST_NOISE)

    def fit(self) -> Fit:
        problem, recipe, schedule = self.problem, self.recipe, self.schedule
        variances = self._first_variances()
        if self.matrix.is_zero or not (self.y.any() or np.any(variances)):
            return self._without_signal(variances)
        scheme = recipe.build(self.matrix, self.y)
        self.advance = scheme.stepper(schedule)
        noise_var = max(self.held_noise, _FIRST_NOISE) if self.cools else self.held_noise
        messages = scheme.start(Belief(variances))
        fit, last = run(
            self._step,
            _State(messages, variances, noise_var, np.inf, rules.Pace()),
            replace(schedule, damping=schedule.damping or 1.0) if recipe.is_exact else schedule,
            restarts=scheme.restarts,
            scale=self.y.size + float(variances.sum()),
        )
        is_held = last.noise_var == self.held_noise and not self.learns_noise
        noise = self.noise_var if is_held else last.noise_var * self.power
        p = (last.variances * self.units)[:, 0] if self.learns_prior else self._given_variances()
        fit = map_means(fit, lambda mean: mean * np.sqrt(self.units))
        fit = replace(fit, variance=fit.variance * self.units, prior_variances=p, noise_var=noise)
        if not recipe.is_exact:
            return fit
        exact = exact_posterior(replace(problem, given_noise_var=noise), p)
        return replace(
            fit, mean=exact.mean, variance=exact.variance, log_evidence=exact.log_evidence
        )

    def _given_variances(self) -> Array:
        return np.full(self.matrix.m, self.problem.prior.covariance.diagonal)

    def _first_variances(self) -> Array:
        if self.problem.given_prior is not None:
            return self._given_variances()[:, None] / self.units
        seen = self.matrix.column_energies[:, None] > 0
        return seen * abs2(self.y).sum(axis=0).mean() / max(seen.sum(), 1)

    def _without_signal(self, variances: Array) -> Fit:
        """For A = 0 or y = 0, where there is nothing to iterate on."""
        problem, variances = self.problem, variances * self.units
        noise_var = float(abs2(problem.y).mean()) if self.learns_noise else self.noise_var
        mean = np.zeros((self.matrix.m, self.y.shape[1]), self.y.dtype)
        fit = Fit(mean, variances, history=[mean] if self.schedule.keep_history else None)
        if self.recipe.is_exact:
            exact = exact_posterior(replace(problem, given_noise_var=noise_var), variances[:, 0])
            fit = replace(fit, log_evidence=exact.log_evidence)
        return replace(fit, prior_variances=variances[:, 0], noise_var=noise_var)

    def _step(self, state: _State, damping: float) -> Iterate:
        belief = Belief(state.variances)
        messages, marginals = self.advance(state.messages, belief, state.noise_var, damping)
        gain = state.variances / (state.variances + marginals.w)
        is_cold = not self.cools or state.noise_var == self.held_noise
        is_accelerated = self.accelerates and state.done >= PLAIN_ITERATIONS
        variances, pace = self._next_variances(state, marginals, gain, damping)
        following = _State(
            messages,
            variances,
            *self._next_noise(state, marginals.mean, float(gain.sum()), damping),
            pace,
            state.done + 1,
        )
        # The plain rules cannot tell a variance that is tiny and growing from one that is done.
        is_complete = np.array_equal(variances > 0, state.variances > 0) and (
            is_accelerated or not self.accelerates
        )
        may_stop = marginals.is_reliable and is_cold and is_complete
        variance = np.broadcast_to(marginals.variance, marginals.mean.shape)
        return Iterate(following, marginals.mean, variance, may_stop)

    def _next_variances(
        self, state: _State, marginals: Marginals, gain: Array, damping: float
    ) -> tuple[Array, rules.Pace]:
        p, count = state.variances, self.y.shape[1]
        if not self.learns_prior:
            return p, state.pace
        if self.recipe.sweep is not None:
            return blend(p, self.recipe.sweep(self.y, p, state.noise_var), damping), state.pace
        if self.accelerates and state.done >= PLAIN_ITERATIONS:
            peak = over_snapshots(abs2(marginals.r)) - marginals.w
            return rules.accelerate(p, peak, gain, state.pace, damping)
        energy = abs2(marginals.mean).sum(axis=1, keepdims=True)
        totals = energy, count * marginals.variance, count * gain
        return blend(p, self.recipe.rule(*totals, count, self.on_variances), damping), state.pace

    def _next_noise(
        self, state: _State, mean: Array, used: float, damping: float
    ) -> tuple[float, float]:
        """Also the misfit. To the rule, the noise is n samples a snapshot, less those x uses."""
        noise_var, count = state.noise_var, self.y.shape[1]
        if not self.learns_noise and noise_var == self.held_noise:
            return noise_var, state.misfit
        misfit = float(abs2(self.y - self.matrix.apply(mean)).sum())
        totals = misfit, count * noise_var * used, count * (self.matrix.n - used)
        updated = float(self.recipe.rule(*totals, self.y.size, self.on_noise))
        if self.learns_noise:
            return blend(noise_var, max(updated, _LEAST_NOISE), damping), misfit
        # Cooling waits for a fit that is behind the noise but still catching up.
        waits = updated > noise_var and misfit < _CATCHING_UP * state.misfit
        return noise_var if waits else max(_COOLING * noise_var, self.held_noise), misfit
