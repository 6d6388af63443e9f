"""The error of the fast SBL algorithms against the number of observations."""

from functools import partial

import numpy as np

import sbltheory as sbl
from sbltheory import algorithms, matrices, priors
from sbltheory.fields import Array, abs2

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
from .fits import fit, told

_ITERATIONS = 20
_STOPPED = f"em-sbl, {_ITERATIONS} iterations"
_RIVALS = ("fast-sbl", "if-sbl", "save-sbl")


def _model(n: int) -> sbl.Model:
    return sbl.Model(priors.Sparse(40), matrices.IID(n, 200), snr_db=20)


def _trial(rows: list[int], rng: np.random.Generator) -> dict[str, Array]:
    errors = []
    for n in rows:
        model = _model(n)
        draw = model.sample(rng)
        run = partial(fit, algorithms.PreparedMatrix(draw.A), draw.y, noise_var=model.noise_var)
        fits = {
            "oracle": run("oracle", support=draw.x != 0, **told(model)),
            "amp": run("amp", max_iter=200, **told(model)),
            _STOPPED: run("em-sbl", max_iter=_ITERATIONS, damping=1.0),
            **{method: run(method) for method in _RIVALS},
        }
        errors.append([abs2(one.mean - draw.x).mean() / model.power() for one in fits.values()])
    return dict(zip(fits, np.transpose(errors), strict=True))


def _outcome(run: Run) -> Outcome:
    rows, trials = ([70, 180], 4) if run.quick else ([60, 80, 100, 120, 140, 170, 200], 40)
    errors, power = run.trials(partial(_trial, rows), trials), _model(200).power()
    theory = {
        m: sbl.curve(_model(200), m, n=rows).mse.to_numpy() / power for m in ("oracle", "amp")
    }
    learning = partial(sbl.predict, iterations=_ITERATIONS, samples=1024 if run.quick else 4096)
    theory[_STOPPED] = np.array([learning(_model(n), "em-sbl").mse for n in rows]) / power
    curves = {name: Curve(values, theory.get(name)) for name, values in errors.items()}
    first, last = ({name: db(c.mean[k]) for name, c in curves.items()} for k in (0, -1))
    predicted = [curves[name] for name in theory]
    at_most = [
        Curve(c.trials[:, -1:], theory[name][-1:])
        for name, c in zip(theory, predicted, strict=True)
    ]
    rival = np.minimum(curves["fast-sbl"].mean, curves["if-sbl"].mean)
    lead = db(rival / curves["save-sbl"].mean)
    return Outcome(
        f"A is real and i.i.d. with 200 columns; 40 components are unit Gaussian and the rest 0. "
        f"The SNR is 20 dB, and there are {trials} trials. Every method is told the noise, "
        "AMP also "
        "the prior, and the oracle also the support.",
        [Panel("", "observations n", "NMSE (dB)", rows, curves)],
        [
            Finding(
                f"At n = {rows[-1]}, SAVE has no lead: it reaches {last['save-sbl']:.1f} dB, fast "
                f"SBL {last['fast-sbl']:.1f} dB and inverse-free SBL {last['if-sbl']:.1f} dB. Its "
                f"best margin over both is {lead.max():+.1f} dB, at n = {rows[lead.argmax()]}.",
                lead[-1] < 0.5,
            ),
            Finding(
                f"AMP is ahead of SAVE by {last['save-sbl'] - last['amp']:.1f} dB at n = "
                f"{rows[-1]}. "
                f"At n = {rows[0]} its margin is {first['save-sbl'] - first['amp']:+.1f} dB.",
                last["amp"] < last["save-sbl"],
            ),
            Finding(
                f"The three predictions are within {worst_gap(*at_most):.1f} dB at n = {rows[-1]}, "
                f"and {worst_gap(*predicted):.1f} dB over all n. They are limits for large "
                "systems, and are least accurate near the knee of a curve.",
                follows_theory(*at_most, bias_db=0.5),
            ),
        ],
    )


EXPERIMENT = Experiment(
    name="experiment-observations",
    title="Error against the number of observations",
    published="With enough data, SAVE has a clearly lower error than the other fast SBL "
    "algorithms, "
    "because it avoids poor local optima. With very little data, AMP does better.",
    difference="SAVE can lead its two fast rivals at the knee of the curve, which the full run "
    "resolves, but not once data are plentiful. It then ends where fast SBL does, and inverse-free "
    "SBL ends lower. AMP with the true prior is better with much data too.",
    outcome=_outcome,
)
