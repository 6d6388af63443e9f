"""Fixed points are stationary points of the combined free energy."""

from functools import cache, partial
from typing import Any

import numpy as np

from sbltheory.fields import Array, Field, normal

from ...factor_graph import (
    Discrete,
    Factor,
    FixedPoint,
    Gamma,
    GammaPrior,
    Gaussian,
    Linear,
    Mixture,
    Table,
    fixed_point,
    free_energy,
)
from ...factor_graph.linear import JointGaussian
from ...factor_graph.mixture import MixtureBelief
from ...factor_graph.variables import GammaBelief, GaussianBelief, Variable, normalised
from ..claim import Claim, Control
from .models import in_both_fields

_STEP, _DIRECTIONS = 2e-6, 8


@cache
def _settled(field: Field) -> tuple[list[Factor], FixedPoint]:
    """A graph with loops, and with every kind of variable, factor and rule."""
    x, z, gain = (Gaussian(field) for _ in range(3))
    noise, (label, s, t) = Gamma(), (Discrete(2) for _ in range(3))
    rng = np.random.default_rng(3)
    c = normal(rng, (8,), field)
    factors = [
        Mixture(x, label, means=[0, c[0]], variances=[0, 1]),
        Linear({z: 1}, c[1], noise=1),
        Linear({gain: 1}, 0.5, noise=0.2),
        Linear({x: gain, z: c[2]}, c[3], noise=noise),
        Linear({x: c[4], z: 1}, c[5], noise=2),
        Linear({x: c[6], z: gain}, c[7], noise=noise, rule="mean-field"),
        GammaPrior(noise, shape=3, rate=4),
        Table([label, s], rng.uniform(1, 3, (2, 2))),
        Table([s, t, label], rng.uniform(1, 3, (2, 2, 2))),
        Table([t, s], rng.uniform(1, 3, (2, 2)), rule="mean-field"),
    ]
    return factors, fixed_point(factors, tol=1e-11)


def _moved(field: Field, direction: int, step: float) -> tuple[dict[Variable, Any], dict[Any, Any]]:
    """Beliefs ``step`` away from the fixed point, whose joints still agree with their marginals."""
    point, rng = _settled(field)[1], np.random.default_rng(direction)

    def shifted(values: Any) -> Any:
        return values + step * normal(rng, np.shape(values) or (1,), field)

    def scaled(values: Any) -> Any:
        return values * np.exp(step * rng.standard_normal(np.shape(values)))

    beliefs: dict[Variable, Any] = {}
    for variable, belief in point.beliefs.items():
        if isinstance(variable, Gaussian):
            beliefs[variable] = GaussianBelief(shifted(belief.mean)[0], scaled(belief.variance))
        elif isinstance(variable, Gamma):
            beliefs[variable] = GammaBelief(scaled(belief.shape), scaled(belief.rate))
        else:
            beliefs[variable] = normalised(np.log(scaled(belief)))
    joints: dict[Any, Any] = {}
    for factor, joint in point.joints.items():
        # The mixture comes first, since it sets the belief that later factors must match.
        if isinstance(factor, Mixture):
            means = np.where(joint.variances > 0, shifted(joint.means), joint.means)
            joints[factor] = MixtureBelief(beliefs[factor.label], means, scaled(joint.variances))
            beliefs[factor.x] = joints[factor].projection()
        elif isinstance(factor, Linear):
            covariance = shifted(joint.covariance)
            covariance = (covariance + covariance.conj().T) / 2
            np.fill_diagonal(covariance, [beliefs[x].variance for x in factor.xs])
            mean = np.array([beliefs[x].mean for x in factor.xs])
            joints[factor] = JointGaussian(mean, covariance)
        else:
            joints[factor] = _with_marginals(scaled(joint), [beliefs[v] for v in factor.joint])
    return beliefs, joints


def _with_marginals(table: Array, marginals: list[Array]) -> Array:
    table, axes = table / table.sum(), range(table.ndim)
    for axis, marginal in enumerate(marginals):
        present = table.sum(tuple(k for k in axes if k != axis), keepdims=True)
        table = table + (marginal.reshape(present.shape) - present) * present.size / table.size
    return table


def _growth(field: Field, surplus: int) -> dict[str, list[float]]:
    """``surplus`` counts each variable's entropy that many times too often."""

    def energy(direction: int, step: float) -> float:
        beliefs, joints = _moved(field, direction, step)
        entropy = sum(variable.entropy(belief) for variable, belief in beliefs.items())
        return free_energy(_settled(field)[0], beliefs, joints) + surplus * entropy

    base = energy(0, 0)
    return {
        "ratio": [
            (energy(k, 2 * _STEP) - base) / (energy(k, _STEP) - base) for k in range(_DIRECTIONS)
        ]
    }


CLAIMS = [
    Claim(
        name="graph-stationary",
        title="Fixed points are stationary points of the combined free energy",
        statement="At a fixed point of BP, mean field and EP together, the free energy F has no "
        "slope along any change of the beliefs that keeps them consistent. So doubling a small "
        "step h multiplies the change of F by 4, where a slope would give 2. qₐ is a factor's "
        "joint belief, and dᵢ counts the joint beliefs that hold variable i.",
        formulas=[
            r"F = \sum_a \left(-\mathrm{E}\ln f_a - H(q_a)\right) + \sum_i (d_i - 1) H(q_i)",
            r"\frac{F(2h) - F(0)}{F(h) - F(0)} \to 4",
        ],
        hypotheses="A joint belief has the variables' beliefs as its marginals, or for EP their "
        "means and variances. F has curvature along the step.",
        experiment="A graph with loops and every kind of variable and factor is run to its fixed "
        f"point. All beliefs then move together along {_DIRECTIONS} random directions, with "
        f"h = {_STEP:g}. The tolerance of 0.1% covers the cubic term and rounding.",
        basis="proved",
        theory=partial(in_both_fields, lambda field: {"ratio": np.full(_DIRECTIONS, 4)}),
        simulation=partial(in_both_fields, _growth, 0),
        control=Control(
            "The entropies are weighted by dᵢ instead of dᵢ − 1.",
            simulation=partial(in_both_fields, _growth, 1),
        ),
        rtol=1e-3,
        axis="direction",
    )
]
