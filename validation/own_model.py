"""Claims about a user's own model: each method's predicted curve is its simulated one."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sbltheory import checks
from sbltheory.dynamic.model import AnyModel
from sbltheory.fields import Array
from sbltheory.prediction.curve import method_names, parse_sweep, predicted_columns
from sbltheory.prediction.methods import check_options
from sbltheory.prediction.sweep import Sweep

from .claims import Claim, Control
from .simulation import estimator_names, trial_for
from .trials import run_trials

_PILOT_TRIALS = 30
# The relative standard errors that resolve an error of 5% and, in a quick run, of 25%.
_STDERR, _QUICK_STDERR = 0.005, 0.03
_FEWEST_TRIALS, _MOST_TRIALS = 60, 20_000
_BASES = {
    "exact": "The prediction is exact for this matrix.",
    "average": "The prediction is an average over sampled matrices or supports.",
    "limit": "The prediction is a large-system limit.",
    "heuristic": "The prediction is a heuristic that describes a typical draw of a large system.",
}


def model_claims(
    model: AnyModel,
    methods: str | Iterable[str] | None = None,
    *,
    trials: int | None = None,
    **options: Any,
) -> list[Claim]:
    """One claim per method, for :func:`validate`; the sweeps and options are those of ``curve``.

    Without ``trials``, a pilot run on other draws sets their number.

    >>> import sbltheory as sbl
    >>> from sbltheory.validation import validate
    >>> model = sbl.Model(sbl.priors.Gaussian(1), np.tri(20), snr_db=0)
    >>> validate(model_claims(model, snr_db=[0, 20]), quick=True)
    1 confirmed, 0 refuted, 0 inconclusive
    """
    sweep, options = parse_sweep(model, options)
    names = method_names(model, methods, options)
    for name in names:
        checks.choice("method", name, estimator_names(model))
    check_options(names, options)
    count = None if trials is None else checks.count("trials", trials)
    return [_claim(sweep, name, options, count) for name in names]


def _claim(sweep: Sweep, method: str, options: dict[str, Any], trials: int | None) -> Claim:
    model, columns = sweep.model, predicted_columns(sweep, method, options)
    mse, kinds = columns["mse"], [kind for kind in _BASES if kind in columns["kind"]]
    if not (np.isfinite(mse) & (mse > 0)).all():
        raise ValueError(f'"{method}" has an error of 0 or inf here, which no simulation can test')
    trial = trial_for(sweep, {method: method}, options)

    def simulation(size: int, rng: np.random.Generator) -> dict[str, Array]:
        return {"mse": trial(rng)[0, :, 0]}

    counts = [trials or 0] * 2
    if trials is None:
        pilot = run_trials(
            lambda rng: trial(rng)[0, :, 0], _PILOT_TRIALS, seed=(1, 1), label="pilot"
        )
        spread = np.min(np.std(pilot, axis=0) / np.mean(pilot, axis=0))
        counts = (
            np.clip(
                (spread / np.array([_STDERR, _QUICK_STDERR])) ** 2, _FEWEST_TRIALS, _MOST_TRIALS
            )
            .astype(int)
            .tolist()
        )
    bias = 3 * float(np.max(columns.get("stderr", 0) / mse))
    if {"limit", "heuristic"} & set(kinds):
        bias += 2 / min(
            sweep.columns.get("n", np.array([model.n])).min(), model.prior.rate * model.m
        )
    points = "; ".join(
        f"{name} = {', '.join(f'{v:g}' for v in values)}" for name, values in sweep.columns.items()
    )
    return Claim(
        name=method,
        title=f"The predicted error of {method} on your model",
        statement=f"On {sweep.title()}, the mean squared error of {method} is the predicted one.",
        hypotheses=" ".join(_BASES[kind] for kind in kinds),
        experiment=f"The estimator runs on fresh draws at the points {points}. The size is m, and "
        f"a bias of {bias:.2%} is allowed.",
        basis="heuristic" if "heuristic" in kinds else "proved",
        theory=lambda size: {"mse": mse},
        simulation=simulation,
        control=Control(
            "The error is twice as large, as when the two parts of a complex variance are each "
            "counted whole.",
            lambda size: {"mse": 2 * mse},
        ),
        trials={model.m: counts[0]},
        quick_trials={model.m: counts[1]},
        finite_size=lambda size: bias,
        axis="point of the sweep",
    )
