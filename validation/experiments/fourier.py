"""The reported variances for random rows of the DFT."""

from functools import partial

import numpy as np

import sbltheory as sbl
from sbltheory import algorithms, matrices, priors
from sbltheory.fields import Array, abs2

from ..claims.static.draws import posterior_variances
from .experiment import Curve, Experiment, Finding, Outcome, Panel, Run
from .fits import binned, decaying, fit, told

_BINS = 20
_METHODS = ("lmmse", "gvamp", "gvamp, large-system", "svd-gamp")


def _model(m: int) -> sbl.Model:
    return sbl.Model(priors.Gaussian(decaying(m)), matrices.PartialDFT(m // 2, m), snr_db=20)


def _haar_limit(m: int) -> Array:
    return sbl.predict(_model(m).replace(matrix=matrices.RowOrthogonal(m // 2, m))).per_component


def _trial(sizes: list[int], rng: np.random.Generator) -> dict[str, Array]:
    totals = []
    for m in sizes:
        model = _model(m)
        draw, orders = model.sample(rng), (decaying(m), rng.permutation(decaying(m)))
        totals.append([posterior_variances(draw.A, p, model.noise_var).mean() for p in orders])
    A = algorithms.PreparedMatrix(draw.A)
    fits = {method: fit(A, draw.y, method, **told(model)) for method in _METHODS}
    exact = fits["lmmse"].mean
    return {
        **{method: binned(one.variance, _BINS) for method, one in fits.items()},
        **dict(zip(("in order", "shuffled"), np.transpose(totals), strict=True)),
        "distance": np.sqrt(abs2(fits["svd-gamp"].mean - exact).sum() / abs2(exact).sum()),
    }


def _outcome(run: Run) -> Outcome:
    sizes, trials = ([60, 120, 240], 8) if run.quick else ([125, 250, 500, 1000], 12)
    m, values = sizes[-1], run.trials(partial(_trial, sizes), trials)
    limit, limits = binned(_haar_limit(m), _BINS), [_haar_limit(size).mean() for size in sizes]
    average = sbl.predict(_model(m), samples=trials, seed=run.seed + 1)
    theory = {
        "lmmse": binned(average.per_component, _BINS) / limit,
        "gvamp, large-system": np.ones(_BINS),
    }
    curves = {name: Curve(values[name] / limit, theory.get(name)) for name in _METHODS}
    totals = {
        "in order": Curve(values["in order"] / limits),
        "shuffled": Curve(values["shuffled"] / limits, np.ones(len(sizes))),
    }
    error = {name: values[name].mean() / values["lmmse"].mean() - 1 for name in _METHODS}
    smooth, shuffled = (curve.mean - 1 for curve in totals.values())
    distance, unit = values["distance"].max(), "over the Haar limit (dB)"
    return Outcome(
        f"A holds {m // 2} random rows of the {m}-point DFT; the prior variances are "
        f"{decaying(m)[1]:.3f}^i and known. The SNR is 20 dB, and there are {trials} trials. Both "
        "panels are relative to the limit for Haar rows. The theory for LMMSE is the library's "
        "average over other row sets.",
        [
            Panel("reported variance", "component", unit, binned(np.arange(m), _BINS), curves),
            Panel(
                "LMMSE error, by order of the profile", "size m", unit, sizes, totals, log_x=True
            ),
        ],
        [
            Finding(
                "GVAMP with a full solve reports the LMMSE variances. Its large-system form is off "
                f"by {error['gvamp, large-system']:+.1%} in total.",
                abs(error["gvamp"]) < 1e-6 and error["gvamp, large-system"] < -0.015,
            ),
            Finding(
                f"The true error exceeds the Haar limit by {smooth[0]:.1%} at m = {sizes[0]} and "
                f"{smooth[-1]:.1%} at m = {m}. With the profile shuffled, the gap at m = {m} is "
                f"{shuffled[-1]:+.2%}.",
                smooth[-1] > 0.015 and smooth[-1] > abs(shuffled[-1]),
            ),
            Finding(
                f"SVD-GAMP reached the LMMSE mean in every trial, to {distance:.0e} of its norm. "
                f"Its variances are off by {error['svd-gamp']:+.1%}.",
                distance < 1e-3,
            ),
        ],
    )


EXPERIMENT = Experiment(
    name="experiment-partial-fourier",
    title="Rows of the Fourier matrix",
    published="GVAMP's variances converge exactly to those of LMMSE, while the SVD forms of GAMP "
    "have trouble converging.",
    difference="GVAMP is exact only when it inverts the whole matrix. "
    "With the Haar equivalent that "
    "is proposed to avoid that, it is too optimistic for a smooth profile, at every size. The "
    "library's SVD-GAMP, which damps itself when needed, converges.",
    outcome=_outcome,
)
