"""The known causes of a singular SBL model, in words."""

import numpy as np

from ..bounds.factor import nonzero
from ..bounds.outer_products import dimension
from ..fields import Array, abs2, adjoint
from .result import listed

# Comparing all pairs of rows only names a cause, which is not worth more memory than this.
_MOST_PAIRED_ROWS = 3000


def static_reasons(
    A: Array, columns: Array, with_noise: bool, rank: int, tolerance: float
) -> list[str]:
    """Why the outer products of these columns of A, and perhaps the noise, have a low rank."""
    A = A[:, columns]
    lengths = np.sqrt(abs2(A).sum(axis=0))
    unit, reasons = A / nonzero(lengths), []
    count, n = len(columns) + with_noise, len(A)
    if not lengths.all():
        reasons.append(f"Zero columns show nothing: {listed(columns[lengths == 0].tolist())}.")
    first, second = np.nonzero(
        np.triu(abs2(adjoint(unit) @ unit) > 1 - max(tolerance**2, 1e-13), 1)
    )
    if len(first) and n > 1:
        pairs = [f"{columns[a]} and {columns[b]}" for a, b in zip(first, second, strict=True)]
        reasons.append(f"Parallel columns show only a sum of their variances: {listed(pairs)}.")
    distinct = _distinct_row_products(unit, tolerance) if n <= _MOST_PAIRED_ROWS else n * n
    if max(rank, 1) <= distinct < min(len(columns), dimension(A)):
        reasons.append(
            f"Repeated row differences: the entrywise products of two rows take only {distinct} "
            f"distinct forms, which limits the rank to that, for {len(columns)} variances."
        )
    elif count > dimension(A):
        reasons.append(
            f"Too many atoms: the {n} by {n} covariance has dimension {dimension(A)}, "
            f"and there are {count} unknowns."
        )
    return reasons


def noise_reason(whitened: Array, tolerance: float) -> str:
    """Why the noise is confounded with the variances of these whitened columns."""
    unit = whitened / nonzero(np.sqrt(abs2(whitened).sum(axis=0)))
    for A in whitened, unit:
        frame = A @ adjoint(A)
        if abs(frame * len(A) / frame.trace() - np.eye(len(A))).max() <= 100 * tolerance:
            return (
                "The columns form a tight frame, so raising all variances looks exactly like "
                "more noise. Fix noise_var or one variance."
            )
    return (
        "The noise covariance is a weighted sum of the columns' outer products, so the variances "
        "can stand in for the noise."
    )


def _distinct_row_products(A: Array, tolerance: float) -> int:
    """Count the rows ``A[k] * conj(A[l])`` up to scale, by the ratio of two random sums of each."""
    rng = np.random.default_rng(0)
    top, bottom = (A * rng.standard_normal(A.shape[1]) @ adjoint(A) for _ in range(2))
    size = np.sqrt(abs2(A) @ abs2(A).T)
    kept = size > tolerance * size.max(initial=0)
    ratios, slack = top[kept] / bottom[kept], 30 * tolerance * size[kept] / abs(bottom[kept])
    order = np.argsort(ratios.real + 0.618 * ratios.imag)
    ratios, slack = ratios[order], (slack * (1 + abs(ratios)))[order]
    return int(np.count_nonzero(abs(np.diff(ratios)) > slack[1:] + slack[:-1])) + bool(len(ratios))
