"""A matrix that remembers its factorisations."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from sbltheory import checks
from sbltheory.covariance import WHITE, Covariance
from sbltheory.fields import Array, abs2, adjoint
from sbltheory.model import split_noise_covariance
from sbltheory.numerics.svd import SVD, thin_svd
from sbltheory.posterior import GaussianPosterior


class PreparedMatrix:
    """Pass this to ``solve`` in place of A, so that many calls share one factorisation.

    With ``noise_cov`` (n by n, or its diagonal) the noise is coloured. ``solve`` then whitens A
    and y; a ``noise_var`` given there scales the covariance to that mean diagonal entry.
    """

    def __init__(self, A: ArrayLike, *, noise_cov: ArrayLike | None = None) -> None:
        array = checks.array("A", A, [2])
        self.n, self.m = array.shape
        self.noise_var: float | None = None
        self.noise_shape = WHITE
        if noise_cov is not None:
            self.noise_var, self.noise_shape = split_noise_covariance(noise_cov, self.n)
            array = self.noise_shape.whiten(array)
        self.whitened = array
        self._posterior: GaussianPosterior | None = None

    def apply(self, columns: Array) -> Array:
        """The whitened matrix times (m, k) columns."""
        return self.whitened @ columns

    def apply_adjoint(self, columns: Array) -> Array:
        """Its adjoint times (n, k) columns."""
        return adjoint(adjoint(columns) @ self.whitened)

    @cached_property
    def column_energies(self) -> Array:
        """The squared norm of each whitened column."""
        return abs2(self.whitened).sum(axis=0)

    @cached_property
    def svd(self) -> SVD:
        """Of the whitened matrix."""
        return thin_svd(self.whitened)

    def posterior(self, prior: Covariance) -> GaussianPosterior:
        """The Gaussian posterior, kept for as long as the prior stays the same."""
        last = self._posterior
        if last is None or not np.array_equal(last.prior.values, prior.values):
            last = self._posterior = GaussianPosterior(self.whitened, prior)
        return last
