"""The points of a curve or grid, grouped so that each group is one cheap request."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .. import checks
from ..dynamic.model import AnyModel, DynamicModel, one_step
from ..dynamic.queries import times
from ..fields import Array
from ..matrices import IID
from .request import Request

_MOST_POINTS = 1_000_000
# Bounds the memory of one scan for fixed points.
_GROUP_SIZE = 512
# Under a mismatch, each point holds a value per component.
_GROUP_ENTRIES = 20_000_000

AXES: dict[str, Callable[..., Array]] = {
    "snr_db": partial(checks.array, real=True),
    "noise_var": checks.non_negative,
    "n": checks.counts,
    "rate": checks.non_negative,
    "snapshots": checks.counts,
    "correlation": partial(checks.array, real=True),
    "matrix_correlation": checks.non_negative,
    "steps": times,
    "lag": times,
}
TIME_AXES = frozenset({"steps", "lag"})
_DYNAMIC_AXES = TIME_AXES | {"correlation", "matrix_correlation"}
# How an axis changes the model; the axes of noise and time leave it as it is.
_CHANGES: dict[str, Callable[[AnyModel, Any], AnyModel]] = {
    "n": lambda model, n: model.replace(matrix=model.matrix.with_rows(n)),
    "rate": lambda model, rate: model.replace(prior=model.prior.with_rate(rate, model.m)),
    "snapshots": lambda model, snapshots: model.replace(snapshots=snapshots),
    "correlation": lambda model, f: model.replace(correlation=f),
    "matrix_correlation": lambda model, share: model.replace(matrix_correlation=share),
}


@dataclass(frozen=True, eq=False)
class Group:
    """Points that share a model, apart from the noise level, the time and perhaps the row count."""

    model: Any
    """Of the type that was swept."""
    points: Array
    noise_var: Array
    n: Array
    times: dict[str, Any]

    def request(self, options: dict[str, Any]) -> Request:
        return Request.of(self.model, self.noise_var, self.n, **options | self.times)


class Sweep:
    """Every combination of the swept values, with the first axis changing slowest."""

    def __init__(self, model: AnyModel, swept: dict[str, Any], options: dict[str, Any]) -> None:
        self.model, self.options = model, options
        is_dynamic = isinstance(model, DynamicModel)
        for name in swept.keys() & ({"snapshots"} if is_dynamic else _DYNAMIC_AXES):
            raise ValueError(f"{name} cannot be swept for a {type(model).__name__}")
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
        if isinstance(self.model, DynamicModel):
            steps, lag = min(self.options["steps"], self.model.steps or np.inf), self.options["lag"]
            parts["steps"] = "steady state" if np.isinf(steps) else f"steps={steps:.0f}"
            parts["lag"] = "full smoothing" if np.isinf(lag) else f"lag={lag:.0f}"
        return ", ".join(text for name, text in parts.items() if name not in self.columns)

    def groups(self, *, share_rows: bool = False) -> Iterator[Group]:
        """With ``share_rows``, an i.i.d. family keeps all its row counts in one group."""
        model = self.model
        is_white = not isinstance(model, DynamicModel) and model.noise_shape.values.ndim == 0
        share_rows &= is_white and isinstance(model.matrix, IID)
        changing = [name for name in self.columns if name in _CHANGES]
        if share_rows and "n" in changing:
            changing.remove("n")
        yield from self._split(model, np.arange(self.size), changing)

    def _split(self, model: AnyModel, points: Array, changing: list[str]) -> Iterator[Group]:
        if changing:
            name, *rest = changing
            column = self.columns[name][points]
            for value in np.unique(column):
                yield from self._split(_CHANGES[name](model, value), points[column == value], rest)
            return
        size = _GROUP_SIZE
        if self.options["assumed"]:
            size = max(min(size, _GROUP_ENTRIES // model.m), 1)
        for start in range(0, len(points), size):
            part = points[start : start + size]
            values = {name: column[part] for name, column in self.columns.items()}
            n = values["n"] if "n" in values else np.full(len(part), model.n)
            if "noise_var" in values:
                noise_var = values["noise_var"]
            elif "snr_db" in values or model.holds_snr:
                snr_db = values.get("snr_db", np.array(model.snr_db))
                noise_var = one_step(model).noise_at(snr_db, n)
            else:
                noise_var = np.full(len(part), model.noise_var)
            swept_times = {name: values[name] for name in TIME_AXES if name in values}
            yield Group(model, part, noise_var, n, swept_times)
