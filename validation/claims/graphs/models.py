"""The graphs and data that several claims share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from sbltheory.fields import Array, Field

from ...factor_graph import Factor, Gamma, Gaussian, Linear
from ...factor_graph.factors import Rule

FIELDS: tuple[Field, ...] = ("real", "complex")


def independent(field: Field, means: Any, variances: Any) -> tuple[list[Gaussian], list[Factor]]:
    """Gaussian variables, and a prior for each. A variance may be a Gamma variable."""
    xs = [Gaussian(field) for _ in variances]
    means = np.broadcast_to(means, len(xs))
    return xs, [Linear({x: 1}, m, noise=v) for x, m, v in zip(xs, means, variances, strict=True)]


def measurements(
    xs: Sequence[Gaussian], A: Array, y: Array, noise: float | Gamma, rule: Rule
) -> list[Factor]:
    """One factor for each row of ``y = A x + v``, on the components that it involves."""
    rows = [{x: a for x, a in zip(xs, row, strict=True) if a} for row in A]
    return [Linear(row, value, noise=noise, rule=rule) for row, value in zip(rows, y, strict=True)]


def in_both_fields(values: Callable[..., Mapping[str, Any]], *options: Any) -> dict[str, Array]:
    """``values(field, *options)`` as real vectors, with imaginary parts after the real ones."""
    return {
        f"{name}, {field}": np.r_[value.real, value.imag] if np.iscomplexobj(value) else value
        for field in FIELDS
        for name, value in values(field, *options).items()
    }
