"""The verdict on identifiability, for any type of model."""

import contextlib
import math
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .. import checks
from ..bounds import Information, PrecisionError
from ..bounds.factor import Factor, nonzero, norms
from ..errors import AssumptionError
from ..fields import Array

if TYPE_CHECKING:
    from pandas import DataFrame

_LISTED = 6
# Below this margin, the verdict may hang on the last digits of the input.
_FRAGILE = 1e-5
_SCOPES = {
    "global": "The verdict is global: it holds among all values of the unknowns.",
    "local": "The verdict is local: distant values of the unknowns may still give the same law.",
}


@dataclass(frozen=True, eq=False, repr=False)
class Identification:
    """Which unknowns can be learned. Printing it gives the explanation."""

    names: tuple[str, ...]
    """The unknowns."""
    null_space: Array
    """Columns span the changes of the unknowns that leave the law of the data as it is."""
    confounded: list[tuple[str, ...]]
    """Groups of unknowns that trade off among themselves, and not with other groups."""
    margin: float
    """How far from singular the rest is: the least singular value above 0, with each unknown's
    effect scaled to length 1. It is 1 if all effects are orthogonal."""
    weakest: tuple[str, ...]
    """The unknowns that carry most of the direction with that margin."""
    scope: Literal["global", "local"]
    reasons: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    information: Callable[[], Information] | None = None
    """Gives the information in one snapshot, with the parameters' values."""

    @classmethod
    def of(cls, structure: Information, **fields: Any) -> "Identification":
        """The verdict on the parameters that ``structure`` does not hold known.

        It may be any information with the model's null space; ``fields`` gives ``scope`` and,
        if wanted, ``reasons``, ``notes`` and ``information``.
        """
        factor = structure.factor.judge or structure.factor
        names = np.array(structure.names, object)[factor.free]
        margin, direction = _weakest_direction(factor)
        order = np.argsort(-abs(direction).round(9), kind="stable")
        count = np.searchsorted(np.cumsum(direction[order] ** 2), 0.9) + 1
        groups = _groups(factor, ~structure.identifiable[factor.free], margin)
        return cls(
            names=tuple(names),
            null_space=structure.null_space[factor.free],
            confounded=[tuple(names[group]) for group in groups],
            margin=margin,
            weakest=tuple(names[np.sort(order[:count])]) if direction.any() else (),
            **fields,
        )

    @property
    def nullity(self) -> int:
        return self.null_space.shape[1]

    @property
    def identifiable(self) -> bool:
        """Whether all the unknowns are."""
        return self.nullity == 0

    @property
    def per_parameter(self) -> Array:
        """Whether each unknown is."""
        lost = {name for group in self.confounded for name in group}
        return np.array([name not in lost for name in self.names])

    @cached_property
    def _relative_bounds(self) -> Array:
        """One snapshot's bound over the squared value; NaN where the value is 0."""
        bounds = np.full(len(self.names), np.inf)
        if self.per_parameter.any():
            information = self.information() if self.information else None
            if information is None or information.point is None:
                raise AssumptionError("this verdict has no information per snapshot to count with")
            place = {name: index for index, name in enumerate(information.names)}
            chosen = np.array([place[name] for name in self.names])[self.per_parameter]
            squares = information.point.values[chosen] ** 2
            bounds[self.per_parameter] = np.where(
                squares, information.crb(chosen), np.nan
            ) / nonzero(squares)
        return bounds

    def snapshots_per_parameter(self, accuracy: float = 0.1) -> Array:
        """Snapshots at which each bound's standard deviation is this share of the value.

        It is inf for what is not identifiable, and NaN for a value of 0.
        """
        counts = self._relative_bounds / checks.fraction("accuracy", accuracy) ** 2
        return np.ceil(counts * (1 - 1e-12))

    def snapshots(self, accuracy: float = 0.1) -> float:
        """The snapshots that bring every unknown other than 0 to this relative accuracy."""
        return float(np.nanmax(self.snapshots_per_parameter(accuracy), initial=0))

    def table(self, accuracy: float = 0.1) -> "DataFrame":
        """One row per unknown: its verdict, its ``group`` from 1 (0 for none) and its snapshots."""
        import pandas as pd

        group = {name: k for k, names in enumerate(self.confounded, 1) for name in names}
        columns = {"parameter": self.names, "identifiable": self.per_parameter}
        frame = pd.DataFrame({**columns, "group": [group.get(name, 0) for name in self.names]})
        with contextlib.suppress(AssumptionError, PrecisionError):
            frame["snapshots"] = self.snapshots_per_parameter(accuracy)
        return frame

    def explain(self, accuracy: float = 0.1) -> str:
        """The verdict in words, with the snapshots needed for this relative accuracy."""
        count, lost = len(self.names), np.count_nonzero(~self.per_parameter)
        verdict = f"Identifiable: all {count} unknowns (nullity 0)."
        if lost:
            verdict = f"Not identifiable: {lost} of {count} unknowns (nullity {self.nullity})."
        lines = [verdict, *self.reasons]
        for group in self.confounded[:_LISTED]:
            lines.append(
                f"{'Confounded' if len(group) > 1 else 'Without effect'}: {listed(group)}."
            )
        if len(self.confounded) > _LISTED:
            lines.append(f"There are {len(self.confounded) - _LISTED} more such groups.")
        if self.weakest:
            subject = "The margin of the rest" if lost else "The margin"
            lines.append(
                f"{subject} is {self.margin:.3g} (0 is singular, 1 orthogonal); the weakest "
                f"direction is mostly {listed(self.weakest)}."
            )
            if self.margin < _FRAGILE:
                lines.append(
                    "That is nearly singular: errors of this size in the model could undo it."
                )
        lines += [*self._needs(accuracy), _SCOPES[self.scope], *self.notes]
        return "\n".join(textwrap.fill(line, 96, subsequent_indent="  ") for line in lines)

    def _needs(self, accuracy: float) -> list[str]:
        if self.information is None:
            return []
        try:
            counts = self.snapshots_per_parameter(accuracy)
        except (AssumptionError, PrecisionError) as refusal:
            return [f"The snapshots needed are not known: {refusal}."]
        finite = np.flatnonzero(np.isfinite(counts))
        if not finite.size:
            return []
        worst = finite[counts[finite].argmax()]
        zeros = " Unknowns that are 0 are taken as known for this." * bool(np.isnan(counts).any())
        return [
            f"A standard deviation of {100 * accuracy:g}% needs {_count(counts[worst])} snapshots "
            f"for the hardest, {self.names[worst]}; the median is "
            f"{_count(np.median(counts[finite]))}.{zeros}"
        ]

    def __repr__(self) -> str:
        return self.explain()


