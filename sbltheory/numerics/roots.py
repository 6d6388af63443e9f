"""Root finding for many scalar equations at once.

SciPy's elementwise solver spends more on bookkeeping than a whole curve costs here.
"""

from collections.abc import Callable

import numpy as np

from ..errors import ConvergenceError
from ..fields import Array

# residual(x, which): the equations numbered `which`, along the last axis of the result.
Residual = Callable[[Array, Array], Array]

_SCAN_STEP = 0.125
_ZOOM_CELLS = 8
_SMALLEST_CELL = 1e-9
_ROUNDING = 1e-15


def bracketed_root(
    f: Callable[[Array], Array], a: Array, b: Array, fa: Array, fb: Array, *, tol: float = 1e-10
) -> Array:
    """Roots between ``a`` and ``b`` by the Anderson-Björck method.

    It stops once every step is below ``tol``; convergence is superlinear, so the error is far less.
    """
    moving = np.ones(np.shape(b), bool)
    with np.errstate(divide="ignore", invalid="ignore"):
        for _ in range(200):
            step = np.where(moving & (fb != 0), fb * (a - b) / (fb - fa), 0)
            c = b + step
            moving = ~(np.abs(step) <= tol)
            if not moving.any():
                return c
            fc = f(c)
            ratio = fc / fb
            same_side = ratio > 0
            a = np.where(same_side, a, b)
            fa = np.where(same_side, fa * np.where(ratio < 1, 1 - ratio, 0.5), fb)
            b, fb = c, fc
    raise ConvergenceError("the fixed-point equation could not be solved to full accuracy")


def largest_roots(residual: Residual, equations: int, low: float, high: float) -> Array:
    """For each equation, the largest root in [low, high], or -inf if there is none.

    Each residual must be negative above ``high`` and smooth on the scale of 1. One scan serves
    all equations. Where the curvature could hide a pair of roots inside a cell, as happens next
    to a phase transition, the scan is refined there.
    """
    cells = int((high - low) / _SCAN_STEP) + 3
    brackets = _scan(residual, np.arange(equations), high + _SCAN_STEP, _SCAN_STEP, cells)
    found = np.flatnonzero(~np.isnan(brackets[0]))
    roots = np.full(equations, -np.inf)
    if found.size:
        roots[found] = bracketed_root(lambda x: residual(x, found), *brackets[:, found])
    return roots


def _scan(residual: Residual, which: Array, top: float, step: float, cells: int) -> Array:
    """Rows a, b, f(a), f(b) of the highest cell with a root, per equation; NaN for none."""
    nodes = top - step * np.arange(-1, cells + 2)
    values = residual(nodes[:, None], which)
    slopes = values[1:] - values[:-1]
    bends = np.abs(slopes[1:] - slopes[:-1])
    bend = np.maximum(bends[1:], bends[:-1])
    upper, lower = values[1:-2], values[2:-1]
    unclear = (np.abs(slopes[1:-1]) < 2 * bend) & (np.maximum(upper, lower) + bend / 4 >= 0)
    unclear &= (bend > _ROUNDING) & (step > _SMALLEST_CELL)
    candidate = unclear | (lower >= 0)

    each, cell = np.arange(len(which)), candidate.argmax(axis=0)
    brackets = np.array([nodes[cell + 1], nodes[cell + 2], upper[cell, each], lower[cell, each]])
    brackets[:, ~candidate[cell, each]] = np.nan
    for j in np.flatnonzero(unclear[cell, each]):
        for i in np.flatnonzero(candidate[:, j]):
            finer = _scan(residual, which[[j]], nodes[i + 1], step / _ZOOM_CELLS, _ZOOM_CELLS)
            brackets[:, j] = finer[:, 0]
            if not np.isnan(finer[0, 0]):
                break
    return brackets
