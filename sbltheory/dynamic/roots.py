"""Gaussian conditioning on square roots, so that nothing cancels at high SNR.

A covariance is held as columns U, with ``U Uᴴ``, and an information as rows Z, with ``Zᴴ Z``.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..fields import Array, adjoint

# Cholesky's route is taken while it loses less than this factor.
_MOST_LOSS = 1e4


@cache
def _routine(name: str, dtype: np.dtype) -> Any:
    from scipy.linalg import get_lapack_funcs

    return get_lapack_funcs(name, dtype=dtype)


def triangle(rows: Array, *, plus_identity: bool = False) -> Array:
    """The upper triangular R with ``Rᴴ R = rowsᴴ rows``, or with I added to that."""
    gram = adjoint(rows) @ rows
    gram.flat[:: len(gram) + 1] += plus_identity
    upper, failed = _routine("potrf", gram.dtype)(gram)
    if not failed and (gram.diagonal().real < _MOST_LOSS * upper.diagonal().real ** 2).all():
        return upper
    stack = np.vstack([rows, np.eye(len(gram))]) if plus_identity else rows
    return np.asarray(np.linalg.qr(stack, mode="r"))


def fewer_rows(*parts: Array) -> Array:
    """The sum of several informations, in no more rows than columns."""
    rows = np.concatenate(parts)
    return rows if len(rows) <= rows.shape[1] else triangle(rows)


def fewer_columns(*parts: Array) -> Array:
    """The sum of several covariances, in no more columns than rows."""
    return adjoint(fewer_rows(*map(adjoint, parts)))


def whitener(seen: Array) -> Array:
    """W with ``Wᴴ W = (I + seen seenᴴ)⁻¹``."""
    if not seen.size:
        return np.eye(len(seen))
    upper = triangle(adjoint(seen), plus_identity=True)
    return adjoint(_routine("trtri", upper.dtype)(upper)[0])


def conditioned(root: Array, rows: Array) -> Array:
    """The covariance once this information is added."""
    return root @ adjoint(whitener(adjoint(rows @ root))) if len(rows) else root


def blurred(rows: Array, root: Array) -> Array:
    """The information on x, if ``rows`` is that on x plus noise of this covariance."""
    return whitener(rows @ root) @ rows


class Span(NamedTuple):
    """What a stretch of steps and its data say about the states at its two ends.

    Given the first state, the last is ``transition`` times it plus an error with the covariance
    ``root``. The data hold the information ``rows`` on the first state.
    """

    transition: Array
    root: Array
    rows: Array

    def after(self, root: Array) -> Array:
        """The covariance at the end, from the one at the start."""
        return fewer_columns(self.transition @ conditioned(root, self.rows), self.root)

    def then(self, later: "Span") -> "Span":
        """Both stretches as one."""
        rows = blurred(later.rows, self.root)
        moved = rows @ self.transition
        kept = self.transition - self.root @ (adjoint(rows @ self.root) @ moved)
        return Span(later.transition @ kept, later.after(self.root), fewer_rows(moved, self.rows))
