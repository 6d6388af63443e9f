"""Predictions over a sweep, as a long table."""

import inspect
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..dynamic.model import AnyModel
from ..fields import Array
from .methods import check_options, default_method, predictor_for
from .predict import checked_options
from .request import decibels
from .sweep import AXES, TIME_AXES, Sweep

if TYPE_CHECKING:
    from pandas import DataFrame

Columns = dict[str, Array]
_TYPES = {"kind": object, "fragile": bool}


def curve(
    model: AnyModel, methods: str | Iterable[str] | None = None, **options: Any
) -> "DataFrame":
    """Predict the error over a sweep, for one method or several.

    Sweep any of ``snr_db``, ``noise_var``, ``n``, ``rate`` and ``snapshots`` by giving a list; two
    give a grid. Otherwise the model's own ``noise_var`` or ``snr_db``, whichever it was given, is
    held. The options of :func:`~sbltheory.predict` apply too. A dynamic model also sweeps
    ``correlation``, ``matrix_correlation``, ``steps`` and ``lag``; a None among the last two
    becomes inf in the table.

    Returns
    -------
    DataFrame
        The swept columns, then ``method``, ``mse``, ``nmse_db`` and ``kind``. ``stderr`` follows
        if something was sampled, ``reported_mse`` if an estimator misjudges its own error, and
        ``fragile`` if failed draws may raise the mean at some points.

    Examples
    --------
    >>> from sbltheory import Model, matrices, priors
    >>> model = Model(priors.BernoulliGaussian(0.1), matrices.IID(500, 1000), snr_db=20)
    >>> curve(model, ["amp", "oracle"], snr_db=[10, 30]).round({"mse": 6, "nmse_db": 2})
       snr_db  method       mse  nmse_db   kind
    0    10.0     amp  0.006550   -11.84  limit
    1    30.0     amp  0.000032   -35.01  limit
    2    10.0  oracle  0.002425   -16.15  limit
    3    30.0  oracle  0.000025   -36.02  limit
    """
    sweep, options = parse_sweep(model, options)
    names = method_names(model, methods, options)
    results = {name: predicted_columns(sweep, name, options) for name in names}
    check_options(names, options)
    return table(sweep, results)


def parse_sweep(model: AnyModel, options: dict[str, Any]) -> tuple[Sweep, dict[str, Any]]:
    """Split keyword arguments into the sweep and the checked options of ``predict``."""
    rest = {name: value for name, value in options.items() if not is_swept(name, value)}
    swept = {name: v for name, v in options.items() if name not in rest and v is not None}
    known = inspect.getfullargspec(checked_options).kwonlyargs if rest else []
    for name in rest.keys() - known:
        raise ValueError(
            f"{name} is not an option; use {', '.join(dict.fromkeys([*AXES, *known]))}"
        )
    checked = checked_options(model, **rest)
    return Sweep(model, swept, checked), checked


def is_swept(name: str, value: Any) -> bool:
    """One value of ``steps`` or ``lag`` is an option, as in ``predict``."""
    return np.ndim(value) > 0 if name in TIME_AXES else name in AXES


def method_names(
    model: AnyModel, methods: str | Iterable[str] | None, options: dict[str, Any]
) -> list[str]:
    """The methods that were asked for, or the model's default."""
    if methods is None:
        return [default_method(model, options)]
    names = [methods] if isinstance(methods, str) else list(methods)
    if not names:
        raise ValueError("methods is empty; name at least one, or leave it out for the default")
    return names


def predicted_columns(sweep: Sweep, method: str, options: dict[str, Any]) -> Columns:
    """One method's theory at every point."""
    predictor, options = predictor_for(method, options)
    columns: Columns = {}
    truthful = []
    # A mismatch may need sampled matrices, even of the i.i.d. family.
    for group in sweep.groups(share_rows=predictor.sweeps_rows and not options.get("assumed")):
        errors = predictor(group.request(options))
        values = {
            "mse": errors.mse,
            "nmse_db": decibels(errors.mse, group.model.power(options["target"])),
            "kind": errors.kind,
            "stderr": errors.stderr,
            "reported_mse": errors.reported_mse,
        }
        if errors.fragile is not None and errors.fragile.any():
            values["fragile"] = errors.fragile
        if errors.reported_mse is None:
            truthful.append(group.points)
        for name, value in values.items():
            if value is not None:
                if name not in columns:
                    columns[name] = np.zeros(sweep.size, _TYPES.get(name, float))
                columns[name][group.points] = value
    for points in truthful if "reported_mse" in columns else ():
        columns["reported_mse"][points] = columns["mse"][points]
    return columns


def table(sweep: Sweep, results: dict[str, Columns]) -> "DataFrame":
    """Stack the methods' columns under the swept ones."""
    import pandas as pd

    data = {name: np.tile(values, len(results)) for name, values in sweep.columns.items()}
    data["method"] = np.repeat(np.array(list(results), object), sweep.size)
    names = {name: None for columns in results.values() for name in columns}
    for name in sorted(names, key=lambda name: name.startswith(("simulated", "failures"))):
        data[name] = np.concatenate([_column(columns, name) for columns in results.values()])
    frame = pd.DataFrame(data, copy=False)
    frame.attrs.update(title=sweep.title(), field=sweep.model.field)
    return frame


def _column(columns: Columns, name: str) -> Array:
    """A method without the column has no sampling error, and reports its error rightly."""
    if name in columns:
        return columns[name]
    if name == "fragile":
        return np.zeros(len(columns["mse"]), bool)
    return columns["mse"] if name == "reported_mse" else 0 * columns["mse"]
