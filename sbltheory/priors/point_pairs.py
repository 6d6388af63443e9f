"""The MMSE of a complex constellation without symmetry, as a sum over its pairs of points.

With ``a_k = p_k N(r − c_k)``, it is ``Σ_{j<k} |c_j − c_k|² ∫ a_j a_k / Σ_l a_l dr``. Each term sits
between its two points. On a grid along and across their line, every a_l is a product of two
factors, so the sum over l is one matrix product.
"""

import numpy as np

from ..fields import Array

_MOST_POINTS = 64
_ALONG, _ACROSS = np.linspace(-1, 1, 161), np.linspace(-5.3, 5.3, 121)
# Terms and tails are dropped from exp(-_DIGITS) on.
_DIGITS = 28
_BLOCK = 8


def pairwise_mmse(points: Array, weights: Array, noise_var: float) -> float:
    """For these points and probabilities, in circular Gaussian noise."""
    if len(points) > _MOST_POINTS:
        raise ValueError(
            f"state evolution takes a complex Constellation of at most {_MOST_POINTS} points, and "
            f"this has {len(points)}; use PSK or QAM, or simulate"
        )
    scaled, logs = points / np.sqrt(noise_var), np.log(weights)
    pairs = np.array(np.nonzero(np.triu(points[:, None] != points)))
    gaps = abs(scaled[pairs[0]] - scaled[pairs[1]])
    log_bounds = 2 * np.log(gaps) + logs[pairs].mean(axis=0) - gaps**2 / 4
    matters = log_bounds > max(log_bounds.max() - _DIGITS, -600)
    pairs, bounds = pairs[:, matters], np.exp(log_bounds[matters])
    return noise_var * sum(
        float(bounds[i : i + _BLOCK] @ _overlaps(scaled, logs, *pairs[:, i : i + _BLOCK]))
        for i in range(0, len(bounds), _BLOCK)
    )


def _overlaps(points: Array, logs: Array, first: Array, second: Array) -> Array:
    """The mean of ``sqrt(a_j a_k) / Σ_l a_l`` in unit noise about the middle of each pair."""
    line = (points[second] - points[first])[:, None]
    gap = abs(line)
    turned = (points - points[first, None] - line / 2) * gap / line
    reach = np.minimum((_DIGITS + abs(logs[first] - logs[second])[:, None] / 2) / gap, _ACROSS[-1])
    t, x, y = reach * _ALONG, turned.real[:, None], turned.imag[..., None]
    level = logs - (logs[first] + logs[second])[:, None] / 2 + gap**2 / 4
    total = np.exp(level[:, None] + x * (2 * t[..., None] - x)) @ np.exp(y * (2 * _ACROSS - y))
    cell = reach[:, 0] * (_ALONG[1] - _ALONG[0]) * (_ACROSS[1] - _ACROSS[0]) / np.pi
    return cell * np.sum(np.exp(-(t**2)) * ((1 / total) @ np.exp(-(_ACROSS**2))), axis=1)
