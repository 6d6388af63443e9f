"""DAR-SBL and its mean-field rivals over time, above the Kalman filter that knows the model."""

from functools import partial
from typing import Any

import numpy as np

import sbltheory as sbl
from sbltheory import algorithms, matrices, priors
from sbltheory.fields import Array, abs2

from ..quiet import quietly
from .experiment import (
    Curve,
    Experiment,
    Finding,
    Outcome,
    Panel,
    Run,
    db,
    follows_theory,
    worst_gap,
)
from .fits import binned

_BINS, _GENIE = 10, "kalman, told all"
_SCORING, _SMOOTHING, _FILTERING = (
    "dar-sbl, scoring",
    "dar-sbl, EM at lag 1",
    "dar-sbl, EM at lag 0",
)
_LEARNERS: dict[str, dict[str, Any]] = {
    _SCORING: {"method": "dar-sbl"},
    _SMOOTHING: {"method": "dar-sbl", "update": "mean-field"},
    _FILTERING: {"method": "dar-sbl", "update": "mean-field", "learning_lag": 0},
    "gs-kf": {"method": "gs-kf"},
}


def _model(n: int, m: int, active: int) -> sbl.DynamicModel:
    prior = priors.Gaussian(1.0 * (np.arange(m) < active))
    return sbl.DynamicModel(
        prior, matrices.IID(n, m), correlation=0.95, snr_db=20, matrix_correlation=0
    )


def _trial(model: sbl.DynamicModel, steps: int, rng: np.random.Generator) -> dict[str, Array]:
    draw, errors = model.sample(rng, steps=steps), {}
    known = {"prior": model.prior, "correlation": model.correlation, "noise_var": model.noise_var}
    for name, options in ({_GENIE: {"method": "kalman", **known}} | _LEARNERS).items():
        with quietly():
            mean = algorithms.track(draw.A, draw.y, **options).mean
        errors[name] = binned(abs2(mean - draw.x).mean(axis=1), _BINS) / model.power()
    return errors


def _outcome(run: Run) -> Outcome:
    m, active, rows, steps, trials = (
        (40, 8, [8], 150, 3) if run.quick else (100, 15, [15, 50], 300, 16)
    )
    panels, findings, x = [], [], binned(np.arange(1, steps + 1), _BINS)
    for n in rows:
        model = _model(n, m, active)
        errors = run.trials(partial(_trial, model, steps), trials)
        bound = sbl.curve(
            model, "kalman", steps=range(1, steps + 1), samples=4 if run.quick else 16
        )
        theory = {_GENIE: binned(bound.mse.to_numpy(), _BINS) / model.power()}
        curves = {name: Curve(values, theory.get(name)) for name, values in errors.items()}
        panels.append(Panel(f"{n} measurements a step", "step", "NMSE (dB)", x, curves))
        end = {name: db(curve.mean[-3:].mean()) for name, curve in curves.items()}
        figures = (
            f"With {n} measurements, over the last {3 * steps // _BINS} steps: GS-KF "
            f"{end['gs-kf']:.1f} dB, DAR-SBL with EM {end[_FILTERING]:.1f} dB at lag 0 and "
            f"{end[_SMOOTHING]:.1f} dB at lag 1, with scoring {end[_SCORING]:.1f} dB, and the "
            f"Kalman filter {end[_GENIE]:.1f} dB."
        )
        if n <= active:
            findings.append(
                Finding(f"{figures} BP beats mean field.", end[_SCORING] < end["gs-kf"])
            )
        else:
            findings.append(
                Finding(f"{figures} GS-KF beats BP with EM.", end["gs-kf"] < end[_SMOOTHING])
            )
    genies = [panel.curves[_GENIE] for panel in panels]
    text = f"The Kalman filter follows its prediction to {worst_gap(*genies):.1f} dB."
    return Outcome(
        f"Of {m} real components, {active} are active with variance 1 and correlation 0.95. Each "
        f"step has a fresh i.i.d. matrix and an SNR of 20 dB. There are {trials} trials, and a "
        f"point is the mean over {steps // _BINS} steps. The learners are told nothing.",
        panels,
        [*findings, Finding(text, follows_theory(*genies, bias_db=1 if run.quick else 0.3))],
    )


EXPERIMENT = Experiment(
    name="experiment-tracking",
    title="DAR-SBL over time",
    published="BP with lag-1 smoothing for the hyperparameters tracks better than mean field, and "
    "than learning from the filter alone.",
    difference="BP's lead needs few measurements. With many, which only the full run tries, mean "
    "field beats the published update, and the lag hardly matters. A scoring step in place of EM "
    "gains more than smoothing does.",
    outcome=_outcome,
)
