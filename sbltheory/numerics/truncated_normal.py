"""Moments of a standard normal variable confined to a half-line or an interval."""

import numpy as np

from ..fields import Array

# Past this point the closed forms cancel, and their asymptotic series are the more accurate.
_FAR = 200.0


def tail_moments(edge: Array) -> tuple[Array, Array, Array]:
    """Given ``z > edge``: the mean, the mean's distance from the edge, and the variance."""
    from scipy.special import erfcx

    mean = np.sqrt(2 / np.pi) / erfcx(edge / np.sqrt(2))
    inverse = 1 / np.maximum(edge, _FAR)
    small, is_far = inverse**2, edge > _FAR
    excess = np.where(is_far, inverse * (1 - 2 * small + 10 * small**2), mean - edge)
    return (
        mean,
        excess,
        np.where(is_far, small * (1 - 6 * small + 50 * small**2), 1 - mean * excess),
    )


def interval_moments(low: Array, high: Array) -> tuple[Array, Array, Array]:
    """The probability of ``low < z < high``, and the mean and variance given that.

    One of the two ends may be infinite.
    """
    from scipy.special import log_ndtr

    # On the side of the upper tail, the interval is a tail less a smaller one.
    sign = np.where(low + high < 0, -1, 1)
    near, far = np.minimum(sign * low, sign * high), np.maximum(sign * low, sign * high)
    log_tail = log_ndtr(-near)
    log_share = np.minimum(log_ndtr(-far) - log_tail, -1e-300)
    kept, removed = -np.expm1(log_share), np.exp(log_share)
    near_mean, _, near_variance = tail_moments(near)
    far_mean, _, far_variance = tail_moments(np.where(removed > 0, far, near))
    gap, odds = far_mean - near_mean, removed / kept
    variance = near_variance + odds * (near_variance - far_variance - gap**2 / kept)
    return np.exp(log_tail) * kept, sign * (near_mean - odds * gap), np.clip(variance, 0, 1)
