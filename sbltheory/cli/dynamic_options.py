"""The options that make a model dynamic, shared by the commands."""

import re
from typing import Any

import click
import numpy as np

from ..dynamic import DynamicModel, Jakes
from ..dynamic.model import AnyModel
from ..fields import Array
from .arguments import Values, at_most_one, flag, option_group, read_array, read_vector
from .model_options import build_model

# What `build_any_model` takes beyond `model_options`.
dynamic_options = option_group(
    click.option(
        "--correlation",
        metavar="VALUES|FILE",
        help="Let x be AR(1) with this correlation between steps; a file has one per component.",
    ),
    click.option("--doppler", type=float, help="Jakes fading instead, in cycles per step."),
    click.option(
        "--matrix-correlation",
        type=Values(),
        help="Of a family from step to step: 1 is constant, 0 fresh [default: 1].",
    ),
)


class Times(Values):
    """Values, in which ``full`` and ``steady`` stand for no end."""

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> Array:
        convert, endless = super().convert, np.array([np.inf])
        words = value.split(",")
        return np.concatenate(
            [
                endless if w.strip() in ("full", "steady", "inf") else convert(w, param, ctx)
                for w in words
            ]
        )


def build_any_model(
    *,
    correlation: str | None,
    doppler: float | None,
    matrix_correlation: Array | None,
    **given: Any,
) -> tuple[AnyModel, dict[str, Array]]:
    """The model with a noise variance of 1, and the axes that were given several values."""
    if correlation is None and doppler is None:
        if matrix_correlation is not None:
            raise ValueError("--matrix-correlation needs --correlation or --doppler")
        return build_model(**given), {}
    at_most_one(correlation=correlation, doppler=doppler)
    for name in ("output", "noise_cov"):
        if given[name] is not None:
            raise ValueError(f"{flag(name)} cannot be used with a dynamic model")

    record = None
    if not re.fullmatch(r"[\w-]+:[^.]*", given["matrix"]):
        array = read_array("--matrix", given["matrix"])
        if array.ndim == 3:  # the prior needs only its size
            record, given["matrix"] = array, f"iid:{array.shape[1]}x{array.shape[2]}"
    step = build_model(**given)
    shares = np.ones(1) if matrix_correlation is None else matrix_correlation
    axes = {"matrix_correlation": shares}
    process: Jakes | Array
    if correlation is None:
        process = Jakes(doppler or 0)
    elif re.fullmatch(r"[-+\d.,:e ]+", correlation):
        axes["correlation"] = Values().convert(correlation, None, None)
        process = axes["correlation"][0]
    else:
        process = read_correlation("--correlation", correlation, step.m)
    model = DynamicModel(
        step.prior,
        step.matrix if record is None else record,
        correlation=process,
        noise_var=1.0,
        matrix_correlation=shares[0],
        field=given["field"],
    )
    return model, {name: values for name, values in axes.items() if len(values) > 1}


def read_correlation(option: str, source: str, m: int) -> Array:
    """One real or complex number, or a file with one per component."""
    try:
        value = complex(source)
    except ValueError:
        return read_vector(option, source, m)
    return np.array(value if value.imag else value.real)
