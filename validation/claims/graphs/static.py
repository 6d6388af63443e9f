"""SAVE and BP, with known and with learned variances, against the factor-graph engine."""

from functools import cache, partial
from typing import Any

import numpy as np

from sbltheory import priors
from sbltheory.algorithms import solve
from sbltheory.fields import Array, Field, normal

from ...factor_graph import Gamma, GammaPrior, Gaussian, Linear, fixed_point
from ...factor_graph.factors import Rule
from ..claim import Claim, Control
from ..static.draws import iid, posterior_variances, profile
from .models import in_both_fields, independent, measurements

_NOISE_VAR, _TOL, _RTOL = 0.2, 1e-9, 1e-6
_WIDE, _TALL, _SPARSE = (3, 4), (5, 2), (5, 7)
_HYPERPRIOR, _NOISE_HYPERPRIOR = (1.5, 0.5), (2.0, 0.6)
_ENGINE_START = {"prior": priors.Gaussian(1), "noise_var": 1, "learn": ("prior", "noise_var")}
_RULES: dict[str, Rule] = {"save-sbl": "mean-field", "bp-sbl": "bp"}
_FAST: dict[str, Any] = {"tol": 1e-11, "max_iter": 10_000}


@cache
def _data(field: Field, shape: tuple[int, int]) -> tuple[Array, Array]:
    rng = np.random.default_rng(4)
    A = iid(rng, *shape, field)
    return A, A @ (3 * np.sqrt(profile(shape[1]) + 0.5)) + 0.5 * normal(rng, shape[:1], field)


def _engine_known(field: Field, rule: Rule) -> dict[str, Array]:
    xs, factors = independent(field, 0, profile(_WIDE[1]))
    factors += measurements(xs, *_data(field, _WIDE), _NOISE_VAR, rule)
    point = fixed_point(factors, tol=_TOL)
    return {"means": point.means(xs), "variances": point.variances(xs)}


def _fast_known(field: Field, method: str) -> dict[str, Array]:
    prior = priors.Gaussian(profile(_WIDE[1]))
    fit = solve(*_data(field, _WIDE), method, prior=prior, noise_var=_NOISE_VAR, **_FAST)
    return {"means": fit.mean, "variances": fit.variance}


def _engine_learned(
    field: Field,
    rule: Rule,
    shape: tuple[int, int],
    on_prior: tuple[float, float],
    on_noise: tuple[float, float] | None,
) -> dict[str, Any]:
    precisions, noise = [Gamma() for _ in range(shape[1])], Gamma()
    xs, factors = independent(field, 0, precisions)
    factors += measurements(xs, *_data(field, shape), noise if on_noise else _NOISE_VAR, rule)
    factors += [GammaPrior(p, shape=on_prior[0], rate=on_prior[1]) for p in precisions]
    if on_noise:
        factors.append(GammaPrior(noise, shape=on_noise[0], rate=on_noise[1]))
    point = fixed_point(factors, tol=_TOL)
    noise_var = 1 / point.beliefs[noise].mean if on_noise else _NOISE_VAR
    return {
        "means": point.means(xs),
        "variances": np.r_[point.variances(xs), 1 / point.means(precisions), noise_var],
    }


def _fast_learned(
    field: Field, method: str, shape: tuple[int, int], options: dict[str, Any]
) -> dict[str, Any]:
    A, y = _data(field, shape)
    fit = solve(A, y, method, **options, **_FAST)
    assert fit.prior_variances is not None
    assert fit.noise_var is not None
    return {"means": fit.mean, "variances": np.r_[fit.variance, fit.prior_variances, fit.noise_var]}


