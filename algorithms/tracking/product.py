"""A Kronecker product for the trackers that only multiply by their matrix."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from sbltheory import checks
from sbltheory.fields import Array
from sbltheory.numerics.tensors import khatri_rao, kron_apply


class ProductRows:
    """The ``seen`` rows of a product. It stands in for an array in ``A @ x`` and ``y @ A``."""

    ndim = 2
    __array_ufunc__ = None  # so that NumPy leaves y @ A to this class

    def __init__(self, factors: Sequence[Array], seen: Array) -> None:
        self.factors, self.seen, self.dtype = factors, seen, factors[0].dtype
        self.shape = int(seen.sum()), int(np.prod([factor.shape[1] for factor in factors]))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, mask: Array) -> "ProductRows":
        seen = self.seen.copy()
        seen[self.seen] = mask
        return ProductRows(self.factors, seen)

    def __matmul__(self, x: Array) -> Array:
        return kron_apply(self.factors, x[:, None])[self.seen, 0]

    def __rmatmul__(self, y: Array) -> Array:
        whole = np.zeros((len(self.seen), 1), y.dtype)
        whole[self.seen, 0] = y
        return kron_apply([factor.T for factor in self.factors], whole)[:, 0]

    @cached_property
    def array(self) -> Array:
        checks.dense_size("the Kronecker product", self.shape)
        index = np.unravel_index(np.flatnonzero(self.seen), [len(A) for A in self.factors])
        parts = [factor[rows].T for factor, rows in zip(self.factors, index, strict=True)]
        return np.ascontiguousarray(khatri_rao(parts, len(self)).T)


def entrywise(function: Callable[[Array], Array], A: Any) -> Any:
    """For a function that keeps products, as ``|a b|² = |a|² |b|²``."""
    if isinstance(A, ProductRows):
        return ProductRows([function(factor) for factor in A.factors], A.seen)
    return function(A)


def column_sums(A: Any) -> Array:
    return np.ones(len(A)) @ A
