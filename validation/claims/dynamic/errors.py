"""What trackers attain: the recursive bound, its large-system limit, and wrong beliefs."""

from functools import cache
from typing import Any

import numpy as np

import sbltheory as sbl
from sbltheory import algorithms, matrices, priors
from sbltheory.dynamic.large_system import Components, limit_errors
from sbltheory.dynamic.queries import Query
from sbltheory.fields import Array, abs2, adjoint, normal

from ..claim import Claim, Control

_STEPS = 10
_LAGS = {"forecast of 1 step": -1, "filter": 0, "lag 2": 2, "full smoothing": None}
_SHARES = {"fresh": 0.0, "correlated": 0.8, "constant": 1.0}
_JAKES_STEPS, _JAKES_LAGS = 24, [-4, -2, 0, 2]


def _told(model: sbl.DynamicModel, draw: sbl.Draw, method: str, lag: int | None = 0) -> Any:
    known: Any = {
        "prior": model.prior,
        "correlation": model.correlation,
        "noise_var": model.noise_var,
    }
    return algorithms.track(draw.A, draw.y, method, lag=lag, field=model.field, **known)


@cache
def _small() -> sbl.DynamicModel:
    A = normal(np.random.default_rng(0), (_STEPS, 8, 24), "complex") / np.sqrt(8)
    f = np.linspace(0.8, 0.99, 24) * np.exp(0.1j * np.arange(24))
    return sbl.DynamicModel(
        priors.Gaussian(0.95 ** np.arange(24)), A, correlation=f, noise_var=0.05
    )


def _bound(lag: int | None) -> Array:
    if lag is None:
        return np.asarray(sbl.predict(_small(), lag=None).history)
    return sbl.curve(_small(), steps=range(1 + max(lag, 0), _STEPS + 1 + min(lag, 0)), lag=lag).mse


def _attained(rng: np.random.Generator) -> dict[str, Array]:
    draw, found = _small().sample(rng), {}
    for name, lag in _LAGS.items():
        errors = abs2(_told(_small(), draw, "kalman", lag).mean - draw.x).mean(axis=1)
        found[name] = errors[max(-(lag or 0), 0) : _STEPS - max(lag or 0, 0)]
    return found


def _with_plus_sign() -> dict[str, Array]:
    model = _small()
    F, precision = np.diag(model.correlation), np.diag(1 / model.innovation_var)
    J, errors = np.diag(1 / model.prior.variances), []
    for A in model.sample().A:
        J = J + adjoint(A) @ A / model.noise_var
        errors.append(np.linalg.inv(J).diagonal().real.mean())
        coupling = precision @ F
        J = precision + coupling @ np.linalg.solve(J + adjoint(F) @ coupling, adjoint(coupling))
    return {"filter": np.array(errors)}


