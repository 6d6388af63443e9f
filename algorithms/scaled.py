"""A matrix with rescaled columns, for the methods whose results must not depend on their units."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sbltheory.fields import Array, adjoint
from sbltheory.numerics.svd import SVD

from .gram import FactoredGram, IterativeGram
from .operators import READABLE_ENTRIES, DenseMap, OperatorMap

if TYPE_CHECKING:
    from .prepared import PreparedMatrix


class ScaledMatrix:
    """B holds the columns of ``A diag(scales)`` whose scale is not 0: ``B u = A expand(u)``."""

    def __init__(self, source: DenseMap | OperatorMap, scales: Array) -> None:
        self._source, self.scales = source, scales
        self.kept = slice(None) if scales.all() else np.flatnonzero(scales)
        self._factors = scales[self.kept, None]
        self.n, self.m = source.shape[0], len(self._factors)
        self.is_wide = self.n <= self.m
        self.uses_entries = isinstance(source, DenseMap) or self.n * len(scales) <= READABLE_ENTRIES

    def expand(self, columns: Array, power: int = 1) -> Array:
        """From (m, k) coefficients of B to those of A; variances take ``power=2``."""
        full = np.zeros((len(self.scales), columns.shape[1]), columns.dtype)
        full[self.kept] = self._factors**power * columns
        return full

    def reduce(self, columns: Array, power: int = 1) -> Array:
        """The inverse of :meth:`expand`."""
        return columns[self.kept] / self._factors**power

    @cached_property
    def all_entries(self) -> Array:
        """``A diag(scales)``, with the columns that B leaves out."""
        return self._source.dense() * self.scales

    @cached_property
    def entries(self) -> Array:
        return self.all_entries[:, self.kept]

    def apply_all(self, columns: Array) -> Array:
        """Like a product with ``all_entries``, which is not formed."""
        return self._source.apply(self.scales[:, None] * columns)

    def apply_all_adjoint(self, columns: Array) -> Array:
        return self.scales[:, None] * self._source.apply_adjoint(columns)

    @cached_property
    def svd(self) -> SVD:
        """The plain one, since the scales leave no small columns to take care of."""
        return SVD(*np.linalg.svd(self.entries, full_matrices=False))

    def apply(self, columns: Array) -> Array:
        if self.uses_entries:
            return self.entries @ columns
        return self._source.apply(self.expand(columns))

    def apply_adjoint(self, columns: Array) -> Array:
        if self.uses_entries:
            return adjoint(adjoint(columns) @ self.entries)
        return self.apply_all_adjoint(columns)[self.kept]

    def _apply_gram(self, columns: Array) -> Array:
        if self.is_wide:
            return self.apply(self.apply_adjoint(columns))
        return self.apply_adjoint(self.apply(columns))

    @cached_property
    def gram(self) -> FactoredGram | IterativeGram:
        """The smaller of B Bᴴ and Bᴴ B."""
        if self.uses_entries:
            B = self.entries
            return FactoredGram(B @ adjoint(B) if self.is_wide else adjoint(B) @ B)
        is_complex = self._source.is_complex
        size = min(self.n, self.m)
        return IterativeGram(self._apply_gram, size, "complex" if is_complex else "real")


class UnitColumns(ScaledMatrix):
    """Each non-zero column scaled to norm 1; a zero column has the scale 0."""

    def __init__(self, source: DenseMap | OperatorMap, energies: Array) -> None:
        seen = energies > 0
        self.norms = np.sqrt(np.where(seen, energies, energies.max() or 1.0))
        """Those of the columns of A, with the largest in place of 0, so that they can divide."""
        super().__init__(source, seen / self.norms)

    @cached_property
    def prepared(self) -> "PreparedMatrix":
        """All the columns, without making a sparse matrix or an operator dense."""
        from .prepared import PreparedMatrix

        if isinstance(self._source, DenseMap):
            return PreparedMatrix(self.all_entries)
        from scipy.sparse.linalg import LinearOperator

        operator = LinearOperator(
            self._source.shape,
            lambda x: self.apply_all(x.reshape(-1, 1)),
            lambda y: self.apply_all_adjoint(y.reshape(-1, 1)),
            dtype=complex if self._source.is_complex else float,
        )
        matrix = PreparedMatrix(operator)
        matrix.column_energies = (self.scales > 0).astype(float)
        return matrix
