"""Random rows of the DFT matrix."""

import numpy as np

from ..fields import Array, Field
from .base import Matrix
from .spectrum import RowOrthogonal


class PartialDFT(Matrix):
    """n distinct random rows of the m-point DFT, with entries of modulus ``1 / sqrt(n)``.

    It has the spectrum of :class:`RowOrthogonal`, but behaves like it only when all components
    have one variance.
    """

    is_complex = True

    def __init__(self, n: int, m: int) -> None:
        super().__init__(n, m)
        self.same_spectrum = RowOrthogonal(n, m)

    def sample(self, rng: np.random.Generator, field: Field) -> Array:
        rows = np.sort(rng.choice(self.m, self.n, replace=False))
        columns = np.arange(self.m)
        roots = np.exp(-2j * np.pi * columns / self.m) / np.sqrt(self.n)
        return roots[np.outer(rows, columns) % self.m]

    def with_rows(self, n: int) -> Matrix:
        return PartialDFT(n, self.m)