def _large(m: int, share: float) -> sbl.DynamicModel:
    prior, f = priors.Gaussian(np.linspace(0.5, 1.5, m)), np.tile([0.95, 0.9], m // 2)
    family = matrices.IID(m // 2, m)
    return sbl.DynamicModel(prior, family, correlation=f, noise_var=0.01, matrix_correlation=share)


def _limit(m: int, share: float, *, is_diagonal: bool = False) -> Array:
    """At each step of the record: smoothed, or filtered for the diagonal filter."""
    model = _large(m, share)
    parts = Components.of(model.correlation, model.prior.variances, 1.0, model.n)
    queries = [
        Query(t + 1, 0) if is_diagonal else Query(_STEPS, _STEPS - 1 - t) for t in range(_STEPS)
    ]
    errors = limit_errors(parts, np.array([0.01]), queries, share, is_diagonal=is_diagonal)
    return errors[0][:, parts.kind_of].mean(axis=1)


def _smoothed_variances(m: int, rng: np.random.Generator) -> dict[str, Array]:
    found = {}
    for name, share in _SHARES.items():
        model = _large(m, share)
        found[name] = _told(model, model.sample(rng, steps=_STEPS), "kalman", None).variance.mean(
            axis=1
        )
    return found


def _naive_smoother(m: int) -> dict[str, Array]:
    model = _large(m, 0.0)
    parts = Components.of(model.correlation, model.prior.variances, 1.0, model.n)
    queries = [Query(_STEPS, lag) for lag in reversed(range(_STEPS))]
    errors = limit_errors(parts, np.array([0.01]), queries, 0.0, is_diagonal=True)
    return {"fresh": errors[0][:, parts.kind_of].mean(axis=1)}


@cache
def _constant(m: int) -> sbl.DynamicModel:
    model = _large(m, 1.0)
    return model.replace(matrix=model.sample(0).A)


def _diagonal_theory(m: int) -> dict[str, Array]:
    fresh = _limit(m, 0.0, is_diagonal=True)
    constant = sbl.curve(_constant(m), "diagonal-kalman", steps=range(1, _STEPS + 1))
    return {"fresh, actual": fresh, "fresh, reported": fresh, "constant, actual": constant.mse}


def _diagonal_errors(m: int, rng: np.random.Generator) -> dict[str, Array]:
    found = {}
    for name, model in {"constant": _constant(m), "fresh": _large(m, 0.0)}.items():
        draw = model.sample(rng, steps=_STEPS)
        track = _told(model, draw, "diagonal-kalman")
        found[f"{name}, actual"] = abs2(track.mean - draw.x).mean(axis=1)
    return found | {"fresh, reported": track.variance.mean(axis=1)}


@cache
def _wrong() -> dict[str, tuple[sbl.DynamicModel, sbl.DynamicModel]]:
    A = normal(np.random.default_rng(1), (24, 24), "complex") / np.sqrt(24)
    fading = sbl.DynamicModel(priors.Gaussian(1), A, correlation=sbl.Jakes(0.04), snr_db=10)
    hasty = fading.replace(correlation=0.9)
    return {
        "Jakes fading": (fading, fading.replace(correlation=fading.correlation)),
        "wrong correlation and noise": (hasty, hasty.replace(correlation=0.99, snr_db=5)),
    }


def _mismatch_theory(column: str) -> dict[str, Array]:
    return {
        name: sbl.curve(true, assumed=believed, steps=_JAKES_STEPS, lag=_JAKES_LAGS)[column]
        for name, (true, believed) in _wrong().items()
    }


def _mismatch_errors(rng: np.random.Generator) -> dict[str, list[float]]:
    found: dict[str, list[float]] = {}
    for name, (true, believed) in _wrong().items():
        draw = true.sample(rng, steps=_JAKES_STEPS + 4)
        seen = sbl.Draw(draw.A, draw.x, draw.y[:_JAKES_STEPS])
        smoothed = _told(believed, seen, "kalman", None).mean
        found[name] = []
        for lag in _JAKES_LAGS:
            estimate = smoothed[-1 - max(lag, 0)] * believed.correlation ** max(-lag, 0)
            found[name].append(abs2(estimate - draw.x[_JAKES_STEPS - 1 - lag]).mean())
    return found


_LARGE = (
    "A is real with n = m/2. The variances rise from 0.5 to 1.5, the correlations alternate "
    f"between 0.95 and 0.9, σ² = 0.01, and there are {_STEPS} steps. The size is m."
)

CLAIMS = [
    Claim(
        name="recursive-bound",
        title="The recursive information is attained",
        statement="The Bayesian information on the latest state follows a recursion in which the "
        "past enters as a Schur complement. Its inverse is the Kalman filter's error. Adding the "
        "information of later data gives the smoother's, and one more prediction the forecast's.",
        formulas=[
            r"J_t = Q^{-1} - Q^{-1} F (J_{t-1} + F^H Q^{-1} F)^{-1} F^H Q^{-1} "
            r"+ A_t^H A_t / \sigma^2"
        ],
        hypotheses="x is a stationary Gaussian AR(1) process, and its parameters are known.",
        experiment="Twenty-four complex components with unequal variances and "
        "correlations are seen "
        f"through {_STEPS} fixed 8 by 24 matrices. A trial draws x and the noise, runs the Kalman "
        "tracker at each lag, and records its squared error at each step.",
        basis="proved",
        theory=lambda: {name: _bound(lag) for name, lag in _LAGS.items()},
        simulation=_attained,
        control=Control("The term from the past is added, not subtracted.", _with_plus_sign),
        trials=2000,
        quick_trials=50,
        axis="step",
    ),
    Claim(
        name="tracking-limit",
        title="The large-system limit of the Kalman smoother",
        statement="With large i.i.d. matrices whose entries have the correlation R over time, "
        "component i is tracked as if it were seen alone, in noise with the covariance Θ over "
        "time. Kᵢ is its own covariance over time, and ∘ the entrywise product. The last entry of "
        "the diagonal of Eᵢ is the filter's error.",
        formulas=[
            r"E_i = (K_i^{-1} + R \circ \Theta^{-1})^{-1}, \qquad "
            r"\Theta = \sigma^2 I + \frac{1}{n} R \circ \sum_i E_i"
        ],
        hypotheses="The entries are Gaussian with variance 1/n, n/m and the number of steps are "
        "fixed, and the variances are bounded.",
        experiment=f"{_LARGE} A trial draws fresh, correlated (0.8) and "
        f"constant matrices, and reads "
        "the exact smoother's mean variance at each step. A bias of 5/m is allowed.",
        basis="heuristic",
        theory=lambda m: {name: _limit(m, share) for name, share in _SHARES.items()},
        simulation=_smoothed_variances,
        control=Control(
            "Θ holds the filtered errors, as in the diagonal recursion.", _naive_smoother
        ),
        trials={30: 400, 60: 300, 160: 150},
        quick_trials={64: 30},
        finite_size=lambda m: 5 / m,
        axis="step",
    ),
    Claim(
        name="diagonal-filter",
        title="What the diagonal filter attains, and what it reports",
        statement="A filter that keeps only each component's own variance follows a scalar "
        "recursion. With large fresh matrices that is both its actual and its reported error. With "
        "a constant matrix it reports much the same, but its actual error, found from its own "
        "gains, is several times larger.",
        formulas=[
            r"v_i = |f_i|^2 P_{i,t-1} + q_i, \quad P_{i,t} = \frac{v_i \tau_t}{v_i + \tau_t}, "
            r"\quad \tau_t = \sigma^2 + \frac{1}{n} \sum_i P_{i,t}"
        ],
        hypotheses="The recursion needs i.i.d. entries and a fresh matrix at every step. The "
        "actual error for a given matrix is exact.",
        experiment=f"{_LARGE} A trial runs the diagonal filter on fresh matrices and on one fixed "
        "matrix. A bias of 6/m is allowed for the fresh ones.",
        basis="heuristic",
        theory=_diagonal_theory,
        simulation=_diagonal_errors,
        control=Control(
            "The scalar recursion is used for the constant matrix too.",
            lambda m: {"constant, actual": _limit(m, 0.0, is_diagonal=True)},
        ),
        trials={60: 1000, 240: 400},
        quick_trials={80: 90},
        finite_size=lambda m: {"fresh, actual": 6 / m, "fresh, reported": 6 / m},
        axis="step",
    ),
    Claim(
        name="tracker-mismatch",
        title="An AR(1) tracker on another channel",
        statement="A linear tracker's error is a weighted sum of past states "
        "and noise, with weights "
        "set by what it believes. Its variance follows from the true covariance over time, "
        "whatever that is. It can be far above the error that the tracker reports.",
        formulas=[
            r"e = \sum_s H_s x_s + W_s v_s, \qquad \mathrm{E}\,e e^H = \sum_{s,u} H_s\, "
            r"\mathrm{Cov}(x_s, x_u)\, H_u^H + \sigma^2 \sum_s W_s W_s^H"
        ],
        hypotheses="The signal is stationary, and independent of the white noise.",
        experiment=f"A fixed complex 24 by 24 matrix measures {_JAKES_STEPS} "
        f"steps at 10 dB. Either "
        "the channel has Jakes fading at 0.04 cycles per step and the tracker matches its lag-1 "
        "correlation, or the correlation is 0.9 and the tracker believes 0.99 and 5 dB. The "
        f"entries are the lags {_JAKES_LAGS}.",
        basis="proved",
        theory=lambda: _mismatch_theory("mse"),
        simulation=_mismatch_errors,
        control=Control(
            "The tracker's own figure is taken for its error.",
            lambda: _mismatch_theory("reported_mse"),
        ),
        trials=1500,
        quick_trials=80,
        axis=[f"lag {lag}" for lag in _JAKES_LAGS],
    ),
]
