"""Which zero variances can move without changing the covariance of the data."""

import numpy as np

from ..bounds.factor import Factor, norms
from ..fields import Array


def can_move(factor: Factor, is_zero: Array, tolerance: float) -> Array:
    """The parameters that some null direction changes, or may, while no variance goes below 0.

    Positive variances move both ways, so their effects are projected out. Zero ones can then
    rise only if a non-negative combination of what is left of theirs vanishes. Those that can
    are positive at an equivalent point, so they join the first kind, and the test is repeated.
    """
    from scipy.optimize import nnls

    effects = factor.inverse.T / norms(factor.inverse.T)[:, None] ** 2
    moves = ~is_zero
    while not moves.all():
        left, levels, _ = np.linalg.svd(effects[:, moves])
        rest = np.flatnonzero(~moves)
        remainders = left[:, np.count_nonzero(levels > tolerance) :].T @ effects[:, rest]
        rising = norms(remainders.T) <= tolerance
        if not rising.any():
            system = np.vstack([remainders, np.ones(len(rest))])
            target = np.append(np.zeros(len(remainders)), 1)
            weights, miss = nnls(system, target, maxiter=30 * len(rest))
            if miss > tolerance:
                break
            rising = weights > max(1e-6, 10 * tolerance) * weights.max()
        moves[rest[rising]] = True
    return moves
