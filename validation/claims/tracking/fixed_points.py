"""Where online learners of the correlation settle, for one AR(1) state seen in noise."""

from functools import partial
from typing import Any

import numpy as np

from sbltheory import algorithms, priors
from sbltheory.fields import Array

from ..claim import Claim, Control
from .draws import record

_F, _NOISE_VAR = 0.9, 0.25
# Independent copies of the scalar model, side by side, so that one run averages over them.
_COPIES = 8
_OPTIONS: dict[str, dict[str, Any]] = {"rpem": {"forgetting": 1}}


def _learned(method: str, steps: int, rng: np.random.Generator, **options: Any) -> float:
    A = np.eye(_COPIES)
    Y = record(rng, A, steps, _F, np.ones(_COPIES), _NOISE_VAR)[1]
    start: dict[str, Any] = {
        "prior": priors.Gaussian(1),
        "correlation": 0.7,
        "learn": "correlation",
    }
    found = algorithms.track(A, Y, method, noise_var=_NOISE_VAR, **start | options)
    assert found.correlation is not None
    return float(found.correlation.mean())


def _filtering_limit() -> float:
    """The fixed point of the mean step, with the filter run at its own wrong f and variance."""
    f, p, P = _F, 1.0, 1.0
    for _ in range(2000):
        v = f**2 * (P - p) + p
        gain = v / (v + _NOISE_VAR)
        P, memory = gain * _NOISE_VAR, (1 - gain) * f
        with_state = gain / (1 - memory * _F)
        power = gain * (gain * (1 + _NOISE_VAR) + 2 * memory * _F * with_state) / (1 - memory**2)
        p = power + P
        f = (memory * power + gain * _F * with_state) / p
    return f


def _em(steps: int, rng: np.random.Generator, lag: int) -> float:
    learn = "correlation", "prior"
    return _learned("em-kalman", steps, rng, learning_lag=lag, forgetting=1, learn=learn)


def _variance_steps(lag: int) -> tuple[Array, Array]:
    """At each time, the EM step of the noise variance and of q, each over its squared value."""
    f, q, noise = 0.8, 0.4, 0.3
    y = record(np.random.default_rng(0), np.ones((1, 1)), 12, _F, np.ones(1), _NOISE_VAR)[1]
    model = algorithms.StateSpace(
        transition=f, process_cov=q, observation=1, noise_cov=noise, initial_cov=1
    )
    now, before = (algorithms.kalman(model, y, lag=k, covariances=True) for k in (lag - 1, lag))
    assert now.lag_one_covariance is not None
    shock = (now.mean[1:] - f * before.mean[:-1]) ** 2 + now.variance[1:]
    shock += f**2 * before.variance[:-1] - 2 * f * now.lag_one_covariance[:, 0]
    misfit = ((y - now.mean) ** 2 + now.variance)[1:]
    return (misfit - noise) / noise**2, (shock - q) / q**2


_SETTING = (
    "One real state with f = 0.9 and variance 1 is seen in noise of known variance 0.25, and f "
    f"starts at 0.7. A trial averages the last f over {_COPIES} copies. The size is the number of "
    "steps T, and a bias of 1/√T is allowed."
)


def _bias(steps: int) -> float:
    return steps**-0.5


CLAIMS = [
    Claim(
        name="filtering-em-bias",
        title="EM on filtered moments settles at a correlation that is too low",
        statement="Online EM that treats the filtered beliefs on successive states as independent "
        "does not find the true correlation. It settles at the fixed point g of its mean step, "
        "where x̂ and P come from the filter that uses g and the variance that is learned with it.",
        formulas=[r"g = \frac{E[\hat x_{t|t}\, \hat x_{t-1|t-1}]}{E[\hat x_{t|t}^2] + P}"],
        hypotheses="The model is stationary, and the step sizes fall as 1/t.",
        experiment=_SETTING,
        basis="heuristic",
        theory=lambda steps: _filtering_limit(),
        simulation=partial(_em, lag=0),
        control=Control("It settles at the true correlation.", lambda steps: _F),
        trials={3000: 30},
        quick_trials={170: 45},
        finite_size=_bias,
    ),
    Claim(
        name="lag-one-em",
        title="EM on lag-one smoothed moments finds the correlation",
        statement="With the joint moments of two successive states given the data up to the later "
        "one, the true correlation is a fixed point of the mean EM step, and online EM settles "
        "there.",
        formulas=[
            r"f \leftarrow \frac{\sum_t E[x_t x_{t-1} \mid y_{1..t}]}"
            r"{\sum_t E[x_{t-1}^2 \mid y_{1..t}]}"
        ],
        hypotheses="The noise variance is known. If it is learned too, lag one may stall.",
        experiment=_SETTING,
        basis="heuristic",
        theory=lambda steps: _F,
        simulation=partial(_em, lag=1),
        control=Control("It settles where filtering-only EM does.", lambda _: _filtering_limit()),
        trials={3000: 30},
        quick_trials={120: 30},
        finite_size=_bias,
    ),
    Claim(
        name="lag-one-em-stall",
        title="Lag-one EM cannot tell the noise from the innovation",
        statement="With lag-one moments, the EM steps of the noise variance σ² and of the "
        "innovation variance q are proportional for any data. Three parameters then have two "
        "equations, so EM stops somewhere on a curve, although the model is identifiable.",
        formulas=[r"\Delta q / q^2 = \Delta\sigma^2 / \sigma^4"],
        hypotheses="The matrix is constant, and the outer products of its columns span the "
        "identity. Here it is the number 1.",
        experiment="Both steps from the smoother's moments, at each time of one record.",
        basis="proved",
        theory=lambda: _variance_steps(1)[0],
        simulation=lambda: _variance_steps(1)[1],
        control=Control(
            "The step of q at lag two is claimed to be the same.",
            simulation=lambda: _variance_steps(2)[1],
        ),
        axis="time",
    ),
    *(
        Claim(
            name=f"{method}-correlation",
            title=f"{title} finds the correlation",
            statement=f"{title}, told the variances of the state and the noise, settles at the "
            "true correlation.",
            hypotheses="The model is stationary, and the variances that it is told are right.",
            experiment=_SETTING,
            basis="heuristic",
            theory=lambda steps: _F,
            simulation=partial(_learned, method, **_OPTIONS.get(method, {})),
            control=Control(
                "It settles at the lag-one correlation of the measurements, 0.72.",
                lambda steps: _F / (1 + _NOISE_VAR),
            ),
            trials={1500: 30},
            quick_trials={70 if method == "rpem" else 120: 50 if method == "soekf" else 30},
            finite_size=_bias,
        )
        for method, title in (
            ("ekf", "The extended Kalman filter"),
            ("soekf", "The second-order extended Kalman filter"),
            ("rpem", "The recursive prediction-error method"),
        )
    ),
]
