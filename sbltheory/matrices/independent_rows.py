"""Independent Gaussian rows, each with its own covariance ``C_k = E[rowᴴ row]``."""

from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..covariance import Covariance
from ..fields import Array, Field, abs2, normal
from .base import Matrix

_LEAST_ENTRIES = 12


class IndependentRows(Matrix):
    """The operations on the C_k that the general deterministic equivalent needs.

    Arguments and results named S, T are Hermitian m by m matrices; 1-D stands for diagonal.
    """

    @abstractmethod
    def combine(self, weights: Array) -> Array:
        """``Σ_k weights[k] C_k``."""

    @abstractmethod
    def traces(self, T: Array) -> Array:
        """``tr(C_k T)`` for each k."""

    @abstractmethod
    def pair_traces(self, S: Array, T: Array) -> Array:
        """``Re tr(C_k S C_l T)``, n by n."""

    @abstractmethod
    def quadratic_forms(self, columns: Array) -> Array:
        """``uᴴ C_k u`` for each k and each column u."""

    @property
    def is_self_averaging(self) -> bool:
        """The relative bias of the equivalent is about one over the entries that count per line."""
        identity = np.ones(self.m)
        rows = self.traces(identity) ** 2, self.squared_norms()
        variances = self.entry_variances()
        columns = variances.sum(axis=0) ** 2, (variances**2).sum(axis=0)
        return all(
            np.mean(squares[total > 0] / total[total > 0]) < 1 / _LEAST_ENTRIES
            for total, squares in (rows, columns)
        )

    @abstractmethod
    def squared_norms(self) -> Array:
        """``tr(C_k²)`` for each k."""

    def signal_energy(self, prior: Covariance) -> float:
        return prior.trace_with(self.combine(np.ones(self.n)))


class VarianceProfile(IndependentRows):
    """Independent Gaussian entries with ``E|A_ki|² = variances[k, i]``; zeros are allowed."""

    def __init__(self, variances: ArrayLike) -> None:
        self.variances = checks.powers("variance profile", variances, [2])
        super().__init__(*self.variances.shape)

    def sample(self, rng: np.random.Generator, field: Field) -> Array:
        return np.sqrt(self.variances) * normal(rng, (self.n, self.m), field)

    def entry_variances(self) -> Array:
        return self.variances

    def combine(self, weights: Array) -> Array:
        return weights @ self.variances

    def squared_norms(self) -> Array:
        return (self.variances**2).sum(axis=1)

    def traces(self, T: Array) -> Array:
        return self.variances @ (T if T.ndim == 1 else T.diagonal().real)

    def pair_traces(self, S: Array, T: Array) -> Array:
        if S.ndim == T.ndim == 2:
            return self.variances @ (S * T.T).real @ self.variances.T
        s, t = (M if M.ndim == 1 else M.diagonal().real for M in (S, T))
        return (self.variances * (s * t)) @ self.variances.T

    def quadratic_forms(self, columns: Array) -> Array:
        if columns.ndim == 1:
            return self.variances * columns**2
        return self.variances @ abs2(columns)


class RowCovariances(IndependentRows):
    """Row k is Gaussian with ``E[rowᴴ row] = covariances[k]``; the shape is (n, m, m)."""

    def __init__(self, covariances: ArrayLike) -> None:
        self.covariances = checks.array("covariances", covariances, [3])
        self._rows = [
            Covariance.checked(f"covariances[{k}]", C) if C.any() else Covariance(np.zeros(()))
            for k, C in enumerate(self.covariances)
        ]
        self.is_complex = np.iscomplexobj(self.covariances)
        super().__init__(*self.covariances.shape[:2])

    def sample(self, rng: np.random.Generator, field: Field) -> Array:
        white = normal(rng, (self.n, self.m, 1), field)
        return np.array([C.colour(z)[:, 0] for C, z in zip(self._rows, white, strict=True)]).conj()

    def entry_variances(self) -> Array:
        return self.covariances.diagonal(axis1=1, axis2=2).real

    def combine(self, weights: Array) -> Array:
        return np.tensordot(weights, self.covariances, 1)

    def squared_norms(self) -> Array:
        return abs2(self.covariances).sum(axis=(1, 2))

    def traces(self, T: Array) -> Array:
        if T.ndim == 1:
            return self.entry_variances() @ T
        return (self.covariances.reshape(self.n, -1) @ T.T.ravel()).real

    def pair_traces(self, S: Array, T: Array) -> Array:
        left = (self.covariances @ S).reshape(self.n, -1)
        right = (self.covariances @ T).swapaxes(1, 2).reshape(self.n, -1)
        return (left @ right.T).real

    def quadratic_forms(self, columns: Array) -> Array:
        return np.sum(columns.conj() * (self.covariances @ columns), axis=1).real
