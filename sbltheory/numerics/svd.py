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
    wide = _wide(matrix)
    eigenvalues, vectors = np.linalg.eigh(wide @ adjoint(wide))
    if not _is_resolved(eigenvalues):
        return _graded_svd(matrix)
    values, short = np.sqrt(eigenvalues[::-1]), np.ascontiguousarray(vectors[:, ::-1])
    long = adjoint(short / values) @ wide
    if wide is matrix:
        return SVD(short, values, long)
    return SVD(adjoint(long), values, adjoint(short))


def singular_values(matrix: Array) -> Array:
    """The ``values`` of :func:`thin_svd`, in less than half its time."""
    wide = _wide(matrix)
    eigenvalues = np.linalg.eigvalsh(wide @ adjoint(wide))
    return np.sqrt(eigenvalues[::-1]) if _is_resolved(eigenvalues) else _graded_svd(matrix).values


def _wide(matrix: Array) -> Array:
    return matrix if matrix.shape[0] < matrix.shape[1] else adjoint(matrix)


def _is_resolved(eigenvalues: Array) -> bool:
    return bool(eigenvalues[0] * _GRAM_CONDITION_LIMIT > eigenvalues[-1])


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
