"""The trace lemma, with its exact finite-size variance."""

from numpy.typing import ArrayLike

from .. import checks
from ..fields import KAPPA, Field, abs2, adjoint
from ..model import choose_field


def quadratic_form(
    B: ArrayLike, *, fourth_moment: float | None = None, field: Field | None = None
) -> tuple[float, float]:
    """Mean and variance of ``zᴴ B z / m`` for a Hermitian m by m matrix B.

    The entries of z are independent with mean 0 and variance 1, and circular if complex.
    ``fourth_moment`` is ``E|z|⁴``, by default the Gaussian one.

    >>> quadratic_form([[1.0, 0.0], [0.0, 1.0]])
    (1.0, 1.0)
    """
    matrix = checks.array("B", B, [2])
    m = len(matrix)
    if matrix.shape != (m, m) or abs2(matrix - adjoint(matrix)).sum() > 1e-12 * abs2(matrix).sum():
        raise ValueError(f"B must be square and Hermitian; it has shape {matrix.shape}")
    pairings = 1 / KAPPA[choose_field(field, B=matrix.dtype.kind == "c")]
    fourth = (
        1 + pairings if fourth_moment is None else checks.number("fourth_moment", fourth_moment)
    )
    if fourth < 1:
        raise ValueError(f"fourth_moment must be at least 1 at unit variance, got {fourth:g}")
    diagonal = matrix.diagonal().real
    variance = pairings * abs2(matrix).sum() + (fourth - 1 - pairings) * (diagonal @ diagonal)
    return float(diagonal.mean()), max(float(variance), 0.0) / m**2
