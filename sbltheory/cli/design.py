"""``sbltheory require`` and ``sbltheory threshold``."""

from typing import Any

import click

from ..prediction.require import require as least_value
from ..prediction.threshold import threshold as least_ratio
from .laws import OUTPUTS, PRIORS, named_output, named_prior
from .prediction_options import model_and_options, prediction_options


@click.command()
@prediction_options
@click.option("--nmse-db", type=float, required=True, help="The error to reach.")
@click.option("--solve-for", type=click.Choice(["n", "snr-db"]), default="n", show_default=True)
@click.option("--method", help="[default: the one that suits the model]")
def require(nmse_db: float, solve_for: str, method: str | None, **given: Any) -> None:
    """Find the fewest measurements or the lowest SNR that reach an error.

    \b
    sbltheory require --matrix iid:500x1000 --rate 0.1 --snr-db 30 --nmse-db -30
    """
    if solve_for == "n" and all(given[name] is None for name in ("snr_db", "noise_var")):
        raise ValueError("--snr-db or --noise-var must be given when solving for n")
    model, options = model_and_options(given, default_snr_db="0")
    name = solve_for.replace("-", "_")
    value = least_value(model, nmse_db=nmse_db, solve_for=name, method=method, **options)
    click.echo(f"{name} = {value:.10g} ({model.field})")


@click.command()
@click.option("--rate", type=float, help="Share of non-zero components.")
@click.option("--prior", metavar="NAME[:VALUE]", help=f"One of {', '.join(PRIORS)}.")
@click.option("--output", metavar="NAME[:VALUES]", help=f"One of {', '.join(OUTPUTS)}.")
@click.option("--field", type=click.Choice(["real", "complex"]))
@click.option("--snapshots", type=int, default=1, help="Snapshots that share a support.")
def threshold(rate: float | None, prior: str | None, output: str | None, **options: Any) -> None:
    """Give the least n/m for exact recovery without noise, on a large i.i.d. matrix.

    \b
    sbltheory threshold --rate 0.1
    """
    law = named_prior(prior, rate)
    is_plain = options["field"] != "complex" and options["snapshots"] == 1
    has_l1 = output is None and law.rate < 1 and (is_plain or prior is None)
    for method in ["optimal", "amp"] + ["l1"] * has_l1:
        ratio = least_ratio(law, method, output=named_output(output), **options)
        click.echo(f"{method:<8}{ratio:.8g}")
