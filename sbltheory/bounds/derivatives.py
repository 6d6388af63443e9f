"""Numerical derivatives that find their own step, and say how accurate they are."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..fields import Array
from .precision import EPS

_RATIO = 3.7  # not a whole number, so that no period is met twice
_ORDERS = 5
# Changes of the function, relative to its size: lost in rounding, and safely linear.
_INVISIBLE, _SMALL = 1e-13, 1e-9

Function = Callable[[Array], Array]


class Slope(NamedTuple):
    """A derivative, an array the size of its error, and the step that gave it."""

    value: Array
    error: Array
    step: float


def probe(function: Function, point: Array) -> Array:
    """The function's value, or NaN outside its domain."""
    try:
        with np.errstate(all="ignore"):
            return function(point)
    except (ValueError, ArithmeticError, AssertionError):
        return np.array(np.nan)


def slope(function: Function, point: Array, index: int, centre: Array, size: Array) -> Slope | None:
    """The derivative in one coordinate; None at a kink or the edge of the domain.

    Central differences start where the change barely shows and widen, with Richardson's
    extrapolation, until the error stops falling. Going upwards, a fast oscillation cannot pass
    for a slow one. ``centre`` is the value at the point and ``size`` the scale of each entry.
    """

    def difference(step: float) -> tuple[Array, float]:
        above, below = point.copy(), point.copy()
        above[index] += step
        below[index] -= step
        high, low = probe(function, above), probe(function, below)
        change = np.max(np.maximum(abs(high - centre), abs(low - centre)) / size)
        return (high - low) / (above[index] - below[index]), float(change)

    least = max(4096 * EPS * abs(point[index]), 1e-150)
    step = max(_SMALL * (abs(point[index]) or 1.0), least)
    estimate, change = difference(step)
    while not change <= _SMALL and step > least:
        step = max(step / 1e3, least)
        estimate, change = difference(step)
    if not np.isfinite(change):
        return None
    for _ in range(60):
        if not change < _INVISIBLE:
            break
        step *= 100 if change else 1e3
        estimate, change = difference(step)
    if not change >= _INVISIBLE:
        return Slope(0 * centre, 0 * centre, 0.0)

    def bend(step: float) -> float:
        move = step * (np.arange(len(point)) == index)
        sides = probe(function, point + move) + probe(function, point - move)
        return float(np.max(abs(sides - 2 * centre) / size))

    # The two sides of a smooth function differ by the square of the step, not by the step.
    if (first := bend(step)) > change / 10 and all(
        abs(bend(times * step) / (times * first) - 1) < 0.05 for times in (8, 64)
    ):
        return None

    best, best_error, row = Slope(estimate, estimate, step), np.inf, [estimate]
    while change < 1 and step < 1e300:
        step *= _RATIO
        estimate, change = difference(step)
        if not np.isfinite(change):
            break
        before, row, row_error = row, [estimate], np.inf
        for order, finer in enumerate(before[:_ORDERS], 1):
            correction = (finer - row[-1]) / (_RATIO ** (2 * order) - 1)
            row.append(finer + correction)
            rounding = EPS * _RATIO**order / step
            gap = row[-1] - before[order] if order < len(before) else finer - row[-2]
            error = np.max(abs(gap) / size) + rounding
            row_error = min(row_error, error)
            if error < best_error:
                best, best_error = Slope(row[-1], gap, step / _RATIO), error
        if row_error > 30 * best_error:
            break
    if np.isfinite(best_error) and np.max(abs(best.value) / size) <= 4 * best_error:
        return Slope(0 * centre, 0 * centre, best.step)
    return best


def curvature(function: Function, point: Array, steps: Array) -> tuple[Array, Array]:
    """The Hessian of a scalar function and its error, from the ``steps`` that suited its slopes."""
    centre, axes = function(point), np.diag(steps)

    def along(move: Array) -> Array:
        def second(share: float) -> Array:
            sides = probe(function, point + share * move) + probe(function, point - share * move)
            return (sides - 2 * centre) / share**2

        row: list[Array] = []
        best, best_error = np.nan, np.inf
        for halvings in range(12):
            before, row = row, [second(0.5**halvings)]
            if not np.isfinite(row[0]):
                row = []
                continue
            for order, coarser in enumerate(before, 1):
                row.append(row[-1] + (row[-1] - coarser) / (4**order - 1))
            if before:
                error = float(abs(row[-1] - before[-1]))
                if error >= best_error:
                    break
                best, best_error = float(row[-1]), error
        return np.array([best, best_error])

    moving = np.flatnonzero(steps)
    table = np.zeros((len(point), len(point), 2))
    for place, a in enumerate(moving):
        table[a, a] = along(axes[a])
        for b in moving[:place]:
            mixed = along(axes[a] + axes[b]) + [-1, 1] * (table[a, a] + table[b, b])
            table[a, b] = table[b, a] = mixed / 2
    divisor = np.where(steps > 0, steps, 1)
    table /= np.outer(divisor, divisor)[..., None]
    return table[..., 0], table[..., 1]
