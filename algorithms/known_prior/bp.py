"""Gaussian belief propagation, on the measurement graph or between pairs of components."""

import numpy as np

from sbltheory import checks
from sbltheory.equivalents.pairwise import pairwise_variance_sweep
from sbltheory.equivalents.reported import bp_variance_sweep, sum_of_others
from sbltheory.fields import Array, abs2, adjoint

from ..loop import Schedule, State, blend
from ..prepared import PreparedMatrix
from ..problem import Fit, Problem
from .scheme import Belief, Marginals, Scheme, reciprocal, with_second_moments

# A sweep holds about ten arrays of messages.
_MOST_MESSAGES = 25_000_000


def _require_room(snapshots: int, rows: int, columns: int) -> None:
    if snapshots * rows * columns > _MOST_MESSAGES:
        raise ValueError(
            f"BP would pass {snapshots} by {rows} by {columns} messages, over the limit of "
            f'{_MOST_MESSAGES:,}; "gamp" and "gamp-sbl" are its forms for large matrices'
        )


class MatrixBp(Scheme):
    """A message from each component to each measurement: O(nm) a sweep and snapshot.

    The state is their means, (snapshots, n, m), and their variances, (n, m).
    """

    mean_parts = (0,)
    restarts = True

    def __init__(self, matrix: PreparedMatrix, y: Array) -> None:
        super().__init__(matrix, y)
        _require_room(y.shape[1], matrix.n, matrix.m)
        self.A = matrix.whitened
        self.conjugate, self.energies = self.A.conj(), abs2(self.A)

    def start(self, belief: Belief) -> State:
        means = np.zeros((self.y.shape[1], *self.A.shape), self.zeros().dtype)
        return means, np.broadcast_to(belief.variances.T, self.A.shape)

    def step(
        self, state: State, belief: Belief, noise_var: float, damping: float
    ) -> tuple[State, Marginals]:
        means, spreads = state
        weights, precisions, outgoing = bp_variance_sweep(
            self.energies, spreads, belief.variances.T, noise_var
        )
        pulls = self.y.T[:, :, None] - sum_of_others(self.A * means)
        pulls *= weights
        pulls *= self.conjugate
        w = reciprocal(precisions)[:, None]
        r = w * pulls.sum(axis=1).T
        state = blend(means, outgoing * sum_of_others(pulls, axis=1), damping), outgoing
        return state, Marginals(*belief.denoise(r, w), r, w)


class PairwiseBp(Scheme):
    """A message from each component i to each other one j, at [i, j]: O(m²) a sweep.

    The state is their pulls, (snapshots, m, m), and their precisions, (m, m). Unlike those of
    ``MatrixBp``, the precisions can fail: a belief that is no longer a density gives NaN.
    """

    mean_parts = (0,)
    restarts = True

    def __init__(self, matrix: PreparedMatrix, y: Array) -> None:
        super().__init__(matrix, y)
        _require_room(y.shape[1], matrix.m, matrix.m)
        self.couplings = (adjoint(matrix.whitened) @ matrix.whitened).T
        np.fill_diagonal(self.couplings, 0)
        self.matched = matrix.apply_adjoint(y).T

    def start(self, belief: Belief) -> State:
        shape = self.couplings.shape
        return np.zeros((self.y.shape[1], *shape), self.zeros().dtype), np.zeros(shape)

    def step(
        self, state: State, belief: Belief, noise_var: float, damping: float
    ) -> tuple[State, Marginals]:
        (pulls, precisions), p = state, belief.variances
        pull = self.matched / noise_var + pulls.sum(axis=1)
        couplings, diagonal = self.couplings / noise_var, self.matrix.column_energies / noise_var
        precision, cavities, sent = pairwise_variance_sweep(
            abs2(couplings), diagonal[:, None], precisions, p
        )
        # Messages have negative precision, so a proper belief makes every cavity proper.
        variance = np.where(p * precision > -1, p / (1 + p * precision), np.nan)
        passed = -couplings * cavities * (pull[:, :, None] - pulls.transpose(0, 2, 1))
        state = blend(pulls, passed, damping), sent
        w = reciprocal(precision)
        return state, Marginals(variance * pull.T, variance, w * pull.T, w)


FORMS: dict[str, type[Scheme]] = {"matrix": MatrixBp, "pairwise": PairwiseBp}


def bp(problem: Problem, schedule: Schedule, form: str = "matrix") -> Fit:
    """The LMMSE mean, if the messages converge."""
    return with_second_moments(FORMS[checks.choice("form", form, FORMS)], problem, schedule)
