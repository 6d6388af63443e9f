"""The James–Stein estimator."""

import numpy as np
from numpy.typing import ArrayLike

from sbltheory import checks
from sbltheory.fields import Array, Field, abs2
from sbltheory.hyperparameters.james_stein import shrinkage_constant
from sbltheory.model import choose_field


def james_stein(
    z: ArrayLike,
    *,
    noise_var: float,
    toward: ArrayLike = 0.0,
    positive_part: bool = False,
    field: Field | None = None,
) -> Array:
    """Shrink ``z = x + white noise`` toward a point fixed beforehand. It beats z for every x.

    z is (m,), or (m, snapshots) with each column shrunk alone. ``positive_part`` stops the factor
    at 0, which lowers the risk further.

    >>> james_stein([2, 0, 0], noise_var=1)
    array([1.5, 0. , 0. ])
    """
    data, centre = checks.array("z", z, [1, 2]), checks.array("toward", toward, [0, 1])
    if centre.size not in (1, len(data)):
        raise ValueError(f"toward has {centre.size} entries, but z has {len(data)} components")
    noise_var = float(checks.non_negative("noise_var", noise_var, [0]))
    field = choose_field(field, z=np.iscomplexobj(data), toward=np.iscomplexobj(centre))
    offset = (data.T - centre).T
    energy = abs2(offset).sum(axis=0)
    removed = (
        shrinkage_constant(len(data), field) * noise_var / np.where(energy > 0, energy, np.inf)
    )
    return data - (np.minimum(removed, 1) if positive_part else removed) * offset
