"""The variance that each method reports for each component, on an i.i.d. matrix."""

from functools import partial

import numpy as np

import sbltheory as sbl
from sbltheory import algorithms, equivalents, matrices, priors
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
from .fits import binned, decaying, fit, told

_BINS = 20
_RIGHT = ("lmmse", "bp", "gamp", "gvamp, large-system")
_ROTATED = ("svd-gamp", "utamp")


def _trial(model: sbl.Model, rng: np.random.Generator) -> dict[str, Array]:
    draw = model.sample(rng)
    A = algorithms.PreparedMatrix(draw.A)
    fits = {m: fit(A, draw.y, m, tol=1e-3, **told(model)) for m in (*_RIGHT, *_ROTATED)}
    fits["save"] = fit(A, draw.y, "save", **told(model))
    errors = {f"{m} error": abs2(fits[m].mean - draw.x).mean() for m in ("lmmse", "save")}
    spectrum = {"spectrum": A.svd.values**2}
    return errors | spectrum | {m: binned(one.variance, _BINS) for m, one in fits.items()}


def _outcome(run: Run) -> Outcome:
    m, trials = (200, 4) if run.quick else (1000, 8)
    model = sbl.Model(priors.Gaussian(decaying(m)), matrices.IID(m // 2, m), snr_db=20)
    values = run.trials(partial(_trial, model), trials)
    rows = np.outer(values["spectrum"].mean(axis=0), np.full(m, 1 / m))
    rotated = equivalents.variance_profile(decaying(m), rows, model.noise_var).per_component
    theory = (
        dict.fromkeys(_RIGHT, sbl.predict(model).per_component)
        | dict.fromkeys(_ROTATED, rotated)
        | {"save": equivalents.mean_field_variances(model)}
    )
    curves = {name: Curve(values[name], binned(line, _BINS)) for name, line in theory.items()}
    exact = binned(theory["lmmse"], _BINS)
    ratios = {
        name: Curve(values[name] / values["lmmse"], binned(theory[name], _BINS) / exact)
        for name in (*_RIGHT[1:], *_ROTATED)
    }
    share = {name: values[name].mean() / values["lmmse"].mean() for name in theory}
    worst = max(abs(share[name] - 1) for name in _RIGHT)
    loss = abs(db(values["save error"].mean() / values["lmmse error"].mean()))
    x = binned(np.arange(m), _BINS)
    return Outcome(
        f"A is real, i.i.d. and {m // 2} by {m}; the prior variances are "
        f"{decaying(m)[1]:.3f}^i and known. The SNR is 20 dB, and there are {trials} trials. A "
        f"point is the mean over {m // _BINS} neighbouring components.",
        [
            Panel("reported variance", "component", "variance (dB)", x, curves),
            Panel("relative to LMMSE", "component", "ratio (dB)", x, ratios),
        ],
        [
            Finding(
                f"BP, GAMP and GVAMP report the LMMSE total to within {worst:.1%}.", worst < 0.025
            ),
            Finding(
                f"SAVE reports {share['save']:.0%} of it, but its actual error is that of LMMSE to "
                f"{loss:.3f} dB.",
                share["save"] < 0.5 and loss < 0.01,
            ),
            Finding(
                f"SVD-GAMP reports {share['svd-gamp'] - 1:.1%} too much, and UTAMP "
                f"{share['utamp'] - 1:.1%}.",
                min(share[name] for name in _ROTATED) > 1.03,
            ),
            Finding(
                f"Each method is within {worst_gap(*curves.values()):.2f} dB of its own limit.",
                follows_theory(*curves.values(), bias_db=0.2),
            ),
        ],
    )


EXPERIMENT = Experiment(
    name="experiment-variances",
    title="Variance of each component, for an i.i.d. matrix",
    published="Message passing predicts the LMMSE variance of each component, while SAVE's is far "
    "too low, which shows that mean field is suboptimal.",
    difference="We agree for BP, GAMP and GVAMP. SAVE is wrong only in what it reports: its "
    "estimate is LMMSE. The SVD forms of GAMP report too much, at any size.",
    outcome=_outcome,
)
