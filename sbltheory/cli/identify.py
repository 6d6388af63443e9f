"""``sbltheory identify``."""

from pathlib import Path
from typing import Any

import click

from .. import checks
from ..dynamic.model import DynamicModel, one_step
from ..files import write_csv
from ..identifiability import identify as identify_model
from .arguments import OutputFile, at_most_one, flag, refuse_overwriting, split_names
from .dynamic_options import build_any_model, dynamic_options
from .model_options import DEFAULT_SNR_DB, FILE_OPTIONS, model_options, point_options


@click.command()
@model_options
@point_options
@dynamic_options
@click.option("--steps", type=click.IntRange(1), help="The length of a record [default: endless].")
@click.option(
    "--shared-correlation", is_flag=True, help="One unknown correlation for all components."
)
@click.option(
    "--unknown",
    multiple=True,
    metavar="NAME,...",
    help="Of variances, noise_var and correlation [default: all]; or x, for a fixed signal.",
)
@click.option(
    "--accuracy",
    type=float,
    default=0.1,
    show_default=True,
    help="Count the snapshots for this standard deviation, relative to each value.",
)
@click.option("--tolerance", type=float, help="A margin below this counts as 0 [default: 1e-10].")
@click.option("--seed", type=click.IntRange(0), default=0, help="For a family or a sparse prior.")
@click.option("--out", type=OutputFile(".csv"), help="Write one row per unknown as CSV.")
def identify(
    unknown: tuple[str, ...],
    snr_db: float | None,
    noise_var: float | None,
    accuracy: float,
    tolerance: float | None,
    seed: int,
    steps: int | None,
    shared_correlation: bool,
    out: Path | None,
    **given: Any,
) -> None:
    """Say whether the variances and the noise can be learned, and from how many snapshots.

    The noise level affects only the snapshots. The exit status is 0 whatever the verdict.

    \b
    sbltheory identify --matrix A.npy
    sbltheory identify --matrix A.mat --profile pdp.csv --snr-db 10 --unknown variances
    sbltheory identify --matrix A.npy --correlation 0.9
    """
    refuse_overwriting([given[name] for name in (*FILE_OPTIONS, "correlation")], [out])
    checks.fraction("--accuracy", accuracy)
    at_most_one(snr_db=snr_db, noise_var=noise_var)
    model, axes = build_any_model(**given)
    for name in axes:
        raise ValueError(f"{flag(name)} cannot be swept here; give one value or a file")
    options: dict[str, Any] = {"seed": seed, "tolerance": tolerance}
    if isinstance(model, DynamicModel):
        options |= {"steps": steps, "shared_correlation": shared_correlation}
    elif steps or shared_correlation:
        raise ValueError("--steps and --shared-correlation need --correlation")
    if noise_var is not None:
        model = model.replace(noise_var=noise_var)
    elif snr_db is not None or (given["noise_cov"] is None and one_step(model).signal_energy > 0):
        model = model.replace(snr_db=DEFAULT_SNR_DB if snr_db is None else snr_db)
    names = [name.replace("-", "_") for name in split_names(unknown)]
    result = identify_model(model, names or None, **options)
    # Files first: a reader such as `head` may close the pipe.
    if out:
        write_csv(result.table(accuracy), out)
    click.echo(", ".join(model.description().values()))
    click.echo(result.explain(accuracy))
