"""An estimate as text, as a file and as a plot."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..fields import Array, abs2
from ..files import replacing, write_csv

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

    from sbltheory.algorithms import Estimate

_LISTED = 10
_MOST_BARS = 2000


def _per_component(estimate: "Estimate") -> tuple[Array, Array, str]:
    """One value and one standard deviation for each component, and what the value is."""
    if estimate.mean.ndim == 1:
        return estimate.mean, np.sqrt(estimate.variance), "mean"
    rms, variance = np.sqrt(abs2(estimate.mean).mean(axis=1)), estimate.variance.mean(axis=1)
    return rms, np.sqrt(variance), "rms over snapshots"


def largest_components(estimate: "Estimate") -> str:
    values, std, name = _per_component(estimate)
    order = np.argsort(-abs(values), kind="stable")[:_LISTED]
    rows = [f"{index:>9} {values[index]:>22.5g} {std[index]:>10.3g}" for index in np.sort(order)]
    rest = [f"and {len(values) - _LISTED} smaller components"] * (len(values) > _LISTED)
    return "\n".join([f"{'component':>9} {name:>22} {'std':>10}", *rows, *rest])


def write_estimate(estimate: "Estimate", path: Path) -> None:
    if path.suffix.lower() == ".csv":
        write_csv(_table(estimate), path)
        return
    values = {field.name: getattr(estimate, field.name) for field in fields(estimate)}
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, **{name: value for name, value in values.items() if value is not None})


def _table(estimate: "Estimate") -> "DataFrame":
    from pandas import DataFrame

    places = zip(["component", "snapshot"], np.indices(estimate.mean.shape), strict=False)
    mean = estimate.mean
    is_complex = estimate.field == "complex"
    means = {"mean_real": mean.real, "mean_imag": mean.imag} if is_complex else {"mean": mean}
    columns: dict[str, Any] = {**dict(places), **means, "variance": estimate.variance}
    return DataFrame({name: np.ravel(values) for name, values in columns.items()})


def draw_estimate(estimate: "Estimate", ax: "Axes") -> None:
    values, std, name = _per_component(estimate)
    if np.iscomplexobj(values):
        values, name = abs(values), "magnitude of the mean"
    index, is_crowded = np.arange(len(values)), len(values) > _MOST_BARS
    low = values - 2 * std if name == "mean" else np.maximum(values - 2 * std, 0)
    ax.vlines(index, 0, values, colors="0.8", linewidth=0.6, rasterized=is_crowded)
    bars = ax.vlines(index, low, values + 2 * std, "C1", label="± 2 standard deviations")
    bars.set(alpha=0.6, linewidth=2.5, rasterized=is_crowded)
    ax.plot(index, values, ".", markersize=3, label=name, rasterized=is_crowded)
    ax.set(xlabel="component", ylabel="x")
    ax.locator_params(axis="x", integer=True)
    ax.set_title(repr(estimate), fontsize="small")
    ax.figure.legend(loc="outside lower center", ncols=2, fontsize="small")
