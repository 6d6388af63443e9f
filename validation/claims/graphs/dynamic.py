"""The diagonal trackers, DAR-SBL and GS-KF, against the factor-graph engine."""

from functools import cache, partial
from typing import Any

import numpy as np

from sbltheory import priors
from sbltheory.algorithms import solve, track
from sbltheory.fields import Array, Field, abs2, normal

from ...factor_graph import Factor, FixedPoint, Gaussian, Linear, fixed_point
from ...factor_graph.factors import Rule
from ..claim import Claim, Control
from ..static.draws import iid, profile
from .models import in_both_fields, independent, measurements

_N, _M, _NOISE_VAR, _TOL = 3, 4, 0.5, 1e-8
_VARIANCES = profile(_M) + 0.5
_CORRELATIONS = {
    "real": np.array([0.7, -0.5, 0.6, 0.3]),
    "complex": np.array([0.7, 0.5j, 0.4 - 0.4j, -0.3]),
}
# The trackers stop on the error of the whole mean, so an entry near 0 has no relative accuracy.
_OFFSET = 3
# Forgetting all earlier steps leaves what one step teaches.
_LEARNING = {"learn": ("correlation", "prior"), "forgetting": 1e-12}


@cache
def _data(field: Field) -> tuple[Array, Array]:
    rng = np.random.default_rng(1)
    return np.array([iid(rng, _N, _M, field) for _ in range(2)]), normal(rng, (2, _N), field)


def _offset(means: Array) -> Array:
    return means + _OFFSET * (1 + 1j if np.iscomplexobj(means) else 1)


def _tracked(field: Field, method: str, **options: Any) -> Any:
    prior, f = priors.Gaussian(_VARIANCES), _CORRELATIONS[field]
    return track(*_data(field), method, prior=prior, correlation=f, noise_var=_NOISE_VAR, **options)


def _fast(field: Field, method: str) -> dict[str, Array]:
    """Both states given both measurements, and the parameters that the second step teaches."""
    options = {"update": "mean-field"} if method == "dar-sbl" else {}
    smoothed = _tracked(field, method, lag=1)
    learned = _tracked(field, method, **_LEARNING, **options)
    return {
        "means": _offset(smoothed.mean.ravel()),
        "variances": smoothed.variance.ravel(),
        "correlations": learned.correlation,
        "innovations": learned.prior_variances * (1 - abs2(learned.correlation)),
    }


def _chains(
    field: Field, means: Array, variances: Array
) -> tuple[list[Gaussian], list[Factor], list[Factor]]:
    """The earlier and then the later state, the earlier one's belief, and the transitions."""
    (earlier, factors), later = independent(field, means, variances), []
    transitions: list[Factor] = []
    for x, f, p in zip(earlier, _CORRELATIONS[field], _VARIANCES, strict=True):
        later.append(Gaussian(field))
        transitions.append(Linear({x: -f, later[-1]: 1}, noise=p * (1 - abs(f) ** 2)))
    return earlier + later, factors, transitions


def _summary(point: FixedPoint, xs: list[Gaussian], transitions: list[Factor]) -> dict[str, Array]:
    """The parameters that minimise the free energy regress the later state on the earlier one."""
    joints = [point.joints[factor] for factor in transitions]
    S = np.array([joint.covariance + np.outer(joint.mean, joint.mean.conj()) for joint in joints])
    return {
        "means": _offset(point.means(xs)),
        "variances": point.variances(xs),
        "correlations": S[:, 1, 0] / S[:, 0, 0],
        "innovations": 1 / np.linalg.inv(S)[:, 1, 1].real,
    }


def _second_step(field: Field, rule: Rule, means: Array, variances: Array) -> dict[str, Array]:
    (A, Y), (xs, factors, transitions) = _data(field), _chains(field, means, variances)
    factors += transitions + measurements(xs[_M:], A[1], Y[1], _NOISE_VAR, rule)
    return _summary(fixed_point(factors, tol=_TOL), xs, transitions)


def _engine_gs_kf(field: Field) -> dict[str, Array]:
    (A, Y), (xs, factors) = _data(field), independent(field, 0, _VARIANCES)
    first = fixed_point(factors + measurements(xs, A[0], Y[0], _NOISE_VAR, "mean-field"), tol=_TOL)
    return _second_step(field, "mean-field", first.means(xs), first.variances(xs))


