"""A partition on which mean field is calibrated, found by merging blocks."""

from typing import Any

import numpy as np

from .. import checks
from ..fields import Array, Field, abs2, adjoint
from .blocks import Factored, Precision
from .precision import EPS


def partition(
    precision: Any, tolerance: float = 0.05, *, field: Field | None = None, seed: int = 0
) -> Factored:
    """Propose blocks: mean field between them, joint inference or BP inside each.

    From single parameters, the two blocks whose union lowers the KL divergence most are merged
    until no block's inflation exceeds ``1 + tolerance``. The result always meets the tolerance,
    but need not be the finest that does. ``precision`` is as for :func:`factored`.

    >>> partition([[1, 0.01, 0.9], [0.01, 1, 0], [0.9, 0, 1]]).blocks
    [[0, 2], [1]]
    """
    limit = 1 + float(checks.non_negative("tolerance", tolerance, [0])) + 1e-12
    posterior = Precision(precision, field, seed)
    count = len(posterior.matrix)
    # Each merge passes over all pairs, which costs far more than a product.
    checks.work(
        f"partitioning {count} parameters", 30.0 * count**3, "give factored your own blocks"
    )
    # Each block is kept white, so that what lies between two gives their canonical correlations.
    white = posterior.matrix.copy()
    blocks = {i: [i] for i in range(len(white))}
    inflation = dict(enumerate(posterior.inverse.diagonal().real.tolist()))
    gains = _gain(abs2(white))
    np.fill_diagonal(gains, -1)

    def is_calibrated() -> bool:
        for key in sorted(blocks, key=lambda key: key not in inflation):
            if key not in inflation:
                inflation[key] = posterior.inflation(blocks[key])
            if inflation[key] > limit:
                return False
        return True

    while len(blocks) > 1 and not is_calibrated():
        pair = divmod(int(gains.argmax()), len(gains))
        small, large = sorted(pair, key=lambda key: len(blocks[key]))
        joining, merged = blocks.pop(small), blocks[large]
        link = white[np.ix_(joining, merged)]
        lower = np.linalg.cholesky(np.eye(len(joining)) - link @ adjoint(link))
        rows = np.linalg.solve(lower, white[joining] - link @ white[merged])
        merged += joining
        rows[:, merged] = np.eye(len(joining), len(merged), len(merged) - len(joining))
        white[joining], white[:, joining] = rows, adjoint(rows)
        inflation.pop(large, None)
        gains[large] = gains[:, large] = _gains_with(white[merged], blocks, large)
        gains[small] = gains[:, small] = -1
    return posterior.factored(sorted(map(sorted, blocks.values())), "mean-field")


def _gain(squared_correlations: Array) -> Array:
    return -np.log1p(-np.minimum(squared_correlations, 1 - EPS))


def _gains_with(rows: Array, blocks: dict[int, list[int]], own: int) -> Array:
    """The fall in KL, over κ, if the block with these rows took in each other block."""
    gains, singles = np.full(rows.shape[1], -1.0), _gain(abs2(rows).sum(axis=0))
    gains[list(blocks)] = singles[list(blocks)]
    for key, block in blocks.items():
        if len(block) > 1 and key != own:
            gains[key] = _gain(np.linalg.svd(rows[:, block], compute_uv=False) ** 2).sum()
    gains[own] = -1
    return gains
