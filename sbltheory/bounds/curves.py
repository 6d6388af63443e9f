"""Bounds over a sweep, in the table that ``sbltheory.plot`` draws."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import checks
from ..fields import Array
from ..model import Model
from ..prediction.bound_averages import mean_bound, size_law
from ..prediction.bounds import BOUNDS, random_precision_bound
from ..prediction.curve import Columns, parse_sweep, table
from ..prediction.request import Errors, Request, decibels
from ..prediction.sweep import Sweep
from .marginal import marginal_information
from .setting import Setting, require_linear, require_parameters, sbl_variances
from .signal import hybrid_counts

if TYPE_CHECKING:
    from pandas import DataFrame


def curve(
    model: Model,
    methods: str | Iterable[str] | None = None,
    *,
    of: str = "variances",
    shape: float | None = None,
    **options: Any,
) -> "DataFrame":
    """Bounds over a sweep, with the options and the table of :func:`sbltheory.curve`.

    Parameters
    ----------
    of
        ``"variances"`` or ``"noise_var"``, for which the methods are ``"marginal-crb"`` and
        ``"hybrid-crb"``; ``mse`` is then the mean bound, and ``nmse_db`` is relative to the mean
        square of the true values. Or ``"x"``, with the bounds that ``sbltheory.curve`` knows.
    shape
        For ``of="x"``: adds ``"random-precision-crb"`` and ``"student-crb"``, for precisions from
        a Gamma law of this shape that keeps the model's variances.

    Examples
    --------
    >>> from sbltheory import priors
    >>> model = Model(priors.Gaussian(1), [[1.0], [0.0]], noise_var=1)
    >>> curve(model, snapshots=[10, 100])[["snapshots", "method", "mse"]]
       snapshots        method   mse
    0         10  marginal-crb  1.00
    1        100  marginal-crb  0.10
    2         10    hybrid-crb  0.20
    3        100    hybrid-crb  0.02
    """
    require_linear(model)
    sweep, options = parse_sweep(model, options)
    if stray := [name for name in ("assumed", "iterations", "learn", "penalty") if options[name]]:
        raise ValueError(f"{stray[0]} describes an estimator, and a bound holds for all")
    known: dict[str, Callable[[Request], Errors]]
    if checks.choice("of", of, ("variances", "noise_var", "x")) == "x":
        known, default = dict(BOUNDS), ["hybrid-crb"]
        if shape is not None:
            for name, integrated in ("random-precision-crb", False), ("student-crb", True):
                known[name] = partial(random_precision_bound, shape=shape, integrated=integrated)
                default.append(name)
    else:
        if shape is not None or options["target"] is not None:
            raise ValueError('shape and target are for of="x"')
        known = {"marginal-crb": partial(_marginal, of=of), "hybrid-crb": partial(_hybrid, of=of)}
        default = list(known)
    names = default if methods is None else [methods] if isinstance(methods, str) else list(methods)
    results = {
        name: _columns(sweep, known[checks.choice("method", name, known)], of, options)
        for name in names or default
    }
    frame = table(sweep, results)
    frame.attrs["title"] = f"Bounds on {of}: {frame.attrs['title']}"
    return frame


def _columns(
    sweep: Sweep, bound: Callable[[Request], Errors], of: str, options: dict[str, Any]
) -> Columns:
    mse, reference, stderr = np.zeros((3, sweep.size))
    kind = np.zeros(sweep.size, object)
    for group in sweep.groups():
        model, points = group.model, group.points
        errors = bound(Request.of(model, group.noise_var, group.n, **options))
        mse[points], kind[points] = errors.mse, errors.kind
        stderr[points] = 0 if errors.stderr is None else errors.stderr
        if of == "x":
            reference[points] = model.power(options["target"])
        else:
            reference[points] = _mean_square(model, group.noise_var, of)
    return {"mse": mse, "nmse_db": decibels(mse, reference), "kind": kind, "stderr": stderr}


def _mean_square(model: Model, noise_var: Array, of: str) -> Array:
    if of == "noise_var":
        return noise_var**2
    return np.full(len(noise_var), model.prior.unit_power * np.mean(model.prior.variances**2))


def _hybrid(request: Request, of: str) -> Errors:
    model = request.model
    sbl_variances(model)  # refuses other priors
    count = hybrid_counts(model)[-1 if of == "noise_var" else 0]
    return Errors(_mean_square(model, request.noise_var, of) / count, "exact")


def _marginal(request: Request, of: str) -> Errors:
    model = request.model
    levels = [model.replace(noise_var=noise_var) for noise_var in request.noise_var]
    variances = sbl_variances(model)
    require_parameters(model.m)

    def bounds(A: Array, support: Array) -> Array:
        mask, white = np.isin(np.arange(model.m), support), model.noise_shape.whiten(A)
        found = [marginal_information(Setting(at, A, white, mask, ())).crb(of) for at in levels]
        return np.array(found) / model.snapshots

    def alone(energies: Array) -> Array:
        return (variances + request.noise_var[:, None] / energies) ** 2

    work = len(levels) * (4.0 * max(model.n, model.m) * model.m**2 + 2e7)
    guide = alone if of == "variances" else None
    return mean_bound(
        request, bounds, size_law(request), variances > 0, alone=guide, least=8, work=work
    )
