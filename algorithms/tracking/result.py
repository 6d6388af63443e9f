"""What ``track`` returns."""

from dataclasses import dataclass

from sbltheory.fields import Array, Field

from ..estimate import Status


@dataclass(frozen=True, eq=False, repr=False)
class Track:
    """Estimates of every state. The parameters are the last ones, or None if there are none."""

    mean: Array
    """Shape (T, m). Row t estimates x_t, whatever the lag."""
    variance: Array
    """The tracker's own belief about its error; NaN for the NLMS filters, which have none."""
    prior_variances: Array | None
    correlation: Array | None
    noise_var: float | None
    log_evidence: float
    """The sum of the one-step predictive log-densities: ln p(Y) for the exact filter."""
    method: str
    field: Field
    lag: int | None
    status: Status = "converged"
    iterations: int = 1
    """Passes over the data."""
    route: str | None = None
    """The model that ``"auto"`` trusted most at the last step."""

    def __repr__(self) -> str:
        steps, m = self.mean.shape
        route = f" by {self.route}" if self.route else ""
        noise = "" if self.noise_var is None else f", noise_var {self.noise_var:.6g}"
        return (
            f"{self.method}{route}: {self.status}; {steps} steps of {m} components, "
            f"lag {self.lag}{noise}, {self.field}"
        )
