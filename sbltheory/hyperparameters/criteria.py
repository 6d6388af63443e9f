"""What each tuning rule minimises, as a function of the covariance of the data.

With ``A = U diag(s) Vᴴ`` and ``z = Uᴴ y``, a kernel P enters only through
``C = diag(s) Vᴴ P V diag(s) + noise_var``. Each criterion is given the eigenvectors of C once, and
then costs little for every set of eigenvalues, the *spread*.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..errors import AssumptionError
from ..fields import Array, abs2, adjoint

# From the spread: the value, and on demand W with d value = Re tr(W dC), in the eigenbasis.
Evaluate = Callable[[Array], tuple[float, Callable[[], Array]]]
Criterion = Callable[[Array], Evaluate]

TUNINGS = ("eb", "sure-x", "sure-y", "cv", "gcv")


@dataclass(frozen=True, eq=False)
class Reduced:
    """A regression in the coordinates of A's non-zero singular values."""

    values: Array
    right: Array
    z: Array
    """Its columns' outer products add up to the second moment of one snapshot."""
    noise_var: float

    @property
    def matrix(self) -> Array:
        return self.values[:, None] * self.right

    def sure_weights(self, tuning: str) -> Array:
        """What a squared error in each coordinate of z costs."""
        rank, m = self.right.shape
        if tuning != "sure-x":
            return np.ones(rank)
        if rank < m:
            raise AssumptionError(
                f'"sure-x" needs {m} independent columns, but the rank is {rank}; "sure-y" and '
                '"eb" apply'
            )
        return self.values**-2.0


def evidence(z: Array, unknown_noise: tuple[int, float] | None = None) -> Criterion:
    """``zᴴC⁻¹z + ln det C``.

    Given n and the energy of y outside z, in units of the noise, C is first multiplied by
    whichever factor is best: the noise is then learned too.
    """

    def in_basis(vectors: Array) -> Evaluate:
        rotated = adjoint(vectors) @ z
        energies = abs2(rotated).sum(axis=1)

        def evaluate(spread: Array) -> tuple[float, Callable[[], Array]]:
            fit, factor = energies @ (1 / spread), 1.0
            if unknown_noise is not None:
                n, outside = unknown_noise
                factor = (fit + outside) / n
                fit = n * np.log(factor)

            def weights() -> Array:
                solved = rotated / spread[:, None]
                return np.diag(1 / spread) - solved @ adjoint(solved) / factor

            return fit + np.log(spread).sum(), weights

        return evaluate

    return in_basis


def stein(z: Array, costs: Array) -> Criterion:
    """``zᴴC⁻¹ΩC⁻¹z − 2 tr(ΩC⁻¹)`` with ``Ω = diag(costs)``.

    SURE is this times noise_var², plus the risk of least squares: leaving that out keeps all the
    digits at high SNR.
    """

    def in_basis(vectors: Array) -> Evaluate:
        rotated, metric = adjoint(vectors) @ z, (adjoint(vectors) * costs) @ vectors
        diagonal = metric.diagonal().real

        def evaluate(spread: Array) -> tuple[float, Callable[[], Array]]:
            inverse = 1 / spread[:, None]
            solved = inverse * rotated
            weighted = metric @ solved
            value = np.vdot(solved, weighted).real - 2 * diagonal @ inverse[:, 0]
            return value, lambda: 2 * inverse * (metric * inverse.T - weighted @ adjoint(solved))

        return evaluate

    return in_basis


def cross_validation(left: Array, y: Array, noise_var: float, *, generalised: bool) -> Criterion:
    """The mean squared error of each row when it is left out; GCV gives all the mean leverage."""
    (n, rank), z = left.shape, adjoint(left) @ y
    outside = (y - left @ z) * (n > rank)
    unused = np.maximum(1 - abs2(left).sum(axis=1), 0) * (n > rank)

    def pooled(values: Array) -> Array:
        return np.full(n, values.mean()) if generalised else values

    def in_basis(vectors: Array) -> Evaluate:
        axes, rotated = left @ vectors, adjoint(vectors) @ z
        loadings = abs2(axes)

        def evaluate(spread: Array) -> tuple[float, Callable[[], Array]]:
            solved = rotated / spread[:, None]
            slack = pooled(unused + loadings @ (noise_var / spread))[:, None]
            errors = (outside + noise_var * axes @ solved) / slack
            squares = abs2(errors).sum(axis=1)

            def weights() -> Array:
                back = adjoint(axes / (spread * slack))
                through_leverage = (back * pooled(squares)) @ (axes / spread)
                return 2 * noise_var / n * (through_leverage - back @ errors @ adjoint(solved))

            return squares.mean(), weights

        return evaluate

    return in_basis
