"""``sbltheory solve``."""

import sys
import warnings
from contextlib import nullcontext
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from .. import checks
from ..errors import ConvergenceWarning
from ..fields import Array, abs2
from ..files import replacing, write_csv
from .arguments import PLOT_FILE, OutputFile, read_array, read_vector, refuse_overwriting
from .figures import saved_figure
from .model_options import build_model

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

    from sbltheory.algorithms import Estimate

_LISTED = 10
_MOST_BARS = 2000


@click.command()
@click.argument("matrix", metavar="A")
@click.argument("data", metavar="Y")
@click.option("--method", default="auto", show_default=True, help="Any method of solve.")
@click.option("--noise-var", type=float, help="The noise variance [default: learned].")
@click.option("--noise-cov", metavar="FILE", help="The noise covariance, or its diagonal.")
@click.option("--profile", metavar="FILE", help="Variances of the components [default: learned].")
@click.option("--profile-db", metavar="FILE", help="The same, in decibels.")
@click.option("--rate", type=float, help="With a profile: the share of non-zero components.")
@click.option("--support", metavar="FILE", help="For oracle: m values, non-zero where x is.")
@click.option("--max-iter", type=click.IntRange(1), help="Stop after this many iterations.")
@click.option("--progress/--no-progress", default=None, help="[default: only on a terminal]")
@click.option("--out", type=OutputFile(".npz", ".csv"), help="Write the estimate (.npz, .csv).")
@click.option("--plot", type=PLOT_FILE, help="Write the plot (.png, .pdf, .svg).")
def solve(
    matrix: str,
    data: str,
    method: str,
    noise_var: float | None,
    noise_cov: str | None,
    support: str | None,
    max_iter: int | None,
    progress: bool | None,
    out: Path | None,
    plot: Path | None,
    **prior: Any,
) -> None:
    """Estimate x from y = A x + v, with error bars.

    A and Y are .npy, .npz, .mat or text files; FILE:NAME picks a variable or a column. Y is a row,
    a column, or one column per snapshot.

    \b
    sbltheory solve A.mat y.mat --out x.npz --plot x.png
    sbltheory solve data.mat:A data.mat:y --method fast-sbl --noise-var 1e-3
    """
    from sbltheory import algorithms

    sources = [matrix, data, noise_cov, support, prior["profile"], prior["profile_db"]]
    refuse_overwriting(sources, [out, plot])
    A = checks.array(f"A ({matrix})", read_array("A", matrix), [2])
    y = checks.array(f"y ({data})", read_array("y", data, len(A)), [1, 2])
    told = {
        "prior": _prior(A.shape, **prior),
        "noise_var": noise_var,
        "noise_cov": None if noise_cov is None else read_array("--noise-cov", noise_cov),
        "support": None if support is None else _mask(support, A.shape[1]),
    }
    is_shown = sys.stderr.isatty() if progress is None else progress
    with (
        algorithms.showing_progress(method) if is_shown else nullcontext(),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        is_vector = y.size == len(A) == max(y.shape)
        y = y.ravel() if is_vector else y
        estimate = algorithms.solve(A, y, method, max_iter=max_iter, **told)

    click.echo(estimate)
    click.echo(_largest(estimate))
    if estimate.status != "converged":
        click.echo(f'sbltheory: warning: {method} stopped with "{estimate.status}"', err=True)
    if out:
        _write(estimate, out)
    if plot:
        with saved_figure(plot) as figure:
            _draw(estimate, figure.subplots())


def _prior(shape: tuple[int, ...], rate: float | None, **profile: Any) -> Any:
    if not any(profile.values()):
        if rate is not None:
            raise ValueError(
                "--rate needs --profile or --profile-db; without them both are learned"
            )
        return None
    unused: dict[str, Any] = dict.fromkeys(
        ["nonzeros", "noise_cov", "field", "decay", "covariance"]
    )
    return build_model(matrix="iid:{}x{}".format(*shape), rate=rate, **profile, **unused).prior


def _mask(source: str, m: int) -> Array:
    """Indices are not taken, since a file does not say whether they count from 0 or from 1."""
    values = checks.array("--support", read_vector("--support", source, m), [1])
    if len(values) != m:
        raise ValueError(
            f"--support has {len(values)} values, but needs {m}: one per column, not indices"
        )
    return values != 0


def _per_component(estimate: "Estimate") -> tuple[Array, Array, str]:
    """One value and one standard deviation for each component, and what the value is."""
    if estimate.mean.ndim == 1:
        return estimate.mean, np.sqrt(estimate.variance), "mean"
    rms, variance = np.sqrt(abs2(estimate.mean).mean(axis=1)), estimate.variance.mean(axis=1)
    return rms, np.sqrt(variance), "rms over snapshots"


def _largest(estimate: "Estimate") -> str:
    values, std, name = _per_component(estimate)
    order = np.argsort(-abs(values), kind="stable")[:_LISTED]
    rows = [f"{index:>9} {values[index]:>22.5g} {std[index]:>10.3g}" for index in np.sort(order)]
    rest = [f"and {len(values) - _LISTED} smaller components"] * (len(values) > _LISTED)
    return "\n".join([f"{'component':>9} {name:>22} {'std':>10}", *rows, *rest])


def _write(estimate: "Estimate", path: Path) -> None:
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


def _draw(estimate: "Estimate", ax: "Axes") -> None:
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
