"""Design answers: the fewest measurements or the lowest SNR for a target error."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import checks
from ..dynamic.model import AnyModel
from ..errors import AssumptionError, ConvergenceError
from ..fields import Array
from ..matrices import IID
from ..model import Model
from .curve import is_swept, parse_sweep, predicted_columns
from .methods import check_options, default_method
from .sweep import Sweep

_SNR_RANGE_DB = (-100, 300)
_MOST_ROWS_PER_COLUMN = 10**6
# For these, a pass over many points costs little more than one point.
_CHEAP_METHODS = ("lmmse", "amp", "gamp", "vamp", "optimal")
_POINTS_PER_PASS = 31
_FINE_DB, _COARSE_DB = 1e-9, 1e-4


def require(
    model: AnyModel,
    *,
    nmse_db: float,
    solve_for: str = "n",
    method: str | None = None,
    **options: Any,
) -> int | float:
    """The least ``"n"`` or ``"snr_db"`` at which the predicted error is at most ``nmse_db``.

    Solving for n holds whichever of ``noise_var`` and ``snr_db`` the model was given. The options
    of :func:`~sbltheory.predict` apply. Raises ``ValueError`` if no value reaches the target.

    >>> from sbltheory import matrices, priors
    >>> model = Model(priors.BernoulliGaussian(0.1), matrices.IID(500, 1000), snr_db=30)
    >>> require(model, nmse_db=-30), round(require(model, nmse_db=-30, solve_for="snr_db"), 2)
    (260, 25.45)
    """
    goal = checks.number("nmse_db", nmse_db)
    is_rows = checks.choice("solve_for", solve_for, ["n", "snr_db"]) == "n"
    for name, value in options.items():
        if is_swept(name, value):
            raise ValueError(f"{name} cannot be swept here; set it in the model")
    checked = parse_sweep(model, options)[1]
    name = method or default_method(model, checked)
    check_options([name], checked)
    is_iid = isinstance(model.matrix, IID)
    is_cheap = name in _CHEAP_METHODS and isinstance(model, Model) and not checked["assumed"]
    points = _POINTS_PER_PASS if is_cheap and (is_iid or not is_rows) else 1

    def errors_db(values: Array) -> Array:
        sweep = Sweep(model, {solve_for: values}, checked)
        return predicted_columns(sweep, name, checked)["nmse_db"]

    ladder: Array
    if is_rows:
        most = min(model.m * (_MOST_ROWS_PER_COLUMN if is_iid else 1), 2**52)
        ladder = np.unique(np.clip(np.round(model.n * 2.0 ** np.arange(-53, 53)), 1, most))
        start = int(np.searchsorted(ladder, model.n))
    else:
        ladder = np.arange(_SNR_RANGE_DB[0], _SNR_RANGE_DB[1] + 1, 10.0)
        start = int(np.abs(ladder - np.clip(model.snr_db, 0, 60)).argmin())
    first = _first_rung(errors_db, ladder, start, goal, solve_for)
    if first == 0:
        return 1 if is_rows else -np.inf
    low, high = ladder[first - 1], ladder[first]
    while high - low > (1 if is_rows else _FINE_DB if is_cheap else _COARSE_DB):
        grid = np.linspace(low, high, points + 2)
        grid = np.unique(grid.round()) if is_rows else grid
        first = int(np.append(errors_db(grid[1:-1]) <= goal, True).argmax())
        low, high = grid[first], grid[first + 1]
    return int(high) if is_rows else float(high)


def _first_rung(
    errors_db: Callable[[Array], Array], ladder: Array, start: int, goal: float, name: str
) -> int:
    """The lowest rung that meets the goal, searching outwards from the model's own.

    Under a mismatch the error need not fall all the way, so the rungs below are tried too.
    """
    error = functools.cache(lambda rung: float(errors_db(ladder[[rung]])[0]))
    tried = [start]
    for rungs in (range(start + 1, len(ladder)), range(start - 1, -1, -1)):
        for rung in rungs:
            if error(tried[-1]) <= goal:
                break
            try:
                error(rung)
            except (AssumptionError, ConvergenceError):
                # The theory ends here, and the message says how far it went.
                break
            tried.append(rung)
    first = tried[-1]
    if not error(first) <= goal:
        raise ValueError(
            f"no {name} up to {ladder[max(tried)]:.16g} reaches nmse_db = {goal:g}; the least "
            f"error found is {min(map(error, tried)):.2f} dB"
        )
    while first > 0 and error(first - 1) <= goal:
        first -= 1
    return first
