"""What a deterministic equivalent gives at one noise level."""

from dataclasses import dataclass

from ..fields import Array, Field


@dataclass(frozen=True, eq=False, repr=False)
class Equivalent:
    """Large-system values for ``Σ = J⁻¹``, where ``J = Aᴴ (noise covariance)⁻¹ A + P⁻¹``.

    Scatters are standard deviations from one Gaussian or Haar matrix to the next, to leading
    order in the size.
    """

    mse: float
    """The mean of ``per_component``."""
    per_component: Array
    """The error variance of each entry of x, or of ``target @ x``."""
    log_det: float
    """ln det J; infinite if a prior variance or the noise is zero."""
    mutual_information: float
    """Between Gaussian x and y, in nats per snapshot."""
    scatter: float
    """Of ``mse``."""
    component_scatter: Array
    """Of each entry of ``per_component``."""
    stability: float
    """χ, below 1. The scatters grow like ``1 / sqrt(1 − χ)`` or faster as it nears 1."""
    field: Field

    def __repr__(self) -> str:
        return (
            f"Equivalent(mse={self.mse:.6g}, scatter={self.scatter:.2g}, "
            f"log_det={self.log_det:.6g}, {self.field})"
        )
