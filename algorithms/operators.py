"""Dense arrays, sparse matrices and linear operators behind one interface, with white noise."""

from functools import cached_property
from typing import Any

import numpy as np

from sbltheory import checks
from sbltheory.covariance import Covariance
from sbltheory.fields import Array, Field, abs2, adjoint, normal
from sbltheory.matrices import KroneckerProduct

# An operator up to this size is read entry by entry where exact values are wanted.
READABLE_ENTRIES = 2**23
_PROBES = 64
# Room for operators that work in single precision.
_ADJOINT_TOLERANCE = 1e-4


class DenseMap:
    """An array, or anything that NumPy turns into one."""

    def __init__(self, A: Any) -> None:
        self.array = checks.array("A", A, [2])
        checks.matrix_scale("A", self.array)
        self.shape, self.is_complex = self.array.shape, np.iscomplexobj(self.array)

    def whiten(self, noise: Covariance) -> None:
        self.array = noise.whiten(self.array)
        self.is_complex = np.iscomplexobj(self.array)

    def apply(self, columns: Array) -> Array:
        return self.array @ columns

    def apply_adjoint(self, columns: Array) -> Array:
        return adjoint(adjoint(columns) @ self.array)

    def energies(self, axis: int) -> Array:
        if self.is_complex:
            return abs2(self.array).sum(axis=axis)
        return np.einsum("ij,ij->" + "ji"[axis], self.array, self.array)

    def dense(self) -> Array:
        return self.array


class OperatorMap:
    """Anything with ``shape``, ``matvec`` and ``rmatvec``: a SciPy or PyLops operator."""

    noise: Covariance | None

    def __init__(self, A: Any) -> None:
        self.source, self.noise = A, None
        self.shape = tuple(checks.counts("the shape of A", A.shape, [1]).tolist())
        self._check()

    def _check(self) -> None:
        """A wrong adjoint would give wrong estimates without any sign of trouble."""
        rng = np.random.default_rng(0)
        n, m = self.shape
        try:
            outputs = self.source.matvec(np.ones(m)), self.source.rmatvec(np.ones(n))
        except NotImplementedError:
            raise ValueError("A is an operator without an adjoint; give it an rmatvec") from None
        self.is_complex = self._takes_complex = any(map(np.iscomplexobj, outputs)) or (
            np.dtype(getattr(self.source, "dtype", float)).kind == "c"
        )
        x, z = normal(rng, (m, 1), self._field), normal(rng, (n, 1), self._field)
        forward = checks.array("the output of A", self.apply(x), [2])
        back = checks.array("the output of the adjoint of A", self.apply_adjoint(z), [2])
        typical = np.linalg.norm(forward) + np.linalg.norm(back)
        if abs(np.sum(z.conj() * forward) - np.sum(back.conj() * x)) > _ADJOINT_TOLERANCE * typical:
            raise ValueError("A is not linear, or its rmatvec is not the adjoint of its matvec")

    @property
    def _field(self) -> Field:
        return "complex" if self.is_complex else "real"

    def whiten(self, noise: Covariance) -> None:
        self.noise = noise
        self.is_complex = self.is_complex or noise.is_complex

    def _product(self, columns: Array, is_adjoint: bool) -> Array:
        if np.iscomplexobj(columns) and not self._takes_complex:
            real, imaginary = (self._product(v, is_adjoint) for v in (columns.real, columns.imag))
            return real + 1j * imaginary
        # One fresh 1-D vector at a time: users' functions often assume that, and may write to it.
        function = self.source.rmatvec if is_adjoint else self.source.matvec
        dtype = complex if self._takes_complex else float
        result = np.empty((columns.shape[1], self.shape[is_adjoint]), dtype)
        for row, column in zip(result, columns.T, strict=True):
            row[:] = np.ravel(function(np.array(column, dtype)))
        return result.T

    def apply(self, columns: Array) -> Array:
        product = self._product(columns, False)
        return product if self.noise is None else self.noise.whiten(product)

    def apply_adjoint(self, columns: Array) -> Array:
        if self.noise is not None:
            columns = self.noise.from_axes(columns / np.sqrt(self.noise.eigenvalues)[..., None])
        return self._product(columns, True)

    def energies(self, axis: int) -> Array:
        if np.prod(self.shape) <= READABLE_ENTRIES:
            return abs2(self.dense()).sum(axis=axis)
        rng, product = np.random.default_rng(0), (self.apply_adjoint, self.apply)[axis]
        total, squares = np.zeros((2, self.shape[1 - axis]))
        for _ in range(_PROBES):
            probe = normal(rng, (self.shape[axis], 1), self._field)
            sample = abs2(product(probe / abs(probe))[:, 0])
            total += sample
            squares += sample**2
        mean = total / _PROBES
        # A spread that the sampling error explains is no spread.
        error = np.mean(squares / _PROBES - mean**2) / (_PROBES - 1)
        if mean.var() < 1.2 * error:
            return np.where(mean > 0, mean.mean(), 0)
        return mean

    def dense(self) -> Array:
        return self._dense

    @cached_property
    def _dense(self) -> Array:
        n, m = self.shape
        if n * m > checks.MAX_DENSE_ENTRIES:
            raise ValueError(
                f"this method needs the entries of A, and {n} by {m} is over the limit of "
                f'{checks.MAX_DENSE_ENTRIES:,}; "auto" needs only products with A'
            )
        return self._entries()

    def _entries(self) -> Array:
        n, m = self.shape
        return adjoint(self.apply_adjoint(np.eye(n))) if n < m else self.apply(np.eye(m))


