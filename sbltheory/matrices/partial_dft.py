"""Random rows of the DFT matrix."""

import numpy as np

from ..fields import Array, Field
from .base import Matrix
from .spectrum import RowOrthogonal

_COMB_SHARE = 0.25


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
        return self._rows(rng.choice(self.m, self.n, replace=False))

    def sample_weighted(
        self, rng: np.random.Generator, field: Field, snr: float
    ) -> tuple[Array, float]:
        """Rows that all lie on one comb make some columns equal: draw such sets more often."""
        spacings = np.arange(2, self.m // self.n + 1)
        spacings, taken = spacings[self.m % spacings == 0], np.arange(self.n)
        chances = spacings * np.prod(
            (self.m // spacings[:, None] - taken) / (self.m - taken), axis=1
        )
        matters = chances > 1e-5 / snr
        spacings, chances = spacings[matters], chances[matters]
        if not spacings.size:
            return super().sample_weighted(rng, field, snr)
        spacing = rng.choice(spacings) if rng.random() < _COMB_SHARE else 1
        rows = rng.integers(spacing) + spacing * rng.choice(
            self.m // spacing, self.n, replace=False
        )
        on_comb = np.ptp(rows % spacings[:, None], axis=1) == 0
        return self._rows(rows), 1 / (1 - _COMB_SHARE + _COMB_SHARE * np.mean(on_comb / chances))

    def _rows(self, rows: Array) -> Array:
        columns = np.arange(self.m)
        roots = np.exp(-2j * np.pi * columns / self.m) / np.sqrt(self.n)
        return roots[np.outer(np.sort(rows), columns) % self.m]

    def with_rows(self, n: int) -> Matrix:
        return PartialDFT(n, self.m)
