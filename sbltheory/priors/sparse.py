"""Exactly k non-zero components."""

import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..fields import Array
from .base import Prior
from .bernoulli_gaussian import BernoulliGaussian


class Sparse(BernoulliGaussian):
    """Exactly ``k`` Gaussian components, at uniformly random places; the rest are zero.

    Sampling and the oracle use exactly k. Message passing sees one component at a time, for
    which this is the Bernoulli-Gaussian law of rate k / m.

    >>> Sparse(10).for_size(200).rate
    0.05
    """

    def __init__(self, k: int, variances: ArrayLike = 1.0) -> None:
        # The rate is that of m = k until `for_size` gives m.
        Prior.__init__(self, variances)
        self.k = checks.count("k", k)
        self._set_rate(1.0)

    def for_size(self, m: int) -> Self:
        if self.k > m:
            raise ValueError(f"prior has k = {self.k} non-zeros, but the matrix has {m} columns")
        sized = copy.copy(super().for_size(m))
        sized._set_rate(self.k / m)
        vars(sized).pop("covariance", None)
        return sized

    def with_rate(self, rate: float, m: int) -> Prior:
        k = checks.fraction("rate", rate) * m
        if abs(k - round(k)) > 1e-9 * k:
            raise ValueError(
                f"rate {rate:g} gives {k:g} non-zeros of {m}, and Sparse needs a whole number; "
                "use BernoulliGaussian for any rate"
            )
        return Sparse(round(k), self.variances)

    def sample_support(self, rng: np.random.Generator, m: int) -> Array:
        return rng.permutation(m) < self.k

    def support_size_law(self, m: int) -> Array:
        return (np.arange(m + 1) == self.k).astype(float)

    def __repr__(self) -> str:
        return f"Sparse(k={self.k}, {self._describe_variances()})"
