"""``sbltheory convergence``."""

from typing import Any

import click
import numpy as np

from .arguments import at_most_one, read_array, split_names
from .model_options import DEFAULT_SNR_DB, build_model, model_options, point_options


@click.command()
@model_options
@point_options
@click.option(
    "--scheme",
    "--schemes",
    "schemes",
    multiple=True,
    metavar="NAME,...",
    help="Any of save, save-parallel, save-loaded, bp, bp-pairwise, gamp [default: all].",
)
@click.option("--seed", type=click.IntRange(0), default=0, help="For the draw from a family.")
def convergence(
    snr_db: float | None, noise_var: float | None, schemes: tuple[str, ...], seed: int, **given: Any
) -> None:
    """Say whether SAVE, BP and GAMP converge on a matrix, and what cures them.

    The answer is for a Gaussian prior with the same variances, and holds for every y. FILE is .npy,
    .npz, .mat or text; FILE:NAME picks a variable.

    \b
    sbltheory convergence --matrix A.mat --profile pdp.csv --snr-db 30
    """
    from sbltheory import algorithms

    levels = {"snr_db": snr_db, "noise_var": noise_var, "noise_cov": given["noise_cov"]}
    at_most_one(**levels)
    noise: dict[str, Any] = {name: value for name, value in levels.items() if value is not None}
    if "noise_cov" in noise:
        noise["noise_cov"] = read_array("--noise-cov", noise["noise_cov"])
    model = build_model(**given)
    result = algorithms.convergence(
        model.sample_matrix(np.random.default_rng(seed)),
        prior=model.prior,
        schemes=split_names(schemes) or None,
        **(noise or {"snr_db": DEFAULT_SNR_DB}),
    )
    click.echo(result)
