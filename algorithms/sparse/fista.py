"""The minimiser of ``½‖y − A x‖² + Σ penalties_i ‖x_i‖``, to its optimality conditions."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from sbltheory.fields import Array, adjoint

from ..loop import Schedule, energy
from ..problem import Fit
from .certified import follow
from .normalised import FLOOR, Normalised, norms
from .radial import inner, radial_solver

_ROUNDING = 1e-14
_CONTINUATION = 0.25
_LEAST_NEWCOMERS = 20
_FISTA_STEPS = 12
_FISTA_STEPS_ALONE = 200
_NEWTON_STEPS = 30
# Makes dependent columns solvable: the step then runs along them until one drops out.
_RIDGE = 1e-13
_TINY = np.finfo(float).tiny


def minimise(data: Normalised, penalties: Array | float, start: Array, schedule: Schedule) -> Fit:
    """Converged means that each condition holds to ``schedule.tol`` times its penalty."""
    rounds = _rounds(data, np.broadcast_to(penalties, data.m), start, schedule.tol)
    return follow(rounds, start, schedule)


def _rounds(data: Normalised, penalties: Array, x: Array, tol: float) -> Iterator[Array]:
    """FISTA on the support and the worst violators, then Newton steps on what it keeps."""
    inflation, steps = np.inf, _FISTA_STEPS
    while True:
        pull, sizes = data.correlate(data.residual(x)), norms(x)
        excess = norms(pull) - penalties
        off_balance = norms(pull - x / np.maximum(sizes, _TINY)[:, None] * penalties[:, None])
        slack = tol * penalties + _ROUNDING * (1 + sizes.sum())
        if (np.where(sizes > 0, off_balance, excess) <= slack).all():
            return
        # Lowering the penalty in stages keeps the support small on the way.
        if inflation == np.inf:
            inflation = np.max(
                norms(pull) / np.maximum(penalties, FLOOR**2), where=penalties > 0, initial=1.0
            )
        inflation = max(1.0, _CONTINUATION * inflation)
        staged = inflation * penalties
        kept = np.flatnonzero(sizes)
        excess = np.where(sizes > 0, 0, norms(pull) - staged)
        room = min(np.count_nonzero(excess > 0), max(_LEAST_NEWCOMERS, len(kept)))
        working = np.concatenate([kept, np.argsort(-excess)[:room]])
        if not data.can_hold(len(working)):
            x, _ = _fista(
                lambda v: data.correlate(data.apply(v)), x, pull, staged, _FISTA_STEPS_ALONE
            )
        elif len(working):
            columns, staged = data.columns(working), staged[working]
            gram = adjoint(columns) @ columns
            part, pull = _fista(gram.__matmul__, x[working], pull[working], staged, steps)
            x = data.zeros()
            if inflation == 1 or len(working) > data.n / 2:
                part = _newton(gram, part, pull, staged, slack[working])
            x[working] = part
            if inflation == 1:
                steps = min(steps + _FISTA_STEPS, _FISTA_STEPS_ALONE)
        yield x


def _fista(
    gram: Callable[[Array], Array], x: Array, pull: Array, penalties: Array, steps: int
) -> tuple[Array, Array]:
    """Accelerated proximal steps with backtracking and restarts; ``pull`` is ``Aᴴ(y − A x)``."""
    ahead, ahead_pull, curvature, age = x, pull, 1.0, 0
    for _ in range(steps):
        while True:
            target = ahead + ahead_pull / curvature
            sizes = norms(target)
            kept = np.maximum(sizes - penalties / curvature, 0) / np.maximum(sizes, _TINY)
            new = target * kept[:, None]
            move = new - ahead
            pushed = gram(move)
            if not np.vdot(move, pushed).real > curvature * energy(move):
                break
            curvature *= 1.5
        new_pull, advance = ahead_pull - pushed, new - x
        age = 0 if np.vdot(move, advance).real < 0 else age + 1
        momentum = age / (age + 3)
        ahead, ahead_pull = new + momentum * advance, new_pull + momentum * (new_pull - pull)
        x, pull = new, new_pull
    return x, pull


def _newton(gram: Array, x: Array, pull: Array, penalties: Array, slack: Array) -> Array:
    """Descend on the non-zero components, and drop those that a step takes through zero."""
    result, support = np.zeros_like(x), np.arange(len(x))
    with suppress(np.linalg.LinAlgError):
        for _ in range(_NEWTON_STEPS):
            sizes = norms(x)
            if not sizes.all():
                alive = np.flatnonzero(sizes)
                support, x, pull, penalties, sizes = (
                    values[alive] for values in (support, x, pull, penalties, sizes)
                )
                gram = gram[alive][:, alive]
            directions = x / sizes[:, None]
            descent = pull - penalties[:, None] * directions
            if (norms(descent) <= slack[support] / 2).all():
                break
            step = _newton_step(gram, directions, penalties / sizes, descent)
            inward = -inner(directions, step)[:, 0] / sizes
            first_zero = 1 / max(inward.max(), 1)
            for length in _step_lengths(first_zero):
                new = np.where(length * inward[:, None] < 1 - _ROUNDING, x + length * step, 0)
                move = new - x
                pushed = gram @ move
                # The change of the cost, in a form that does not cancel near the minimum.
                growth = inner(move, new + x)[:, 0] / (norms(new) + sizes)
                if np.vdot(move, pushed / 2 - pull).real + penalties @ growth < 0:
                    break
            else:
                break
            x, pull = new, pull - pushed
    result[support] = x
    return result


def _step_lengths(first_zero: float) -> Iterator[float]:
    length = 1.0
    while length > max(first_zero, 0.01):
        yield length
        length /= 3
    yield from (first_zero / 2**halvings for halvings in range(12))


def _newton_step(gram: Array, directions: Array, bending: Array, descent: Array) -> Array:
    from scipy.linalg import cho_factor, cho_solve

    identity = np.eye(len(gram))
    if directions.shape[1] == 1 and np.isrealobj(directions):
        factor = cho_factor(gram + _RIDGE * identity, overwrite_a=True, check_finite=False)
        return cho_solve(factor, descent, check_finite=False)
    isotropic = gram + (bending + _RIDGE * (1 + bending)) * identity
    return radial_solver(isotropic, identity, directions, -bending[:, None])(descent)
