"""BP is exact on trees: against a dense solve, and against enumeration."""

from functools import cache, partial
from typing import Any

import numpy as np

from sbltheory.fields import KAPPA, Array, Field, adjoint, normal

from ...factor_graph import Discrete, Table, fixed_point
from ...factor_graph.factors import Rule
from ..claim import Claim, Control
from ..static.draws import profile
from .models import in_both_fields, independent, measurements

_TREE = ((0, 1, 2), (2, 3), (2, 4), (4, 5), (1,))
_STATES, _NOISE_VAR = (2, 3, 4, 2, 3, 2), 0.5
_VARIANCES = profile(len(_STATES)) + 0.3


@cache
def _linear_model(field: Field) -> tuple[Array, Array]:
    rng = np.random.default_rng(1)
    pattern = np.array([np.isin(range(len(_STATES)), scope) for scope in _TREE])
    return pattern * normal(rng, pattern.shape, field), normal(rng, (len(_TREE),), field)


def _dense(field: Field) -> dict[str, Any]:
    A, y = _linear_model(field)
    covariance = np.linalg.inv(adjoint(A) @ A / _NOISE_VAR + np.diag(1 / _VARIANCES))
    C, kappa = A * _VARIANCES @ adjoint(A) + _NOISE_VAR * np.eye(len(y)), KAPPA[field]
    surprise = np.vdot(y, np.linalg.solve(C, y)).real + np.linalg.slogdet(np.pi / kappa * C)[1]
    return {
        "means": covariance @ adjoint(A) @ y / _NOISE_VAR,
        "variances": covariance.diagonal().real,
        "free energy": kappa * surprise,
    }


def _passed(field: Field, rule: Rule) -> dict[str, Any]:
    xs, factors = independent(field, 0, _VARIANCES)
    point = fixed_point(factors + measurements(xs, *_linear_model(field), _NOISE_VAR, rule))
    energy = point.free_energy
    return {"means": point.means(xs), "variances": point.variances(xs), "free energy": energy}


@cache
def _tables() -> list[Array]:
    rng = np.random.default_rng(1)
    return [rng.exponential(size=[_STATES[i] for i in scope]) for scope in _TREE]


def _enumerated() -> dict[str, Any]:
    axes = range(len(_STATES))
    operands: list[Any] = [part for pair in zip(_tables(), _TREE, strict=True) for part in pair]
    joint = np.einsum(*operands, list(axes))
    marginals = [np.einsum(joint, list(axes), [i]) / joint.sum() for i in axes]
    return {"probabilities": np.concatenate(marginals), "free energy": -np.log(joint.sum())}


def _discrete(rule: Rule) -> dict[str, Any]:
    labels = [Discrete(states) for states in _STATES]
    point = fixed_point(
        [
            Table([labels[i] for i in scope], values, rule=rule)
            for scope, values in zip(_TREE, _tables(), strict=True)
        ]
    )
    probabilities = np.concatenate([point.beliefs[label] for label in labels])
    return {"probabilities": probabilities, "free energy": point.free_energy}


_STATEMENT = (
    "On a tree, the beliefs of BP are the exact marginals, and their free energy is −ln Z, where Z "
    "is the integral of the product of the factors."
)
_FORMULA = r"q_i(x_i) = \frac{1}{Z} \int \prod_a f_a \prod_{j \neq i} dx_j, \qquad F = -\ln Z"
_SETTING = "The engine runs on a tree of six variables, with factors on one, two and three of them."

CLAIMS = [
    Claim(
        name="graph-tree-gaussian",
        title="BP is exact on a Gaussian tree",
        statement=_STATEMENT,
        formulas=[_FORMULA],
        hypotheses="The graph has no loop, and the factors are Gaussian.",
        experiment=f"{_SETTING} The exact values come from a dense solve.",
        basis="proved",
        theory=partial(in_both_fields, _dense),
        simulation=partial(in_both_fields, _passed, "bp"),
        control=Control(
            "Mean field runs instead.", simulation=partial(in_both_fields, _passed, "mean-field")
        ),
        axis="component",
    ),
    Claim(
        name="graph-tree-discrete",
        title="BP is exact on a discrete tree",
        statement=_STATEMENT,
        formulas=[_FORMULA],
        hypotheses="The graph has no loop, and each variable has finitely many states.",
        experiment=f"{_SETTING} The exact values come from summing over all 288 states.",
        basis="proved",
        theory=_enumerated,
        simulation=partial(_discrete, "bp"),
        control=Control("Mean field runs instead.", simulation=partial(_discrete, "mean-field")),
        axis="state",
    ),
]
