"""The exact cavity of each component under independent Gaussian priors.

With ``C = A diag(p) Aᴴ + noise_var I``, ``S_i = a_iᴴ C⁻¹ a_i`` and ``Q_i = a_iᴴ C⁻¹ y``, it has
mean ``Q_i / S_i`` and variance ``(1 − p_i S_i) / S_i``. Neither depends on ``p_i``, which may be 0.
"""

from functools import cached_property

import numpy as np

from sbltheory.checks import MAX_DENSE_ENTRIES
from sbltheory.covariance import Covariance
from sbltheory.fields import Array, abs2, adjoint
from sbltheory.posterior import GaussianPosterior

from ..prepared import PreparedMatrix
from ..triangular import inverse_factor, triangular_product
from .scheme import reciprocal

# Signal energies over the noise variance: one that changes no digit of C, and the most at which
# a Cholesky factor keeps six.
_NEGLIGIBLE = 1e-18
_CHOLESKY_LIMIT = 1e10
# AᴴA is kept only if it is at most this many times the size of A.
_WIDEST_FOR_GRAM = 8

# S, Q and the share 1 − p S of its prior variance that each component keeps.
Statistics = tuple[Array, Array, Array]


class ExactCavity:
    """Factors the smaller of the two systems, over the components whose variance is not zero."""

    def __init__(self, matrix: PreparedMatrix) -> None:
        self.matrix, self.A, self.energies = matrix, matrix.whitened, matrix.column_energies

    @cached_property
    def _gram(self) -> Array:
        return adjoint(self.A) @ self.A

    def __call__(self, y: Array, variances: Array, noise_var: float) -> tuple[Array, Array]:
        """The cavity means, (m, snapshots), and variances, (m, 1), for (m, 1) prior variances."""
        (n, m), p = self.A.shape, variances[:, 0]
        snr = p * self.energies / noise_var
        if not np.isfinite(snr.sum()):
            return np.full((m, y.shape[1]), np.nan), np.full((m, 1), np.nan)
        active = np.flatnonzero(snr > _NEGLIGIBLE)
        if not active.size:
            route = self._without_signal
        elif snr.sum() > _CHOLESKY_LIMIT:
            route = self._by_svd
        elif len(active) <= n and m <= _WIDEST_FOR_GRAM * n and m * m <= MAX_DENSE_ENTRIES:
            route = self._by_components
        else:
            route = self._by_measurements
        S, Q, kept = route(y, p, active, noise_var)
        inverse = reciprocal(S)
        # No cavity is narrower than that of a component whose neighbours are all known.
        w = np.maximum(kept * inverse, noise_var * reciprocal(self.energies))
        return Q * inverse[:, None], w[:, None]

    def _without_signal(self, y: Array, p: Array, active: Array, noise_var: float) -> Statistics:
        return self.energies / noise_var, self.matrix.apply_adjoint(y) / noise_var, np.ones_like(p)

    def _by_measurements(self, y: Array, p: Array, active: Array, noise_var: float) -> Statistics:
        signal = self.A[:, active] * np.sqrt(p[active])
        covariance = signal @ adjoint(signal)
        covariance.flat[:: len(y) + 1] += noise_var
        whitener = inverse_factor(covariance)
        white = triangular_product(whitener, self.A)
        S = abs2(white).sum(axis=0)
        return S, adjoint(adjoint(whitener @ y) @ white), 1 - p * S

    def _by_components(self, y: Array, p: Array, active: Array, noise_var: float) -> Statistics:
        rows, held = self._gram[active], p[active]
        precision = rows[:, active]
        precision.flat[:: len(active) + 1] += noise_var / held
        whitener = inverse_factor(precision)
        white, matched = triangular_product(whitener, rows), self.matrix.apply_adjoint(y)
        projected = whitener @ matched[active]
        S = (self.energies - abs2(white).sum(axis=0)) / noise_var
        Q = (matched - adjoint(adjoint(projected) @ white)) / noise_var
        kept = np.ones_like(p)
        kept[active] = noise_var * abs2(whitener).sum(axis=0) / held
        return _pin((S, Q, kept), p, active, adjoint(whitener) @ projected)

    def _by_svd(self, y: Array, p: Array, active: Array, noise_var: float) -> Statistics:
        posterior = GaussianPosterior(self.A[:, active], Covariance(p[active]))
        left, values, _ = posterior.svd
        inside, y_inside = adjoint(left) @ self.A, adjoint(left) @ y
        weights = 1 / (values**2 + noise_var)
        inside[np.ix_(values == 0, active)] = 0
        S, Q = weights @ abs2(inside), adjoint(inside) @ (weights[:, None] * y_inside)
        if len(values) < len(y):
            outside = self.A - left @ inside
            outside[:, active] = 0
            S += abs2(outside).sum(axis=0) / noise_var
            Q += adjoint(outside) @ (y - left @ y_inside) / noise_var
        kept = np.ones_like(p)
        kept[active] = posterior.variances(np.array([noise_var]))[0] / p[active]
        return _pin((S, Q, kept), p, active, posterior.mean(y, noise_var))


def _pin(statistics: Statistics, p: Array, active: Array, mean: Array) -> Statistics:
    """S and Q cancel for the components that y pins down; their posterior moments do not."""
    S, Q, kept = statistics
    pinned = kept[active] < 0.5
    index = active[pinned]
    S[index], Q[index] = (1 - kept[index]) / p[index], mean[pinned] / p[index, None]
    return S, Q, kept
