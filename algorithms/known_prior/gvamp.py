"""Generalised VAMP: expectation propagation with one Gaussian message per component."""

from collections.abc import Callable
from functools import partial

import numpy as np

from sbltheory import checks
from sbltheory.fields import Array

from ..loop import Schedule, State, blend
from ..prepared import PreparedMatrix
from ..problem import Fit, Problem
from .cavity import ExactCavity
from .conjugate_gradients import posterior_mean
from .scheme import Belief, Marginals, Scheme, over_snapshots, with_whole_prior
from .vamp import linear_step_noise

FORMS = ("exact", "large-system")
# A posterior wider than its cavity would need a message of negative variance.
_WIDEST_POSTERIOR = 1 / 1.001
_GRADIENT_STEPS = 100
# Noise below this share of the signal is lost in the rounding of conjugate gradients.
_LEAST_NOISE = 1e-10
_ALTERNATIONS = 200


class Gvamp(Scheme):
    """The state is the mean and the variance of the Gaussians that stand in for the prior.

    A Gaussian prior stands for itself, so that one step gives its exact posterior.
    """

    def __init__(self, matrix: PreparedMatrix, y: Array) -> None:
        super().__init__(matrix, y)
        self.cavity = ExactCavity(matrix)

    def start(self, belief: Belief) -> State:
        return self.zeros() + belief.mean, belief.variances

    def step(
        self, state: State, belief: Belief, noise_var: float, damping: float
    ) -> tuple[State, Marginals]:
        if belief.denoiser is None:
            r, w = self.cavity(self.y, belief.variances, noise_var)
            return state, Marginals(*belief.denoise(r, w), r, w)
        centre, spread = state
        r, w = self.cavity(self.y - self.matrix.apply(centre), spread, noise_var)
        marginals = Marginals(*belief.denoise(centre + r, w), centre + r, w)
        return _match(state, marginals, over_snapshots(marginals.variance), damping), marginals


class LargeSystemGvamp(Scheme):
    """O(nm) a product: one cavity variance from the spectrum, and conjugate gradients.

    The stand-ins take the expected posterior variance, ``mmse(w)``, so that their widths do not
    depend on y, as that cavity variance assumes. The state also holds the last solution and w.
    """

    def __init__(
        self, matrix: PreparedMatrix, y: Array, mmse: Callable[[Array], Array] | None = None
    ) -> None:
        super().__init__(matrix, y)
        self.mmse, self.energies = mmse, matrix.svd.values**2

    def start(self, belief: Belief) -> State:
        centre = self.zeros() + belief.mean
        return centre, belief.variances, centre, belief.variances.mean() or 1.0

    def step(
        self, state: State, belief: Belief, noise_var: float, damping: float
    ) -> tuple[State, Marginals]:
        matrix, (centre, spread, x, w) = self.matrix, state
        if belief.denoiser is None:
            spread = belief.variances
        signal = matrix.column_energies @ spread[:, 0] / matrix.n
        noise_var = max(noise_var, _LEAST_NOISE * signal)
        w = np.asarray(self._cavity_variance(spread, w, noise_var))
        y, kept = self.y - matrix.apply(centre), w / (spread + w)
        shift, is_solved = posterior_mean(
            matrix, y, spread, noise_var, start=x - centre, kept=kept, steps=_GRADIENT_STEPS
        )
        # Equal at the solution; each form is the accurate one on its own side.
        pull = matrix.apply_adjoint(y - matrix.apply(shift)) / noise_var
        x = centre + shift
        r = x + w * np.where(spread > w, shift / np.maximum(spread, w), pull)
        marginals = Marginals(*belief.denoise(r, w), r, w, is_solved)
        if belief.denoiser is not None:
            assert self.mmse is not None
            centre, spread = _match((centre, spread), marginals, self.mmse(w), damping)
        return (centre, spread, x, w), marginals

    def _cavity_variance(self, spread: Array, w: float, noise_var: float) -> float:
        """The w at which both sides agree on the mean posterior variance."""
        for _ in range(_ALTERNATIONS):
            weights, previous = 1 / (spread + w), w
            g = float(np.vdot(spread, weights) / weights.sum())
            w, _ = linear_step_noise(self.energies, self.matrix.m, g, noise_var)
            if abs(w - previous) <= 1e-9 * w:
                break
        return w


def _match(stand_in: State, marginals: Marginals, variance: Array, damping: float) -> State:
    """The Gaussians that, with the cavity, give the posterior mean and this variance."""
    share = np.minimum(variance / marginals.w, _WIDEST_POSTERIOR)
    ratio = share / (1 - share)
    centre = marginals.mean + ratio * (marginals.mean - marginals.r)
    return blend(stand_in[0], centre, damping), blend(stand_in[1], ratio * marginals.w, damping)


def gvamp(problem: Problem, schedule: Schedule, form: str = "exact") -> Fit:
    """``form="exact"`` factors a matrix in every iteration; ``"large-system"`` needs one SVD."""
    if checks.choice("form", form, FORMS) == "exact":
        return with_whole_prior(Gvamp, problem, schedule)
    prior = problem.prior
    variances = np.full(problem.matrix.m, prior.variances)
    levels, level_of = np.unique(variances, return_inverse=True)

    def mmse(w: Array) -> Array:
        unit_noise = np.clip(w / np.where(levels > 0, levels, w), 1e-200, 1e200)
        unit = prior.unit_mmse(unit_noise, problem.field, problem.y.shape[1])
        return (levels * unit)[level_of, None]

    return with_whole_prior(partial(LargeSystemGvamp, mmse=mmse), problem, schedule)
