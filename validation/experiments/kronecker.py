"""Learning a Kronecker dictionary, above the error with the dictionary known."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

import sbltheory as sbl
from sbltheory import algorithms, priors
from sbltheory.fields import Array, abs2
from sbltheory.numerics.tensors import kron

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
from .fits import told

_METHODS = ("als", "saved-ks", "bp-ks", "joint-vb", "auto")
_GENIE = "dictionary known"


class _Case(NamedTuple):
    rows: tuple[int, ...]
    atoms: tuple[int, ...]
    active: int
    snapshots: int
    snr_db: list[int]
    trials: int
    max_iter: int


def _trial(case: _Case, rng: np.random.Generator) -> dict[str, Array]:
    factors = [rng.standard_normal(shape) for shape in zip(case.rows, case.atoms, strict=True)]
    A = kron(factors)
    p = np.zeros(A.shape[1])
    p[rng.permutation(len(p))[: case.active]] = np.exp(-2 * np.arange(case.active) / case.active)
    errors = []
    for snr_db in case.snr_db:
        model = sbl.Model(priors.Gaussian(p), A, snr_db=snr_db, snapshots=case.snapshots)
        draw = model.sample(rng)
        Y = draw.y.T.reshape(-1, *case.rows)
        signals = [(A @ algorithms.solve(A, draw.y, "lmmse", **told(model)).mean).T]
        with quietly():
            signals += [
                algorithms.learn_dictionary(Y, case.atoms, method, max_iter=case.max_iter).signal
                for method in _METHODS
            ]
        squares = [abs2(signal.ravel() - (A @ draw.x).T.ravel()).mean() for signal in signals]
        errors.append(np.array([sbl.predict(model, target=A).mse, *squares]) / model.power(A))
    return dict(zip(("theory", _GENIE, *_METHODS), np.transpose(errors), strict=True))


def _outcome(run: Run) -> Outcome:
    case = _Case((4, 8, 8), (4, 5, 10), 30, 100, [0, 10, 20], 5, 300)
    if run.quick:
        case = _Case((4, 5), (3, 4), 5, 100, [10, 20], 2, 120)
    errors = run.trials(partial(_trial, case), case.trials)
    theory = {_GENIE: errors.pop("theory").mean(axis=0)}
    curves = {name: Curve(values, theory.get(name)) for name, values in errors.items()}
    relative = {name: Curve(errors[name] / errors[_GENIE]) for name in _METHODS}
    loss = {name: db(curve.mean) for name, curve in relative.items()}
    losses = ", ".join(f"{name} {loss[name][-1]:.1f} dB" for name in _METHODS)
    return Outcome(
        f"{case.snapshots} real snapshots of shape {case.rows} come from Gaussian factors with "
        f"{case.atoms} columns, or {math.prod(case.atoms)} atoms. {case.active} atoms are active, "
        f"with an exponential profile. There are {case.trials} trials of at most {case.max_iter} "
        "iterations. The error is that of Ax, since the factors need not be identifiable.",
        [
            Panel("error of Ax", "SNR (dB)", "NMSE (dB)", case.snr_db, curves),
            Panel("loss to a known dictionary", "SNR (dB)", "loss (dB)", case.snr_db, relative),
        ],
        [
            Finding(
                f"At {case.snr_db[-1]} dB, the losses to a known dictionary are: {losses}.",
                loss["auto"][-1] < loss["als"][-1],
            ),
            Finding(
                f"The default learner loses at most {loss['auto'].max():.1f} dB at any SNR.",
                loss["auto"].max() < 2,
            ),
            Finding(
                f"The known-dictionary error is predicted to {worst_gap(curves[_GENIE]):.1f} dB.",
                follows_theory(curves[_GENIE], bias_db=0.3),
            ),
        ],
    )


EXPERIMENT = Experiment(
    name="experiment-kronecker",
    title="Learning a Kronecker dictionary",
    published="Combined BP, mean field and EP beats SAVED-KS, in a comparison that includes "
    "alternating least squares.",
    difference="We find no steady lead for BP over SAVED-KS, though both beat least squares at "
    "the tutorial's size. The default learner, which uses the exact posterior of the coefficients, "
    "comes close to a known dictionary.",
    outcome=_outcome,
)
