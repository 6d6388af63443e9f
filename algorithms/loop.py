"""The one loop of the iterative estimators: stopping, damping, divergence and history."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sbltheory.fields import Array

from .estimate import Status
from .problem import Fit

State = tuple[Any, ...]
# A pure step: from the state, the next state and the current mean and variance.
Step = Callable[[State], tuple[State, Array, Array]]

_UNDAMPED_ITERATIONS = 10
_LEAST_DAMPING = 0.02
_BLOW_UP = 1e12
_ROUNDING = 1e-13


@dataclass(frozen=True)
class Schedule:
    """How long to iterate, and how carefully.

    The loop stops when an undamped step would move the mean by less than ``tol`` times the
    smaller of its norm and its standard deviation, and the total variance by less than ``tol``.
    ``damping=None`` starts undamped, as state evolution assumes, and damps if the steps oscillate.
    """

    max_iter: int
    tol: float
    damping: float | None = None
    keep_history: bool = False


def iterate(step: Step, state: State, schedule: Schedule) -> Fit:
    """Repeat ``step``. After a divergence, the result is the steadiest iterate before it."""
    damping = schedule.damping or 1.0
    history: list[Array] = []

    def finish(fit: Fit, status: Status, iterations: int) -> Fit:
        kept = history if schedule.keep_history else None
        return replace(fit, status=status, iterations=iterations, history=kept)

    with np.errstate(all="ignore"):
        proposed, mean, variance = step(state)
        state, current = proposed, Fit(mean, variance)
        steadiest, least_move = current, np.inf
        history.append(mean)
        scale, last_move = _energy(mean) + variance.sum(), mean
        for iteration in range(2, schedule.max_iter + 1):
            proposed, mean, variance = step(state)
            size, spread = _energy(mean), variance.sum()
            if not size + spread <= _BLOW_UP * scale:
                return finish(steadiest, "diverged", iteration)
            move, spread_move = mean - current.mean, abs(spread - current.variance.sum())
            current = Fit(mean, variance)
            if schedule.keep_history:
                history.append(mean)

            moved, tol, rounding = _energy(move) / damping**2, schedule.tol, _ROUNDING**2 * size
            is_steady = moved <= tol**2 * min(size, spread) + rounding
            if is_steady and spread_move <= tol * damping * spread + rounding:
                return finish(current, "converged", iteration)
            if moved < least_move:
                steadiest, least_move = current, moved
            adapts = schedule.damping is None and iteration > _UNDAMPED_ITERATIONS
            if adapts and _oscillates(move, last_move):
                damping = max(0.7 * damping, _LEAST_DAMPING)
            last_move = move
            pairs = zip(state, proposed, strict=True)
            state = proposed if damping == 1 else tuple(a + damping * (b - a) for a, b in pairs)
    return finish(current, "max_iter", schedule.max_iter)


def _energy(values: Array) -> float:
    return float(np.vdot(values, values).real)


def _oscillates(move: Array, last_move: Array) -> bool:
    """Steps that hardly shrink and keep turning; slow progress in one direction is not that."""
    size, last_size = np.sqrt(_energy(move)), np.sqrt(_energy(last_move))
    return bool(size > 0.9 * last_size and np.vdot(move, last_move).real < 0.5 * size * last_size)
