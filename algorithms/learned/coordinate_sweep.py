"""Fast variational SBL: each variance in turn goes straight to the limit of its own updates."""

import numpy as np

from sbltheory.fields import Array, abs2, adjoint

from ..triangular import inverse_factor

_BLOCK = 64
# The share of the signal energy below which the noise would leave C⁻¹ without correct digits.
_LEAST_NOISE = 1e-11


def sweep(A: Array, y: Array, variances: Array, noise_var: float, keep_ratio: float) -> Array:
    """Set each ``p_i = |r_i|² − w_i`` if ``|r_i|² > keep_ratio w_i``, and else to 0.

    Each change is of rank one in ``C = A diag(p) Aᴴ + noise_var I``. It is applied at once to
    ``AᴴC⁻¹A`` within a block of columns, and to ``C⁻¹`` when the block is done.
    """
    if len(A) > A.shape[1]:
        # Only the part of y in the span of A matters, which keeps C at m by m.
        basis, A = np.linalg.qr(A)
        y = adjoint(basis) @ y
    p, count = variances[:, 0].copy(), y.shape[1]
    signal = A[:, p > 0] * np.sqrt(p[p > 0])
    covariance = signal @ adjoint(signal)
    least = _LEAST_NOISE * max(covariance.trace().real, abs2(y).sum() / count)
    covariance.flat[:: len(y) + 1] += max(noise_var, least)
    whitener = inverse_factor(covariance)
    inverse = adjoint(whitener) @ whitener
    for first in range(0, len(p), _BLOCK):
        columns, block = A[:, first : first + _BLOCK], p[first : first + _BLOCK]
        weighted, size = inverse @ columns, len(block)
        # Row i holds a_iᴴC⁻¹ times the block and y, then that row as a mix of the first ones.
        table = np.hstack([adjoint(weighted) @ np.hstack([columns, y]), np.eye(size)])
        mixes, weights = [], []
        for i in range(size):
            row = table[i]
            S, Q = row[i].real, row[size : size + count]
            if not S > 0:
                continue
            energy, w = np.vdot(Q, Q).real / (count * S**2), max(1 / S - block[i], least)
            updated = energy - w if energy > keep_ratio * w else 0.0
            if updated != block[i]:
                weight = (updated - block[i]) / (S * (w + updated))
                table[i + 1 :] -= weight * table[i + 1 :, i, None] * row
                block[i] = updated
                mixes.append(row[size + count :])
                weights.append(weight)
        if mixes:
            changes = np.array(mixes) @ adjoint(weighted)
            inverse = inverse - (adjoint(changes) * weights) @ changes
    return p[:, None]
