"""The methods that alternate between the coefficients and the factors."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from sbltheory.fields import Array, abs2

from ..estimate import Status
from ..loop import Iterate, Schedule, run
from ..tracking.autoregression import inside_circle
from . import coefficients, factors
from .state import Belief, Dictionary, Task

_COOLING = 0.98
_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Scheme:
    inference: coefficients.Inference
    solver: factors.Solver
    doubt: factors.Doubt | None = None
    rule: Literal["mackay", "em"] = "mackay"
    """For the variances of independent snapshots."""


SCHEMES = {
    "em-ks": Scheme(coefficients.exact, factors.jointly),
    "joint-vb": Scheme(coefficients.exact, factors.jointly, np.linalg.inv),
    "saved-ks": Scheme(coefficients.mean_field, factors.by_columns, factors.diagonal_doubt, "em"),
    "bp-ks": Scheme(coefficients.propagation, factors.by_propagation),
    "als": Scheme(coefficients.least_squares, factors.jointly, rule="em"),
}


class Stage(NamedTuple):
    dictionary: Dictionary
    belief: Belief
    correlation: Array | None = None
    floor: float = 0.0
    """The noise is held above this, which falls at every step."""


class Outcome(NamedTuple):
    stage: Stage
    status: Status
    iterations: int


def advanced(task: Task, scheme: Scheme, stage: Stage, learns_correlation: bool = False) -> Stage:
    """Update the factors, the noise and the prior; then infer the coefficients anew."""
    old, belief, correlation, floor = stage
    dictionary = factors.refitted(task, old, belief, scheme.solver, scheme.doubt)
    energies, T = abs2(belief.mean).sum(axis=1), task.snapshots
    spread = belief.spread.diagonal().real
    if correlation is not None:
        correlation, variances = _autoregression(belief, correlation, learns_correlation)
    elif scheme.rule == "em":
        variances = (energies + spread) / T
    else:
        variances = energies / np.maximum(T - spread / old.variances, 1e-15 * T)
    noise = max(dictionary.noise_var, floor)
    variances = np.maximum(variances, 1e-4 * noise)
    dictionary, scales = replace(dictionary, variances=variances, noise_var=noise).normalised()
    last = belief._replace(mean=scales[:, None] * belief.mean)
    belief = scheme.inference(task, dictionary, correlation, last)
    return Stage(dictionary, belief, correlation, _COOLING * floor)


def _autoregression(belief: Belief, correlation: Array, learns: bool) -> tuple[Array, Array]:
    """Burg's correlations, which stay inside the unit circle, and the variances that fit them."""
    mean, powers = belief.mean, abs2(belief.mean) + belief.variance
    lagged = (mean[:, 1:] * mean[:, :-1].conj()).sum(axis=1) + belief.lagged
    earlier, later = powers[:, :-1].sum(axis=1), powers[:, 1:].sum(axis=1)
    f = inside_circle(2 * lagged / (earlier + later)) if learns else correlation
    innovations = later - 2 * (f.conj() * lagged).real + abs2(f) * earlier
    return f, (powers[:, 0] + innovations / (1 - abs2(f))) / mean.shape[1]


def alternate(
    task: Task,
    scheme: Scheme,
    dictionary: Dictionary,
    max_iter: int,
    *,
    floor: float = 0.0,
    correlation: Array | None = None,
    learns_correlation: bool = False,
) -> Outcome:
    """Repeat until the signal moves by a small share of the noise."""
    first = Stage(dictionary, scheme.inference(task, dictionary, correlation, None), correlation)

    def step(stage: Stage, damping: float) -> Iterate:
        stage = advanced(task, scheme, stage, learns_correlation)
        signal, noise = stage.dictionary.atoms @ stage.belief.mean, stage.dictionary.noise_var
        return Iterate(stage, signal, np.array(noise * task.Y.size), stage.floor < 0.9 * noise)

    fit, source = run(step, first._replace(floor=floor), Schedule(max_iter, _TOLERANCE, 1.0))
    return Outcome(step(source, 1).state, fit.status, fit.iterations)
