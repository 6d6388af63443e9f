"""Right-invariant matrices: given singular values, uniformly random right vectors."""

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..covariance import Covariance
from ..fields import Array, Field, adjoint, normal
from ..numerics.scale_rule import ScaleRule
from ..numerics.svd import thin_svd
from ..state_evolution.linear_steps import SpectrumStep
from .base import Matrix


class Spectrum(Matrix):
    """``A = diag(singular_values) Vᴴ`` with Haar V.

    A has one row per singular value; give ``n`` for more rows, which are then zero. Under white
    noise the left vectors change nothing; under a non-linear output they are Haar too.
    """

    def __init__(self, singular_values: ArrayLike, m: int, *, n: int | None = None) -> None:
        values = checks.powers("singular_values", singular_values, [1])
        super().__init__(len(values) if n is None else n, m)
        if len(values) > min(self.n, self.m):
            raise ValueError(
                f"singular_values has {len(values)} entries, but a matrix with {self.n} rows "
                f"and {self.m} columns has only {min(self.n, self.m)}"
            )
        checks.dense_size("the spectrum", (self.n, 10))
        self.singular_values = np.pad(values, (0, self.n - len(values)))

    def sample(self, rng: np.random.Generator, field: Field) -> Array:
        rank = min(self.n, self.m)
        rows = np.pad(adjoint(_haar(rng, self.m, rank, field)), [(0, self.n - rank), (0, 0)])
        return self.singular_values[:, None] * rows

    def sample_mixed(self, rng: np.random.Generator, field: Field) -> Array:
        rank = min(self.n, self.m)
        left = _haar(rng, self.n, rank, field) * self.singular_values[:rank]
        return left @ adjoint(_haar(rng, self.m, rank, field))

    def entry_variances(self) -> Array:
        return self.singular_values[:, None] ** 2 / self.m

    def linear_step(self, noise: Covariance, noise_var: Array, n: Array) -> SpectrumStep:
        if noise.is_diagonal:
            gains = self.singular_values**2 / noise.diagonal
        else:
            gains = thin_svd(noise.whiten(np.diag(self.singular_values))).values ** 2
        return SpectrumStep(noise_var, ScaleRule(gains, self.m))


class RowOrthogonal(Spectrum):
    """Uniformly random orthogonal rows, with ``A Aᴴ = (m / n) I``; n is at most m."""

    def __init__(self, n: int, m: int) -> None:
        n, m = checks.count("n", n), checks.count("m", m)
        if n > m:
            raise ValueError(f"n must be at most m for orthogonal rows, got n = {n} and m = {m}")
        checks.dense_size("the spectrum", (n, 10))
        super().__init__(np.full(n, np.sqrt(m / n)), m)

    def with_rows(self, n: int) -> Matrix:
        return RowOrthogonal(n, self.m)


def _haar(rng: np.random.Generator, rows: int, columns: int, field: Field) -> Array:
    q, r = np.linalg.qr(normal(rng, (rows, columns), field))
    # Without the signs of R's diagonal, Q is not uniformly distributed.
    return q * np.sign(r.diagonal())
