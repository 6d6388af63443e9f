"""Derived updates, iterated, against the estimators and their predictions."""

from itertools import permutations
from typing import Any

import numpy as np

import sbltheory as sbl
from sbltheory import algorithms, bounds, equivalents, matrices, priors
from sbltheory.fields import Array, Field, adjoint

from ...quiet import solve_quietly
from .common import Formula, Values, derived_claim, numbers

_VARIANCES, _NOISE_VAR, _SWEEPS = np.array([1.5, 0.6, 0.9]), 0.8, 3
_P = _VARIANCES[:2]


def _problem(field: Field, size: int) -> tuple[Array, Array]:
    return numbers(field, 6, size, size), numbers(field, 7, size)


def _sweeps(field: Field, size: int, method: str, **options: Any) -> Values:
    options |= {"prior": priors.Gaussian(_VARIANCES[:size]), "noise_var": _NOISE_VAR}
    fit = solve_quietly(*_problem(field, size), method, max_iter=_SWEEPS, **options)
    return {"mean": [fit.mean], "variance": fit.variance}


def _derived_mean_field(formula: Formula, field: Field) -> Values:
    A, y = _problem(field, 2)
    points = [{"A": A[:, ::k], "p": _P[::k], "y": y, "s": _NOISE_VAR} for k in (1, -1)]
    mean = np.zeros_like(y)
    for i in (0, 1) * _SWEEPS:
        mean[i] = formula("mu_1", mu_2=mean[1 - i], **points[i])
    variance, error = (np.array([formula(x, **at) for at in points]) for x in ("v_1", "Sigma_11"))
    return {"mean": [mean], "variance": variance, "actual error": error}


def _library_mean_field(field: Field) -> Values:
    model = sbl.Model(priors.Gaussian(_P), _problem(field, 2)[0], noise_var=_NOISE_VAR)
    return _sweeps(field, 2, "save") | {"actual error": bounds.factored(model).actual_variances}


def _derived_bp(formula: Formula, field: Field) -> Values:
    A, y = _problem(field, 3)
    X, V = np.zeros_like(A), np.tile(_VARIANCES, (3, 1))
    S, H, others = np.zeros_like(A), np.zeros_like(A), ~np.eye(3, dtype=bool)
    for _ in range(_SWEEPS):
        for k, i in np.ndindex(3, 3):
            rest = k, others[i]
            row = {"a": A[k, i], "b": A[rest].conj(), "y": y[k], "X": X[rest], "V": V[rest]}
            S[k, i], H[k, i] = (formula(name, s=_NOISE_VAR, **row) for name in "SH")
        for k, i in np.ndindex(3, 3):
            column = {"p": _VARIANCES[i], "S_in": S[others[k], i], "H_in": H[others[k], i]}
            X[k, i], V[k, i] = formula("X_out", **column), formula("V_out", **column).real
    variance = 1 / (1 / _VARIANCES + S.sum(axis=0))
    return {"mean": [variance * H.sum(axis=0)], "variance": variance}


def _derived_pairwise_bp(formula: Formula, field: Field) -> Values:
    A, y = _problem(field, 3)
    J, h = adjoint(A) @ A / _NOISE_VAR + np.diag(1 / _VARIANCES), adjoint(A) @ y / _NOISE_VAR
    P, G = np.zeros_like(J), np.zeros_like(J)
    # The first sweep reports beliefs that no message has reached.
    for _ in range(_SWEEPS - 1):
        cavities = {
            (i, j): {"K": J[i, i] + P[k, i], "g": h[i] + G[k, i], "J_ij": J[i, j]}
            for i, j, k in permutations(range(3))
        }
        for edge, cavity in cavities.items():
            P[edge], G[edge] = formula("P", **cavity), formula("G", **cavity)
    variance = 1 / (J.diagonal() + P.sum(axis=0))
    return {"mean": [variance * (h + G.sum(axis=0))], "variance": variance}


# Rows for every two components, how often the two are repeated, and iterations to convergence.
_ROWS, _COPIES, _SETTLED = 1.5, 100, 200


def _derived_evolution(formula: Formula, field: Field) -> Values:
    point = {"p": _P, "s": _NOISE_VAR, "n": _ROWS}
    tau, history = _P.sum() / _ROWS, []
    for _ in range(_SETTLED):
        tau = formula("tau_next", tau=tau, **point).real
        history.append(tau * _ROWS / 2)
    return {
        "AMP by iteration": np.array(history[:4]),
        "LMMSE limit": history[-1],
        "stability": formula("chi", tau=tau, **point),
    }


def _library_evolution(field: Field) -> Values:
    family = matrices.IID(round(_ROWS * _COPIES), 2 * _COPIES)
    prior = priors.Gaussian(np.tile(_P, _COPIES))
    model = sbl.Model(prior, family, noise_var=_NOISE_VAR, field=field)
    limit = equivalents.equivalent(model)
    return {
        "AMP by iteration": np.array(sbl.predict(model, "amp", iterations=4).history),
        "LMMSE limit": limit.mse,
        "stability": limit.stability,
    }


