"""Identifiability of an AR(1) signal's variances and correlations, and of the noise."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from .. import checks
from ..bounds import Information, outer_products
from ..bounds.dynamic.informations import dynamic_information
from ..bounds.dynamic.parameters import Parameters
from ..bounds.fisher import select
from ..dynamic.model import DynamicModel
from ..fields import Array
from .dispatch import identify
from .reasons import noise_reason, static_reasons
from .result import Identification, listed

_MOST_EXPLAINED = 3


@identify.register
def _(
    model: DynamicModel,
    unknown: Any = None,
    *,
    steps: int | None = None,
    shared_correlation: bool = False,
    seed: int = 0,
    tolerance: float | None = None,
) -> Identification:
    innovation = any(str(name).startswith("innovation_var") for name in np.ravel(unknown))
    parameters = Parameters(model, steps, seed, innovation=innovation, shared=shared_correlation)
    notes, m = list(parameters.notes), model.m
    if tolerance is None:
        notes += parameters.setting.rounding_note
    tolerance = checks.fraction(
        "tolerance", parameters.setting.tolerance if tolerance is None else tolerance
    )
    is_free = np.isin(np.arange(len(parameters.names)), select(parameters.names, unknown))
    is_free &= ~parameters.is_held
    if not is_free.any():
        raise ValueError('unknown is empty; name "variances", "noise_var" or "correlation"')
    known = np.flatnonzero(~is_free)
    structure = Information(parameters.structure(tolerance), names=parameters.names).known(known)

    @cache
    def information() -> Information:
        return dynamic_information(parameters, tolerance=tolerance).known(known)

    is_counted = model.is_constant or parameters.steps
    if is_counted:
        unit = f"a record of {parameters.steps} steps" if parameters.steps else "one step"
        notes.append(f"A snapshot here is {unit}.")
    result = Identification.of(
        structure,
        scope="local",
        notes=tuple(notes),
        information=information if is_counted else None,
    )
    reasons, is_global = [], not is_free[m + 1 :].any()
    if len(parameters.active) < m and not is_global and not shared_correlation:
        idle = listed(np.setdiff1d(np.arange(m), parameters.active).tolist())
        reasons.append(f"A component without variance has no correlation to learn: {idle}.")
    if model.is_constant:
        if not parameters.steps or parameters.steps > 2 * len(parameters.groups):
            gram = Information(parameters.endless_gram(), names=parameters.names).known(known)
            felt = Identification.of(gram, scope="local")
            if felt.nullity > result.nullity:
                felt = replace(felt, margin=0.0, weakest=())
                reasons.append(
                    "That is in theory only: the margin is too small for double precision."
                )
            result = replace(result, margin=felt.margin, weakest=felt.weakest)
        A = parameters.setting.given
        is_separate = not _static(A[:, parameters.active], False, tolerance).nullity
        is_global |= is_separate and (parameters.steps or 3) >= 3 and result.identifiable
        if not is_separate and result.identifiable and len(parameters.groups) > 1:
            reasons.append(
                "The columns alone would not do: only their different correlations tell some "
                "components apart, which takes long records."
            )
        if result.nullity:
            reasons += _group_reasons(parameters, bool(is_free[m]), tolerance)
        is_noise_found = is_free[m] and structure.identifiable[m] and is_free[:m].any()
        if (
            is_noise_found
            and not _static(A[:, parameters.active], True, tolerance).identifiable[-1]
        ):
            reasons.append(
                "Warning: EM with lag-1 smoothing stalls here, although the noise is identifiable. "
                "The noise covariance is a weighted sum of the columns' outer products, so its "
                "updates of the innovations and of the noise coincide. Use a lag of 2 or more, "
                "or fix noise_var."
            )
    if result.nullity and parameters.steps and parameters.steps <= 2 * len(parameters.groups):
        reasons.append(f"The record is short: it shows lags up to {parameters.steps - 1} only.")
    return replace(result, reasons=tuple(reasons), scope="global" if is_global else "local")


def _static(A: Array, with_noise: bool, tolerance: float) -> Information:
    return Information(outer_products.structure(A, with_noise, tolerance))


def _group_reasons(parameters: Parameters, is_noise_free: bool, tolerance: float) -> list[str]:
    """Components with one correlation are no easier to tell apart than in a static model."""
    A, found = parameters.setting.given, []
    for group in parameters.groups:
        columns, f = parameters.active[group], parameters.f[group[0]]
        lost = _static(A[:, columns], False, tolerance).nullity
        reasons = []
        if lost:
            reasons.append(
                f"Components {listed(columns.tolist())} share the correlation {f:g}, and the outer "
                "products of their columns are dependent."
            )
            reasons += static_reasons(A, columns, False, len(columns) - lost, tolerance)
        if is_noise_free and not f and not _static(A[:, columns], True, tolerance).identifiable[-1]:
            reasons.append("Components with correlation 0 are white, like the noise.")
            reasons.append(noise_reason(A[:, columns], tolerance))
        found += [reasons] * bool(reasons)
    return [reason for reasons in found[:_MOST_EXPLAINED] for reason in reasons]
