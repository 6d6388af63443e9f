"""Running the static estimators inside a trial."""

from typing import Any

import numpy as np

import sbltheory as sbl
from sbltheory import algorithms
from sbltheory.fields import Array

from ..quiet import solve_quietly

# Labels of the variants that take options.
VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "gvamp, large-system": ("gvamp", {"form": "large-system"})
}


def fit(A: Any, y: Array, label: str, **options: Any) -> algorithms.Estimate:
    """An estimate counts whether or not it converged."""
    method, own = VARIANTS.get(label, (label, {}))
    return solve_quietly(A, y, method, **options | own)


def told(model: sbl.Model) -> dict[str, Any]:
    return {"prior": model.prior, "noise_var": model.noise_var}


def decaying(m: int) -> Array:
    """The tutorial's profile 0.995ⁱ at m = 1000, and one of the same range at other sizes."""
    return 0.995 ** (np.arange(m) * 1000 / m)


def binned(values: Array, bins: int) -> Array:
    return values.reshape(bins, -1).mean(axis=1)
