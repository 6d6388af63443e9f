"""Scalar mean field (SAVE): Gauss-Seidel or Jacobi sweeps on the normal equations."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from sbltheory import checks
from sbltheory.fields import Array, adjoint

from ..loop import PLAIN_ITERATIONS, Schedule, State, blend
from ..prepared import PreparedMatrix
from ..problem import Fit, Problem
from .conjugate_gradients import posterior_mean
from .scheme import Belief, Builder, Marginals, Scheme, reciprocal, with_second_moments

ORDERS = ("sequential", "parallel")
_BLOCK = 128
# The automatic loading is this much above one that is proved to be enough.
_SAFETY = 1.1


class MeanField(Scheme):
    """The state is the mean. Each component takes its neighbours' means as exact."""

    mean_parts = (0,)

    def __init__(self, matrix: PreparedMatrix, y: Array) -> None:
        super().__init__(matrix, y)
        self.reach = reciprocal(matrix.column_energies)[:, None]

    def start(self, belief: Belief) -> State:
        return (self.zeros(),)


class SequentialSave(MeanField):
    """Within a block of columns, updating one component after another is a triangular solve."""

    def __init__(self, matrix: PreparedMatrix, y: Array) -> None:
        super().__init__(matrix, y)
        self.blocks = []
        for first in range(0, matrix.m, _BLOCK):
            index = slice(first, first + _BLOCK)
            rows = np.ascontiguousarray(adjoint(matrix.whitened[:, index]))
            columns = adjoint(rows)
            self.blocks.append((index, rows, columns, np.tril(rows @ columns, -1)))

    def step(
        self, state: State, belief: Belief, noise_var: float, damping: float
    ) -> tuple[State, Marginals]:
        from scipy.linalg import get_lapack_funcs

        (x,), w = state, noise_var * self.reach
        gain = belief.variances / (belief.variances + w)
        residual = self.y - self.matrix.apply(x)
        r, solve = np.empty_like(residual, shape=x.shape), get_lapack_funcs("trtrs", (residual,))
        for index, rows, columns, earlier in self.blocks:
            reach, share = self.reach[index], gain[index]
            stale = x[index] + reach * (rows @ residual)
            coupling = (share * reach * earlier).T
            change, _ = solve(coupling, share * stale - x[index], trans=1, unitdiag=1)
            r[index] = stale - reach * (earlier @ change)
            residual -= columns @ change
        return (blend(x, gain * r, damping),), Marginals(gain * r, gain * w, r, w)


class ParallelSave(MeanField):
    """``x ← x + (D + Λ)⁻¹ (h − J x)``, where D is the diagonal of the posterior precision J.

    ``loading`` is a number ℓ for ``Λ = ℓ D``, the diagonal of Λ, or None for one that converges.
    """

    def __init__(self, matrix: PreparedMatrix, y: Array, loading: Array | None = None) -> None:
        super().__init__(matrix, y)
        self.loading = loading

    @cached_property
    def _overlap(self) -> float:
        return self.matrix.unit_columns.prepared.largest_eigenvalue

    def _step_lengths(self, variance: Array, w: Array) -> Array:
        """``D / (D + Λ)``."""
        if self.loading is None:
            # J ⪯ diag(bound) D, and the sweeps converge if J ≺ 2 (D + Λ).
            bound = 1 + (self._overlap - 1) * variance / w
            return np.minimum(2 / (_SAFETY * bound), 1)
        return 1 / (1 + (self.loading[:, None] * variance if self.loading.ndim else self.loading))

    def step(
        self, state: State, belief: Belief, noise_var: float, damping: float
    ) -> tuple[State, Marginals]:
        (x,), w = state, noise_var * self.reach
        r = x + self.reach * self.matrix.apply_adjoint(self.y - self.matrix.apply(x))
        target, variance = belief.denoise(r, w)
        mean = x + self._step_lengths(variance, w) * (target - x)
        return (blend(x, mean, damping),), Marginals(mean, variance, r, w)


class InverseFree(ParallelSave):
    """Mean field on a bound of the likelihood that replaces AᴴA by its largest eigenvalue."""

    def __init__(self, matrix: PreparedMatrix, y: Array) -> None:
        super().__init__(matrix, y, loading=np.zeros(()))
        self.reach = np.full_like(self.reach, 1 / matrix.largest_eigenvalue)


class _Finished(Scheme):
    """Sweeps that are not trusted to stop while their steps understate their error.

    Along the null space of A, a sweep removes only about ``1 / SNR`` of the error. So unless the
    sweeps are to stay ``plain``, conjugate gradients take them to their limit after the first few.
    """

    def __init__(self, build: Builder, schedule: Schedule, matrix: PreparedMatrix, y: Array):
        super().__init__(matrix, y)
        self.sweeps, self.is_plain = build(matrix, y), schedule.damping is not None

    def start(self, belief: Belief) -> State:
        return self.sweeps.start(belief), 0, False

    def step(
        self, state: State, belief: Belief, noise_var: float, damping: float
    ) -> tuple[State, Marginals]:
        (inner, done, is_solved), matrix, p = state, self.matrix, belief.variances
        if done == PLAIN_ITERATIONS and not self.is_plain:
            steps = 100 + 20 * min(matrix.n, matrix.m)
            x, is_solved = posterior_mean(
                matrix, self.y, p, noise_var, start=self.zeros(), kept=np.ones(1), steps=steps
            )
            inner = (x,)
        inner, marginals = self.sweeps.step(inner, belief, noise_var, damping)
        slowest = np.min(marginals.w / (marginals.w + p))
        is_reliable = is_solved or slowest > 1e-3 or (self.is_plain and matrix.n >= matrix.m)
        return (inner, done + 1, is_solved), marginals._replace(is_reliable=is_reliable)


def sweeps(order: str, loading: ArrayLike | None, m: int) -> Builder:
    """The scheme for the options of ``save`` and ``save-sbl``."""
    if checks.choice("order", order, ORDERS) == "sequential":
        if loading is not None:
            raise ValueError('loading needs order="parallel"; sequential sweeps always converge')
        return SequentialSave
    if loading is None:
        return ParallelSave
    values = checks.array("loading", loading, [0, 1], real=True)
    if not values.ndim and values <= -1:
        raise ValueError(f"loading must be above -1, got {values:g}")
    if values.ndim and len(checks.non_negative("loading", values, [1])) != m:
        raise ValueError(f"loading has {len(values)} entries, but A has {m} columns")
    return partial(ParallelSave, loading=values)


def save(
    problem: Problem,
    schedule: Schedule,
    order: str = "sequential",
    loading: ArrayLike | None = None,
) -> Fit:
    """The LMMSE mean, with variances that are too small unless the columns are orthogonal."""
    build = sweeps(order, loading, problem.matrix.m)
    if loading is not None:
        schedule = replace(schedule, damping=schedule.damping or 1.0)
    return with_second_moments(partial(_Finished, build, schedule), problem, schedule)
