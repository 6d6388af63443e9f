"""All fixed points of state evolution, with their free energies."""

from dataclasses import dataclass

import numpy as np

from ..fields import KAPPA, Field
from ..model import Model
from ..state_evolution.channel import prior_channel
from ..state_evolution.recursion import all_fixed_points
from ..state_evolution.replica import free_energies, optimal_fixed_points
from .generic_step import generic_step
from .message_passing import replica_kind
from .predict import checked_options
from .request import Kind, Request, decibels


@dataclass(frozen=True)
class FixedPoint:
    """``free_energy`` is in nats per entry of x; its least value is the mutual information."""

    mse: float
    nmse_db: float
    stable: bool
    free_energy: float


@dataclass(frozen=True, repr=False)
class Landscape:
    """The fixed points by falling error."""

    fixed_points: tuple[FixedPoint, ...]
    optimal: FixedPoint
    """The one of least free energy, whose error no estimator beats."""
    kind: Kind
    field: Field

    @property
    def reached(self) -> FixedPoint:
        """The one that message passing reaches from the uninformed start."""
        return self.fixed_points[0]

    @property
    def is_hard(self) -> bool:
        """Whether message passing stops short of the optimal error."""
        return self.optimal is not self.reached

    @property
    def mutual_information(self) -> float:
        """``I(x; y)`` in nats per entry of x."""
        return self.optimal.free_energy

    def __repr__(self) -> str:
        lines = [f"{'hard' if self.is_hard else 'easy'} phase; {self.kind}, {self.field}"]
        for point in self.fixed_points:
            roles = ["stable" if point.stable else "unstable"]
            roles += ["reached"] * (point is self.reached) + ["optimal"] * (point is self.optimal)
            lines.append(
                f"mse {point.mse:<12.6g} ({point.nmse_db:.2f} dB), "
                f"free energy {point.free_energy:.6g}: {', '.join(roles)}"
            )
        return "\n".join(lines)


def landscape(model: Model) -> Landscape:
    """Every fixed point of matched state evolution, its stability and its replica free energy.

    >>> from sbltheory import matrices, priors
    >>> model = Model(priors.BernoulliGaussian(0.2), matrices.IID(300, 1000), noise_var=1e-6)
    >>> landscape(model).is_hard
    True
    """
    request = Request.of(
        model, np.array([model.noise_var]), np.array([model.n]), **checked_options(model)
    )
    generic = generic_step(request, request.noise_var)
    step = generic.step
    channel = prior_channel(model.prior, model.field, model.snapshots)
    which, w, stable = all_fixed_points(channel, step)
    energies = KAPPA[model.field] * free_energies(channel, step.at(which), w)
    points = tuple(
        FixedPoint(float(mse), float(decibels(mse, model.power())), bool(is_stable), float(energy))
        for mse, is_stable, energy in zip(channel.mmse(w), stable, energies, strict=True)
    )
    best = points[optimal_fixed_points(channel, step, which, w, stable)[0]]
    return Landscape(points, best, replica_kind(generic), model.field)
