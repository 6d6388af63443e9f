"""How fast GVAMP and SVD-GAMP converge, with a Gaussian and with a sparse prior."""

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
from .fits import decaying, fit, told

_STEPS, _SHOWN, _NEAR_DB = 30, 12, 0.1
_METHODS = ("gvamp", "vamp", "svd-gamp")


def _trial(models: dict[str, sbl.Model], rng: np.random.Generator) -> dict[tuple[str, str], Array]:
    A, errors = models["Gaussian"].sample(rng).A, {}
    prepared = algorithms.PreparedMatrix(A)
    for name, model in models.items():
        x = model.prior.sample(rng, (model.m, 1), "real")[:, 0]
        y = A @ x + np.sqrt(model.noise_var) * rng.standard_normal(model.n)
        for method in _METHODS:
            options = {"max_iter": _STEPS, "damping": 1.0, "keep_history": True}
            history = np.array(fit(prepared, y, method, **options, **told(model)).history)
            run = abs2(history - x).mean(axis=1) / model.power()
            errors[name, method] = np.pad(run, (0, _STEPS - len(run)), mode="edge")
    return errors


def _settled(errors: Array) -> int:
    """The first iteration from which the mean error stays near its last value."""
    is_far = abs(db(errors.mean(axis=0) / errors[:, -1].mean())) > _NEAR_DB
    return int(np.flatnonzero(np.append(True, is_far))[-1]) + 1


def _outcome(run: Run) -> Outcome:
    m, trials = (200, 12) if run.quick else (1000, 30)
    family = matrices.Spectrum(np.geomspace(1, 0.1, m // 2), m)
    models = {
        "Gaussian": sbl.Model(priors.Gaussian(decaying(m)), family, snr_db=20),
        "sparse": sbl.Model(priors.BernoulliGaussian(0.3, decaying(m)), family, snr_db=20),
    }
    errors, panels = run.trials(partial(_trial, models), trials), []
    for name, model in models.items():
        predict = partial(sbl.predict, model, iterations=_SHOWN)
        theory = {
            prediction.method: np.array(prediction.history) / model.power()
            for prediction in (
                predict("gvamp", samples=2048 if run.quick else None),
                predict("vamp"),
            )
        }
        curves = {k: Curve(errors[name, k][:, :_SHOWN], theory.get(k)) for k in _METHODS}
        panels.append(
            Panel(f"{name} prior", "iteration", "NMSE (dB)", np.arange(1, _SHOWN + 1), curves)
        )
    steps = {key: _settled(values) for key, values in errors.items()}
    predicted = [panel.curves[method] for panel in panels for method in ("gvamp", "vamp")]
    return Outcome(
        f"A is real and {m // 2} by {m}, with Haar singular vectors and condition number 10. The "
        f"variances are {decaying(m)[1]:.3f}^i; in the sparse case 30% of the components are "
        f"active. The SNR is 20 dB, and there are {trials} trials. The methods know the prior and "
        "the noise, and are undamped.",
        panels,
        [
            Finding(
                f"With the Gaussian prior, GVAMP is within {_NEAR_DB} dB of its final error at "
                f"iteration {steps['Gaussian', 'gvamp']}, VAMP at {steps['Gaussian', 'vamp']} and "
                f"SVD-GAMP at {steps['Gaussian', 'svd-gamp']}.",
                steps["Gaussian", "gvamp"] == 1 < steps["Gaussian", "svd-gamp"] < _STEPS - 5,
            ),
            Finding(
                f"With the sparse prior they take {steps['sparse', 'gvamp']}, "
                f"{steps['sparse', 'vamp']} and {steps['sparse', 'svd-gamp']} iterations. GVAMP "
                "starts lowest.",
                errors["sparse", "gvamp"][:, 0].mean() < errors["sparse", "svd-gamp"][:, 0].mean(),
            ),
            Finding(
                f"State evolution follows GVAMP and VAMP to {worst_gap(*predicted):.1f} dB.",
                follows_theory(*predicted, bias_db=0.5),
            ),
        ],
    )


EXPERIMENT = Experiment(
    name="experiment-convergence",
    title="Convergence of GVAMP and SVD-GAMP",
    published="GVAMP converges in under 10 iterations and SVD-GAMP in over 100, "
    "and an iteration of "
    "either costs O(nm). A state evolution for GVAMP is left open.",
    difference="GVAMP does need fewer iterations, but each is a whole LMMSE solve and not O(nm); "
    "with a Gaussian prior the first one is the answer. With the prior known, "
    "SVD-GAMP's error settles long before "
    "100 iterations. A state evolution with memory predicts GVAMP.",
    outcome=_outcome,
)
