"""The checked and whitened input that every estimator takes, and the result that it hands back."""

from dataclasses import dataclass

import numpy as np

from sbltheory.fields import Array, Field, abs2
from sbltheory.outputs import Output
from sbltheory.priors import Prior

from .estimate import Status
from .prepared import PreparedMatrix

UNKNOWNS = frozenset({"prior", "noise_var"})


@dataclass(frozen=True, eq=False)
class Problem:
    """``y = A x + v`` with white noise; y is (n, snapshots)."""

    matrix: PreparedMatrix
    y: Array
    given_prior: Prior | None
    given_noise_var: float | None
    field: Field
    support: Array | None = None
    learn: frozenset[str] = frozenset()
    """Which of ``"prior"`` and ``"noise_var"`` to learn; a given value is then the start."""
    output: Output | None = None

    @property
    def prior(self) -> Prior:
        """For the methods that cannot run without it."""
        assert self.given_prior is not None
        return self.given_prior

    @property
    def noise_var(self) -> float:
        """For the methods that cannot run without it."""
        assert self.given_noise_var is not None
        return self.given_noise_var

    @property
    def held_prior(self) -> Prior | None:
        """The prior, unless it is to be learned."""
        return None if "prior" in self.learn else self.given_prior

    @property
    def held_noise_var(self) -> float | None:
        """``working_noise_var``, unless the noise is to be learned."""
        return None if "noise_var" in self.learn else self.working_noise_var

    @property
    def working_noise_var(self) -> float:
        """``noise_var``, or the rounding error of y if that is larger, so that it can divide."""
        rounding = np.finfo(float).eps ** 2 * float(abs2(self.y).mean())
        return max(self.noise_var, rounding) or 1e-100

    def denoise(self, r: Array, noise_var: float) -> tuple[Array, Array]:
        """The prior's posterior mean and variance; a full covariance acts along its axes."""
        covariance = self.prior.covariance
        if covariance.is_diagonal:
            return self.prior.denoise(r, noise_var, self.field)
        gain = (covariance.eigenvalues / (covariance.eigenvalues + noise_var))[:, None]
        mean = covariance.from_axes(gain * covariance.to_axes(r))
        return mean, np.broadcast_to(abs2(covariance.axes) @ (gain * noise_var), r.shape)


@dataclass(frozen=True, eq=False)
class Fit:
    """Arrays are (m, snapshots), or broadcast to that."""

    mean: Array
    variance: Array
    status: Status = "converged"
    iterations: int = 1
    log_evidence: float | None = None
    history: list[Array] | None = None
    prior_variances: Array | None = None
    """Shape (m,). This and ``noise_var`` may be left out only if they were given and held."""
    noise_var: float | None = None
    route: str | None = None
    cause: str | None = None
    """Why it did not converge, for the warning."""
