"""Checks on what the user hands to a dictionary learner."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sbltheory import checks
from sbltheory.fields import Array
from sbltheory.matrices import KroneckerProduct


def tensors(Y: Any, atoms: Any) -> tuple[Array, tuple[int, ...]]:
    """The data, and the number of columns of each factor."""
    limits = tuple(np.ravel(checks.counts("atoms", atoms, [0, 1])).tolist())
    data = checks.array("Y", Y, range(1, 33))
    if data.ndim != len(limits) + 1:
        hint = "; for one snapshot, pass Y[None]" if data.ndim == len(limits) else ""
        raise ValueError(
            f"Y has shape {data.shape}, but atoms={limits} needs {len(limits) + 1} axes: time, "
            f"then one for each factor{hint}"
        )
    if not data.any():
        raise ValueError("Y is all zero, so there is nothing to learn")
    checks.dense_size("the coefficients", (len(data), math.prod(limits)))
    for n, m in zip(data.shape[1:], limits, strict=True):
        checks.dense_size("a factor's Gram matrix", (max(n, m), max(n, m)))
    return data, limits


def factor_list(
    name: str, value: Any, sizes: Sequence[int], limits: Sequence[int]
) -> list[Array | None]:
    """One array or None for each mode."""
    if value is None:
        return [None] * len(sizes)
    value = value.factors if isinstance(value, KroneckerProduct) else value
    if not isinstance(value, list | tuple) or len(value) != len(sizes):
        raise ValueError(f"{name} must be a list of {len(sizes)} entries, each a matrix or None")
    factors: list[Array | None] = []
    for k, (entry, *shape) in enumerate(zip(value, sizes, limits, strict=True)):
        factor = None if entry is None else checks.array(f"{name}[{k}]", entry, [2])
        if factor is not None and list(factor.shape) != shape:
            hint = "; its transpose would fit" if list(factor.T.shape) == shape else ""
            raise ValueError(
                f"{name}[{k}] has shape {factor.shape}, but Y and atoms need {tuple(shape)}{hint}"
            )
        if factor is not None and not factor.any(axis=0).all():
            raise ValueError(f"{name}[{k}] has a zero column; remove it")
        factors.append(factor)
    return factors


def correlation_of(value: Any, snapshots: int) -> Any:
    """One number inside the unit circle, or None to learn one for each atom."""
    f = None if value is None else checks.array("correlation", value, [0]).item()
    if f is not None and abs(f) >= 1:
        raise ValueError(f"correlation must be below 1 in magnitude, got {abs(f):g}")
    if f != 0 and snapshots < 2:
        raise ValueError("correlation needs two snapshots or more")
    return f
