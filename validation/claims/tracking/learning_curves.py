"""The error of every online tracker over time, beside that of the filter told the model."""

from functools import cache
from typing import Any

import numpy as np

from sbltheory import algorithms, priors
from sbltheory.fields import Array

from ..claim import Claim, Control
from .draws import record

_N, _F, _NOISE_VAR, _BLOCKS = 3, 0.95, 0.01, 6
_VARIANCES = np.array([1.0, 0, 0, 0] * 3)
_TOLD: dict[str, Any] = {
    "prior": priors.Gaussian(_VARIANCES),
    "correlation": _F,
    "noise_var": _NOISE_VAR,
}


@cache
def _matrices(steps: int) -> Array:
    return np.random.default_rng(0).standard_normal((steps, _N, len(_VARIANCES))) / np.sqrt(_N)


def _online() -> list[str]:
    return [name for name, entry in algorithms.TRACKERS.items() if entry.start]


def _by_block(squares: Array) -> Array:
    return squares.sum(axis=1).reshape(_BLOCKS, -1).mean(axis=1) / _VARIANCES.sum()


def _bound(steps: int, correlation: float = _F) -> dict[str, Array]:
    told: dict[str, Any] = _TOLD | {"correlation": correlation}
    genie = algorithms.track(_matrices(steps), np.zeros((steps, _N)), "kalman", **told)
    return dict.fromkeys(_online(), _by_block(genie.variance))


def _errors(steps: int, rng: np.random.Generator) -> dict[str, Array]:
    A = _matrices(steps)
    X, Y = record(rng, A, steps, _F, _VARIANCES, _NOISE_VAR)
    errors = {}
    for name in _online():
        told = {argument: _TOLD[argument] for argument in algorithms.TRACKERS[name].needs}
        errors[name] = _by_block((algorithms.track(A, Y, name, **told).mean - X) ** 2)
    return errors


CLAIMS = [
    Claim(
        name="tracker-errors",
        title="NMSE over time: no tracker beats the Kalman filter that is told the model",
        statement="At every time, the NMSE of each online tracker is at least the error variance "
        "of the Kalman filter that knows the support, the correlation and the noise. The figure "
        "shows how near each comes as it learns.",
        formulas=[r"E\|\hat x_t - x_t\|^2 \geq \mathrm{tr}\, P_{t|t}"],
        hypotheses="The states are Gaussian AR(1), and an estimate uses no later data.",
        experiment="3 of 12 real components are active, with f = 0.95. Each step has a new 3 by 12 "
        "Gaussian matrix, and the SNR is 20 dB. A tracker is told only what it cannot run without. "
        "The size is the number of steps, which are averaged in six blocks.",
        basis="proved",
        relation="at least",
        theory=_bound,
        simulation=_errors,
        control=Control(
            "The bound is that of a filter that knows the support but has no memory.",
            lambda steps: _bound(steps, 0.0),
        ),
        trials={180: 30},
        quick_trials={6: 32},
        axis="sixth of the record",
    )
]
