"""The one loop of the iterative estimators: stopping, damping, divergence and history."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from sbltheory.fields import Array

from .estimate import Status
from .problem import Fit
from .progress import tick

State = tuple[Any, ...]
# A pure step: from the state, the next state and the current mean and variance.
Step = Callable[[State], tuple[State, Array, Array]]

# Defaults leave this many iterations as the textbook has them, so that theory can follow them.
PLAIN_ITERATIONS = 30
_UNDAMPED_ITERATIONS = 10
_LEAST_DAMPING = 0.02
_RESTART_SHARE = 0.4
_RECOVERY = 1.01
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


class Iterate(NamedTuple):
    """What a step of :func:`run` hands back."""

    state: Any
    mean: Array
    variance: Array
    may_stop: bool = True
    """False while a small step would prove nothing, as when the noise is still being lowered."""


def blend(old: Any, new: Any, damping: float) -> Any:
    """Go the share ``damping`` of the way from ``old`` to ``new``."""
    return new if damping == 1 else old + damping * (new - old)


def iterate(step: Step, state: State, schedule: Schedule) -> Fit:
    """Repeat ``step``, damping its whole state from the second iteration on."""

    def damped_step(old: State, damping: float) -> Iterate:
        new, mean, variance = step(old)
        if old is not state:
            new = tuple(blend(a, b, damping) for a, b in zip(old, new, strict=True))
        return Iterate(new, mean, variance)

    return run(damped_step, state, schedule)[0]


def run(
    step: Callable[[Any, float], Iterate],
    start: Any,
    schedule: Schedule,
    *,
    restarts: bool = False,
    scale: float = 0.0,
) -> tuple[Fit, Any]:
    """Repeat ``step(state, damping)``; also return the state from which the result was computed.

    After a divergence, the result is the steadiest iterate before it. With ``restarts`` and no
    given damping, a divergence first makes the loop try again with more damping, which
    it eases while the steps creep. Divergence is measured against the energy of the first iterate,
    or ``scale`` if that is larger.
    """
    damping, tol = schedule.damping or 1.0, schedule.tol
    history: list[Array] = []

    def finish(fit: Fit, source: Any, status: Status, iterations: int) -> tuple[Fit, Any]:
        kept = history if schedule.keep_history else None
        return replace(fit, status=status, iterations=iterations, history=kept), source

    with np.errstate(all="ignore"):
        state, mean, variance, _ = step(start, damping)
        steadiest = first = current, source = Fit(mean, variance), start
        history.append(mean)
        scale, last_move, least_move = max(energy(mean) + variance.sum(), scale), mean, np.inf
        first_damping = damping
        for iteration in range(2, schedule.max_iter + 1):
            tick()
            following, mean, variance, may_stop = step(state, damping)
            size, spread = energy(mean), variance.sum()
            if not size + spread <= _BLOW_UP * scale:
                damping = first_damping = _RESTART_SHARE * first_damping
                if not restarts or schedule.damping or damping < _LEAST_DAMPING:
                    return finish(*steadiest, "diverged", iteration)
                state, (current, source), last_move = start, first, first[0].mean
                history += [current.mean] * schedule.keep_history
                continue
            move, spread_move = mean - current.mean, abs(spread - current.variance.sum())
            current, source, state = Fit(mean, variance), state, following
            history += [mean] * schedule.keep_history
            if source is start and restarts:
                continue

            moved, rounding = energy(move) / damping**2, _ROUNDING**2 * size
            is_steady = moved <= tol**2 * min(size, spread) + rounding
            if may_stop and is_steady and spread_move <= tol * damping * spread + rounding:
                return finish(current, source, "converged", iteration)
            if moved < least_move:
                steadiest, least_move = (current, source), moved
            adapts = schedule.damping is None and iteration > _UNDAMPED_ITERATIONS
            if adapts and not is_steady and _oscillates(move, last_move):
                damping = max(0.7 * damping, _LEAST_DAMPING)
            elif adapts and restarts and damping < 1 and _creeps(move, last_move):
                damping = min(_RECOVERY * damping, 1.0)
            last_move = move
    return finish(current, source, "max_iter", schedule.max_iter)


def energy(values: Array) -> float:
    """The sum of the squared magnitudes."""
    return float(np.vdot(values, values).real)


def _oscillates(move: Array, last_move: Array) -> bool:
    """Steps that hardly shrink and keep turning; slow progress in one direction is not that."""
    size, last_size = np.sqrt(energy(move)), np.sqrt(energy(last_move))
    return bool(size > 0.9 * last_size and np.vdot(move, last_move).real < 0.5 * size * last_size)


def _creeps(move: Array, last_move: Array) -> bool:
    """Steps that are nearly the same."""
    return energy(move - last_move) < 0.01 * energy(move)
