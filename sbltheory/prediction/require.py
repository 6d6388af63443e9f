"""Design answers: the fewest measurements or the lowest SNR for a target error."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import checks
from ..dynamic.model import AnyModel, DynamicModel
from ..fields import Array
from ..matrices import IID
from .curve import is_swept, parse_sweep, predicted_columns
from .methods import check_options, default_method

_SNR_RANGE_DB = (-100, 300)
_SNR_RESOLUTION_DB = 1e-9
_MOST_ROWS_PER_COLUMN = 10**6
# Each point of a dynamic model is a recursion of its own, so its scans are short.
_DYNAMIC_SNR_DB = np.arange(-100.0, 111, 30)
_DYNAMIC_RESOLUTION_DB = 1e-4
_POINTS_PER_PASS = 31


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
    is_dynamic = isinstance(model, DynamicModel)
    # Each point of a scan over n is a separate computation, except for the i.i.d. family.
    points = _POINTS_PER_PASS if not is_rows or isinstance(model.matrix, IID) else 1
    points = 1 if is_dynamic else points

    def errors_db(values: Array) -> Array:
        sweep, checked = parse_sweep(model, {**options, solve_for: values})
        name = method or default_method(model, checked)
        check_options([name], checked)
        return predicted_columns(sweep, name, checked)["nmse_db"]

    if not is_rows:
        grid = np.arange(_SNR_RANGE_DB[0], _SNR_RANGE_DB[1] + 1, 5.0)
    else:
        most = model.m * (_MOST_ROWS_PER_COLUMN if isinstance(model.matrix, IID) else 1)
        grid = np.unique(np.geomspace(1, min(most, 2**52), 2 * points + 1).round())
    if is_dynamic:
        grid = np.unique(np.minimum(4.0 ** np.arange(27), grid[-1])) if is_rows else _DYNAMIC_SNR_DB
        errors = _until_reached(errors_db, grid, goal)
    else:
        errors = errors_db(grid)
    if not (errors <= goal).any():
        raise ValueError(
            f"no {solve_for} up to {grid[-1]:.16g} reaches nmse_db = {goal:g}; the least error "
            f"found is {errors.min():.2f} dB"
        )
    first = (errors <= goal).argmax()
    if first == 0:
        return 1 if is_rows else -np.inf
    low, high = grid[first - 1], grid[first]
    resolution = 1 if is_rows else _DYNAMIC_RESOLUTION_DB if is_dynamic else _SNR_RESOLUTION_DB
    while high - low > resolution:
        grid = np.linspace(low, high, points + 2)
        grid = np.unique(grid.round()) if is_rows else grid
        first = np.append(errors_db(grid[1:-1]) <= goal, True).argmax()
        low, high = grid[first], grid[first + 1]
    return int(high) if is_rows else float(high)


def _until_reached(errors_db: Callable[[Array], Array], grid: Array, goal: float) -> Array:
    """The errors along the grid, up to the first that meets the goal."""
    errors: list[float] = []
    for value in grid:
        errors.extend(errors_db(value[None]))
        if errors[-1] <= goal:
            break
    return np.array(errors)
