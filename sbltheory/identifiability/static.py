"""Identifiability in ``y = A x + v``: the covariance is linear in the unknowns, so it is global."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from .. import checks
from ..bounds import Information, conditional_information, outer_products
from ..bounds.factor import SAFETY, Form
from ..bounds.fisher import select
from ..bounds.marginal import marginal_information
from ..bounds.setting import Setting, hyperparameter_names, require_parameters
from ..fields import Array
from ..matrices import Fixed, PartialDFT
from ..model import Model
from ..priors import BernoulliGaussian
from .boundary import can_move
from .dispatch import identify
from .reasons import noise_reason, static_reasons
from .result import Identification

# Multiplications, roughly, for a verdict that differs between draws: some seconds.
_WORK = 2e9
_FEWEST_DRAWS, _MOST_DRAWS = 3, 32


@identify.register
def _(
    model: Model,
    unknown: Any = None,
    *,
    seed: int = 0,
    tolerance: float | None = None,
    **factor_options: Any,
) -> Identification:
    if factor_options or any(str(name).startswith("factors") for name in np.ravel(unknown)):
        from ..kronecker import identify_factors

        return identify_factors(model, unknown, seed=seed, tolerance=tolerance, **factor_options)
    setting = Setting.of(model, seed)
    notes: list[str] = []
    if tolerance is None:
        tolerance = setting.tolerance
        notes += setting.rounding_note
    elif not 0 < checks.number("tolerance", tolerance) < 0.1:
        raise ValueError(f"tolerance must be above 0 and below 0.1, got {tolerance:g}")
    if np.ravel(unknown).tolist() == ["x"]:
        return _fixed_signal(setting, seed, tolerance, notes)

    names = np.array(hyperparameter_names(model.m), object)
    chosen = np.unique(select(names.tolist(), unknown))
    if not chosen.size:
        raise ValueError('unknown is empty; name "variances", "noise_var" or both, or "x"')

    require_parameters(len(chosen) - 1)

    def structure_of(draw: Setting) -> Information:
        return Information(_structure(draw, chosen, tolerance), names=names[chosen].tolist())

    structure = structure_of(setting)
    worst = _verdict(setting, structure, chosen, tolerance, notes)
    # Other families have one rank with probability 1, and full rank holds for every support.
    has_random_rows = isinstance(model.matrix, PartialDFT)
    if not (has_random_rows or (isinstance(model.prior, BernoulliGaussian) and structure.nullity)):
        return worst
    count = int(np.clip(_WORK / model.m**3, _FEWEST_DRAWS, _MOST_DRAWS))
    count = count if setting.exact is None else _FEWEST_DRAWS
    passed, drawn = int(worst.identifiable), 1
    while drawn < count and (passed == drawn or count > _FEWEST_DRAWS):
        draw = Setting.of(model, seed + drawn)
        drawn += 1
        structure = structure if isinstance(model.matrix, Fixed) else structure_of(draw)
        result = _verdict(draw, structure, chosen, tolerance, notes)
        passed += result.identifiable
        worst = max(worst, result, key=lambda verdict: verdict.nullity)
    note = f"The verdict can differ between draws: {passed} of {drawn} were identifiable"
    note += ", and rarer ones may not be." if passed == drawn else ", and this is the worst."
    return replace(worst, notes=(*worst.notes, note))


def _verdict(
    setting: Setting, structure: Information, chosen: Array, tolerance: float, notes: list[str]
) -> Identification:
    """For one matrix and one support."""
    model, notes = setting.model, [*setting.notes, *notes]
    is_zero = np.append(setting.variances, model.noise_var)[chosen] == 0
    full_nullity, moves = structure.nullity, np.ones(len(chosen), bool)
    if structure.nullity and is_zero.any():
        moves = can_move(structure.factor, is_zero, tolerance)
    if structure.nullity and setting.exact is not None and chosen[0] < model.m:
        from .exact import exact_structure

        columns = chosen[chosen < model.m].tolist()
        form, how = exact_structure(setting.exact[:, columns], chosen[-1] == model.m)
        structure = Information(form, names=structure.names)
        full_nullity = structure.nullity
        notes.append(how)
    if full_nullity and not moves.all():
        structure = structure.known(np.flatnonzero(~moves))
        notes.append(
            f"The rank alone would give nullity {full_nullity}, but no variance can go below 0, "
            f"which pins {np.count_nonzero(~moves)} of the {is_zero.sum()} zeros. So the verdict "
            "is for this set of zeros."
        )
    else:
        moves[:] = True

    @cache
    def information() -> Information:
        known = ~np.isin(np.arange(model.m + 1), chosen)
        return marginal_information(setting, known=known, tolerance=tolerance)

    result = Identification.of(
        structure, scope="global", notes=tuple(notes), information=information
    )
    null_space = np.zeros((len(chosen), result.nullity))
    null_space[moves] = result.null_space
    reasons = _reasons(setting, chosen[moves], result, tolerance) if result.nullity else []
    return replace(result, names=structure.names, null_space=null_space, reasons=tuple(reasons))


def _structure(setting: Setting, chosen: Array, tolerance: float) -> Form:
    A, m = setting.whitened, setting.model.m
    return outer_products.structure(A[:, chosen[chosen < m]], chosen[-1] == m, tolerance)


def _reasons(
    setting: Setting, chosen: Array, result: Identification, tolerance: float
) -> list[str]:
    m = setting.model.m
    columns, with_noise = chosen[chosen < m], bool(chosen[-1] == m)
    is_noise_lost = with_noise and not result.per_parameter[-1]
    rank = len(columns) - result.nullity + is_noise_lost
    reasons = static_reasons(setting.given, columns, with_noise, rank, tolerance)
    if is_noise_lost:
        reasons.append(noise_reason(setting.whitened[:, columns], tolerance))
    return reasons


def _fixed_signal(
    setting: Setting, seed: int, tolerance: float, notes: list[str]
) -> Identification:
    """The mean ``A x`` is linear in x too."""
    model = setting.model
    information = conditional_information(model.replace(noise_var=1.0), seed=seed)
    notes = [*information.notes, *notes]
    if isinstance(model.prior, BernoulliGaussian):
        notes.append("x may be any vector here: its sparsity is not used.")
    form = replace(information.form, accuracy=tolerance / SAFETY)
    if setting.exact is not None and Information(form).nullity:
        from .exact import exact_signal_structure

        form, how = exact_signal_structure(setting.exact, model.field == "complex")
        notes.append(how)
    structure = Information(form, names=information.names)
    parts = len(information.names) // model.m
    reason = f"The {model.m} columns have rank {model.m - structure.nullity // parts}."
    reasons = (reason,) if structure.nullity else ()
    return Identification.of(structure, scope="global", reasons=reasons, notes=tuple(notes))
