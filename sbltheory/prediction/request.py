"""What a predictor is asked, and what it answers. Both cover all points of a curve at once."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from ..dynamic.model import AnyModel, DynamicModel, one_step
from ..fields import Array
from ..model import Model

Kind = Literal["exact", "average", "limit", "heuristic"]


class Timing(NamedTuple):
    """A dynamic model, with the steps and the lag at each point; inf stands for no end."""

    model: DynamicModel
    assumed: DynamicModel | None
    steps: Array
    lags: Array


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
    learn: frozenset[str] = frozenset()
    penalty: float | None = None
    detailed: bool = False
    """Whether the one point's ``per_component`` and ``extras`` are wanted too."""
    assumed_noise_var: Array | None = None
    timing: Timing | None = None
    """For a dynamic model; ``model`` and ``assumed`` are then one step of it."""

    @property
    def believed_noise_var(self) -> Array:
        """The noise levels that the estimator uses."""
        return self.noise_var if self.assumed_noise_var is None else self.assumed_noise_var

    @classmethod
    def of(
        cls,
        model: AnyModel,
        noise_var: Array,
        n: Array,
        *,
        noise_ratio: float | None = None,
        **options: Any,
    ) -> Self:
        """With the assumed model moved along: to this matrix, and in step with the true noise."""
        assumed = options.get("assumed")
        if isinstance(model, DynamicModel):
            times = (np.broadcast_to(options.pop(name), n.shape) for name in ("steps", "lag"))
            options["timing"], model = Timing(model, assumed, *times), model.static
        if assumed is not None:
            options["assumed"] = one_step(assumed).replace(
                matrix=model.matrix, noise_var=assumed.noise_var, field=model.field
            )
            options["assumed_noise_var"] = (
                np.full_like(noise_var, assumed.noise_var)
                if noise_ratio is None
                else noise_ratio * noise_var
            )
        return cls(model, noise_var, n, **options)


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
    fragile: Array | None = None
    """Where failed draws may raise the mean above ``mse``."""
    extras: dict[str, float] = field(default_factory=dict)
    """Further fields of the ``Prediction``."""


def decibels(power: Array | float, reference: Array | float) -> Array:
    """``10 log10(power / reference)``, which is -inf for an error of zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return 10 * np.log10(np.divide(power, reference))