class SparseMap(OperatorMap):
    """A SciPy sparse matrix or array."""

    def __init__(self, A: Any) -> None:
        if len(A.shape) != 2 or 0 in A.shape:
            raise ValueError(f"A must be 2-D and not empty, got shape {A.shape}")
        self.shape, self.noise, self.is_complex = A.shape, None, np.iscomplexobj(A)
        self.source = A.astype(complex if self.is_complex else float).tocsr()
        if not np.isfinite(self.source.data).all():
            raise ValueError("A must be finite, with no NaN or inf")
        self._adjoint = self.source.conj().T.tocsr()

    def _product(self, columns: Array, is_adjoint: bool) -> Array:
        return (self._adjoint if is_adjoint else self.source) @ columns

    def energies(self, axis: int) -> Array:
        if self.noise is not None and not self.noise.is_diagonal:
            return super().energies(axis)
        n, m = self.shape
        squares = abs(self.source).power(2)
        weights = np.ones(n) / (1 if self.noise is None else self.noise.values)
        return weights * (squares @ np.ones(m)) if axis else squares.T @ weights

    def _entries(self) -> Array:
        array = self.source.toarray()
        return array if self.noise is None else self.noise.whiten(array)


class KroneckerMap(OperatorMap):
    """A ``KroneckerProduct``: all columns in one pass per factor, and exact energies."""

    def __init__(self, A: KroneckerProduct) -> None:
        self.source, self.shape, self.noise, self.is_complex = A, A.shape, None, A.is_complex

    def _product(self, columns: Array, is_adjoint: bool) -> Array:
        return (self.source.H if is_adjoint else self.source) @ columns

    def energies(self, axis: int) -> Array:
        if self.noise is not None and not self.noise.is_diagonal:
            return super().energies(axis)
        weights = np.ones(()) / (1 if self.noise is None else self.noise.values)
        if axis:
            return weights * self.source.H.column_energies(np.ones(()))
        return self.source.column_energies(weights)

    def _entries(self) -> Array:
        return self.source.array if self.noise is None else self.noise.whiten(self.source.array)


def linear_map(A: Any) -> DenseMap | OperatorMap:
    """The wrapper that suits A."""
    if isinstance(A, KroneckerProduct):
        return KroneckerMap(A)
    if hasattr(A, "tocsr"):
        return SparseMap(A)
    return OperatorMap(A) if hasattr(A, "matvec") else DenseMap(A)
