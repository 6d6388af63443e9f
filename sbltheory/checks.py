"""Argument checks. Each returns the clean value or raises one line naming the argument."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from .fields import Array

# 2 GB of doubles: a factorisation needs several arrays of this size.
MAX_DENSE_ENTRIES = 250_000_000
# Multiplications: two or three minutes of matrix products on one core.
MAX_WORK = 4e12


def array(name: str, value: Any, ndim: Collection[int], *, real: bool = False) -> Array:
    """A finite, non-empty, read-only float64 or complex128 copy of ``value``."""
    if hasattr(value, "toarray"):
        dense_size(name, value.shape)
        value = value.toarray()
    if np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries; fill or remove them")
    try:
        values = np.asarray(value)
    except ValueError:
        if hasattr(value, "__array__"):
            raise
        raise ValueError(f"{name} must be a rectangular array; its rows differ in length") from None
    if values.dtype.kind not in "biufc":
        raise ValueError(f"{name} must be numeric, got {type(value).__name__}")
    if values.ndim == 2 and 1 in values.shape and 1 in ndim and 2 not in ndim:
        values = values.ravel()  # MATLAB and text files hold vectors as rows or columns
    if values.size == 1 and list(ndim) == [0]:
        values = values.reshape(())
    if values.ndim not in ndim:
        wanted = " or ".join("a number" if d == 0 else f"{d}-D" for d in ndim)
        raise ValueError(f"{name} must be {wanted}, got shape {values.shape}")
    if values.size == 0:
        raise ValueError(f"{name} is empty, with shape {values.shape}")
    _refuse(name, values, ~np.isfinite(values), "must be finite, with no NaN or inf")
    if values.dtype.kind == "c" and real:
        _refuse(name, values, values.imag != 0, "must be real")
        values = values.real
    return _frozen(values.astype(complex if values.dtype.kind == "c" else float))


def _frozen(values: Array) -> Array:
    values.flags.writeable = False
    return values


def measurements(y: Any, n: int, matrix: str = "A") -> Array:
    """y as (n,) or (n, snapshots), for the matrix of this name."""
    data = array("y", y, [1, 2])
    if len(data) != n:
        hint = "; its transpose would fit" if data.shape[-1] == n else ""
        raise ValueError(f"y has shape {data.shape}, but {matrix} has {n} rows{hint}")
    return data


def non_negative(name: str, value: Any, ndim: Collection[int]) -> Array:
    """Like :func:`array`, for variances and other values that cannot be negative."""
    if type(value) is float and 0 in ndim and 0 <= value < math.inf:
        return _frozen(np.array(value))
    values = array(name, value, ndim, real=True)
    _refuse(name, values, values < 0, "must not be negative")
    return values


def powers(name: str, value: Any, ndim: Collection[int]) -> Array:
    """Non-negative values of which at least one is positive."""
    values = non_negative(name, value, ndim)
    if not values.any():
        raise ValueError(f"{name} must not be all zero")
    return values


def counts(name: str, value: Any, ndim: Collection[int], *, least: int = 1) -> Array:
    """Whole numbers of at least ``least``."""
    values = array(name, value, ndim, real=True)
    bad = (values != values.round()) | (values < least) | (values > 2.0**53)
    _refuse(name, values, bad, f"must be a whole number of at least {least}")
    return values.astype(np.int64)


def count(name: str, value: Any, *, least: int = 1, most: int = 2**53) -> int:
    """One whole number from ``least`` to ``most``."""
    is_plain = type(value) is int and value >= least
    number = value if is_plain else int(counts(name, value, [0], least=least))
    if number > most:
        raise ValueError(f"{name} must be at most {most:,}, got {number:,}")
    return number


def seed(value: Any) -> int:
    """A seed for NumPy's generators."""
    if not isinstance(value, int | np.integer) or value < 0:
        raise ValueError(f"seed must be a whole number of at least 0, got {value!r}")
    return int(value)


def number(name: str, value: Any) -> float:
    """One finite real number."""
    is_plain = type(value) is float and math.isfinite(value)
    return value if is_plain else float(array(name, value, [0], real=True))


def fraction(name: str, value: Any) -> float:
    """One number in (0, 1]."""
    share = number(name, value)
    if not 0 < share <= 1:
        raise ValueError(f"{name} must be above 0 and at most 1, got {share:g}")
    return share


def choice(name: str, value: Any, options: Collection[str]) -> Any:
    """One of the given names."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(options)}; got {value!r}")
    return value


def moderate(name: str, sizes: Array, decades: int) -> None:
    """Refuse non-zero magnitudes whose powers would leave the range of doubles."""
    is_extreme = (sizes > 10.0**decades) | ((sizes > 0) & (sizes < 10.0**-decades))
    _refuse(name, sizes, is_extreme, f"must lie within 1e±{decades}; use other units")


def matrix_scale(name: str, values: Array) -> None:
    """Refuse a matrix whose Gram matrix would overflow or vanish."""
    parts = values.ravel("K").view(float)
    moderate(f"the largest entry of {name}", np.maximum(parts.max(), -parts.min()), 120)


def dense_size(name: str, shape: tuple[int, ...]) -> None:
    """Refuse, before allocating, a dense array too large to work with."""
    if math.prod(shape) > MAX_DENSE_ENTRIES:
        raise ValueError(
            f"{name} would be a dense {' by '.join(map(str, shape))} array, over the limit of "
            f"{MAX_DENSE_ENTRIES:,} entries; use a smaller size, or predict for a matrix family"
        )


def work(what: str, multiplications: float, instead: str, most: float = MAX_WORK) -> None:
    """Refuse, before starting, a computation that would take many minutes."""
    if multiplications > most:
        raise ValueError(
            f"{what} would take about {multiplications:.1e} multiplications, over the limit of "
            f"{most:.0e}; {instead}"
        )


def _refuse(name: str, values: Array, bad: Array, rule: str) -> None:
    if np.count_nonzero(bad):
        index = np.argwhere(bad)[0].tolist()
        place = f" at index {index}" if index else ""
        raise ValueError(f"{name} {rule}, got {values[tuple(index)]:g}{place}")
