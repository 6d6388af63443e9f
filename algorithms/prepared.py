"""A matrix that remembers its factorisations."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sbltheory.covariance import WHITE, Covariance
from sbltheory.fields import Array, adjoint, normal
from sbltheory.model import split_noise_covariance
from sbltheory.numerics.svd import SVD, thin_svd
from sbltheory.posterior import GaussianPosterior

from .operators import DenseMap, linear_map
from .scaled import ScaledMatrix, UnitColumns

# Up to this order, a Gram matrix costs less than Lanczos iterations.
_SMALL_GRAM = 64
_LANCZOS_TOLERANCE = 1e-6


class PreparedMatrix:
    """Pass this to ``solve`` in place of A, so that many calls share one factorisation.

    A is an array, a SciPy sparse matrix, or a SciPy or PyLops ``LinearOperator``.
    With ``noise_cov`` (n by n, or its diagonal) the noise is coloured. ``solve`` then whitens A
    and y; a ``noise_var`` given there scales the covariance to that mean diagonal entry.
    Every attribute describes the whitened matrix.
    """

    def __init__(self, A: Any, *, noise_cov: ArrayLike | None = None) -> None:
        self._map = linear_map(A)
        self.n, self.m = self._map.shape
        self.noise_var: float | None = None
        self.noise_shape = WHITE
        if noise_cov is not None:
            self.noise_var, self.noise_shape = split_noise_covariance(noise_cov, self.n)
            self._map.whiten(self.noise_shape)
        self.is_complex = bool(self._map.is_complex)
        self.is_dense = isinstance(self._map, DenseMap)
        self._posterior: GaussianPosterior | None = None
        self._scaled: ScaledMatrix | None = None

    def __repr__(self) -> str:
        return f"PreparedMatrix({self.n} by {self.m}, {'complex' if self.is_complex else 'real'})"

    def apply(self, columns: Array) -> Array:
        """A times (m, k) columns."""
        return self._map.apply(columns)

    def apply_adjoint(self, columns: Array) -> Array:
        """Aᴴ times (n, k) columns."""
        return self._map.apply_adjoint(columns)

    @property
    def whitened(self) -> Array:
        """The entries. A sparse matrix or an operator is made dense, or refused if too large."""
        return self._map.dense()

    @cached_property
    def column_energies(self) -> Array:
        """Squared norms. Past 2²³ entries, an operator's are estimated from 64 random products."""
        return self._map.energies(axis=0)

    @cached_property
    def row_energies(self) -> Array:
        """Like ``column_energies``."""
        return self._map.energies(axis=1)

    @cached_property
    def is_zero(self) -> bool:
        """Whether y says nothing about x."""
        return not self.apply(normal(np.random.default_rng(0), (self.m, 1), "real")).any()

    def apply_gram(self, columns: Array) -> Array:
        """The smaller of A Aᴴ and Aᴴ A, times (min(n, m), k) columns."""
        if self.n <= self.m:
            return self.apply(self.apply_adjoint(columns))
        return self.apply_adjoint(self.apply(columns))

    @cached_property
    def largest_eigenvalue(self) -> float:
        """Of Aᴴ A. If found by iteration, it is rounded up by its tolerance of 1e-6."""
        size = min(self.n, self.m)
        if self.is_zero:
            return 0.0
        if "svd" in vars(self):
            return float(self.svd.values[0] ** 2)
        if size <= _SMALL_GRAM:
            gram = self.apply_gram(np.eye(size))
            return float(np.linalg.eigvalsh(gram + adjoint(gram))[-1] / 2)
        from scipy.sparse.linalg import LinearOperator, eigsh

        start = normal(np.random.default_rng(0), (size, 1), "real")
        # ARPACK's tolerance is absolute for small eigenvalues.
        scale = np.abs(self.apply_gram(start)).max()
        gram_operator = LinearOperator(
            (size, size),
            lambda vector: self.apply_gram(vector.reshape(size, 1)) / scale,
            dtype=complex if self.is_complex else float,
        )
        (value,), _ = eigsh(gram_operator, 1, v0=start[:, 0], tol=_LANCZOS_TOLERANCE)
        return float(scale * value * (1 + _LANCZOS_TOLERANCE))

    @cached_property
    def svd(self) -> SVD:
        """Needs the entries, as ``whitened`` does."""
        return thin_svd(self.whitened)

    def posterior(self, prior: Covariance) -> GaussianPosterior:
        """The Gaussian posterior, kept for as long as the prior stays the same."""
        last = self._posterior
        if last is None or not np.array_equal(last.prior.values, prior.values):
            last = self._posterior = GaussianPosterior(self.whitened, prior)
        return last

    def scaled(self, scales: Array) -> ScaledMatrix:
        """``A diag(scales)``, kept for as long as the scales stay the same."""
        last = self._scaled
        if last is None or not np.array_equal(last.scales, scales):
            last = self._scaled = ScaledMatrix(self._map, scales)
        return last

    @cached_property
    def unit_columns(self) -> UnitColumns:
        """A with its columns at norm 1, so that their units cannot matter."""
        return UnitColumns(self._map, self.column_energies)
