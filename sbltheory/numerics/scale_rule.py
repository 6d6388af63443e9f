"""Averages of a smooth function over many positive values, from a few evaluations."""

from collections.abc import Iterator

import numpy as np

from ..fields import Array

# Chebyshev nodes per unit of ln(value). The functions met here are analytic in a strip of
# half-width about 1 around that axis, for which this gives twelve digits or more.
_ORDER = 14
_ANGLES = np.pi * (np.arange(_ORDER) + 0.5) / _ORDER
_TO_COEFFICIENTS = np.cos(np.outer(_ANGLES, np.arange(_ORDER))) * 2 / _ORDER
_TO_COEFFICIENTS[:, 0] /= 2


class ScaleRule:
    """Nodes and weights with ``mean(f(values)) = f(nodes) @ weights + zero_share * f(0)``.

    Few distinct values are kept as they are. Many are replaced by interpolation nodes in
    ln(value), so a million variances cost no more per evaluation than a hundred.
    ``size`` counts further zeros that are not listed in ``values``.
    """

    def __init__(self, values: Array, size: int | None = None) -> None:
        self._positive = values > 0
        positive = values[self._positive]
        size = size or values.size
        self.zero_share = (size - positive.size) / size
        self._offset: Array | None = None
        if positive.size <= 1:
            self.nodes, self._slot = positive, np.arange(positive.size)
            self.weights = np.full(positive.size, 1 / size)
            return
        logs = np.log(positive)
        top = logs.max()
        logs -= top
        panel = np.floor(-logs).astype(int)
        used = np.bincount(panel) > 0
        self.nodes = np.unique(positive)
        if len(self.nodes) <= _ORDER * used.sum():
            self._slot = np.searchsorted(self.nodes, positive)
            self.weights = np.bincount(self._slot) / size
            return
        self._slot = (np.cumsum(used) - 1)[panel]
        self._offset = 2 * (-logs - panel) - 1
        node_logs = np.flatnonzero(used)[:, None] + (np.cos(_ANGLES) + 1) / 2
        self.nodes = np.maximum(np.exp(top - node_logs), np.finfo(float).tiny).ravel()
        moments = np.array([np.bincount(self._slot, term) for term in _chebyshev(self._offset)])
        self.weights = (_TO_COEFFICIENTS @ moments).T.ravel() / size

    def expand(self, at_nodes: Array) -> Array:
        """f at each of the original values, from f at the nodes; 0 where the value is 0."""
        expanded = np.zeros(self._positive.shape)
        if self._offset is None:
            expanded[self._positive] = at_nodes[self._slot]
        else:
            coefficients = (at_nodes.reshape(-1, _ORDER) @ _TO_COEFFICIENTS).T
            terms = zip(coefficients, _chebyshev(self._offset), strict=True)
            expanded[self._positive] = sum(c[self._slot] * term for c, term in terms)
        return expanded


def _chebyshev(x: Array) -> Iterator[Array]:
    """T_0(x), T_1(x), ... one at a time, to keep memory linear."""
    previous, current, twice = x, np.ones_like(x), 2 * x
    for _ in range(_ORDER):
        yield current
        previous, current = current, twice * current - previous
