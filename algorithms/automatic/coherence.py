"""Whether the columns that an estimate relies on resemble others."""

import numpy as np

from sbltheory.fields import Array, abs2

from ..problem import Problem

_COHERENCE_LIMIT = 0.6
_COLUMNS_TESTED = 8


def is_coherent(problem: Problem, mean: Array) -> bool:
    """Whether one of the strongest components has a column much like its own."""
    return bool(likeness(problem, mean).max() > _COHERENCE_LIMIT)


def likeness(problem: Problem, mean: Array) -> Array:
    """For each of the strongest components, its column's largest correlation with another."""
    B = problem.matrix.unit_columns
    strongest = np.argsort(abs2(B.reduce(mean)).sum(axis=1))[-_COLUMNS_TESTED:]
    chosen = np.arange(B.m)[:, None] == strongest
    overlaps = np.abs(B.apply_adjoint(B.apply(chosen.astype(float))))
    return overlaps.max(axis=0, where=~chosen, initial=0)