@cache
def _pruned(field: Field, method: str) -> tuple[Array, Array, Array, dict[str, Array]]:
    """A, y, which components the method keeps, and its values for them."""
    rng = np.random.default_rng(0)
    A = iid(rng, *_SPARSE, field)
    y = A[:, [1, 4]] @ [6, -4] + np.sqrt(_NOISE_VAR) * normal(rng, _SPARSE[:1], field)
    fit = solve(A, y, method, noise_var=_NOISE_VAR, **_FAST)
    assert fit.prior_variances is not None
    kept = fit.prior_variances > 0
    variances = np.r_[fit.variance[kept], fit.prior_variances[kept]]
    return A, y, kept, {f"{method} means": fit.mean[kept], f"{method} variances": variances}


def _fast_pruned(field: Field) -> dict[str, Array]:
    return _pruned(field, "save-sbl")[3] | _pruned(field, "bp-sbl")[3]


def _exact_pruned(field: Field) -> dict[str, Array]:
    A, _, kept, values = _pruned(field, "bp-sbl")
    p = values["bp-sbl variances"][kept.sum() :]
    return {"bp-sbl variances": np.r_[posterior_variances(A[:, kept], p, _NOISE_VAR), p]}


def _engine_pruned(field: Field) -> dict[str, Array]:
    values = {}
    for method, rule in _RULES.items():
        A, y, kept, fast = _pruned(field, method)
        precisions = [Gamma(variance=p) for p in fast[f"{method} variances"][kept.sum() :]]
        xs = [Gaussian(field, mean=mean) for mean in fast[f"{method} means"]]
        factors = measurements(xs, A[:, kept], y, _NOISE_VAR, rule)
        factors += [Linear({x: 1}, noise=p) for x, p in zip(xs, precisions, strict=True)]
        point = fixed_point([*factors, *map(GammaPrior, precisions)], tol=_TOL)
        values[f"{method} means"] = point.means(xs)
        values[f"{method} variances"] = np.r_[point.variances(xs), 1 / point.means(precisions)]
    return values


def _known(name: str, method: str, rule: Rule, **text: Any) -> Claim:
    return Claim(
        name=name,
        hypotheses="The prior and the noise are Gaussian and known, and the sweeps converge.",
        experiment=f"One {_WIDE[0]} by {_WIDE[1]} problem per field goes to the factor-graph "
        f'engine and to "{method}". Imaginary parts follow the real ones.',
        basis="proved",
        theory=partial(in_both_fields, _engine_known, rule),
        simulation=partial(in_both_fields, _fast_known, method),
        control=Control(
            "The exact posterior is taken for the fixed point, because their means agree.",
            partial(in_both_fields, _fast_known, "lmmse"),
        ),
        rtol=_RTOL,
        axis="component",
        **text,
    )


def _learned(
    name: str,
    method: str,
    rule: Rule,
    shape: tuple[int, int],
    hyperpriors: tuple[tuple[float, float], tuple[float, float] | None],
    options: dict[str, Any],
    **text: Any,
) -> Claim:
    rival = {"save-sbl": "em-sbl", "bp-sbl": "save-sbl"}[method]
    return Claim(
        name=name,
        experiment=f"One {shape[0]} by {shape[1]} problem per field goes to the factor-graph "
        f'engine and to "{method}". The variances are the posterior '
        "ones, the prior ones and the noise; imaginary parts follow the real ones.",
        basis="proved",
        theory=partial(in_both_fields, _engine_learned, rule, shape, *hyperpriors),
        simulation=partial(in_both_fields, _fast_learned, method, shape, options),
        control=Control(
            f'The fixed point of "{rival}", which learns by the same rule, is taken instead.',
            simulation=partial(in_both_fields, _fast_learned, rival, shape, options),
        ),
        rtol=_RTOL,
        **text,
    )


_NO_PRUNING = "No variance is learned as zero, which a Gamma belief reaches only in the limit."
_SEVERAL = "Where there are several fixed points, the start decides which is reached."
_EM = r"p_i = |\hat{x}_i|^2 + v_i"

