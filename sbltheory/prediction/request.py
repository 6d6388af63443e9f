"""What a predictor is asked, and what it answers. Both cover all points of a curve at once."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..fields import Array
from ..model import Model

Kind = Literal["exact", "average", "limit", "heuristic"]


@dataclass(frozen=True, eq=False)
class Request:
    """A model at several noise levels and, for an i.i.d. matrix, several row counts."""

    model: Model
    noise_var: Array
    n: Array
    target: Array | None = None
    iterations: int | None = None
    seed: int = 0
    samples: int | None = None
    assumed: Model | None = None
    """What the estimator believes, if that is not the truth."""
    assumed_noise_var: Array | None = None
    learn: frozenset[str] = frozenset()
    detailed: bool = False
    """Whether the one point's ``per_component`` and ``extras`` are wanted too."""


@dataclass(frozen=True, eq=False)
class Errors:
    """Arrays have one entry per point; ``history`` is (iterations, points)."""

    mse: Array
    kind: Kind
    per_component: Array | None = None
    reported_mse: Array | None = None
    stderr: Array | None = None
    history: Array | None = None
    history_stderr: Array | None = None
    extras: dict[str, float] = field(default_factory=dict)
    """Further fields of the ``Prediction``."""


def decibels(power: Array | float, reference: Array | float) -> Array:
    """``10 log10(power / reference)``, which is -inf for an error of zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return 10 * np.log10(np.divide(power, reference))
