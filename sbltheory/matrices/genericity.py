"""Is one given matrix generic enough for state evolution on its spectrum?

State evolution needs the off-trace part of the linear step, ``W = V f(l) Vᴴ − mean(f) I`` with
``AᴴA = V diag(l) Vᴴ``, to look like a Gaussian matrix. Then ``Z_ij = m |W_ij|² / var(f)`` has
mean 1, and each statistic below is near 1 or less. The test is a heuristic.
"""

from dataclasses import dataclass

import numpy as np

from .. import checks
from ..fields import Array, abs2, adjoint
from ..numerics.svd import SVD

# With fewer rows than this, single draws scatter too widely for a large-system result.
_LEAST_ROWS = 48
# Below this relative variance of f, AᴴA is nearly a multiple of I and V hardly matters.
_FLAT = 0.02
_NEIGHBOURS = 4
_BLOCK_ENTRIES = 2**21
# The passes over each pair of columns cost as much as this many multiplications.
_PER_PAIR = 500


@dataclass(frozen=True)
class Finding:
    """A statistic, the value from which the matrix is refused, and what it then means."""

    cause: str
    value: float
    limit: float

    def __str__(self) -> str:
        return f"{self.cause} (statistic {self.value:.3g}, limit {self.limit:.3g})"


def objection(svd: SVD) -> str | None:
    """Why state evolution does not apply to the matrix with this SVD, or None if it does."""
    eigenvalues, m = svd.values**2, svd.right.shape[1]
    rank = np.count_nonzero(eigenvalues)
    if rank == m and eigenvalues[-1] > 0.99 * eigenvalues[0]:
        return None
    rows = len(svd.left) if rank == m else rank
    if rows < _LEAST_ROWS:
        what = "rows" if rows == len(svd.left) else "independent rows"
        return f"it has {rows} {what}, and a large-system result needs at least {_LEAST_ROWS}"
    what = f"testing {m} columns for state evolution"
    checks.work(what, 1.0 * m * m * (len(eigenvalues) + _PER_PAIR), "predict for a matrix family")
    failed = [finding for finding in findings(svd) if finding.value >= finding.limit]
    return str(max(failed, key=lambda f: f.value / f.limit)) if failed else None


def findings(svd: SVD) -> list[Finding]:
    """Every statistic, at each of the regularisations that message passing goes through."""
    eigenvalues, m = svd.values**2, svd.right.shape[1]
    mean, median = eigenvalues.sum() / m, np.median(eigenvalues[eigenvalues > 0])
    levels = [mean, 0.03 * mean]
    if median < 0.01 * mean:
        # A few large eigenvalues, as from a non-zero mean, would mask the structure of the rest.
        levels.append(median)
    return [
        f for level in levels for f in _at_level(svd.right, eigenvalues / (eigenvalues + level))
    ]


def _at_level(right: Array, f: Array) -> list[Finding]:
    m = right.shape[1]
    mean = f.sum() / m
    variance = (np.sum((f - mean) ** 2) + (m - len(f)) * mean**2) / m
    diagonal = f @ abs2(right)
    norms = np.where(diagonal > 0, diagonal, np.inf)
    squares = largest = band = likeness = 0.0
    block = max(1, _BLOCK_ENTRIES // m)
    for start in range(0, m, block):
        # The matrix is Hermitian: each block needs only the columns from its own diagonal on.
        rows = slice(start, start + block)
        upper = np.triu(abs2((adjoint(right[:, rows]) * f) @ right[:, start:]), 1)
        squares += 2 * float(np.vdot(upper, upper))
        largest = max(largest, upper.max())
        band += sum(upper.trace(k) for k in range(1, _NEIGHBOURS + 1))
        likeness = max(likeness, (upper / norms[rows, None] / norms[start:]).max())

    on_diagonal = (diagonal - mean) ** 2 / 2
    largest = max(largest, on_diagonal.max())
    outliers = "a few of its columns are repeated, nearly parallel or zero"
    if variance < _FLAT * mean**2:
        return [Finding(outliers, largest / mean**2, 0.1)]
    unit = variance / m
    # In a wide matrix every diagonal entry is small, so a weak column shows only in its ratio.
    weakest = max(diagonal.min() / mean, 1e-300)
    surprise = f.sum() ** 2 / (f @ f) / 2 * (weakest - 1 - np.log(weakest)) * (weakest < 0.5)
    fourth_moment = (squares + on_diagonal @ on_diagonal) / (unit * m) ** 2 / 3
    return [
        Finding("groups of its columns are alike", fourth_moment, 2 + 8 / m),
        Finding("neighbouring columns are alike", band / (unit * m * _NEIGHBOURS), 4.2),
        Finding("its columns differ too much in weight", on_diagonal.mean() / unit, 5),
        Finding(outliers, largest / unit / (4 * np.log(m)), 2.5),
        Finding("some of its columns are weak or zero", surprise / (np.log(m) + 10), 1),
        Finding("two of its columns are parallel", likeness, 0.999),
    ]
