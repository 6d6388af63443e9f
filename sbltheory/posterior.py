"""The exact Gaussian posterior for one matrix, at any noise level, from one factorisation."""

import numpy as np

from .covariance import Covariance
from .fields import KAPPA, Array, Field, abs2, adjoint
from .numerics.svd import SVD, singular_values, thin_svd

# Below this share of its norm, what is left of a vector is found by projection, not subtraction.
_CANCELLATION = 1e-2


def _kept_shares(values: Array, noise_var: Array) -> Array:
    """The share of its prior variance that each singular direction keeps."""
    noise = noise_var[:, None]
    total = noise + values**2
    return np.divide(noise, total, out=np.ones_like(total), where=total > 0)


def flat_prior_mse(A: Array, variance: float, noise_var: Array) -> Array:
    """The mean error when all components have one variance, which needs no singular vectors."""
    values, m = np.sqrt(variance) * singular_values(A), A.shape[1]
    return variance * (m - len(values) + _kept_shares(values, noise_var).sum(axis=1)) / m


class GaussianPosterior:
    """x ~ N(0, L Lᴴ) given ``y = A x + v`` with white noise.

    With ``A L = U diag(s) Vᴴ``, the error covariance is
    ``L [V diag(noise / (noise + s²)) Vᴴ + (I − V Vᴴ)] Lᴴ``: a sum of non-negative terms, so
    nothing cancels at high SNR. Noise variances are 1-D arrays, one entry per point of a curve.
    """

    def __init__(self, A: Array, prior: Covariance) -> None:
        self.prior = prior
        self.svd: SVD = thin_svd(prior.after(A))

    def _remaining(self, noise_var: Array) -> Array:
        return _kept_shares(self.svd.values, noise_var)

    def variances(self, noise_var: Array, target: Array | None = None) -> Array:
        """Error variance of each entry of x, or of ``target @ x``; shape (points, entries)."""
        right = self.svd.right
        rank, m = right.shape
        scale = np.ones(())
        if target is None and self.prior.is_diagonal:
            seen, total, scale = adjoint(right), np.ones(m), self.prior.diagonal
        elif target is None:
            seen = self.prior.colour(adjoint(right))
            total = self.prior.diagonal
        else:
            readout = self.prior.after(target)
            seen, total = readout @ adjoint(right), abs2(readout).sum(axis=1)
        loadings = abs2(seen)
        variances: Array = self._remaining(noise_var) @ loadings.T
        if rank == m:
            return scale * variances
        unseen = total - loadings.sum(axis=1)
        close = np.flatnonzero(unseen < _CANCELLATION * total)
        if close.size:
            rows = close[:, None] == np.arange(m) if target is None else readout[close]
            if target is None and not self.prior.is_diagonal:
                rows = self.prior.after(rows)
            rows = rows - seen[close] @ right
            unseen[close] = abs2(rows - rows @ adjoint(right) @ right).sum(axis=1)
        return scale * (variances + unseen)

    def log_det_ratio(self, noise_var: float) -> float:
        """``ln det(I + Lᴴ Aᴴ A L / noise_var)``."""
        with np.errstate(divide="ignore"):
            return float(np.log1p(self.svd.values[self.svd.values > 0] ** 2 / noise_var).sum())

    def mean(self, y: Array, noise_var: float) -> Array:
        """The LMMSE estimate for each column of y."""
        left, values, right = self.svd
        gain = np.divide(values, values**2 + noise_var, out=np.zeros_like(values), where=values > 0)
        return self.prior.colour(adjoint(right) @ (gain[:, None] * (adjoint(left) @ y)))

    def log_evidence(self, y: Array, noise_var: float, field: Field) -> float:
        """ln p(y) over all columns of y; NaN where zero noise leaves y without a density."""
        left, values, _ = self.svd
        (n, snapshots), kappa = y.shape, KAPPA[field]
        inside = adjoint(left) @ y
        spread, energy = values**2 + noise_var, abs2(inside).sum(axis=1)
        if len(values) < n:
            outside = np.full(n - len(values), abs2(y - left @ inside).sum() / (n - len(values)))
            spread = np.append(spread, np.full_like(outside, noise_var))
            energy = np.append(energy, outside)
        if not spread.all():
            return np.nan
        return -kappa * float(np.sum(energy / spread + snapshots * np.log(spread * np.pi / kappa)))
