"""What every matrix family provides."""

from abc import ABC, abstractmethod

import numpy as np

from .. import checks
from ..covariance import WHITE, Covariance
from ..fields import Array, Field
from ..state_evolution.linear_steps import LinearStep


class Matrix(ABC):
    """A law of n by m matrices.

    :meth:`sample` and :meth:`entry_variances` are enough for predictions by averaging;
    :meth:`linear_step` adds the large-system formulas.
    """

    is_complex = False
    column_covariance = WHITE
    """Θ in ``A = A₀ Θ^½``, where :meth:`linear_step` describes A₀."""

    @property
    def is_self_averaging(self) -> bool:
        """Whether enough entries act together for a large-system formula to hold."""
        return True

    def __init__(self, n: int, m: int) -> None:
        self.n, self.m = checks.count("n", n), checks.count("m", m)

    @abstractmethod
    def sample(self, rng: np.random.Generator, field: Field) -> Array:
        """Draw one matrix."""

    def sample_weighted(
        self, rng: np.random.Generator, field: Field, snr: float
    ) -> tuple[Array, float]:
        """A draw and its importance weight, for families whose rare draws matter at this SNR."""
        return self.sample(rng, field), 1.0

    def sample_mixed(self, rng: np.random.Generator, field: Field) -> Array:
        """Draw for a non-linear output, where the left singular vectors matter too."""
        return self.sample(rng, field)

    def entry_variances(self) -> Array:
        """``E|A_ki|²``, in any shape that broadcasts to (n, m)."""
        return np.array(1 / self.n)

    def column_energies(self, row_weights: Array) -> Array:
        """``E Σ_k row_weights[k] |A_ki|²``, in a shape that broadcasts to (m,)."""
        weighted = np.atleast_2d(self.entry_variances() * row_weights[..., None])
        return self.n * weighted.mean(axis=0)

    def signal_energy(self, prior: Covariance) -> float:
        """``E‖A x‖²``. Families with correlated columns override this."""
        return self.m * float(np.mean(self.column_energies(WHITE.values) * prior.diagonal))

    def linear_step(self, noise: Covariance, noise_var: Array, n: Array) -> LinearStep | None:
        """State evolution's view of the whitened matrix, or None if it is not right-invariant.

        ``noise_var`` and ``n`` have one entry per point of a curve; only :class:`IID` is ever
        given row counts other than its own.
        """
        return None

    def with_rows(self, n: int) -> "Matrix":
        """The same family with n rows, and the same ``E‖A x‖²``."""
        raise ValueError(
            f"n cannot be varied for {self!r}: it does not say which rows to add or drop; "
            "use matrices.IID, RowOrthogonal or PartialDFT, or make one model per size"
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.n} by {self.m})"
