"""``sbltheory convergence``."""

from typing import Any

import click
import numpy as np

from .arguments import read_array
from .model_options import build_model, model_options

_DEFAULT_SNR_DB = 20.0


@click.command()
@model_options
@click.option("--rate", type=float, help="Share of non-zero components.")
@click.option("--snr-db", type=float, help="E|Ax|² over the noise power [default: 20].")
@click.option("--noise-var", type=float, help="The noise variance, in place of --snr-db.")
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
    noise: dict[str, Any] = {name: value for name, value in levels.items() if value is not None}
    if len(noise) > 1:
        first, second, *_ = (f"--{name.replace('_', '-')}" for name in noise)
        raise ValueError(f"{first} and {second} cannot be used together")
    if "noise_cov" in noise:
        noise["noise_cov"] = read_array("--noise-cov", noise["noise_cov"])
    model = build_model(**given)
    names = [name.strip() for group in schemes for name in group.split(",")]
    result = algorithms.convergence(
        model.sample_matrix(np.random.default_rng(seed)),
        prior=model.prior,
        schemes=names or None,
        **(noise or {"snr_db": _DEFAULT_SNR_DB}),
    )
    click.echo(result)
