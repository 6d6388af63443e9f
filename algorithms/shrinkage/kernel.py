"""Least squares regularised by a kernel whose hyperparameters come from the data."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sbltheory import checks
from sbltheory.covariance import Covariance
from sbltheory.errors import AssumptionError, ConvergenceWarning
from sbltheory.fields import Array, Field, abs2, adjoint
from sbltheory.hyperparameters import criteria
from sbltheory.hyperparameters.criteria import TUNINGS, Criterion, Reduced
from sbltheory.hyperparameters.kernels import KERNELS, Hyperparameters, Kernel, as_kernel
from sbltheory.hyperparameters.search import eigen, require_searchable, search
from sbltheory.numerics.svd import thin_svd
from sbltheory.posterior import GaussianPosterior

from ..automatic.levels import fit_levels
from ..automatic.routes import learned_noise
from ..estimate import Status
from ..prepared import PreparedMatrix
from ..problem import UNKNOWNS, Problem

# Shares of the power of y: the least noise, and where to centre a search that has no estimate.
_ROUNDING, _GUESS = 1e-30, 1e-4
# A rule whose noise is below this share of the plausible one has let it collapse.
_COLLAPSED = 0.25


@dataclass(frozen=True, eq=False, repr=False)
class KernelEstimate:
    """``mean`` has a snapshot axis if y has one."""

    mean: Array
    variance: Array
    """The posterior variances, as if the tuned kernel were the true prior."""
    hyperparameters: Hyperparameters
    prior_covariance: Array
    noise_var: float
    tuning: str
    criterion: float
    """The value of the tuning rule, per snapshot."""
    status: Status

    def __repr__(self) -> str:
        values = ", ".join(
            f"{k} {v:.4g}" for k, v in self.hyperparameters.items() if not np.ndim(v)
        )
        return f"{self.tuning}: {self.status}; {values}, noise_var {self.noise_var:.4g}"


def kernel_regression(
    A: ArrayLike,
    y: ArrayLike,
    kernel: str | Kernel | ArrayLike = "ridge",
    *,
    tuning: str = "eb",
    noise_var: float | None = None,
    hyperparameters: Mapping[str, Any] | None = None,
) -> KernelEstimate:
    """``P Aᴴ (A P Aᴴ + noise_var)⁻¹ y``, with P from a kernel.

    Parameters
    ----------
    kernel
        ``"ridge"``, ``"diagonal"``, ``"di"``, ``"tc"``, ``"dc"``, a ``Kernel``, or a fixed matrix.
    tuning
        ``"eb"`` (empirical Bayes), ``"sure-x"``, ``"sure-y"``, ``"cv"`` (leave one row out) or
        ``"gcv"``.
    noise_var
        Estimated if left out; SURE then needs more rows than the rank of A.
    hyperparameters
        Values to hold, with ``noise_var``. Nothing is tuned, and the criterion is only evaluated.

    Examples
    --------
    >>> kernel_regression(np.eye(2), [3, 1], noise_var=1)
    eb: converged; scale 4, noise_var 1
    """
    matrix = checks.array("A", A, [2])
    n, m = matrix.shape
    given = checks.measurements(y, n)
    if not matrix.any():
        raise ValueError("A must not be all zero")
    if hyperparameters is not None and noise_var is None:
        raise ValueError("noise_var must be given with hyperparameters")
    checks.dense_size("the kernel", (m, m))
    family, columns = as_kernel(kernel), given.reshape(n, -1)
    if hyperparameters is None:
        require_searchable(family, min(n, m), m)
    rule = _Rule(matrix, columns, checks.choice("tuning", tuning, TUNINGS), noise_var)

    status: Status = "converged"
    if hyperparameters is None:
        hyperparameters, converged = search(rule.data, family, rule.criterion())
        if not converged:
            status = "max_iter"
            warnings.warn("the search for hyperparameters did not settle", ConvergenceWarning, 2)
    prior, z = family.covariance(m, hyperparameters), adjoint(rule.left) @ columns
    posterior = GaussianPosterior(rule.data.matrix, prior)
    mean, (factor, value) = posterior.mean(z, rule.data.noise_var), rule.assess(prior)
    noise, bias = factor * rule.data.noise_var, 0.0
    if rule.learns_noise and not rule.spare and columns.any():
        plausible = _plausible_noise(matrix, columns, family, hyperparameters)
        if noise < _COLLAPSED * plausible:
            # The noise may really be that low, so the estimate stands, and its error bars grow.
            noise = plausible
            bias = abs2(mean - posterior.mean(z, noise / factor)).mean(axis=1)
    spread = posterior.variances(np.array([noise / factor if factor else rule.data.noise_var]))[0]
    return KernelEstimate(
        mean=mean if given.ndim == 2 else mean[:, 0],
        variance=factor * spread + bias,
        hyperparameters={**hyperparameters, "scale": factor * float(hyperparameters["scale"])},
        prior_covariance=factor * (np.diag(prior.values) if prior.is_diagonal else prior.values),
        noise_var=noise,
        tuning=tuning,
        criterion=value,
        status=status,
    )


def _plausible_noise(A: Array, y: Array, kernel: Kernel, found: Mapping[str, Any]) -> float:
    """For an A that can fit any y: the noise averaged over the SNR, where rules often choose 0."""
    field: Field = "complex" if np.iscomplexobj(A) or np.iscomplexobj(y) else "real"
    problem = Problem(PreparedMatrix(A), y, None, None, field, learn=UNKNOWNS)
    if kernel is KERNELS["diagonal"]:  # its m variances have explained the noise away
        return learned_noise(problem)
    shape = kernel.covariance(A.shape[1], {**found, "scale": 1})
    svd = thin_svd(shape.after(A))
    return fit_levels(problem, svd).noise_var if svd.values.any() else 0.0


class _Rule:
    """A tuning rule on given data.

    The estimate depends on P/noise_var alone. So an unknown noise is held at a first value during
    the search, and both are multiplied by one factor afterwards.
    """

    def __init__(self, A: Array, y: Array, tuning: str, noise_var: float | None) -> None:
        left, values, right = thin_svd(A)
        self.n, rank = len(A), np.count_nonzero(values)
        self.left, self.y, self.tuning = left[:, :rank], y / np.sqrt(y.shape[1]), tuning
        self.spare, self.learns_noise = self.n - rank, noise_var is None
        z = adjoint(self.left) @ self.y
        self.outside = float(abs2(self.y - self.left @ z).sum()) if self.spare else 0.0
        if noise_var is not None:
            first = float(checks.powers("noise_var", noise_var, [0]))
        elif not self.spare and tuning.startswith("sure"):
            raise AssumptionError(
                f'"{tuning}" needs noise_var, because least squares fits y exactly; "eb", "cv" and '
                '"gcv" do not'
            )
        else:
            power = float(abs2(y).mean()) or 1.0
            first = (
                max(self.outside / self.spare, _ROUNDING * power) if self.spare else _GUESS * power
            )
        self.data = Reduced(values[:rank], right[:rank], z, first)

    def criterion(self) -> Criterion:
        data = self.data
        if self.tuning == "eb":
            outside = self.outside / data.noise_var + _ROUNDING
            return criteria.evidence(data.z, (self.n, outside) if self.learns_noise else None)
        if self.tuning.startswith("sure"):
            return criteria.stein(data.z, data.sure_weights(self.tuning))
        return criteria.cross_validation(
            self.left, self.y, data.noise_var, generalised=self.tuning == "gcv"
        )

    def assess(self, prior: Covariance) -> tuple[float, float]:
        """The factor on the noise, and the criterion with its constant terms."""
        noise = self.data.noise_var
        eigenvalues, vectors = eigen(self.data, prior)
        spread, energies = eigenvalues + noise, abs2(adjoint(vectors) @ self.data.z).sum(axis=1)
        value, left_over = float(self.criterion()(vectors)(spread)[0]), noise / spread
        if self.tuning == "eb":
            value += self.spare * np.log(noise)
            value += self.n if self.learns_noise else self.outside / noise
            estimate = (energies @ left_over + self.outside) / self.n
        elif self.tuning.startswith("sure"):
            value = noise * (noise * value + self.data.sure_weights(self.tuning).sum())
            value += (self.outside + len(spread) * noise) * (self.tuning == "sure-y")
            estimate = noise if self.y.any() else 0.0
        else:
            estimate = (energies @ left_over**2 + self.outside) / (self.spare + left_over.sum())
        return float(estimate / noise) if self.learns_noise else 1.0, float(value)
