"""Scoring learned factors, whose columns come in any order and at any scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sbltheory.fields import Array, abs2, adjoint
from sbltheory.matrices import KroneckerProduct

from .state import unit_columns


@dataclass(frozen=True, eq=False)
class FactorMatch:
    """Each list has one array per factor, with one entry or column per true column."""

    order: list[Array]
    """The learned column that was matched, or -1 if there were too few."""
    factors: list[Array]
    """The learned columns in that order, each scaled to lie nearest to the true one."""
    errors: list[Array]
    """The squared sine of the angle between the two; 1 where there is no match."""

    def __repr__(self) -> str:
        means = ", ".join(f"{errors.mean():.3g}" for errors in self.errors)
        return f"FactorMatch(mean squared sine by factor: {means})"


def match_factors(
    learned: Sequence[ArrayLike] | KroneckerProduct, true: Sequence[ArrayLike] | KroneckerProduct
) -> FactorMatch:
    """Pair the columns one to one, for the least sum of squared sines.

    Pass only the true columns that some atom uses: nothing can be learned of the others.

    >>> match = match_factors([[[0, 2], [3, 0.2]]], [[[1, 0], [0, 1]]])
    >>> match.order, match.errors[0].round(4)
    ([array([1, 0])], array([0.0099, 0.    ]))
    """
    from scipy.optimize import linear_sum_assignment

    found, wanted = (
        A if isinstance(A, KroneckerProduct) else KroneckerProduct(A) for A in (learned, true)
    )
    if found.rows != wanted.rows:
        raise ValueError(f"the learned factors have {found.rows} rows, the true {wanted.rows}")
    match = FactorMatch([], [], [])
    for estimate, truth in zip(found.factors, wanted.factors, strict=True):
        if not truth.any(axis=0).all():
            raise ValueError("a true column is zero, so it has no direction to compare with")
        unit = unit_columns(estimate)
        rows, columns = linear_sum_assignment(-abs2(adjoint(unit_columns(truth)) @ unit))
        order = np.full(truth.shape[1], -1)
        order[rows] = columns
        chosen = unit[:, order] * (order >= 0)
        scaled = chosen * (chosen.conj() * truth).sum(axis=0)
        match.order.append(order)
        match.factors.append(scaled)
        match.errors.append(abs2(truth - scaled).sum(axis=0) / abs2(truth).sum(axis=0))
    return match
