"""A Gaussian law whose mean and covariance depend on parameters."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .. import checks
from ..fields import KAPPA, Array, Field, adjoint
from ..model import choose_field
from .factor import Form, nonzero, norms
from .formulas import Formula, Point
from .precision import EPS


def as_columns(mean: Array, n: int) -> Array:
    """A mean as (n, columns); a number fills one column."""
    return np.broadcast_to(mean, (n, 1)) if mean.ndim == 0 else mean.reshape(n, -1)


def as_covariance(cov: Array, n: int) -> Array:
    """A full matrix as it is; a number or a vector as the diagonal."""
    return cov if cov.shape == (n, n) and n > 1 else np.broadcast_to(cov.ravel(), n)


def hermitian_rows(matrices: Array) -> Array:
    """Real coordinates of Hermitian matrices, in which ``tr(X Y)`` is the dot product."""
    rows, columns = np.triu_indices(matrices.shape[-1], 1)
    upper = np.sqrt(2) * matrices[..., rows, columns]
    return np.concatenate([np.einsum("...ii->...i", matrices).real, real_rows(upper)], axis=-1)


def real_rows(values: Array) -> Array:
    """Real and imaginary parts side by side."""
    return (
        np.concatenate([values.real, values.imag], axis=-1) if np.iscomplexobj(values) else values
    )


class Moments:
    """The user's ``mean`` and ``cov``, checked."""

    def __init__(
        self, point: Point, mean: Any, cov: Any, field: Field | None, **is_complex: bool
    ) -> None:
        if mean is None and cov is None:
            raise ValueError("give mean, cov or both")
        self.point = point
        self.mean = Formula("mean", 0.0 if mean is None else mean, point)
        self.cov = Formula("cov", 1.0 if cov is None else cov, point)
        mean, cov = self.mean.value, self.cov.value
        self.n = max(cov.shape) if cov.size > 1 else len(np.atleast_1d(mean))
        if cov.size > 1 and cov.size != self.n and cov.shape != (self.n, self.n):
            raise ValueError(f"cov must be square, a diagonal or a number, got shape {cov.shape}")
        if mean.ndim and len(mean) != self.n and mean.shape != (1, self.n):
            raise ValueError(f"mean has shape {mean.shape}, but cov has {self.n} rows")
        cov = as_covariance(cov, self.n)
        size = abs(np.outer(cov.diagonal(), cov.diagonal())) ** 0.5 if cov.ndim == 2 else abs(cov)
        if (abs(cov - adjoint(cov)) > 1e-8 * size).any():
            raise ValueError("cov must be symmetric (Hermitian if complex)")
        self.columns = as_columns(mean, self.n).shape[1]
        count, varying = len(point.values), 0 if self.cov.is_constant else cov.size
        checks.dense_size("the derivatives", (count, max(mean.size, varying)))
        whitening = cov.size * (self.n + count * mean.size / self.n) + count * varying * self.n
        self.work = (cov.ndim == 2) * whitening + count**2 * (self.n * self.columns + count)
        """The multiplications behind the information, roughly."""
        what = f"the information on {count} parameters in {self.n} observations"
        checks.work(what, 4 * self.work, "use fewer, or give a diagonal cov as a vector")
        self.field = choose_field(
            field, mean=np.iscomplexobj(mean), cov=np.iscomplexobj(cov), **is_complex
        )
        self.kappa = KAPPA[self.field]


class Law:
    """The law at one value of the parameters, and the map that makes it white."""

    def __init__(self, moments: Moments, theta: Array) -> None:
        self.moments, self.theta = moments, theta
        self.mean = as_columns(moments.mean(theta), moments.n)
        cov = as_covariance(moments.cov(theta), moments.n)
        self.is_full = cov.ndim == 2
        variances = cov.diagonal() if self.is_full else cov
        if not (variances.real > 0).all() or not np.isfinite(cov).all():
            raise ValueError("cov must be positive definite, but it is not")
        self.spread = np.sqrt(variances.real)
        self.size = np.outer(self.spread, self.spread) if self.is_full else variances.real
        self.log_det, self.condition = float(np.log(variances.real).sum()), 1.0
        if self.is_full:
            levels, vectors = np.linalg.eigh(cov / self.size)
            if not levels[0] > EPS * levels[-1]:
                raise np.linalg.LinAlgError("cov must be positive definite, but it is not")
            self._whitener = adjoint(vectors / np.sqrt(levels)) / self.spread
            self.log_det += float(np.log(levels).sum())
            self.condition = float(levels[-1] / levels[0])

    def whiten(self, columns: Array) -> Array:
        """Whiten vectors of shape (..., n, columns)."""
        return self._whitener @ columns if self.is_full else columns / self.spread[:, None]

    def whiten_matrix(self, matrices: Array) -> Array:
        """Whiten (..., n, n) matrices on both sides."""
        if self.is_full:
            return self._whitener @ matrices @ adjoint(self._whitener)
        return matrices / np.outer(self.spread, self.spread)

    @cached_property
    def tangent(self) -> "Tangent":
        """The whitened derivatives."""
        moments, n = self.moments, self.moments.n
        size = abs(self.mean) + self.spread[:, None]
        shape = moments.mean.value.shape
        means = moments.mean.slopes(self.theta, size.reshape(shape) if shape else size.max())
        mean = self.whiten(np.array([as_columns(found.value, n) for found in means]))
        mean_error = self.whiten(np.array([as_columns(found.error, n) for found in means]))
        steps = [[found.step for found in means]]
        cov = cov_error = np.zeros((len(self.theta), 0))
        if not moments.cov.is_constant:
            covs = moments.cov.slopes(self.theta, _like(self.size, moments.cov.value))
            whiten = self.whiten_matrix if self.is_full else lambda rows: rows / self.size
            cov = whiten(np.array([as_covariance(found.value, n) for found in covs]))
            cov_error = whiten(np.array([as_covariance(found.error, n) for found in covs]))
            steps.append([found.step for found in covs])
        root = information_root(mean, cov, moments.kappa)
        errors = norms(information_root(mean_error, cov_error, moments.kappa).T)
        accuracy = np.max(errors / nonzero(norms(root.T))) + 4 * EPS * self.condition
        least = np.where(np.array(steps) > 0, steps, np.inf).min(axis=0)
        form = Form(root, True, max(float(accuracy), 1e-14))
        return Tangent(mean, cov, np.where(np.isfinite(least), least, 0), form)


@dataclass(frozen=True, eq=False)
class Tangent:
    """Whitened derivatives, with the parameter first."""

    mean: Array
    cov: Array
    """Full matrices, diagonals, or no entries if the covariance is constant."""
    steps: Array
    form: Form
    """The information in one snapshot."""


def information_root(mean: Array, cov: Array, kappa: float) -> Array:
    """R with ``(Rᵀ R)_ab = 2κ Re(m_aᴴ m_b) + κ tr(C_a C_b)``: the Slepian-Bangs formula."""
    cov_rows = hermitian_rows(cov) if cov.ndim == 3 else cov.real
    mean_rows = real_rows(mean.reshape(len(mean), -1))
    return np.hstack([np.sqrt(2 * kappa) * mean_rows, np.sqrt(kappa * mean.shape[2]) * cov_rows]).T


def _like(size: Array, value: Array) -> Array:
    return size.reshape(value.shape) if size.size == value.size else size.max()
