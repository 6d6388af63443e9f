"""A thin SVD that is fast on well-conditioned matrices and accurate on badly scaled ones."""

from typing import NamedTuple

import numpy as np

from ..fields import Array, abs2, adjoint

# Through the Gram matrix, results lose this factor: they keep at least ten digits.
_GRAM_CONDITION_LIMIT = 1e6


class SVD(NamedTuple):
    """``matrix = (left * values) @ right``, with falling values; rounding noise is set to 0."""

    left: Array
    values: Array
    right: Array


def thin_svd(matrix: Array) -> SVD:
    """Factor an n by m matrix into min(n, m) singular triplets."""
    is_wide = matrix.shape[0] < matrix.shape[1]
    wide = matrix if is_wide else adjoint(matrix)
    eigenvalues, vectors = np.linalg.eigh(wide @ adjoint(wide))
    if not eigenvalues[0] * _GRAM_CONDITION_LIMIT > eigenvalues[-1]:
        return _graded_svd(matrix)
    values, short = np.sqrt(eigenvalues[::-1]), np.ascontiguousarray(vectors[:, ::-1])
    long = adjoint(short / values) @ wide
    return SVD(short, values, long) if is_wide else SVD(adjoint(long), values, adjoint(short))


def _graded_svd(matrix: Array) -> SVD:
    """Pivoted QR first, which keeps the small singular values that scaled lines cause."""
    import scipy.linalg

    row_energies = abs2(matrix).sum(axis=1)
    rows = np.argsort(-row_energies)
    q, r, order = scipy.linalg.qr(matrix[rows], mode="economic", pivoting=True)
    q = q[np.argsort(rows)]
    # What is left of a column is rounding noise only relative to its own norm and its own rows.
    left_over = np.cumsum(abs2(r)[::-1], axis=0)[::-1]
    scale = np.minimum(left_over[0], np.cumsum(row_energies[rows[::-1]])[::-1][: len(r), None])
    r[left_over <= (max(matrix.shape) * np.finfo(float).eps) ** 2 * scale] = 0
    rank = np.count_nonzero(r.any(axis=1))
    right, values, left = scipy.linalg.svd(adjoint(r), full_matrices=False, lapack_driver="gesvd")
    values[rank:] = 0
    return SVD(q @ adjoint(left), values, adjoint(right[np.argsort(order)]))
