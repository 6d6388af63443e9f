"""What the inference schemes share, so that each serves a known prior and a learned one."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sbltheory.fields import Array, abs2
from sbltheory.priors import Gaussian

from ..loop import Iterate, Schedule, State, run
from ..prepared import PreparedMatrix
from ..problem import Fit, Problem

# A component that y does not see gets this share of the largest precision, so that it can divide.
_UNSEEN = 1e-100


@dataclass(frozen=True, eq=False)
class Belief:
    """A prior as a scheme sees it: zero-mean Gaussian, unless it has a ``denoiser``."""

    variances: Array
    """Shape (m, 1)."""
    mean: Array | float = 0.0
    denoiser: Callable[..., tuple[Array, Array]] | None = None

    def denoise(self, r: Array, w: Array) -> tuple[Array, Array]:
        """The posterior mean, and the variance, given ``r = x + noise`` of variance w."""
        if self.denoiser is not None:
            return self.denoiser(r, w)
        gain = self.variances / (self.variances + w)
        return gain * r, gain * w


class Marginals(NamedTuple):
    """Posterior moments, and the cavity: y and all other priors say ``x_i = r_i ± sqrt(w_i)``."""

    mean: Array
    variance: Array
    r: Array
    w: Array
    is_reliable: bool = True
    """False if an inner solve stopped short."""


class Scheme(ABC):
    """One way to approach the posterior of x. Arrays are (m, snapshots), or broadcast to that."""

    mean_parts: tuple[int, ...] = ()
    """The entries of the state that are linear in y under a Gaussian prior."""
    restarts = False
    """Whether more damping is the cure for a divergence."""

    def __init__(self, matrix: PreparedMatrix, y: Array) -> None:
        self.matrix, self.y = matrix, y

    def zeros(self) -> Array:
        """Of the shape of x."""
        is_complex = self.matrix.is_complex or np.iscomplexobj(self.y)
        return np.zeros((self.matrix.m, self.y.shape[1]), complex if is_complex else float)

    @abstractmethod
    def start(self, belief: Belief) -> State:
        """The state that knows the prior alone."""

    @abstractmethod
    def step(
        self, state: State, belief: Belief, noise_var: float, damping: float
    ) -> tuple[State, Marginals]:
        """One iteration, damped as in the textbook. It does not modify ``state``."""

    def stepper(self, schedule: Schedule) -> Callable[..., tuple[State, Marginals]]:
        """``step``, unless the scheme has a safer use for a damping that the loop chooses."""
        return self.step


Builder = Callable[[PreparedMatrix, Array], Scheme]


def reciprocal(precisions: Array) -> Array:
    """Variances, finite even for a column of zeros."""
    return 1 / np.maximum(precisions, _UNSEEN * (precisions.max() or 1.0))


def over_snapshots(variance: Array) -> Array:
    """The mean over snapshots, as a column."""
    return variance if variance.shape[1] == 1 else variance.mean(axis=1, keepdims=True)


def second_moments(problem: Problem) -> Belief:
    """The zero-mean Gaussian with the variances of the problem's prior."""
    return Belief(np.full(problem.matrix.m, problem.prior.covariance.diagonal)[:, None])


def whole_prior(problem: Problem) -> Belief:
    """The problem's prior with its own denoiser."""
    belief, prior = second_moments(problem), problem.prior
    if type(prior) is Gaussian and prior.covariance.is_diagonal:
        return belief
    return replace(belief, mean=prior.mean[..., None], denoiser=problem.denoise)


def infer(scheme: Scheme, belief: Belief, noise_var: float, schedule: Schedule) -> Fit:
    """Run a scheme with the prior and the noise held."""
    advance = scheme.stepper(schedule)

    def step(state: State, damping: float) -> Iterate:
        state, marginals = advance(state, belief, noise_var, damping)
        variance = np.broadcast_to(marginals.variance, marginals.mean.shape)
        return Iterate(state, marginals.mean, variance, marginals.is_reliable)

    start, scale = scheme.start(belief), float(belief.variances.sum())
    return run(step, start, schedule, restarts=scheme.restarts, scale=scale)[0]


def with_whole_prior(build: Builder, problem: Problem, schedule: Schedule) -> Fit:
    """Run a scheme that takes any denoiser."""

    def fit(problem: Problem) -> Fit:
        scheme = build(problem.matrix, problem.y)
        return infer(scheme, whole_prior(problem), problem.working_noise_var, schedule)

    return along_axes(fit, problem)


def with_second_moments(build: Builder, problem: Problem, schedule: Schedule) -> Fit:
    """Run a scheme that, like LMMSE, sees only the mean and the covariance of the prior."""

    def fit(problem: Problem) -> Fit:
        scheme = build(problem.matrix, problem.y)
        return infer(scheme, second_moments(problem), problem.working_noise_var, schedule)

    return about_mean(lambda centred: along_axes(fit, centred), problem, problem.prior.mean)


def about_mean(fit: Callable[[Problem], Fit], problem: Problem, mean: Array) -> Fit:
    """Let an estimator for zero-mean x estimate ``x − mean``."""
    if not mean.any():
        return fit(problem)
    centre = np.full(problem.matrix.m, mean)[:, None]
    centred = fit(replace(problem, y=problem.y - problem.matrix.apply(centre)))
    return map_means(centred, lambda x: x + centre)


def along_axes(fit: Callable[[Problem], Fit], problem: Problem) -> Fit:
    """Let an estimator for independent components work along the axes of a full covariance."""
    covariance = problem.prior.covariance
    if covariance.is_diagonal:
        return fit(problem)
    turned = fit(turn_to_axes(problem))
    variance = abs2(covariance.axes) @ turned.variance
    return replace(map_means(turned, covariance.from_axes), variance=variance)


def turn_to_axes(problem: Problem) -> Problem:
    """The same problem in the coordinates in which a full prior covariance is diagonal."""
    covariance = problem.prior.covariance
    matrix = PreparedMatrix(problem.matrix.apply(covariance.axes))
    return replace(problem, matrix=matrix, given_prior=Gaussian(covariance.eigenvalues))


def map_means(fit: Fit, change: Callable[[Array], Array]) -> Fit:
    """Apply a change of coordinates to the mean and its history."""
    history = None if fit.history is None else [change(mean) for mean in fit.history]
    return replace(fit, mean=change(fit.mean), history=history)