def listed(names: Sequence[Any]) -> str:
    """A few names, with the last one kept in sight."""
    words = list(map(str, names))
    if len(words) > _LISTED:
        return f"{', '.join(words[:3])}, ..., {', '.join(words[-2:])} ({len(words)} in all)"
    return ", ".join(words)


def _count(value: float) -> str:
    return f"{math.ceil(value):,}" if value < 1e9 else f"{value:.3g}"


def _weakest_direction(factor: Factor) -> tuple[float, Array]:
    from scipy.linalg import eigh

    inverse = factor.inverse
    if not inverse.size:
        return 0.0, np.zeros(len(inverse))
    largest = abs(inverse).max()
    inverse = (inverse / largest).astype(float)
    if factor.form.digits and factor.nullity:  # elimination leaves parts along the null space
        null = np.linalg.qr(factor.null.astype(float))[0]
        inverse -= null @ (null.T @ inverse)
    last = inverse.shape[1] - 1
    level, vector = eigh(inverse.T @ inverse, subset_by_index=[last, last])
    direction = inverse @ vector[:, 0]
    return float(1 / (largest * level[0] ** 0.5)), direction / norms(direction)


def _groups(factor: Factor, is_lost: Array, margin: float) -> list[Array]:
    """The finest split of the null space: the blocks of the projector onto it."""
    from scipy.sparse.csgraph import connected_components

    lost = np.flatnonzero(is_lost)
    if not lost.size:
        return []
    null = factor.null[lost]
    if factor.form.digits:  # in echelon form, which shows the blocks as it is
        null = (abs(null) > factor.floor**0.5).astype(float)
        linked = null @ null.T > 0
    else:
        noise = factor.floor / (margin or 1) ** (1 if factor.form.is_root else 2)
        lengths = norms(null)
        linked = abs(null @ null.T) > min(noise, 1e-3) * np.minimum.outer(lengths, lengths)
    count, labels = connected_components(linked, directed=False)
    return [lost[labels == label] for label in range(count)]
