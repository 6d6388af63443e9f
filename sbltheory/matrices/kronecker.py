"""A fixed matrix that is held as its Kronecker factors."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..covariance import Covariance, Outer
from ..fields import Array, abs2, adjoint
from ..numerics.tensors import kron, kron_apply
from .base import Matrix
from .fixed import Fixed


class KroneckerProduct(Fixed):
    """``A_1 ⊗ ... ⊗ A_K``, used as given. The product is formed only where its entries are needed.

    It acts on tensors flattened in row-major order, as ``numpy.kron`` does, and serves as a SciPy
    linear operator.

    >>> A = KroneckerProduct([[[1, 2]], [[1, 0], [1, 1]]])
    >>> A, A @ [1, 0, 0, 1]
    (KroneckerProduct(1 by 2, 2 by 2), array([1., 3.]))
    """

    def __init__(self, factors: Sequence[ArrayLike]) -> None:
        if not isinstance(factors, list | tuple) or not factors:
            raise ValueError("factors must be a list of one or more matrices")
        self.factors = tuple(checks.array(f"factors[{k}]", A, [2]) for k, A in enumerate(factors))
        self.rows = tuple(len(factor) for factor in self.factors)
        self.columns = tuple(factor.shape[1] for factor in self.factors)
        self.exact = None
        self.is_complex = any(map(np.iscomplexobj, self.factors))
        self.dtype = np.dtype(complex if self.is_complex else float)
        self.shape = math.prod(self.rows), math.prod(self.columns)
        checks.dense_size("one column or row of the product", (max(self.shape), 1))
        Matrix.__init__(self, *self.shape)

    @cached_property
    def array(self) -> Array:  # type: ignore[override]
        """The product itself, which is refused if it is too large."""
        checks.dense_size("the Kronecker product", self.shape)
        product = kron(self.factors)
        product.flags.writeable = False
        return product

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.array, dtype, copy=copy)

    @cached_property
    def H(self) -> "KroneckerProduct":
        """The conjugate transpose."""
        return KroneckerProduct([adjoint(factor) for factor in self.factors])

    def __matmul__(self, x: ArrayLike) -> Array:
        """The product with a vector, or with a matrix of m rows."""
        values = np.asarray(x)
        if values.ndim not in (1, 2) or len(values) != self.m:
            raise ValueError(f"{self!r} has {self.m} columns, but x has shape {values.shape}")
        product = kron_apply(self.factors, values.reshape(self.m, -1))
        return product.reshape(self.n, *values.shape[1:])

    matvec = matmat = __matmul__

    def rmatvec(self, y: ArrayLike) -> Array:
        return self.H @ y

    rmatmat = rmatvec

    def column_energies(self, row_weights: Array) -> Array:
        weights = np.broadcast_to(row_weights, self.n)[:, None]
        return kron_apply([abs2(factor).T for factor in self.factors], weights)[:, 0]

    def signal_energy(self, prior: Covariance) -> float:
        if isinstance(prior, Outer):
            return float(abs2(self @ np.broadcast_to(prior.vector, self.m)).sum())
        if prior.is_diagonal:
            return prior.trace_with(self.column_energies(np.ones(())))
        return prior.trace_with(kron([adjoint(factor) @ factor for factor in self.factors]))

    def __repr__(self) -> str:
        return f"KroneckerProduct({', '.join(f'{len(A)} by {A.shape[1]}' for A in self.factors)})"
