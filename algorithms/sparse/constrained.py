"""Basis pursuit and the Dantzig selector: linear programmes, or cone programmes."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from sbltheory.fields import Array, adjoint
from sbltheory.numerics.svd import thin_svd

from ..loop import Schedule, energy
from ..problem import Fit, Problem
from .certified import follow
from .cones import cone_iterates
from .lasso import tune
from .normalised import FLOOR, Normalised, norms

_FEASIBILITY = 1e-10
_ROUNDING = 1e-13
# On dense equations, HiGHS grows as the fourth power of the size, and cones as the third.
_MOST_SIMPLEX_ROWS, _MOST_CONES = 300, 5000


def basis_pursuit(problem: Problem, schedule: Schedule) -> Fit:
    """The least ``Σ‖x_i‖`` with ``A x = y``; if no x fits, among the least-squares solutions."""
    data = Normalised(problem)
    fit, rank = interpolate(data, 1 / data.lengths, schedule)
    noise = data.noise_left(fit.mean, rank) if rank < data.n else data.noise or 0.0
    return data.restore(fit, noise)


def dantzig(problem: Problem, schedule: Schedule, *, penalty: ArrayLike | None = None) -> Fit:
    """The least ``Σ‖x_i‖`` with ``‖a_iᴴ(y − A x)‖ ≤ penalty_i``.

    By default the columns are scaled to norm 1, and the bound is the LASSO's default penalty.
    """
    data = Normalised(problem)
    if penalty is None:
        tuned = tune(data)
        costs, radii = np.ones(data.m), np.full(data.m, tuned.penalty)
    else:
        costs, radii = 1 / data.lengths, data.penalties(penalty)
    correlations = data.correlate(data.y)
    if radii.max() <= FLOOR:
        fit, _ = interpolate(data, costs, schedule)
    elif (norms(correlations) <= radii * (1 + _ROUNDING)).all():
        fit = follow(iter(()), data.zeros(), schedule)
    else:
        _require_size(data.m, _MOST_CONES // 2)
        A = data.dense()
        M = np.hstack([adjoint(A) @ A, np.eye(data.m)])
        fit = _programme(data, M, correlations, costs, np.maximum(radii, FLOOR), schedule)
    return data.restore(fit, tuned.noise if penalty is None else data.noise_left(fit.mean))


def interpolate(data: Normalised, costs: Array, schedule: Schedule) -> tuple[Fit, int]:
    """The least-squares solution of least ``Σ costs_i ‖x_i‖``, and the rank of A."""
    left, values, right = thin_svd(data.dense())
    rank = int(np.count_nonzero(values > _ROUNDING * values[0]))
    inside = adjoint(left[:, :rank]) @ data.y
    if energy(inside) <= _ROUNDING**2:
        return follow(iter(()), data.zeros(), schedule), rank
    b = inside / values[:rank, None]
    if rank == data.m:
        return follow(iter(()), adjoint(right) @ b, schedule), rank
    return _programme(data, right[:rank], b, costs, np.empty(0), schedule), rank


def _programme(
    data: Normalised, M: Array, b: Array, costs: Array, radii: Array, schedule: Schedule
) -> Fit:
    """``min Σ costs_i ‖x_i‖`` with ``M [x; u] = b`` and ``‖u_j‖ ≤ radii_j``."""
    costs = costs / np.median(costs)
    if data.shape < 1 and (radii.size or len(M) <= _MOST_SIMPLEX_ROWS):
        return follow(_linear_programme(M, b, costs, radii), data.zeros(), schedule)
    _require_size(data.m, _MOST_CONES)
    return follow(cone_iterates(M, b, costs, radii, schedule.tol), data.zeros(), schedule)


def _require_size(m: int, most: int) -> None:
    if m > most:
        raise ValueError(
            f"A has {m:,} columns, over the limit of {most:,} for this exact programme; "
            '"lasso" needs only products with A'
        )


def _linear_programme(M: Array, b: Array, costs: Array, radii: Array) -> Iterator[Array]:
    """For one real snapshot, x is a difference of two non-negative vectors."""
    from scipy.optimize import linprog

    m, size = len(costs), np.abs(b).max()
    bounds = np.vstack([np.tile([0, np.inf], (2 * m, 1)), np.outer(radii / size, [-1, 1])])
    result = linprog(
        np.concatenate([costs, costs, 0 * radii]),
        A_eq=np.hstack([-M[:, :m], M]),
        b_eq=b[:, 0] / size,
        bounds=bounds,
        options={"presolve": False, "primal_feasibility_tolerance": _FEASIBILITY},
    )
    if result.success:
        x = result.x[m : 2 * m] - result.x[:m]
        yield size * np.where(np.abs(x) > _FEASIBILITY, x, 0)[:, None]
    else:
        yield from (np.zeros((m, 1)), np.full((m, 1), np.nan))
