"""Products with ``A_1 ⊗ ... ⊗ A_K`` from its factors. Vectors are tensors in row-major order."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from ..fields import Array, adjoint


def kron(factors: Sequence[Array]) -> Array:
    """The Kronecker product of matrices, or of vectors."""
    return reduce(np.kron, factors)


def kron_apply(factors: Sequence[Array], columns: Array) -> Array:
    """``kron(factors) @ columns``, one factor at a time; those that shrink the array go first."""
    shape, count = [factor.shape[1] for factor in factors], columns.shape[1]
    for k in sorted(range(len(factors)), key=lambda k: len(factors[k]) / max(shape[k], 1)):
        before, after = math.prod(shape[:k]), math.prod(shape[k + 1 :]) * count
        columns = columns.reshape(before, shape[k], after)
        columns = columns[..., 0] @ factors[k].T if after == 1 else factors[k] @ columns
        shape[k] = len(factors[k])
    return columns.reshape(math.prod(shape), count)


def kron_apply_adjoint(factors: Sequence[Array], columns: Array) -> Array:
    """``kron(factors)ᴴ @ columns``."""
    return kron_apply([adjoint(factor) for factor in factors], columns)


def khatri_rao(parts: Sequence[Array], count: int) -> Array:
    """Column s is the Kronecker product of column s of each part, for ``count`` columns."""
    product = np.ones((1, count))
    for part in parts:
        product = (product[:, None] * part).reshape(len(product) * len(part), count)
    return product


def fibres(columns: Array, sizes: Sequence[int], mode: int) -> Array:
    """Columns that are tensors of these sizes, as (other modes, this mode, column)."""
    before, after = math.prod(sizes[:mode]), math.prod(sizes[mode + 1 :])
    split = columns.reshape(before, sizes[mode], after, columns.shape[1])
    return split.transpose(0, 2, 1, 3).reshape(before * after, sizes[mode], columns.shape[1])


def contract_others(columns: Array, parts: Sequence[Array], mode: int) -> Array:
    """Project column s on column s of the parts in every mode but this one."""
    others = khatri_rao([*parts[:mode], *parts[mode + 1 :]], columns.shape[1])
    split = fibres(columns, [len(part) for part in parts], mode)
    return np.einsum("uns,us->ns", split, others.conj())


def narrow_root(columns: Array) -> Array:
    """L with ``L Lᴴ = columns columnsᴴ``, and no more columns than rows."""
    return adjoint(np.asarray(np.linalg.qr(adjoint(columns), mode="r")))
