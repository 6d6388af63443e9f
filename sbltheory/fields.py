"""What differs between real and circular complex data, so that the rest is written once."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Field = Literal["real", "complex"]

# A Gaussian log-density is -KAPPA * (|x|² / variance + ln variance) + constant.
KAPPA: dict[str, float] = {"real": 0.5, "complex": 1.0}


def abs2(values: Array) -> Array:
    """Squared magnitudes, without the square root that ``abs`` takes."""
    if np.iscomplexobj(values):
        return values.real**2 + values.imag**2
    return values**2


def adjoint(matrix: Array) -> Array:
    """Conjugate transpose; a view when the matrix is real."""
    return matrix.conj().T


def normal(rng: np.random.Generator, shape: tuple[int, ...], field: Field) -> Array:
    """Independent Gaussian entries with mean 0 and ``E|·|² = 1``."""
    if field == "real":
        return rng.standard_normal(shape)
    return rng.standard_normal((*shape, 2)).view(complex)[..., 0] / np.sqrt(2)


def log_normal(values: Array, variance: Array, field: Field) -> Array:
    """ln of the zero-mean Gaussian density at each entry."""
    kappa = KAPPA[field]
    return -kappa * (abs2(values) / variance + np.log(variance * (np.pi / kappa)))
