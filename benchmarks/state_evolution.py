"""Thresholds, non-linear outputs and phase diagrams, in units B of the baseline's curve.

Usage: python benchmarks/state_evolution.py [BASELINE.py]
"""

import itertools

import numpy as np
from threadpoolctl import threadpool_limits
from timing import baseline, best_time, report

import sbltheory as sbl
from sbltheory import matrices, outputs, priors

# Every run gets priors of its own, so that nothing computed for one serves the next.
JITTER = (1 + 1e-13 * k for k in itertools.count())


def sparse(rate: float) -> priors.Prior:
    return priors.BernoulliGaussian(rate * next(JITTER))


def against_rows(prior: priors.Prior, rows: np.ndarray, **options: object) -> object:
    return sbl.curve(sbl.Model(prior, matrices.IID(1, 1000), **options), n=rows.round())


def phase_diagram(method: str) -> object:
    model = sbl.Model(sparse(0.1), matrices.IID(1, 1000), snr_db=50)
    rates = np.linspace(0.01, 0.99, 100) * next(JITTER)
    return sbl.curve(model, method, rate=rates, n=np.arange(10, 1001, 10))


def mismatched(prior: priors.Prior) -> object:
    model = sbl.Model(sparse(0.1), matrices.IID(500, 1000), snr_db=0)
    return sbl.curve(model, assumed=model.replace(prior=prior), snr_db=range(0, 41, 5))


ROWS = np.linspace(300, 3000, 20)
JOBS = {
    "three noiseless thresholds": lambda: [sbl.threshold(sparse(r)) for r in (0.05, 0.3, 0.6)],
    "20-point one-bit curve": lambda: against_rows(
        sparse(0.15), ROWS, noise_var=0, output=outputs.Sign()
    ),
    "20-point phase-retrieval curve": lambda: against_rows(
        sparse(0.6), ROWS / 2, noise_var=0, output=outputs.Magnitude()
    ),
    "the same, complex": lambda: against_rows(
        sparse(0.6), ROWS, noise_var=0, output=outputs.Magnitude(), field="complex"
    ),
    "20-point 4-bit curve": lambda: against_rows(
        sparse(0.15), ROWS, snr_db=30, output=outputs.Quantiser(4)
    ),
    "100 by 100 phase diagram": lambda: phase_diagram("amp"),
    "the same, Bayes-optimal": lambda: phase_diagram("optimal"),
    "20-point curve, Laplace": lambda: against_rows(priors.Laplace(), ROWS, snr_db=20),
    "20-point curve, 64-QAM": lambda: against_rows(priors.QAM(64), ROWS, snr_db=20),
    "20-point curve, 8-PSK": lambda: against_rows(priors.PSK(8), ROWS, snr_db=20),
    "9 SNRs, wrong rate": lambda: mismatched(sparse(0.3)),
    "9 SNRs, Laplace assumed": lambda: mismatched(priors.Laplace(0.1)),
}

if __name__ == "__main__":
    with threadpool_limits(1):
        unit = best_time(baseline())
        for name, job in JOBS.items():
            report(name, best_time(job, 3), "B", unit)
