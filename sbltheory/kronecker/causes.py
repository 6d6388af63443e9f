"""The verdict on the factors, with the cause of each direction that cannot be identified."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..bounds import Information
from ..bounds.outer_products import TOLERANCE
from ..fields import Array, abs2
from ..identifiability.result import Identification, listed
from ..model import Model, checked_model
from .information import LEARNED, information_of
from .layout import Layout

# The number of null directions, in the field of the data, and their cause in words.
Cause = tuple[int, str]


def identify_factors(
    model: Model,
    unknown: Any = LEARNED,
    *,
    scale: str = "first-row",
    x: ArrayLike | None = None,
    seed: int = 0,
    tolerance: float | None = None,
) -> Identification:
    """What ``identify`` answers when ``unknown`` names factors. See :func:`factor_information`."""
    if not checked_model(model).noise_var:
        model = model.replace(noise_var=1.0)  # the null space does not depend on it
    layout = Layout(model, unknown, scale, seed, tolerance)
    information, pattern = information_of(layout, x)
    causes = [cause for k in layout.modes for cause in _causes(layout, k, pattern) if cause[0]]
    parts = len(layout.units)
    reasons = [f"{words} ({_directions(parts * count)})." for count, words in causes]
    rest = information.nullity - parts * sum(count for count, _ in causes)
    if rest > 0:
        reasons.append(f"{_other_cause(layout, pattern)} ({_directions(rest)}).")
    elif rest < 0:
        reasons.append("Some of these directions coincide.")
    notes = (*information.notes, "The order of the columns within a factor is never identified.")
    structure = Information(
        information.form.pattern() if information.form.pattern else information.form,
        names=information.names,
    ).known(np.flatnonzero(information.is_known))
    return Identification.of(structure, scope="local", reasons=tuple(reasons), notes=notes)


def _directions(count: int) -> str:
    return f"{count} direction{'s' * (count != 1)}"


def _causes(layout: Layout, mode: int, pattern: Array) -> list[Cause]:
    factor, name = layout.factors[mode], f"factors[{mode}]"
    n, m = factor.shape
    slices = np.moveaxis(pattern, mode, 0).reshape(m, -1)
    used, idle = np.flatnonzero(slices.any(axis=1)), np.flatnonzero(~slices.any(axis=1))
    absorber = "coefficients" if layout.is_conditional else "variances"
    mixing = _nested if layout.is_conditional else partial(_proportional, slack=layout.tolerance)
    return [
        (
            m * (not layout.holds_scale),
            f"Scaling: the {absorber} absorb that of each column of {name}",
        ),
        ((n - 1) * len(idle), f"Empty slices: no active atom uses {_columns(idle)} of {name}"),
        *mixing(factor, name, slices, used),
    ]


def _columns(places: Array) -> str:
    return f"column{'s' * (len(places) > 1)} {listed(places.tolist())}"


def _rank(columns: Array) -> int:
    return int(np.linalg.matrix_rank(columns / np.linalg.norm(columns, axis=0), rtol=TOLERANCE))


def _nested(factor: Array, name: str, slices: Array, used: Array) -> list[Cause]:
    """Column i may take in column j if j is active wherever i is."""
    within = {i: used[(slices[used] >= slices[i]).all(axis=1)] for i in used}
    count = sum(_rank(factor[:, others]) - 1 for others in within.values())
    if len(used) > 1 and all(len(others) == len(used) for others in within.values()):
        return [(count, f"Equal supports: only the span of the columns of {name} shows")]
    pairs = [f"{i} within {j}" for i, others in within.items() for j in others if i != j]
    words = f"Nested supports: in {name}, a column may take in one that is active wherever it is"
    return [(count, f"{words}: {listed(pairs)}")]


def _proportional(
    factor: Array, name: str, slices: Array, used: Array, slack: float
) -> list[Cause]:
    """Columns whose variances differ by one factor throughout can be rotated into each other."""
    shapes = slices[used] / slices[used].max(axis=1, keepdims=True)
    firsts = np.array([(abs(shapes - row) <= slack * row).all(1).argmax() for row in shapes])
    causes = []
    for first in np.unique(firsts):
        group = used[firsts == first]
        size, rank = len(group), _rank(factor[:, group])
        # Rotations among the dependent columns alone change nothing.
        count = (size * (size - 1) - (size - rank) * (size - rank - 1)) // 2
        words = f"Proportional slices: {_columns(group)} of {name} can be rotated into each other"
        if size == len(used):
            words = f"Rotations: the variances are separable, so all columns of {name} can be mixed"
        causes.append((min(count, size * (len(factor) - 1)), words))
    return causes


def _other_cause(layout: Layout, pattern: Array) -> str:
    wide = [f"factors[{k}]" for k in layout.modes if np.diff(layout.factors[k].shape) > 0]
    active = layout.setting.whitened[:, np.flatnonzero(pattern)]
    suspects = [f"more columns than rows in {listed(wide)}"] * bool(wide)
    if _rank(active) == layout.model.n:
        suspects.append("active atoms that span all the measurements")
    elif _rank(active) < active.shape[1]:
        suspects.append("linearly dependent active atoms")
    if layout.is_conditional:
        suspects.append("too few snapshots")
    else:
        powers = pattern[pattern > 0] * abs2(active).sum(axis=0)
        if powers.min() < np.sqrt(layout.tolerance) * powers.max():
            suspects.append("atoms too weak to be told from 0 beside the strongest")
    return f"Other causes, such as {', or '.join(suspects or ['a special choice of factors'])}"
