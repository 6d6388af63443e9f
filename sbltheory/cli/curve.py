"""``sbltheory curve``."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .. import checks
from ..errors import AssumptionError
from ..files import replacing, write_csv
from ..model import Model
from ..plotting import plot as draw
from ..prediction.curve import curve as predicted_curve
from ..prediction.methods import PREDICTORS
from .arguments import PLOT_FILE, OutputFile, Values, read_array, refuse_overwriting
from .model_options import FILE_OPTIONS, build_model, model_options

if TYPE_CHECKING:
    from pandas import DataFrame

_BOUNDS = ["oracle", "lmmse"]


@click.command()
@model_options
@click.option("--rate", type=Values(), help="Share of non-zero components (Bernoulli-Gaussian).")
@click.option("--snr-db", type=Values(), help="E|Ax|² over the noise power [default: 0:40:5].")
@click.option("--noise-var", type=Values(), help="The noise variance, in place of --snr-db.")
@click.option("--n", type=Values(), help="Numbers of measurements, for a family.")
@click.option("--snapshots", type=Values(), help="Snapshots that share a support.")
@click.option(
    "--method",
    "--methods",
    "methods",
    multiple=True,
    metavar="NAME,...",
    help=f"Any of {', '.join(PREDICTORS)} [default: the one that suits the model].",
)
@click.option("--target", metavar="FILE", help="A matrix B: give the error of B x.")
@click.option("--iterations", type=int, help="Stop message passing after this many.")
@click.option("--trials", type=click.IntRange(0), default=0, help="Simulate this many draws too.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--workers", type=click.IntRange(1), help="Processes for the simulation.")
@click.option("--out", type=OutputFile(".csv"), help="Write the table as CSV.")
@click.option("--plot", type=PLOT_FILE, help="Write the plot (.png, .pdf, .svg).")
def curve(
    methods: tuple[str, ...],
    target: str | None,
    iterations: int | None,
    trials: int,
    seed: int,
    workers: int | None,
    out: Path | None,
    plot: Path | None,
    **given: Any,
) -> None:
    """Predict the MSE against SNR, measurements or sparsity.

    VALUES is a number, a list (0,10,30) or START:STOP:STEP with STOP included. FILE is .npy, .npz,
    .mat or text; FILE:NAME picks a variable or a column.

    \b
    sbltheory curve --matrix A.mat --profile pdp.csv --snr-db 0:40:5 --plot mse.png
    sbltheory curve --matrix iid:500x1000 --rate 0.1 --snr-db 30 --n 150:500:25
    """
    refuse_overwriting([target, *(given[name] for name in FILE_OPTIONS)], [out, plot])
    model, options = _model_and_sweep(given)
    if target is not None:
        options["target"] = checks.array("--target", read_array("--target", target), [1, 2])
    options |= {"iterations": iterations, "seed": seed}

    compute: Callable[..., DataFrame] = predicted_curve
    if trials:
        from sbltheory.validation import simulate

        compute = partial(simulate, trials=trials, workers=workers, require_theory=not methods)
    names = [name.strip() for group in methods for name in group.split(",")]
    try:
        table = compute(model, names or None, **options)
    except AssumptionError as refusal:
        if methods or iterations:
            raise
        click.echo(f"{refusal}. Showing those two.", err=True)
        table = compute(model, _BOUNDS, **options)

    click.echo(table.attrs["title"])
    click.echo(table.to_string(index=False, float_format="{:.6g}".format))
    if not trials and (table["kind"] == "heuristic").any():
        click.echo("Heuristic values describe a typical draw; --trials checks them.", err=True)
    if out:
        write_csv(table, out)
    if plot:
        _save_plot(table, plot)


def _model_and_sweep(given: dict[str, Any]) -> tuple[Model, dict[str, Any]]:
    """Options with several values are swept; the noise level is too if nothing else is."""
    values = {name: given.pop(name) for name in ("n", "rate", "snapshots", "snr_db", "noise_var")}
    values = {name: value for name, value in values.items() if value is not None}
    if "snr_db" in values and "noise_var" in values:
        raise ValueError("--snr-db and --noise-var cannot be used together")
    if not values.keys() & {"snr_db", "noise_var"} and given["noise_cov"] is None:
        values["snr_db"] = Values().convert("0:40:5", None, None)
    model = build_model(rate=values["rate"][0] if "rate" in values else None, **given)
    swept = {name: value for name, value in values.items() if len(value) > 1}
    for name in values.keys() - swept.keys() - {"rate"}:
        (value,) = values[name]
        change = {"matrix": model.matrix.with_rows(value)} if name == "n" else {name: value}
        model = model.replace(**change)
    return model, swept


def _save_plot(table: "DataFrame", path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(layout="constrained")
    draw(table, ax=figure.subplots())
    with replacing(path) as temporary:
        figure.savefig(temporary, dpi=150)
