"""SBL by mean field, with what it needs on a dictionary whose columns are alike."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from numpy.typing import ArrayLike

from sbltheory.fields import Array
from sbltheory.priors import Gaussian

from ..automatic.coherence import is_coherent
from ..known_prior.conjugate_gradients import posterior_mean
from ..known_prior.lmmse import exact_posterior
from ..known_prior.scheme import Belief, Builder, Marginals, Scheme
from ..loop import Schedule, State
from ..prepared import PreparedMatrix
from ..problem import Fit, Problem
from .fast import fast_sbl
from .learning import Recipe, learn

_GRADIENT_STEPS, _STEPS_TO_SOLVE = 3, 200
_FAST_SCHEDULE = Schedule(max_iter=10_000, tol=1e-2)
# What a second fixed point must gain in log evidence to replace the first.
_CLEAR_NATS = 2


def learn_by_mean_field(
    build: Builder,
    problem: Problem,
    schedule: Schedule,
    hyperprior: ArrayLike | None = None,
    noise_hyperprior: ArrayLike | None = None,
) -> Fit:
    """Like columns give mean field many fixed points, so there it starts twice."""
    recipe = Recipe(partial(Guided, build, 0), cools=True)
    fit = learn(recipe, problem, schedule, hyperprior, noise_hyperprior)
    choices = schedule.damping, problem.given_prior, hyperprior, noise_hyperprior
    if (
        any(choice is not None for choice in choices)
        or fit.status != "converged"
        or not (fit.mean.any() and problem.matrix.unit_columns.uses_entries)
        or not is_coherent(problem, fit.mean)
    ):
        return fit
    told = replace(problem, given_noise_var=fit.noise_var, learn=frozenset({"prior"}))
    start = fast_sbl(told, _FAST_SCHEDULE).prior_variances
    left = schedule.max_iter - fit.iterations
    if start is None or not start.any() or not left:
        return fit
    second = learn(
        Recipe(partial(Guided, build, _STEPS_TO_SOLVE)),
        replace(told, given_prior=Gaussian(start)),
        replace(schedule, max_iter=left),
    )
    if second.status != "converged" or _evidence(told, second) < _evidence(told, fit) + _CLEAR_NATS:
        return fit
    history = fit.history and fit.history + (second.history or [])
    return replace(second, iterations=fit.iterations + second.iterations, history=history)


def _evidence(problem: Problem, fit: Fit) -> float:
    assert fit.prior_variances is not None
    noisy = replace(problem, given_noise_var=problem.working_noise_var)
    evidence = exact_posterior(noisy, fit.prior_variances).log_evidence
    assert evidence is not None
    return evidence


class Guided(Scheme):
    """A few conjugate-gradient steps before each sweep; the fixed points stay the same.

    A sweep hardly moves energy between like columns. Left alone, the variances settle on
    whichever of them took it first. The sweep from zero comes after ``first_steps``: with none, it
    breaks the tie between equal columns.
    """

    def __init__(self, build: Builder, first_steps: int, matrix: PreparedMatrix, y: Array) -> None:
        super().__init__(matrix, y)
        self.sweeps, self.first_steps = build(matrix, y), first_steps

    def start(self, belief: Belief) -> State:
        return self.sweeps.start(belief)

    def step(
        self, state: State, belief: Belief, noise_var: float, damping: float
    ) -> tuple[State, Marginals]:
        p = belief.variances
        kept = noise_var / (p + noise_var)
        steps = _GRADIENT_STEPS if state[0].any() else self.first_steps
        x, _ = posterior_mean(
            self.matrix, self.y, p, noise_var, start=state[0], kept=kept, steps=steps
        )
        return self.sweeps.step((x,), belief, noise_var, damping)

    def stepper(self, schedule: Schedule) -> Callable[..., tuple[State, Marginals]]:
        return self.sweeps.step if schedule.damping else self.step
