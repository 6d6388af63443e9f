"""A matrix with its columns scaled to unit norm, so that their units cannot matter."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from sbltheory.fields import Array

from ..prepared import PreparedMatrix


class Normalised(NamedTuple):
    """The original is ``matrix * norms.T``. Columns of zeros stay so, with a norm of 1."""

    matrix: PreparedMatrix
    norms: Array


# Kept for as long as the original lives, so that its factorisations are reused too.
_KNOWN: WeakKeyDictionary[PreparedMatrix, Normalised] = WeakKeyDictionary()


def normalised(matrix: PreparedMatrix) -> Normalised:
    """Without making a sparse matrix or an operator dense."""
    norms = np.sqrt(np.where(matrix.column_energies > 0, matrix.column_energies, 1))[:, None]
    if matrix.is_dense:
        if matrix not in _KNOWN:
            _KNOWN[matrix] = Normalised(PreparedMatrix(matrix.whitened / norms.T), norms)
        return _KNOWN[matrix]
    from scipy.sparse.linalg import LinearOperator

    def forward(x: Array) -> Array:
        return matrix.apply(x.reshape(matrix.m, -1) / norms)

    def backward(y: Array) -> Array:
        return matrix.apply_adjoint(y.reshape(matrix.n, -1)) / norms

    dtype = complex if matrix.is_complex else float
    shape = matrix.n, matrix.m
    scaled = PreparedMatrix(LinearOperator(shape, forward, backward, forward, dtype, backward))
    scaled.column_energies = (matrix.column_energies > 0).astype(float)
    return Normalised(scaled, norms)
