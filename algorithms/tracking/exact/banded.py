"""Full smoothing of few states with a diagonal transition, with no loop over the steps.

The precision of all the states together is a band matrix, which LAPACK factorises. One state's
own precision is its diagonal block, less what elimination from either end takes from it.
"""

import numpy as np

from sbltheory.fields import Array, abs2

from .moments import Moments
from .steps import CancellationError, routine

MAX_STATES = 12
# Precisions lose digits where covariances do not, so this form gives way early.
_MAX_LOSS = 1e4


def smooth(f: Array, q: Array, p: Array, noise: Array, A: Array, Y: Array, seen: Array) -> Moments:
    """A is (T, n, m); it and Y are zero where not ``seen``. Raises ``CancellationError``."""
    if not (q > p / _MAX_LOSS).all() or not p.all():
        raise CancellationError
    steps, _, m = A.shape
    added = np.vstack([p, np.broadcast_to(q, (steps - 1, m))])
    weighted = A.conj().mT / noise
    blocks = weighted @ A
    diagonals = np.einsum("tii->ti", blocks)
    diagonals += 1 / added
    diagonals[:-1] += abs2(f) / q
    factor, from_first = _eliminated(blocks, -f / q)
    from_last = _eliminated(blocks[::-1], -f.conj() / q)[1][::-1]
    try:
        variance = np.linalg.inv(from_first + from_last - blocks).diagonal(0, 1, 2).real
    except np.linalg.LinAlgError:
        raise CancellationError from None
    if not ((variance > 0) & (variance * diagonals.real < _MAX_LOSS)).all():
        raise CancellationError
    pulls = (weighted @ Y[..., None]).reshape(-1, 1)
    mean = routine("pbtrs", A.dtype.kind)(factor, pulls, lower=1)[0].reshape(steps, m)

    # The innovations are never formed. Their energy is that of the residuals and the moves.
    white = ((Y - (A @ mean[..., None])[..., 0]) / np.sqrt(noise))[seen]
    moves = np.vstack([mean[:1], mean[1:] - f * mean[:-1]])
    rest = (abs2(moves) / added + np.log(added)).sum() + seen.sum(axis=0) @ np.log(noise)
    rest += 2 * np.log(factor[0].real).sum()
    return Moments(mean[..., None], variance.copy(), None, None, [white[:, None]], [float(rest)])


def _eliminated(blocks: Array, below: Array) -> tuple[Array, Array]:
    """The band's Cholesky factor, and each block once the earlier states are eliminated."""
    steps, m, _ = blocks.shape
    rows, columns = np.tril_indices(m)
    band = np.zeros((steps, m, m + 1), blocks.dtype)
    band[:, columns, rows - columns], band[..., m] = blocks[:, rows, columns], below
    factor, failed = routine("pbtrf", band.dtype.kind)(band.reshape(-1, m + 1).T, lower=1)
    if failed:
        raise CancellationError
    roots = np.zeros(blocks.shape, blocks.dtype)
    roots[:, rows, columns] = factor.T.reshape(band.shape)[:, columns, rows - columns]
    return factor, roots @ np.ascontiguousarray(roots.conj().mT)
