"""The options of a prediction, shared by ``curve`` and ``require``."""

from typing import Any

import click
import numpy as np

from .. import checks
from ..dynamic.model import AnyModel, DynamicModel
from .arguments import Values, at_most_one, option_group, read_array, read_vector
from .dynamic_options import Times, build_any_model, dynamic_options, read_correlation
from .laws import named_prior
from .model_options import FILE_OPTIONS, model_options

INPUT_FILES = (*FILE_OPTIONS, "target", "assumed_profile", "correlation", "assumed_correlation")
_AXES = ("n", "rate", "snapshots", "snr_db", "noise_var")

# What `model_and_options` takes.
prediction_options = option_group(
    model_options,
    dynamic_options,
    click.option("--rate", type=Values(), help="Share of non-zero components."),
    click.option("--snr-db", type=Values(), help="E|Ax|² over the noise power."),
    click.option("--noise-var", type=Values(), help="The noise variance, in place of --snr-db."),
    click.option("--n", type=Values(), help="Numbers of measurements, for a family."),
    click.option("--snapshots", type=Values(), help="Snapshots that share a support."),
    click.option("--target", metavar="FILE", help="A matrix B: give the error of B x."),
    click.option("--iterations", type=int, help="Stop an iterative method after this many."),
    click.option("--penalty", type=float, help="The weight of the l1 norm, for lasso."),
    click.option("--learn-noise", is_flag=True, help="Let an -sbl method learn the noise."),
    click.option(
        "--assumed-profile", metavar="FILE", help="The variances that the estimator believes."
    ),
    click.option(
        "--assumed-prior", metavar="NAME", help="The law that it believes, or 'gaussian'."
    ),
    click.option("--assumed-rate", type=float, help="The share of non-zeros that it believes."),
    click.option("--assumed-noise-db", type=float, help="By how much it overestimates the noise."),
    click.option(
        "--assumed-correlation", metavar="VALUE|FILE", help="The one that a tracker believes."
    ),
    click.option("--steps", type=Times(), help="Measurements so far [default: steady]."),
    click.option(
        "--lag",
        type=Times(),
        help="Steps behind them; below 0 forecasts, 'full' smooths [default: 0].",
    ),
    click.option("--seed", type=click.IntRange(0), default=0, show_default=True),
)


def model_and_options(
    given: dict[str, Any], default_snr_db: str
) -> tuple[AnyModel, dict[str, Any]]:
    """The model, and keyword arguments for ``curve``; options with several values are swept."""
    given = dict(given)
    values = {name: value for name in _AXES if (value := given.pop(name)) is not None}
    at_most_one(snr_db=values.get("snr_db"), noise_var=values.get("noise_var"))
    if not values.keys() & {"snr_db", "noise_var"} and given["noise_cov"] is None:
        values["snr_db"] = Values().convert(default_snr_db, None, None)
    options = {name: given.pop(name) for name in ("target", "iterations", "penalty", "seed")}
    options["learn"] = "noise_var" if given.pop("learn_noise") else None
    if options["target"] is not None:
        options["target"] = checks.array(
            "--target", read_array("--target", options["target"]), [1, 2]
        )
    beliefs = {
        name: given.pop(f"assumed_{name}")
        for name in ("profile", "prior", "rate", "noise_db", "correlation")
    }
    for name in ("steps", "lag"):
        if (times := given.pop(name)) is not None:
            options[name] = times if len(times) > 1 else times[0]

    rate = values["rate"][0] if "rate" in values else None
    model, axes = build_any_model(rate=rate, **given)
    if isinstance(model, DynamicModel):
        if "snapshots" in values:
            raise ValueError("--snapshots cannot be used with a dynamic model; give --steps")
    elif options.keys() & {"steps", "lag"} or beliefs["correlation"]:
        raise ValueError("--steps, --lag and --assumed-correlation need --correlation or --doppler")
    options |= axes | {name: value for name, value in values.items() if len(value) > 1}
    for name in values.keys() - options.keys() - {"rate"}:
        (value,) = values[name]
        change = {"matrix": model.matrix.with_rows(value)} if name == "n" else {name: value}
        model = model.replace(**change)
    if any(value is not None for value in beliefs.values()):
        if "rate" in options and beliefs["rate"] is None and beliefs["prior"] is None:
            raise ValueError("--assumed-rate must be given when --rate is swept under a mismatch")
        if "correlation" in options and beliefs["correlation"] is None:
            raise ValueError(
                "--assumed-correlation must be given when --correlation is swept under a mismatch"
            )
        options["assumed"] = _assumed(model, given["prior"], **beliefs)
    return model, options


def _assumed(
    model: AnyModel,
    true_law: str | None,
    profile: str | None,
    prior: str | None,
    rate: float | None,
    noise_db: float | None,
    correlation: str | None,
) -> AnyModel:
    """The true model, changed in what was named."""
    believed = model.prior
    if (profile, prior, rate) != (None, None, None):
        variances = (
            believed.variances
            if profile is None
            else read_vector("--assumed-profile", profile, model.m)
        )
        if prior is None and rate is None and believed.rate < 1:
            rate = believed.rate
        law = None if prior == "gaussian" else prior or true_law
        believed = named_prior(law, rate, variances)
    if correlation is not None:
        model = model.replace(
            correlation=read_correlation("--assumed-correlation", correlation, model.m)
        )
    factor = 10 ** (np.clip(checks.number("--assumed-noise-db", noise_db or 0), -600, 600) / 10)
    return model.replace(prior=believed, noise_var=model.noise_var * factor)
