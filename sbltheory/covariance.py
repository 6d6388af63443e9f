"""One type for every covariance: a multiple of the identity, a diagonal or a full matrix."""

from collections.abc import Collection
from functools import cached_property
from typing import Any, Self

import numpy as np

from . import checks
from .fields import Array, adjoint
from .numerics.svd import thin_svd

# Room for covariances that were computed or stored in single precision.
_ROUNDING = 1e-6


class Covariance:
    """A positive semi-definite matrix held as a number, a diagonal or a 2-D array."""

    def __init__(self, values: Array) -> None:
        if values.ndim == 2 and np.count_nonzero(values) == np.count_nonzero(values.diagonal()):
            values = values.diagonal().real
        self.values = values
        self.is_diagonal = values.ndim < 2
        self.is_complex = np.iscomplexobj(values)
        self.diagonal: Array = values if self.is_diagonal else values.diagonal().real

    @classmethod
    def checked(cls, name: str, value: Any, ndim: Collection[int] = (1, 2)) -> Self:
        """Build from a user's argument, which must be a valid, non-zero covariance."""
        values = checks.array(name, value, ndim)
        if 1 in ndim and (values.ndim == 1 or 1 in values.shape):
            return cls(checks.powers(name, values, [1]))
        if values.shape[0] != values.shape[1]:
            raise ValueError(f"{name} must be square, got shape {values.shape}")
        scale = np.sqrt(checks.powers(f"the diagonal of {name}", values.diagonal().real, [1]))
        slack = _ROUNDING * np.outer(scale, scale)
        if (np.abs(values - adjoint(values)) > slack).any():
            raise ValueError(f"{name} must be symmetric (Hermitian if complex)")
        covariance = cls((values + adjoint(values)) / 2)
        if not covariance.is_diagonal:
            eigenvalues = covariance._correlation_eigen[0]
            if eigenvalues[0] < -_ROUNDING * eigenvalues[-1] or values[scale == 0].any():
                raise ValueError(
                    f"{name} must be positive semi-definite: an eigenvalue is negative"
                )
        return covariance

    @cached_property
    def is_flat(self) -> bool:
        """Whether this is a multiple of the identity."""
        return self.is_diagonal and bool(self.values.min() == self.values.max())

    @cached_property
    def _correlation_eigen(self) -> tuple[Array, Array]:
        scale = np.sqrt(np.where(self.diagonal > 0, self.diagonal, 1))
        eigenvalues, vectors = np.linalg.eigh(self.values / np.outer(scale, scale))
        return eigenvalues, vectors

    @cached_property
    def _factor(self) -> Array:
        """L with L Lᴴ = this. Factoring the correlations keeps each component's own units."""
        if self.is_diagonal:
            return np.sqrt(self.values)
        eigenvalues, vectors = self._correlation_eigen
        rounding = len(eigenvalues) * np.finfo(float).eps * eigenvalues[-1]
        roots = np.sqrt(np.where(eigenvalues > rounding, eigenvalues, 0))
        return np.sqrt(self.diagonal)[:, None] * vectors * roots

    @cached_property
    def _eigen(self) -> tuple[Array, Array]:
        left, singular_values, _ = thin_svd(self._factor)
        return singular_values**2, left

    @property
    def eigenvalues(self) -> Array:
        """In the order of the axes that :meth:`to_axes` uses."""
        return self.values if self.is_diagonal else self._eigen[0]

    @property
    def axes(self) -> Array:
        """The eigenvectors of a full matrix, as columns."""
        return self._eigen[1]

    def to_axes(self, columns: Array) -> Array:
        """Coordinates along the eigenvectors, in which the components are uncorrelated."""
        return columns if self.is_diagonal else adjoint(self.axes) @ columns

    def from_axes(self, columns: Array) -> Array:
        """The inverse of :meth:`to_axes`."""
        return columns if self.is_diagonal else self.axes @ columns

    def colour(self, columns: Array) -> Array:
        """``L @ columns``: turns white columns into ones with this covariance."""
        return self._factor[..., None] * columns if self.is_diagonal else self._factor @ columns

    def after(self, matrix: Array) -> Array:
        """``matrix @ L``: the matrix as it acts on white coordinates."""
        return matrix * self._factor if self.is_diagonal else matrix @ self._factor

    def whiten(self, columns: Array) -> Array:
        """Turn columns with this (non-singular) covariance into white ones. May not copy."""
        if self is WHITE:
            return columns
        return self.to_axes(columns) / np.sqrt(self.eigenvalues)[..., None]

    def log_det(self, size: int) -> float:
        """ln det, which is -inf when singular."""
        with np.errstate(divide="ignore"):
            return size * float(np.log(self.eigenvalues).mean())

    def trace_with(self, hermitian: Array) -> float:
        """``tr(hermitian @ this)``, where a 1-D argument stands for a diagonal matrix."""
        if hermitian.ndim == 1:
            return float(np.sum(hermitian * self.diagonal))
        if self.is_diagonal:
            return self.trace_with(hermitian.diagonal().real)
        return float(np.vdot(hermitian, self.values).real)


WHITE = Covariance(np.ones(()))


class Outer(Covariance):
    """``v vᴴ`` for reading off energies, without forming it: a mean's part of ``E[x xᴴ]``."""

    is_diagonal = False

    def __init__(self, vector: Array) -> None:
        self.vector, self.diagonal = vector, np.abs(vector) ** 2

    def after(self, matrix: Array) -> Array:
        return (matrix * self.vector).sum(axis=1, keepdims=True)

    def trace_with(self, hermitian: Array) -> float:
        if hermitian.ndim == 1:
            return super().trace_with(hermitian)
        return float(np.sum(self.vector.conj() * self.after(hermitian)[:, 0]).real)
