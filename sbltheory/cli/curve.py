"""``sbltheory curve``."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import AssumptionError
from ..files import write_csv
from ..model import Model
from ..plotting import plot as draw
from ..prediction.curve import curve as predicted_curve
from ..prediction.methods import PREDICTORS
from ..priors import BernoulliGaussian
from .arguments import PLOT_FILE, OutputFile, refuse_overwriting, split_names
from .figures import saved_figure
from .prediction_options import INPUT_FILES, model_and_options, prediction_options

if TYPE_CHECKING:
    from pandas import DataFrame

_BOUNDS = ["oracle", "lmmse"]


@click.command()
@prediction_options
@click.option(
    "--method",
    "--methods",
    "methods",
    multiple=True,
    metavar="NAME,...",
    help=f"Any of {', '.join(PREDICTORS)} [default: the one that suits the model]. "
    "With --trials, any estimator.",
)
@click.option("--trials", type=click.IntRange(0), default=0, help="Simulate this many draws too.")
@click.option("--workers", type=click.IntRange(1), help="Processes for the simulation.")
@click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler to simulate on.")
@click.option("--out", type=OutputFile(".csv"), help="Write the table as CSV.")
@click.option("--plot", type=PLOT_FILE, help="Write the plot (.png, .pdf, .svg).")
def curve(
    methods: tuple[str, ...],
    trials: int,
    workers: int | None,
    cluster: str | None,
    out: Path | None,
    plot: Path | None,
    **given: Any,
) -> None:
    """Predict the MSE against SNR, measurements or sparsity.

    VALUES is a number, a list (0,10,30) or START:STOP:STEP with STOP included. FILE is .npy, .npz,
    .mat or text; FILE:NAME picks a variable or a column. The SNR is 0:40:5 by default.

    \b
    sbltheory curve --matrix A.mat --profile pdp.csv --snr-db 0:40:5 --plot mse.png
    sbltheory curve --matrix iid:500x1000 --rate 0.1 --snr-db 30 --n 150:500:25
    sbltheory curve --matrix A.mat --correlation 0.99 --snr-db 20 --lag -10:10:1
    """
    refuse_overwriting([given[name] for name in INPUT_FILES], [out, plot])
    model, options = model_and_options(given, default_snr_db="0:40:5")

    compute: Callable[..., DataFrame] = predicted_curve
    if trials:
        from sbltheory.validation import simulate

        compute = partial(
            simulate, trials=trials, workers=workers, cluster=cluster, require_theory=not methods
        )
    names = split_names(methods)
    if not trials:
        _refuse_without_theory(names)
    try:
        table = compute(model, names or None, **options)
    except AssumptionError as refusal:
        is_plain = not (
            methods or options["iterations"] or options["penalty"] or "assumed" in options
        )
        is_linear = isinstance(model, Model) and model.output is None
        if not (is_plain and is_linear and isinstance(model.prior, BernoulliGaussian)):
            raise
        click.echo(f"{refusal}. Showing those two.", err=True)
        table = compute(model, _BOUNDS, **options)

    # Files first: a reader such as `head` may close the pipe.
    if out:
        write_csv(table, out)
    if plot:
        with saved_figure(plot) as figure:
            draw(table, ax=figure.subplots())
    click.echo(table.attrs["title"])
    click.echo(table.to_string(index=False, float_format="{:.6g}".format))
    if not trials and "fragile" in table:
        click.echo(
            "At fragile points failed draws may raise the mean; --trials gives it.", err=True
        )
    elif not trials and (table["kind"] == "heuristic").any():
        click.echo("Heuristic values describe a typical draw; --trials checks them.", err=True)


def _refuse_without_theory(names: list[str]) -> None:
    """An estimator with no prediction is no typing error, so say how to get its curve."""
    for name in names:
        if name not in PREDICTORS:
            from sbltheory import algorithms

            if name in algorithms.METHODS or name in algorithms.TRACKERS:
                raise ValueError(f"{name} has no predicted error; add --trials to simulate it")
