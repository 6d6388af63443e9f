"""Vectors as real arrays of shape (coordinates, points).

The coordinates are the snapshots, with real and imaginary parts apart.
"""

import numpy as np

from ...fields import Array, Field


def squared_norms(vectors: Array) -> Array:
    """One for each point."""
    return np.einsum("dn,dn->n", vectors, vectors)


def to_coordinates(x: Array, field: Field) -> Array:
    """From (points, snapshots) in the field to real (coordinates, points)."""
    return np.concatenate([x.real.T, x.imag.T] if field == "complex" else [x.real.T])


def from_coordinates(x: Array, field: Field) -> Array:
    """The inverse of :func:`to_coordinates`."""
    half = len(x) // 2
    return (x[:half] + 1j * x[half:]).T if field == "complex" else x.T
