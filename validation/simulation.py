"""Monte Carlo beside the theory."""

from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from sbltheory import checks
from sbltheory.algorithms import METHODS
from sbltheory.dynamic.model import AnyModel, DynamicModel
from sbltheory.errors import AssumptionError
from sbltheory.prediction.curve import Columns, method_names, parse_sweep, predicted_columns, table
from sbltheory.prediction.methods import PREDICTORS
from sbltheory.prediction.request import decibels
from sbltheory.prediction.sweep import Sweep

from .estimation import Estimator, Trial
from .tracking import TrackingTrial, tracker_names
from .trials import on_cluster, run_trials

if TYPE_CHECKING:
    from pandas import DataFrame

# Every trial's error is kept, for the median.
_MOST_ERRORS = 50_000_000


def simulate(
    model: AnyModel,
    methods: Estimator | Iterable[Estimator] | Mapping[str, Estimator] | None = None,
    *,
    trials: int = 100,
    seed: int = 0,
    workers: int | None = None,
    cluster: Any = None,
    progress: bool | None = None,
    require_theory: bool = False,
    **options: Any,
) -> "DataFrame":
    """Run estimators on draws of the model, and set their errors beside the predictions.

    Takes the sweeps and options of ``curve``. All methods and noise levels see the same draws, and
    the result does not depend on ``workers``, nor on ``cluster``: the address of a Dask scheduler,
    or a Dask cluster or client. ``methods`` may map labels to built-in names or to
    functions ``f(A, y)`` that return an estimate of x, or an object with one as ``mean``.

    Known-prior methods are told the prior and the noise, the ``"-sbl"`` methods the noise, and the
    rest nothing. With ``assumed``, they are told that model's instead.

    For a dynamic model, a function gets Y as (T, n) and returns (T, m); it is passed ``lag`` if it
    takes one. Trackers are told only what they cannot learn. The steady state is scored over at
    least 100 steps, after at least 200.

    Returns
    -------
    DataFrame
        ``curve``'s table, plus ``simulated_mse``, ``simulated_stderr``, ``simulated_nmse_db``,
        ``simulated_median`` and ``failures``. Without a theory, ``mse`` is NaN and ``kind`` is
        ``"none"``, unless ``require_theory`` asks for the ``AssumptionError`` instead.
        Failed trials stay in the mean; one that gave no finite estimate counts as 0.

    Examples
    --------
    >>> import sbltheory as sbl
    >>> model = sbl.Model(sbl.priors.Gaussian(1), sbl.matrices.IID(100, 50), snr_db=10)
    >>> row = simulate(model, "lmmse", trials=200).iloc[0]
    >>> bool(abs(row.simulated_mse - row.mse) < 4 * row.simulated_stderr)
    True
    """
    sweep, options = parse_sweep(model, {**options, "seed": seed})
    trials = checks.count("trials", trials)
    built_in = estimator_names(model)
    estimators = _estimators(model, methods, options, built_in)
    if trials * len(estimators) * sweep.size > _MOST_ERRORS:
        raise ValueError(
            f"{trials:,} trials of {len(estimators)} methods at {sweep.size:,} points are over the "
            f"limit of {_MOST_ERRORS:,} errors; split the sweep, or pool runs with other seeds"
        )
    results = {
        name: _theory(sweep, method, options, require_theory) for name, method in estimators.items()
    }

    runnable = {
        name: method
        for name, method in estimators.items()
        if callable(method) or method in built_in
    }
    if not runnable:
        raise ValueError(f"methods has no estimator to run: {', '.join(estimators)} is theory only")
    trial = trial_for(sweep, runnable, options)
    with on_cluster(cluster):
        outcomes = run_trials(trial, trials, seed=seed, workers=workers, progress=progress)
    power = np.empty(sweep.size)
    for group in sweep.groups():
        power[group.points] = group.model.power(options["target"])
    by_method = dict(zip(runnable, np.transpose(outcomes, (1, 3, 0, 2)), strict=True))
    for name, columns in results.items():
        # A bound has no estimator; it stays in the table for comparison.
        errors, failed = by_method.get(
            name, (np.full((trials, sweep.size), np.nan), np.zeros((1, sweep.size)))
        )
        mse = errors.mean(axis=0)
        stderr = errors.std(axis=0, ddof=1) / np.sqrt(trials) if trials > 1 else np.nan * mse
        columns["simulated_mse"], columns["simulated_stderr"] = mse, stderr
        columns["simulated_nmse_db"] = decibels(mse, power)
        columns["simulated_median"] = np.median(errors, axis=0)
        columns["failures"] = failed.sum(axis=0).astype(int)
    return table(sweep, results)


def estimator_names(model: AnyModel) -> Collection[str]:
    """The built-in methods that can be run on draws of this model."""
    return list(tracker_names() if isinstance(model, DynamicModel) else METHODS)


def trial_for(
    sweep: Sweep, estimators: dict[str, Estimator], options: dict[str, Any]
) -> Trial | TrackingTrial:
    """From a generator to squared errors and failure flags, with shape (methods, points, 2)."""
    kind = TrackingTrial if isinstance(sweep.model, DynamicModel) else Trial
    return kind(list(sweep.groups()), estimators, options)


def _estimators(
    model: AnyModel, methods: Any, options: dict[str, Any], built_in: Iterable[str]
) -> dict[str, Estimator]:
    """The estimators by label; a function without one goes by its name."""
    if isinstance(methods, Mapping):
        labelled = dict(methods)
    else:
        listed = method_names(model, [methods] if callable(methods) else methods, options)
        labelled = {getattr(method, "__name__", str(method)): method for method in listed}
    for method in labelled.values():
        if not callable(method):
            checks.choice("method", method, dict.fromkeys([*built_in, *PREDICTORS]))
    return labelled


def _theory(sweep: Sweep, method: Estimator, options: dict[str, Any], required: bool) -> Columns:
    if isinstance(method, str) and method in PREDICTORS:
        try:
            return predicted_columns(sweep, method, options)
        except AssumptionError:
            if required:
                raise
    missing = np.full(sweep.size, np.nan)
    return {"mse": missing, "nmse_db": missing, "kind": np.full(sweep.size, "none", object)}
