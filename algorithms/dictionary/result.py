"""What a dictionary learner returns."""

from dataclasses import dataclass

from sbltheory.fields import Array, Field
from sbltheory.matrices import KroneckerProduct

from ..estimate import Status


@dataclass(frozen=True, eq=False, repr=False)
class LearnedDictionary:
    """Factors and coefficients. The order of the columns in a learned factor means nothing."""

    factors: list[Array]
    """Learned columns have length 1 and a positive largest entry. Known ones are as given."""
    used: list[Array]
    """For each factor, the columns that an active atom uses. The data say nothing of the others."""
    mean: Array
    """The coefficients, (T, m1, ..., mK)."""
    variance: Array
    """The method's belief about their error, were the factors right."""
    signal: Array
    """Y without its noise."""
    prior_variances: Array
    """(m1, ..., mK)."""
    correlation: Array
    """Of each coefficient from one snapshot to the next, (m1, ..., mK); 0 for idle atoms."""
    noise_var: float
    log_evidence: float | None
    """ln p(Y) under the learned model; None for ``"als"``, which has no prior."""
    method: str
    field: Field
    status: Status
    iterations: int

    @property
    def matrix(self) -> KroneckerProduct:
        """The dictionary, for ``Model``, ``solve`` and ``track``."""
        return KroneckerProduct(self.factors)

    def __repr__(self) -> str:
        columns = ", ".join(f"{used.sum()} of {len(used)}" for used in self.used)
        return (
            f"{self.method}: {self.status} at iteration {self.iterations}; columns in use: "
            f"{columns}; noise_var {self.noise_var:.6g}, {self.field}"
        )
