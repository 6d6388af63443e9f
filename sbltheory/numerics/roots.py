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
_BLOCK_CELLS = 80
_ZOOM_CELLS = 8
_SMALLEST_CELL = 1e-9
_ROUNDING = 1e-13
# A cell's polynomial passes through this many more nodes on either side.
_REACH = 4
_POWERS = np.arange(2 * _REACH + 2)
_TO_COEFFICIENTS = np.linalg.inv((_POWERS[:, None] - _REACH) ** _POWERS)
_TO_VALUE_AND_SLOPE = np.array([_TO_COEFFICIENTS, np.diag(_POWERS[1:], 1) @ _TO_COEFFICIENTS])
# The largest Newton step, in cells, after which the slope's error cannot matter.
_FITS = 1e-8


def bracketed_root(
    f: Callable[[Array], Array], a: Array, b: Array, fa: Array, fb: Array, *, tol: float = 1e-10
) -> Array:
    """Roots between ``a`` and ``b`` by the Anderson-Björck method.

    It stops once every step is below ``tol``; convergence is superlinear, so the error is far less.
    """
    moving = np.ones(np.shape(b), bool)
    with np.errstate(divide="ignore", invalid="ignore"):
        for count in range(300):
            step = np.where(moving & (fb != 0), fb * (a - b) / (fb - fa), 0)
            moving = ~(np.abs(step) <= tol)
            if not moving.any():
                return b + step
            if count > 8 and count % 2:
                # Secants crawl along a plateau; halving the bracket does not.
                step = np.where(moving, (a - b) / 2, step)
            c = b + step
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
    roots, waiting, found = np.full(equations, -np.inf), np.arange(equations), []
    top = high + _SCAN_STEP
    while waiting.size and top > low - _SCAN_STEP:
        cells = min(int((top - low) / _SCAN_STEP) + 2, _BLOCK_CELLS)
        found.append(_scan(residual, waiting, top, _SCAN_STEP, cells, only_highest=True))
        is_waiting = np.zeros(equations, bool)
        is_waiting[waiting], is_waiting[found[-1][0].astype(int)] = True, False
        waiting, top = np.flatnonzero(is_waiting), top - cells * _SCAN_STEP
    which, values = _polish(residual, np.hstack(found))
    roots[which] = values
    return roots


def all_roots(residual: Residual, equations: int, low: float, high: float) -> tuple[Array, Array]:
    """Every root in [low, high], as equation numbers and roots; the roots of each one fall."""
    cells = int((high - low) / _SCAN_STEP) + 3
    everyone = np.arange(equations)
    which, roots = _polish(
        residual, _scan(residual, everyone, high + _SCAN_STEP, _SCAN_STEP, cells)
    )
    order = np.lexsort((-roots, which))
    return which[order], roots[order]


def _polish(residual: Residual, brackets: Array) -> tuple[Array, Array]:
    """The root of the polynomial through the scan's values, corrected by one Newton step.

    Where that step is not tiny, the polynomial does not fit, and the bracket is searched instead.
    """
    which, a, b, values = brackets[0].astype(int), brackets[1], brackets[2], brackets[3:]
    if not which.size:
        return which, a
    fa, fb, terms = values[_REACH], values[_REACH + 1], _TO_VALUE_AND_SLOPE @ values
    with np.errstate(divide="ignore", invalid="ignore"):
        share = fa / (fa - fb)
        for _ in range(3):
            value, slope = (terms * share ** _POWERS[:, None]).sum(axis=1)
            share = np.fmin(np.fmax(share - value / slope, 0), 1)
        guess = a + share * (b - a)
        step = residual(guess, which) / slope
        roots = guess - step * (b - a)
    rest = np.flatnonzero(~(np.abs(step) <= _FITS))
    if rest.size:
        ends = (part[rest] for part in (a, b, fa, fb))
        roots[rest] = bracketed_root(lambda x: residual(x, which[rest]), *ends)
    return which, roots


def _scan(
    residual: Residual,
    which: Array,
    top: float,
    step: float,
    cells: int,
    *,
    only_highest: bool = False,
) -> Array:
    """Columns (equation, a, b, then the values around) for the cells that hold one root."""
    all_nodes = top - step * np.arange(-_REACH, cells + _REACH + 1)
    all_values = residual(all_nodes[:, None], which)
    nodes, values = (part[_REACH - 1 : 1 - _REACH] for part in (all_nodes, all_values))
    slopes = values[1:] - values[:-1]
    bends = np.abs(slopes[1:] - slopes[:-1])
    bend = np.maximum(bends[1:], bends[:-1])
    upper, lower = values[1:-2], values[2:-1]
    crosses = (upper >= 0) != (lower >= 0)
    is_close = crosses | (np.minimum(np.abs(upper), np.abs(lower)) <= bend / 4)
    unclear = is_close & (np.abs(slopes[1:-1]) < 2 * bend) & (bend > _ROUNDING)
    unclear &= step > _SMALLEST_CELL
    clear = crosses & ~unclear
    if only_highest:
        is_above = np.cumsum(clear, axis=0) == clear
        clear, unclear = clear & is_above, unclear & is_above

    cell, each = np.nonzero(clear)
    around = all_values[cell + _POWERS[:, None], each]
    found = np.concatenate([[which[each], nodes[cell + 1], nodes[cell + 2]], around])
    done = set()
    for i, j in zip(*np.nonzero(unclear), strict=True):
        if j not in done:
            zoom = nodes[i + 1], step / _ZOOM_CELLS, _ZOOM_CELLS
            finer = _scan(residual, which[[j]], *zoom, only_highest=only_highest)
            if only_highest and finer.size:
                found = found[:, found[0] != which[j]]
                done.add(j)
            found = np.hstack([found, finer])
    return found
