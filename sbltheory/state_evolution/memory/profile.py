"""Components grouped into cells by their true variance and the one that the estimator starts at."""

import numpy as np

from ...fields import Array

# Cells are half a unit of the logarithm wide, or as wide as keeps them to this many.
_WIDTH = 0.5
_MOST_CELLS = 40


class Profile:
    """Errors are sampled by cell, and interpolated from there to each component."""

    def __init__(self, variances: Array, start: Array) -> None:
        self.variances, self.start = np.broadcast_arrays(np.atleast_1d(variances), start)
        pairs = np.column_stack([self.variances, self.start])
        # Zeros have no logarithm, so they form classes of their own.
        self._classes = (pairs == 0) @ [1, 2]
        self._logs = np.log(np.where(pairs > 0, pairs / pairs.max(axis=0), 1))
        width = _WIDTH
        while True:
            bins = np.floor(-self._logs / width).astype(int)
            keys = self._classes + 4 * (bins[:, 0] * (bins[:, 1].max() + 1) + bins[:, 1])
            _, self.cell_of, self.counts = np.unique(keys, return_inverse=True, return_counts=True)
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
        if len(np.unique(self._logs, axis=0)) <= len(self.counts):
            return by_component
        from scipy.interpolate import RBFInterpolator

        centres = np.column_stack([self._means(column) for column in self._logs.T])
        logs = np.log(np.maximum(by_cell, np.finfo(float).tiny)).reshape(-1, len(self.counts))
        shapes = np.empty((len(logs), len(self.cell_of)))
        for kind in np.unique(self._classes):
            members = self._classes == kind
            cells = np.unique(self.cell_of[members])
            curve = RBFInterpolator(centres[cells], logs[:, cells].T, kernel="linear")
            shapes[:, members] = curve(self._logs[members]).T
        shapes = np.exp(shapes - logs[:, self.cell_of])
        shapes /= np.array([self._means(row) for row in shapes])[:, self.cell_of]
        return by_component * shapes.reshape(by_component.shape)

    def _means(self, values: Array) -> Array:
        return np.bincount(self.cell_of, values) / self.counts