def _engine_dar_sbl(field: Field) -> dict[str, Array]:
    """The means by BP; the rest given the tracker's own filtered beliefs, which BP only nears."""
    filtered = _tracked(field, "dar-sbl")
    (m0, m1), (v0, v1) = filtered.mean, filtered.variance
    xs, factors, transitions = _chains(field, m0, v0)
    predicted = fixed_point(factors + transitions)
    for x, mean, variance in zip(xs[_M:], m1, v1, strict=True):
        before = predicted.beliefs[x]
        noise = 1 / (1 / variance - 1 / before.variance)
        seen = noise * (mean / variance - before.mean / before.variance)
        factors.append(Linear({x: 1}, seen, noise=noise))
    values = _summary(fixed_point(factors + transitions), xs, transitions)
    return values | {"means": _second_step(field, "bp", m0, v0)["means"]}


def _unsmoothed(field: Field, method: str) -> dict[str, Array]:
    filtered = _tracked(field, method)
    return {"means": _offset(filtered.mean.ravel()), "variances": filtered.variance.ravel()}


def _variance_ratio(method: str, n: int, rng: np.random.Generator) -> float:
    A, y = iid(rng, n, 2 * n, "real"), np.ones(n)
    told: dict[str, Any] = {"prior": priors.Gaussian(profile(2 * n)), "noise_var": _NOISE_VAR}
    tracked = track(A, y[None], method, correlation=0.5, **told)
    return float(np.mean(tracked.variance[0] / solve(A, y, "bp", tol=1e-4, **told).variance))


def _step_claim(method: str, engine: Any, **text: Any) -> Claim:
    return Claim(
        name=f"graph-{method}",
        formulas=[
            r"f_i = \mathrm{E}[x_{i,t}\, x_{i,t-1}^*] / \mathrm{E}|x_{i,t-1}|^2, \qquad "
            r"q_i = \mathrm{E}|x_{i,t} - f_i x_{i,t-1}|^2"
        ],
        experiment=f"Two steps of one {_N} by {_M} problem per field go to the factor-graph engine "
        f'and to "{method}", which forgets earlier steps when it learns. The tolerance covers the '
        f"tracker's stopping rule, which bounds an absolute error, so {_OFFSET} is added to each "
        "part of a mean. Imaginary parts follow the real ones.",
        basis="proved",
        theory=partial(in_both_fields, engine),
        simulation=partial(in_both_fields, _fast, method),
        control=Control(
            "The earlier state is left as filtered, with no message back from the later one.",
            simulation=partial(in_both_fields, _unsmoothed, method),
        ),
        **text,
    )


CLAIMS = [
    _step_claim(
        "gs-kf",
        _engine_gs_kf,
        title="A step of GS-KF is a fixed point of a two-state graph",
        statement="Join the last belief to the new state by BP factors, and add mean-field factors "
        "for the measurements. GS-KF filters and smooths to that graph's fixed point, and learns "
        "the correlations and innovation variances from its joint beliefs.",
        hypotheses="The tracker's 30 sweeps are enough, and no correlation is clipped.",
        rtol=1e-6,
    ),
    _step_claim(
        "dar-sbl",
        _engine_dar_sbl,
        title="A step of DAR-SBL against the two-state graph",
        statement="Join the last belief to the new state, and that to the measurements, by BP "
        "factors. DAR-SBL's filtered and smoothed means are those of that graph's fixed point. "
        "Given its filtered variances, so are its smoothed variances and its mean-field update of "
        "the correlations and innovation variances.",
        hypotheses="No correlation is clipped. The filtered variances are BP's only in the limit "
        "of a large matrix, which graph-dar-sbl-variances tests.",
        rtol=2e-4,
    ),
    Claim(
        name="graph-dar-sbl-variances",
        title="DAR-SBL's filtered variances tend to those of BP",
        statement="DAR-SBL keeps one variance per component where BP keeps one per edge. Their "
        "fixed points differ at any finite size, and agree in the limit.",
        formulas=[r"v_i^{\mathrm{DAR}} / v_i^{\mathrm{BP}} = 1 + O(1/n)"],
        hypotheses="A has independent entries of variance 1/n, and m/n and the noise are fixed.",
        experiment='One step runs on an n by 2n real matrix. "bp" stands in for the engine, which '
        "is too slow at these sizes and has the same fixed point. The value is the mean ratio of "
        "the variances, and the finite-size term is 1/n.",
        basis="heuristic",
        theory=lambda n: 1,
        simulation=partial(_variance_ratio, "dar-sbl"),
        control=Control(
            "The mean-field variances of GS-KF are taken instead.",
            simulation=partial(_variance_ratio, "gs-kf"),
        ),
        trials={8: 100, 16: 100, 32: 100, 64: 50, 128: 30},
        quick_trials={8: 30, 32: 30},
        finite_size=lambda n: 1 / n,
        rates={"value": 1},
    ),
]