_STEPS = 4


def _series(field: Field) -> tuple[Array, Array, Array]:
    correlation = np.array([0.9, -0.6] if field == "real" else [0.9j, 0.5 - 0.4j])
    return numbers(field, 8, _STEPS, 2, 2), numbers(field, 9, _STEPS, 2), correlation


def _derived_kalman(formula: Formula, field: Field) -> Values:
    A, Y, f = _series(field)
    model = {"f": f, "q": _P * (1 - abs(f) ** 2), "s": _NOISE_VAR}
    # The stationary law one step before the first measurement predicts itself.
    J, mean, filtered = np.diag(1 / _P), np.zeros(2), []
    for a, y in zip(A, Y, strict=True):
        J, h = (formula(name, J=J, mu=mean, A=a, y=y, **model) for name in ("J_next", "h_next"))
        mean = np.linalg.solve(J, h)
        filtered.append(J)
    future = np.zeros((2, 2))
    for a in A[:0:-1]:
        future = formula("B", Z=adjoint(a) @ a / _NOISE_VAR + future, **model)
    last, first = np.linalg.inv(J).diagonal(), np.linalg.inv(filtered[0] + future).diagonal()
    return {
        "filtered mean": [mean],
        "variance": np.array([last, first]),
        "predicted error": np.array([last, first]),
    }


def _library_kalman(field: Field) -> Values:
    A, Y, f = _series(field)
    told: Values = {"prior": priors.Gaussian(_P), "correlation": f, "noise_var": _NOISE_VAR}
    filtered, smoothed = (algorithms.track(A, Y, "kalman", lag=lag, **told) for lag in (0, None))
    model = sbl.DynamicModel(matrix=A, **told)
    errors = [sbl.predict(model, "kalman", steps=_STEPS, lag=lag) for lag in (0, _STEPS - 1)]
    return {
        "filtered mean": [filtered.mean[-1]],
        "variance": np.array([filtered.variance[-1], smoothed.variance[0]]),
        "predicted error": np.array([error.per_component for error in errors]),
    }


_GAUSSIAN = "The prior and the noise are Gaussian, with known positive variances."

CLAIMS = [
    derived_claim(
        "mean-field",
        title="Derived: the mean-field update",
        statement="Averaging the log-density over the other beliefs gives the SAVE update. The "
        "exact mean is its fixed point, and the variance that it reports is too small.",
        hypotheses=_GAUSSIAN,
        experiment=f"It is set against {_SWEEPS} sweeps of save, and against bounds.factored.",
        derived=_derived_mean_field,
        library=_library_mean_field,
        control="The reported variance is taken for the actual error.",
    ),
    derived_claim(
        "bp",
        title="Derived: BP on the measurement graph",
        statement="Integrating the other components out of one measurement gives BP's messages, "
        "which are exact on a tree.",
        hypotheses=_GAUSSIAN,
        experiment=f"It is set against {_SWEEPS} sweeps of bp on a full 3 by 3 matrix.",
        derived=_derived_bp,
        library=lambda field: _sweeps(field, 3, "bp"),
        control="The precision of a message is divided by the squared entry, not multiplied.",
    ),
    derived_claim(
        "pairwise-bp",
        title="Derived: BP between pairs of components",
        statement="Integrating one component out of a pair gives a message of negative precision.",
        hypotheses=f"{_GAUSSIAN} Every belief keeps a positive precision.",
        experiment=f"It is set against {_SWEEPS} sweeps of the pairwise form of bp on a loop of 3.",
        derived=_derived_pairwise_bp,
        library=lambda field: _sweeps(field, 3, "bp", form="pairwise"),
        control="The precision of a message is taken to be positive.",
    ),
    derived_claim(
        "state-evolution",
        title="Derived: Gaussian state evolution and the LMMSE fixed point",
        statement="With Gaussian priors, state evolution iterates the map whose fixed point is the "
        "large-system LMMSE error.",
        hypotheses=f"{_GAUSSIAN} A is large, with independent entries; the two steps that need "
        "this are marked as assumed.",
        experiment="It is iterated, and set against the predicted errors of amp and against "
        "equivalents.equivalent, for two variances and n/m = 0.75.",
        derived=_derived_evolution,
        library=_library_evolution,
        control="The trace is divided by the size, but the sum over rows is not.",
    ),
    derived_claim(
        "kalman",
        title="Derived: the Kalman information recursion",
        statement="Integrating out the previous state gives the filter's information, and "
        "integrating out the next one gives what smoothing adds.",
        hypotheses=f"{_GAUSSIAN} The state is AR(1), with correlations below 1 in magnitude.",
        experiment=f"It runs {_STEPS} steps with changing matrices, and is set against track and "
        "predict: the last state filtered, and the first smoothed.",
        derived=_derived_kalman,
        library=_library_kalman,
        control="The Schur complement has a plus sign.",
    ),
]
