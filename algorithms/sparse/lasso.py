"""The LASSO, and the choice of its penalty from the data."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sbltheory.fields import Array

from ..loop import Schedule, energy
from ..problem import Fit, Problem
from .fista import minimise
from .normalised import FLOOR, Normalised, norms

_PATH_RATIO = 0.7
# The path ends this far below the best penalty, when the risk has risen by this factor, or when
# this share of y's freedom is used.
_LOOK_AHEAD = 1 / 8
_RISE = 1.2
_MOST_FITTED = 0.9
_PATH = Schedule(max_iter=30, tol=1e-2)


@dataclass(frozen=True, eq=False)
class Tuned:
    """A point on the LASSO path of the normalised problem."""

    x: Array
    penalty: float
    noise: float


def lasso(problem: Problem, schedule: Schedule, *, penalty: ArrayLike | None = None) -> Fit:
    """The minimiser of ``½‖y − A x‖² + Σ penalty_i ‖x_i‖``.

    By default ``penalty_i = λ‖a_i‖``, with the λ of least estimated risk.
    """
    data = Normalised(problem)
    if penalty is None:
        tuned = tune(data)
        start, penalties = tuned.x, np.full(data.m, tuned.penalty)
    else:
        start, penalties = data.zeros(), data.penalties(penalty)
    fit = minimise(data, penalties, start, schedule)
    return data.restore(fit, data.noise_left(fit.mean, _freedom(data, fit.mean, penalties)))


def tune(data: Normalised) -> Tuned:
    """Follow the path down, and keep the point that SURE or, without the noise, GCV prefers."""
    x = data.zeros()
    penalty = max(float(norms(data.correlate(data.y)).max()), FLOOR)
    best, least = Tuned(x, penalty, data.noise_left(x)), _risk(data, energy(data.y), 0)
    while penalty > max(FLOOR, _LOOK_AHEAD * best.penalty):
        penalty = max(FLOOR, _PATH_RATIO * penalty)
        x = minimise(data, penalty, x, _PATH).mean
        fitted = _freedom(data, x, penalty)
        risk = _risk(data, energy(data.residual(x)), fitted)
        if risk < least:
            best, least = Tuned(x, penalty, data.noise_left(x, fitted)), risk
        elif risk > _RISE * least or fitted > _MOST_FITTED * data.n:
            break
    return best


def _freedom(data: Normalised, x: Array, penalties: Array | float) -> float:
    """Rows of y used up. Across its direction, a component follows y only as far as it is kept."""
    sizes = norms(x)
    kept = sizes[sizes > 0] / (sizes + penalties)[sizes > 0]
    return float(np.sum(kept + (1 - kept) / (2 * data.shape)))


def _risk(data: Normalised, misfit: float, fitted: float) -> float:
    if data.noise is not None:
        return misfit + 2 * data.noise * fitted
    left = data.n - fitted
    # Two standard errors are added, because GCV is erratic when little freedom is left.
    return misfit / left**2 * (1 + 2 / np.sqrt(data.shape * left)) if left > 0 else np.inf
