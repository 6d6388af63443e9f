"""The spectrum of AᴴA as a quadrature rule."""

import math
from dataclasses import dataclass

import numpy as np

from ...fields import Array

# With n = m the spectrum reaches down to zero; this leaves out 1e-8 of it.
_LOWEST_EDGE = 1e-16
_PANEL_NODES = 5
_NO_WEIGHT = 1e-15


@dataclass(frozen=True, eq=False)
class Eigenvalues:
    """The non-zero eigenvalues; ``weights`` sum to rank / m, and ``ratio`` is n / m."""

    nodes: Array
    weights: Array
    ratio: float

    @property
    def mean(self) -> float:
        """The mean squared norm of a column."""
        return float(self.nodes @ self.weights)

    def with_zeros(self) -> tuple[Array, Array]:
        """Nodes and weights for all m eigenvalues."""
        zeros = 1 - self.weights.sum()
        if zeros < 1e-12:
            return self.nodes, self.weights
        return np.append(self.nodes, 0), np.append(self.weights, zeros)


def marchenko_pastur(ratio: float, gain: float = 1.0) -> Eigenvalues:
    """The limit for independent entries of variance ``gain / n``.

    A midpoint rule in the angle that runs from edge to edge of the logarithm of the eigenvalue.
    """
    low = max((1 - ratio**-0.5) ** 2, _LOWEST_EDGE)
    high = (1 + ratio**-0.5) ** 2
    span = math.log(high / low)
    count = 16 + math.ceil(2 * span)
    angles = np.pi * (np.arange(count) + 0.5) / count
    nodes = low * np.exp(span * (1 - np.cos(angles)) / 2)
    weights = np.sin(angles) * np.sqrt((high - nodes) * (nodes - low))
    return Eigenvalues(gain * nodes, weights * min(ratio, 1) / weights.sum(), ratio)


def compressed(values: Array, n: int, m: int) -> Eigenvalues:
    """A rule for listed eigenvalues: Gaussian quadrature within each unit of their logarithm.

    Unlike a ``ScaleRule``, it has positive weights, so it defines an inner product.
    """
    values = values[values > 0]
    panels = np.floor(np.log(values.max() / values))
    nodes, weights = [], []
    for panel in np.unique(panels):
        inside = values[panels == panel]
        polynomials = np.linalg.qr(np.vander(inside / inside.max(), _PANEL_NODES, True))[0]
        roots, vectors = np.linalg.eigh((polynomials.T * inside) @ polynomials)
        nodes.append(roots)
        weights.append(vectors[0] ** 2 * len(inside) / m)
    used = np.concatenate(weights) > _NO_WEIGHT / m
    return Eigenvalues(np.concatenate(nodes)[used], np.concatenate(weights)[used], n / m)
