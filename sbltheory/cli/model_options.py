"""The options that describe a model, shared by the commands."""

import re
from collections.abc import Callable
from typing import Any

import click
import numpy as np

from .. import checks, matrices, priors
from ..fields import Array
from ..model import Model
from .arguments import at_most_one, option_group, read_array, read_vector
from .laws import OUTPUTS, PRIORS, named_output, named_prior

_FAMILIES: dict[str, Callable[[int, int], matrices.Matrix]] = {
    "iid": matrices.IID,
    "row-orthogonal": matrices.RowOrthogonal,
    "partial-dft": matrices.PartialDFT,
}
FILE_OPTIONS = ("matrix", "profile", "profile_db", "covariance", "noise_cov")

# What `build_model` takes, but for --rate, which some commands sweep.
model_options = option_group(
    click.option(
        "--matrix",
        metavar="FILE|FAMILY:NxM",
        help=f"Your matrix, used as given, or a family: {', '.join(_FAMILIES)}.",
    ),
    click.option("--profile", metavar="FILE", help="Variances of the components [default: all 1]."),
    click.option("--profile-db", metavar="FILE", help="The same, in decibels."),
    click.option("--decay", type=float, help="Variances DECAY^i for i = 0, 1, ..."),
    click.option("--covariance", metavar="FILE", help="A full covariance for a Gaussian prior."),
    click.option("--nonzeros", type=int, help="Exactly this many non-zero components."),
    click.option(
        "--prior", metavar="NAME[:VALUE]", help=f"Another law for x: {', '.join(PRIORS)}."
    ),
    click.option(
        "--output", metavar="NAME[:VALUES]", help=f"A non-linear output: {', '.join(OUTPUTS)}."
    ),
    click.option("--noise-cov", metavar="FILE", help="The noise covariance, or its diagonal."),
    click.option(
        "--field",
        type=click.Choice(["real", "complex"]),
        help="[default: complex only if an input is]",
    ),
)

DEFAULT_SNR_DB = 20.0
# For commands that sweep nothing.
point_options = option_group(
    click.option("--rate", type=float, help="Share of non-zero components."),
    click.option(
        "--snr-db", type=float, help=f"E|Ax|² over the noise power [default: {DEFAULT_SNR_DB:g}]."
    ),
    click.option("--noise-var", type=float, help="The noise variance, in place of --snr-db."),
)


def build_model(
    *,
    matrix: str,
    nonzeros: int | None,
    noise_cov: str | None,
    field: Any,
    rate: float | None = None,
    prior: str | None = None,
    output: str | None = None,
    **profile: Any,
) -> Model:
    """The model, with a noise variance of 1 unless ``noise_cov`` says otherwise."""
    family = read_matrix(matrix)
    law = build_prior(family.m, rate, nonzeros, prior, **profile)
    noise: dict[str, Any] = {"noise_var": 1.0}
    if noise_cov is not None:
        noise = {"noise_cov": read_array("--noise-cov", noise_cov)}
    return Model(law, family, output=named_output(output), field=field, **noise)


def read_matrix(source: str | None) -> matrices.Matrix:
    """A family such as ``iid:500x1000``, or a file."""
    if source is None:
        raise ValueError("--matrix must be given: a file, or a family such as iid:500x1000")
    name, _, size = source.lower().partition(":")
    shape = re.fullmatch(r"(\d+)x(\d+)", size)
    if name in _FAMILIES and shape:
        return _FAMILIES[name](int(shape[1]), int(shape[2]))
    if name in _FAMILIES or shape:
        raise ValueError(
            f"--matrix: {source!r} is not a family; write NAME:ROWSxCOLUMNS, such as iid:500x1000, "
            f"with one of {', '.join(_FAMILIES)}"
        )
    array = read_array("--matrix", source)
    return matrices.Fixed(checks.array(f"--matrix {source}", array, [2]))


def build_prior(
    m: int,
    rate: float | None = None,
    nonzeros: int | None = None,
    law: str | None = None,
    *,
    profile: str | None = None,
    profile_db: str | None = None,
    decay: float | None = None,
    covariance: str | None = None,
) -> priors.Prior:
    """The law of m components."""
    at_most_one(profile=profile, profile_db=profile_db, decay=decay, covariance=covariance)
    at_most_one(covariance=covariance, rate=rate, nonzeros=nonzeros)
    at_most_one(prior=law, covariance=covariance, nonzeros=nonzeros)
    if covariance is not None:
        return priors.Gaussian(covariance=read_array("--covariance", covariance))
    variances = _variances(m, profile, profile_db, decay)
    if variances.ndim and len(variances) != m:
        option = "--profile" if profile else "--profile-db"
        raise ValueError(f"{option} has {len(variances)} values, but the matrix has {m} columns")
    if nonzeros is not None:
        return priors.Sparse(checks.count("--nonzeros", nonzeros), variances)
    return named_prior(law, rate, variances)


def _variances(m: int, linear: str | None, decibels: str | None, decay: float | None) -> Array:
    if linear is not None:
        values = checks.array(
            f"--profile {linear}", read_vector("--profile", linear, m), [1], real=True
        )
        if (values < 0).any():
            raise ValueError(
                f"--profile {linear} has negative variances, such as {values.min():g}; "
                "for decibels use --profile-db"
            )
        return values
    if decibels is not None:
        with np.errstate(over="ignore"):
            values = 10 ** (read_vector("--profile-db", decibels, m) / 10)
        return checks.powers(f"--profile-db {decibels}", values, [1])
    if decay is not None:
        checks.dense_size("the profile", (m, 1))
        return checks.fraction("--decay", decay) ** np.arange(m)
    return np.ones(())
