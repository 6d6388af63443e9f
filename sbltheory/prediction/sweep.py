"""The points of a curve or grid, grouped so that each group is one cheap request."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .. import checks
from ..fields import Array
from ..matrices import IID
from ..model import Model

_MOST_POINTS = 1_000_000
# Bounds the memory of one scan for fixed points.
_GROUP_SIZE = 512

AXES: dict[str, Callable[..., Array]] = {
    "snr_db": partial(checks.array, real=True),
    "noise_var": checks.non_negative,
    "n": checks.counts,
    "rate": checks.non_negative,
    "snapshots": checks.counts,
}
# How an axis changes the model; the noise axes leave it as it is.
_CHANGES: dict[str, Callable[[Model, Any], Model]] = {
    "n": lambda model, n: model.replace(matrix=model.matrix.with_rows(n)),
    "rate": lambda model, rate: model.replace(prior=model.prior.with_rate(rate, model.m)),
    "snapshots": lambda model, snapshots: model.replace(snapshots=snapshots),
}


@dataclass(frozen=True, eq=False)
class Group:
    """Points that share a model, apart from the noise level and perhaps the row count."""

    model: Model
    points: Array
    noise_var: Array
    n: Array


class Sweep:
    """Every combination of the swept values, with the first axis changing slowest."""

    def __init__(self, model: Model, swept: dict[str, Any]) -> None:
        self.model = model
        if "snr_db" in swept and "noise_var" in swept:
            raise ValueError("sweep either snr_db or noise_var, not both")
        if not swept:
            swept = {"snr_db": model.snr_db} if model.holds_snr else {"noise_var": model.noise_var}
        axes = {
            name: np.atleast_1d(AXES[name](name, values, [0, 1])) for name, values in swept.items()
        }
        shape = [len(values) for values in axes.values()]
        self.size = math.prod(shape)
        if self.size > _MOST_POINTS:
            raise ValueError(f"the sweep has {self.size:,} points; the limit is {_MOST_POINTS:,}")
        places = np.unravel_index(np.arange(self.size), shape)
        self.columns = {name: axes[name][place] for name, place in zip(axes, places, strict=True)}

    def title(self) -> str:
        """What stays the same along the sweep."""
        parts = self.model.description()
        if "rate" in self.columns:
            parts["prior"] = type(self.model.prior).__name__
        if "n" in self.columns:
            parts["matrix"] = f"{type(self.model.matrix).__name__}(n by {self.model.m})"
        if self.columns.keys() & {"snr_db", "noise_var"}:
            del parts["noise"]
        return ", ".join(text for name, text in parts.items() if name not in self.columns)

    def groups(self, *, share_rows: bool = False) -> Iterator[Group]:
        """With ``share_rows``, an i.i.d. family keeps all its row counts in one group."""
        model = self.model
        share_rows &= isinstance(model.matrix, IID) and model.noise_shape.values.ndim == 0
        changing = [name for name in self.columns if name in _CHANGES]
        if share_rows and "n" in changing:
            changing.remove("n")
        yield from self._split(model, np.arange(self.size), changing)

    def _split(self, model: Model, points: Array, changing: list[str]) -> Iterator[Group]:
        if changing:
            name, *rest = changing
            column = self.columns[name][points]
            for value in np.unique(column):
                yield from self._split(_CHANGES[name](model, value), points[column == value], rest)
            return
        for start in range(0, len(points), _GROUP_SIZE):
            part = points[start : start + _GROUP_SIZE]
            values = {name: column[part] for name, column in self.columns.items()}
            n = values["n"] if "n" in values else np.full(len(part), model.n)
            if "noise_var" in values:
                noise_var = values["noise_var"]
            elif "snr_db" in values or model.holds_snr:
                noise_var = model.noise_at(values.get("snr_db", np.array(model.snr_db)), n)
            else:
                noise_var = np.full(len(part), model.noise_var)
            yield Group(model, part, noise_var, n)
