"""AMP, GAMP and their SVD forms: one recursion, with or without a variance per component."""

from collections.abc import Callable

import numpy as np

from sbltheory.fields import Array, abs2, adjoint

from ..loop import Schedule, State, blend
from ..prepared import PreparedMatrix
from ..problem import Fit, Problem
from .scheme import (
    Belief,
    Marginals,
    Scheme,
    infer,
    over_snapshots,
    reciprocal,
    whole_prior,
    with_whole_prior,
)


class Amp(Scheme):
    """Two products with A per iteration; ``leak * s`` is the Onsager term.

    The state is the estimate x, the scaled residual s and the variances.
    """

    mean_parts = (0, 1)
    restarts = True

    def leak(self, variance: Array) -> Array:
        """How uncertain each entry of A x is."""
        return self.matrix.row_energies[:, None] * variance.mean()

    def cavity_variance(self, weights: Array) -> Array:
        """From the precision of each residual."""
        return self.matrix.m / (self.matrix.row_energies @ weights[:, 0])

    def start(self, belief: Belief) -> State:
        x = self.zeros() + belief.mean
        return x, np.zeros(self.y.shape, x.dtype), belief.variances

    def step(
        self, state: State, belief: Belief, noise_var: float, damping: float
    ) -> tuple[State, Marginals]:
        x, s, spread = state
        leak = self.leak(spread)
        weights = 1 / (leak + noise_var)
        s = blend(s, weights * (self.y - self.matrix.apply(x) + leak * s), damping)
        w = self.cavity_variance(weights)
        r = x + w * self.matrix.apply_adjoint(s)
        mean, variance = belief.denoise(r, w)
        state = blend(x, mean, damping), s, blend(spread, over_snapshots(variance), damping)
        return state, Marginals(mean, variance, r, w)

    def stepper(self, schedule: Schedule) -> Callable[..., tuple[State, Marginals]]:
        return self.step if schedule.damping else self._mixed_step

    def _mixed_step(
        self, state: State, belief: Belief, noise_var: float, damping: float
    ) -> tuple[State, Marginals]:
        """Damping s and x in turn lets the two ring on; damping the whole state does not."""
        following, marginals = self.step(state, belief, noise_var, 1.0)
        pairs = zip(state, following, strict=True)
        return tuple(blend(old, new, damping) for old, new in pairs), marginals


class Gamp(Amp):
    """Two more products, with ``|A|²``, give each row and each column its own variance."""

    def __init__(self, matrix: PreparedMatrix, y: Array) -> None:
        super().__init__(matrix, y)
        self.energies = abs2(matrix.whitened)

    def leak(self, variance: Array) -> Array:
        return self.energies @ variance

    def cavity_variance(self, weights: Array) -> Array:
        return reciprocal(self.energies.T @ weights)


def _rotated(matrix: PreparedMatrix, y: Array) -> tuple[PreparedMatrix, Array]:
    """``Uᴴ A`` and ``Uᴴ y``, where ``A = U diag(s) Vᴴ``: the same posterior, orthogonal rows."""
    left, values, right = matrix.svd
    return PreparedMatrix(values[:, None] * right), adjoint(left) @ y


class SvdGamp(Gamp):
    """GAMP on the rotated problem."""

    def __init__(self, matrix: PreparedMatrix, y: Array) -> None:
        super().__init__(*_rotated(matrix, y))


class Utamp(Amp):
    """AMP on the rotated problem, also called large-system SVD-GAMP."""

    def __init__(self, matrix: PreparedMatrix, y: Array) -> None:
        super().__init__(*_rotated(matrix, y))


def amp(problem: Problem, schedule: Schedule) -> Fit:
    """For independent zero-mean entries, of any scale per row."""
    scheme = Amp(problem.matrix, problem.y)
    return infer(scheme, whole_prior(problem), problem.working_noise_var, schedule)


def gamp(problem: Problem, schedule: Schedule) -> Fit:
    """For independent zero-mean entries of any variances; damping extends it to other matrices."""
    return with_whole_prior(Gamp, problem, schedule)


def svd_gamp(problem: Problem, schedule: Schedule) -> Fit:
    """For ill-conditioned matrices and those with a mean."""
    return with_whole_prior(SvdGamp, problem, schedule)


def utamp(problem: Problem, schedule: Schedule) -> Fit:
    """Like ``svd_gamp``, with one variance for all components."""
    return with_whole_prior(Utamp, problem, schedule)
