"""Components grouped into cells by their true variance and the one that the estimator starts at."""

import numpy as np

from ...fields import Array

# In units of the logarithm. Cells are made finer or coarser to keep their number in this range.
_WIDTH = 0.5
_LEAST_CELLS, _MOST_CELLS = 4, 40
# The cells say nothing about a direction in which they spread less than this share of the most.
_LEAST_SPREAD = 0.02
# Keeps the sampling noise of two close cells from becoming a steep slope.
_SMOOTHING = 0.02


class Profile:
    """Errors are sampled by cell, and interpolated from there to each component."""

    def __init__(self, variances: Array, start: Array) -> None:
        self.variances, self.start = np.broadcast_arrays(np.atleast_1d(variances), start)
        pairs = np.column_stack([self.variances, self.start])
        # Zeros have no logarithm, so they form classes of their own.
        self._classes = (pairs == 0) @ [1, 2]
        self._logs = np.log(np.where(pairs > 0, pairs / pairs.max(axis=0), 1))
        width = float(np.clip(-self._logs.min() / (_LEAST_CELLS - 0.01), _WIDTH / 100, _WIDTH))
        while True:
            bins = np.floor(-self._logs / width).astype(int)
            keys = self._classes + 4 * (bins[:, 0] * (bins[:, 1].max() + 1) + bins[:, 1])
            _, self._first, self.cell_of, self.counts = np.unique(keys, True, True, True)
            if len(self.counts) <= _MOST_CELLS:
                break
            width *= 1.25
        self.shares = self.counts / len(pairs)

    def pick(self, uniform: Array) -> tuple[Array, Array]:
        """Components for these uniform numbers, and their importance weights.

        Small cells and strong components are drawn more often than their share.
        """
        chances = 1 / len(self.cell_of) + self.variances / self.variances.sum()
        chances = (chances + 1 / (len(self.counts) * self.counts[self.cell_of])) / 3
        order = np.lexsort((self.variances, self.cell_of))
        places = np.searchsorted(np.cumsum(chances[order]), uniform)
        picked = order[np.minimum(places, len(order) - 1)]
        return picked, 1 / (len(order) * chances[picked])

    def expand(self, by_cell: Array) -> Array:
        """From means of shape (..., cells) to (..., components), keeping each cell's mean."""
        by_component = by_cell[..., self.cell_of]
        if (self._logs == self._logs[self._first][self.cell_of]).all():
            return by_component
        centres = np.column_stack([self._means(column) for column in self._logs.T])
        logs = np.log(np.maximum(by_cell, np.finfo(float).tiny)).reshape(-1, len(self.counts))
        shapes = np.empty((len(logs), len(self.cell_of)))
        for kind in np.unique(self._classes):
            members = self._classes == kind
            cells = np.unique(self.cell_of[members])
            shapes[:, members] = _interpolate(centres[cells], logs[:, cells], self._logs[members])
        shapes = np.exp(shapes - logs[:, self.cell_of])
        shapes /= np.array([self._means(row) for row in shapes])[:, self.cell_of]
        return by_component * shapes.reshape(by_component.shape)

    def _means(self, values: Array) -> Array:
        return np.bincount(self.cell_of, values) / self.counts


def _interpolate(centres: Array, values: Array, points: Array) -> Array:
    """A spline through each row of ``values``, over the line or plane that the centres span."""
    from scipy.interpolate import RBFInterpolator

    if len(centres) == 1:
        return values
    _, spreads, axes = np.linalg.svd(centres - centres.mean(axis=0), full_matrices=False)
    axes = axes[spreads > _LEAST_SPREAD * spreads[0]].T
    return RBFInterpolator(centres @ axes, values.T, smoothing=_SMOOTHING)(points @ axes).T
