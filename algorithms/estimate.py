"""What an estimator returns."""

from dataclasses import dataclass
from typing import Literal

from sbltheory.fields import Array, Field

Status = Literal["converged", "max_iter", "diverged"]


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """An estimate of x. ``mean`` and ``variance`` have a snapshot axis if y has one."""

    mean: Array
    variance: Array
    """The estimator's own belief about its error, per component."""
    prior_variances: Array
    """The variance of each component under the prior, given or learned."""
    noise_var: float
    method: str
    field: Field
    status: Status = "converged"
    iterations: int = 1
    log_evidence: float | None = None
    """ln p(y), for the methods that compute it."""
    history: list[Array] | None = None
    """With ``keep_history``: the mean after each iteration."""
    route: str | None = None
    """For ``"auto"``: one of vamp, gvamp, symbols, search, ridge, lmmse and empty."""

    def __repr__(self) -> str:
        route = f" by {self.route}" if self.route else ""
        return (
            f"{self.method}{route}: {self.status} at iteration {self.iterations}; "
            f"{len(self.mean)} components, noise_var {self.noise_var:.6g}, {self.field}"
        )