CLAIMS = [
    _known(
        "graph-save",
        "save",
        "mean-field",
        title="SAVE is mean field on the measurement graph",
        statement="With a known prior, SAVE reaches the fixed point of the graph that has a "
        "mean-field factor for each measurement.",
        formulas=[r"\ln m_{a \to i}(x_i) = \mathrm{E}\left[\ln f_a \mid x_i\right]"],
    ),
    _known(
        "graph-bp",
        "bp",
        "bp",
        title="The matrix form of BP is BP on the measurement graph",
        statement="With a known prior, the matrix form of BP reaches the fixed point of the graph "
        "that has a BP factor for each measurement.",
        formulas=[r"m_{a \to i}(x_i) = \int f_a \prod_{j \neq i} n_{j \to a}(x_j)\, dx_j"],
    ),
    _learned(
        "graph-save-sbl",
        "save-sbl",
        "mean-field",
        _WIDE,
        (_HYPERPRIOR, _NOISE_HYPERPRIOR),
        {"hyperprior": _HYPERPRIOR, "noise_hyperprior": _NOISE_HYPERPRIOR, **_ENGINE_START},
        title="SAVE with learning is mean field over x and the precisions",
        statement="With Gamma(a, b) priors on the precisions of the components and of the noise, "
        "SAVE reaches a fixed point of the graph whose factors are all mean field. κ is 1/2 for "
        "real and 1 for complex data.",
        formulas=[r"1/p_i = (a + \kappa)/(b + \kappa(|\hat{x}_i|^2 + v_i))"],
        hypotheses=f"{_SEVERAL} The real problem has two or more, so both start alike.",
    ),
    _learned(
        "graph-bp-sbl",
        "bp-sbl",
        "bp",
        _TALL,
        ((0, 0), None),
        {"noise_var": _NOISE_VAR},
        title="BP-SBL is BP over x and mean field over the precisions",
        statement="BP-SBL, with its default acceleration, reaches a fixed point of the graph with "
        "BP factors for the measurements and a precision of prior 1/λ for each component.",
        formulas=[_EM],
        hypotheses=f"The noise is known. {_NO_PRUNING} {_SEVERAL}",
    ),
    _learned(
        "graph-bp-sbl-noise",
        "bp-sbl",
        "bp",
        _TALL,
        ((0, 0), (0, 0)),
        {"damping": 1},
        title="The noise update of BP-SBL is a mean-field message",
        statement="When BP-SBL also learns the noise by its own rule, it reaches a fixed point of "
        "the same graph with one more precision, which the measurements share.",
        formulas=[_EM, r"n\sigma^2 = \|y - A\hat{x}\|^2 + \sigma^2 \sum_i (1 - v_i/p_i)"],
        hypotheses=f"A damping is given, which selects the plain rules. {_NO_PRUNING} {_SEVERAL}",
    ),
    Claim(
        name="graph-sbl-pruned",
        title="After pruning, SAVE and BP-SBL rest at a fixed point of the smaller graph",
        statement="By default both methods set some variances to exactly zero. The components "
        "that they keep are at a fixed point of the graph without the others, with a precision of "
        "prior 1/λ for each: mean field for SAVE, and BP over x for BP-SBL.",
        formulas=[_EM],
        hypotheses=f"The noise is known. {_SEVERAL}",
        experiment=f"One {_SPARSE[0]} by {_SPARSE[1]} problem with two non-zeros per field. The "
        "engine starts at a method's means and prior variances and must stay there, because from "
        "elsewhere it only creeps towards a small variance. The variances are the posterior and "
        "then the prior ones; imaginary parts follow the real ones.",
        basis="proved",
        theory=partial(in_both_fields, _engine_pruned),
        simulation=partial(in_both_fields, _fast_pruned),
        control=Control(
            "The exact posterior under the learned prior is taken for the fixed point.",
            simulation=partial(in_both_fields, _exact_pruned),
        ),
        rtol=_RTOL,
    ),
]
