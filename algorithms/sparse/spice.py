"""SPICE, solved as the square-root LASSO that it equals."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sbltheory.fields import Array

from ..loop import Schedule, energy
from ..problem import Fit, Problem
from .certified import follow
from .constrained import interpolate
from .fista import minimise
from .normalised import Normalised, norms

_DESCENT = 0.25
# A residual still in proportion to so small a penalty will vanish with it.
_COLLAPSED = 1e-7


def spice(problem: Problem, schedule: Schedule) -> Fit:
    """The minimiser of ``√n ‖y − A x‖ + Σ ‖a_i‖ ‖x_i‖``.

    That is the LASSO whose penalty equals its own residual's root mean square. A known noise
    takes the place of that residual.
    """
    data = Normalised(problem)
    if data.noise is None:
        fit = follow(_search(data, schedule), data.zeros(), schedule)
    elif data.noise > _COLLAPSED**2:
        fit = minimise(data, np.sqrt(data.noise), data.zeros(), schedule)
    else:
        fit, _ = interpolate(data, np.ones(data.m), schedule)
    return data.restore(fit, data.noise_left(fit.mean, 0))


def _search(data: Normalised, schedule: Schedule) -> Iterator[Array]:
    """Find the root of ``‖residual‖²/n − penalty²``, which is nearly linear in penalty²."""
    x, inner = data.zeros(), replace(schedule, max_iter=200, keep_history=False)
    level = float(norms(data.correlate(data.y)).max()) ** 2
    last_level, last_excess = level, energy(data.y) / data.n - level
    if last_excess >= 0:
        return
    low, high, level = 0.0, level, energy(data.y) / data.n
    while level > _COLLAPSED**2:
        fit = minimise(data, np.sqrt(level), x, inner)
        x = fit.mean
        yield x
        if fit.status != "converged":
            continue
        excess = energy(data.residual(x)) / data.n - level
        if abs(excess) <= schedule.tol * level or high - low <= schedule.tol * high:
            return
        low, high = (level, high) if excess > 0 else (low, level)
        slope = (excess - last_excess) / (level - last_level)
        secant = level - excess / slope if slope < 0 else -np.inf
        last_level, last_excess = level, excess
        if not low:
            level = max(secant, _DESCENT**2 * level)
        else:
            level = secant if low < secant < high else (low + high) / 2
        if level == last_level:
            return
    fit, _ = interpolate(data, np.ones(data.m), inner)
    yield fit.mean if fit.status == "converged" else np.full_like(x, np.nan)
