"""The exact Gaussian posterior for a Kronecker product, from the SVDs of its factors."""

import math
from collections.abc import Sequence

import numpy as np

from ..covariance import Covariance
from ..fields import Array, abs2, adjoint
from ..matrices import KroneckerProduct
from ..model import Model
from ..numerics.svd import thin_svd
from ..numerics.tensors import kron, kron_apply

_ROUNDING = 1e-13


def separated(covariance: Covariance, sizes: Sequence[int]) -> list[Covariance] | None:
    """Covariances of these sizes whose Kronecker product is this one, if there are any."""
    first, rest = covariance.values, [np.ones(size) for size in sizes[1:]]
    if not first.ndim:
        return [Covariance(values) for values in [np.full(sizes[0], first), *rest]]
    peak = covariance.diagonal.argmax()
    largest, parts = covariance.diagonal[peak], []
    for k, place in enumerate(np.unravel_index(peak, sizes)):
        line = peak + (np.arange(sizes[k]) - place) * math.prod(sizes[k + 1 :])
        parts.append(first[np.ix_(*[line] * first.ndim)] / (largest if k else 1))
    deviations = np.sqrt(covariance.diagonal)
    slack = _ROUNDING * (first if first.ndim == 1 else np.outer(deviations, deviations))
    is_product = (abs(kron(parts) - first) <= slack).all()
    return [Covariance(part) for part in parts] if is_product else None


class SeparablePosterior:
    """What ``GaussianPosterior`` predicts, where the prior and the noise are products too."""

    def __init__(
        self, factors: Sequence[Array], priors: Sequence[Covariance], noises: Sequence[Covariance]
    ) -> None:
        self.axes, gains = [], []
        for factor, prior, noise in zip(factors, priors, noises, strict=True):
            _, values, right = thin_svd(prior.after(noise.whiten(factor)))
            unseen = np.linalg.qr(adjoint(right), mode="complete")[0][:, len(values) :]
            self.axes.append(prior.colour(np.hstack([adjoint(right), unseen])))
            gains.append(np.append(values**2, np.zeros(unseen.shape[1])))
        self.gains = kron(gains)

    @classmethod
    def of(cls, model: Model) -> "SeparablePosterior | None":
        """None if the model does not separate."""
        matrix = model.matrix
        if not isinstance(matrix, KroneckerProduct):
            return None
        priors = separated(model.prior.covariance, matrix.columns)
        noises = separated(model.noise_shape, matrix.rows)
        # A very wide factor is cheaper as part of the product than with all its axes.
        is_cheap = max(matrix.columns) ** 2 <= max(matrix.n * matrix.m, 10**6)
        return cls(matrix.factors, priors, noises) if priors and noises and is_cheap else None

    def variances(self, noise_var: Array, target: Array | None = None) -> Array:
        """Error variance of each entry of x, or of ``target @ x``; shape (points, entries)."""
        total = self.gains[:, None] + noise_var
        remaining = np.divide(noise_var, total, out=np.ones_like(total), where=total > 0)
        if target is None:
            return kron_apply([abs2(axes) for axes in self.axes], remaining).T
        return remaining.T @ abs2(kron_apply([axes.T for axes in self.axes], target.T))

    def log_det_ratio(self, noise_var: float) -> float:
        with np.errstate(divide="ignore"):
            return float(np.log1p(self.gains[self.gains > 0] / noise_var).sum())
