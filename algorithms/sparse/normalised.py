"""The problem without its units, and the way back to a result with error bars."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from sbltheory import checks
from sbltheory.covariance import Covariance
from sbltheory.fields import KAPPA, Array, abs2, adjoint
from sbltheory.posterior import GaussianPosterior

from ..loop import energy
from ..problem import Fit, Problem

# The least penalty or threshold that is chosen from the data, relative to ‖y‖.
FLOOR = 1e-8
# Beyond these, neither the chosen columns nor their Gram matrix is formed.
_MOST_COLUMNS = 4000
_MOST_ENTRIES = 20_000_000
_LEAST_PIVOT = 1e-4


def norms(rows: Array) -> Array:
    """The norm of each component over the snapshots."""
    return np.abs(rows[:, 0]) if rows.shape[1] == 1 else np.sqrt(abs2(rows).sum(axis=1))


class Normalised:
    """y and the non-zero columns of A scaled to norm 1, so that every tolerance is relative."""

    def __init__(self, problem: Problem) -> None:
        if problem.given_prior is not None:
            raise ValueError("prior is not used by the convex, reweighted and greedy methods")
        self.matrix, self.n, self.m = problem.matrix, problem.matrix.n, problem.matrix.m
        self.snapshots = problem.y.shape[1]
        self.shape = KAPPA[problem.field] * self.snapshots
        """Half the number of real values in one component."""
        unit_columns = self.matrix.unit_columns
        self.lengths = unit_columns.norms
        self.apply, self.correlate = unit_columns.apply_all, unit_columns.apply_all_adjoint
        self.unit = np.sqrt(energy(problem.y)) or 1.0
        self.y = (problem.y / self.unit).astype(complex if problem.field == "complex" else float)
        self._given = None if "noise_var" in problem.learn else problem.noise_var
        self.noise = None if self._given is None else self.snapshots * self._given / self.unit**2
        """If it is known: the noise energy in one row of y."""

    def zeros(self) -> Array:
        return np.zeros((self.m, self.snapshots), self.y.dtype)

    def residual(self, x: Array) -> Array:
        return self.y - self.apply(x)

    def dense(self) -> Array:
        return self.matrix.unit_columns.all_entries

    def can_hold(self, count: int) -> bool:
        """Whether this many columns are few enough to be formed and factorised."""
        fits = self.matrix.is_dense or count * max(self.n, self.m) <= _MOST_ENTRIES
        return count <= _MOST_COLUMNS and fits

    def columns(self, indices: Array) -> Array:
        if self.matrix.is_dense or not len(indices):
            entries = self.matrix.whitened if len(indices) else np.zeros((self.n, 0))
            return entries[:, indices] / self.lengths[indices]
        checks.dense_size("the chosen columns", (max(self.n, self.m), len(indices)))
        return self.apply((np.arange(self.m)[:, None] == indices).astype(float))

    def penalties(self, penalty: ArrayLike) -> Array:
        """A user's penalty on the original x, as one on each normalised component."""
        values = checks.non_negative("penalty", penalty, [0, 1])
        if values.size not in (1, self.m):
            raise ValueError(f"penalty has {values.size} entries, but A has {self.m} columns")
        return values / (self.lengths * self.unit)

    def false_alarm_level(self, expected: float) -> float:
        """The energy, in units of the noise, that this many of m empty components exceed."""
        from scipy.special import gammainccinv

        return float(gammainccinv(self.shape, expected / self.m) / self.shape)

    def threshold(self, noise: float) -> float:
        """The correlation that noise alone exceeds at half a column, on average."""
        return max(float(np.sqrt(noise * self.false_alarm_level(0.5))), FLOOR)

    def noise_left(self, x: Array, fitted: float | None = None) -> float:
        """The known noise, or the residual energy per degree of freedom that x has not used."""
        if self.noise is not None:
            return self.noise
        used = np.count_nonzero(norms(x)) if fitted is None else fitted
        return energy(self.residual(x)) / max(self.n - used, 1)

    def restore(self, fit: Fit, noise: float) -> Fit:
        """Back in the user's units, with the variances of a Gaussian model around the estimate."""
        scale = (self.unit / self.lengths)[:, None]
        powers, noise_var = abs2(fit.mean).mean(axis=1), noise / self.snapshots
        return replace(
            fit,
            mean=fit.mean * scale,
            variance=self._variances(powers, noise_var)[:, None] * scale**2,
            history=None if fit.history is None else [x * scale for x in fit.history],
            prior_variances=powers * scale[:, 0] ** 2,
            noise_var=noise_var * self.unit**2 if self._given is None else self._given,
        )

    def _variances(self, powers: Array, noise_var: float) -> Array:
        """The posterior variances under the prior ``N(0, diag(powers))``."""
        from scipy.linalg import get_lapack_funcs

        variances, support = np.zeros(self.m), np.flatnonzero(powers)
        if not support.size:
            return variances
        if not self.can_hold(support.size):
            return np.where(powers > 0, np.nan, 0.0)
        columns = self.columns(support)
        precision = adjoint(columns) @ columns + np.diag(noise_var / powers[support])
        factorise, invert = get_lapack_funcs(("potrf", "trtri"), (precision,))
        factor, failed = factorise(precision)
        if not failed and factor.diagonal().real.min() > _LEAST_PIVOT:
            variances[support] = noise_var * abs2(invert(factor)[0]).sum(axis=1)
        else:
            posterior = GaussianPosterior(columns, Covariance(powers[support]))
            variances[support] = posterior.variances(np.array([noise_var]))[0]
        return variances
