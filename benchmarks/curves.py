"""Predicted curves against plain NumPy and SciPy.

Usage: python benchmarks/curves.py [BASELINE.py]
"""

import itertools
import subprocess
import sys

import numpy as np
import scipy.linalg
from threadpoolctl import threadpool_limits
from timing import COLUMNS, NOISE_VAR, RATE, ROWS, baseline, best_time, report

import sbltheory as sbl
from sbltheory import matrices, priors
from sbltheory.validation import simulate

SNR_DB = np.arange(41)


def state_evolution() -> None:
    # A rate that differs in every run, so that nothing computed for one prior serves the next.
    rates = (RATE * (1 + 1e-13 * k) for k in itertools.count())

    def job() -> np.ndarray:
        prior = priors.BernoulliGaussian(next(rates))
        model = sbl.Model(prior, matrices.IID(COLUMNS, COLUMNS), noise_var=NOISE_VAR)
        return sbl.curve(model, n=ROWS)

    plain = baseline()
    np.testing.assert_allclose(job().mse, plain(), rtol=1e-8)
    report("50-point Bernoulli-Gaussian curve", best_time(job, 200), "baseline", best_time(plain))
    for m in (10**5, 10**6):
        prior = priors.BernoulliGaussian(0.1, np.random.default_rng(0).lognormal(0, 2, m))
        model = sbl.Model(prior, matrices.IID(m // 2, m), snr_db=30)
        report(f"sparse prior, {m:,} distinct variances", best_time(lambda m=model: sbl.predict(m)))


def own_matrix(n: int, m: int) -> None:
    A, variances = np.random.default_rng(1).standard_normal((n, m)), np.geomspace(1, 0.01, m)

    def job(prior: priors.Prior, method: str) -> np.ndarray:
        return sbl.curve(sbl.Model(prior, A, snr_db=0), method, snr_db=SNR_DB).mse

    def solve_each_point() -> list[float]:
        cross = A * variances
        gram, errors = cross @ A.T, []
        for noise_var in np.trace(gram) / n * 10 ** (-SNR_DB / 10):
            root = np.linalg.cholesky(gram + noise_var * np.eye(n))
            explained = scipy.linalg.solve_triangular(root, cross, lower=True)
            errors.append((variances.sum() - np.vdot(explained.T, explained.T)) / m)
        return errors

    gaussian, name = priors.Gaussian(variances), f"41 SNRs, own {n} by {m} matrix"
    np.testing.assert_allclose(job(gaussian, "lmmse"), solve_each_point(), rtol=1e-8)
    peer = best_time(solve_each_point, 2)
    report(f"{name}, lmmse", best_time(lambda: job(gaussian, "lmmse")), "a solve per point", peer)
    for method in ("vamp", "oracle"):
        seconds = best_time(lambda method=method: job(priors.BernoulliGaussian(0.1), method), 2)
        report(f"{name}, {method}", seconds)


def families() -> None:
    prior = priors.Gaussian(0.995 ** np.arange(1000))
    profile = matrices.VarianceProfile(np.random.default_rng(2).random((500, 1000)))
    for family in (matrices.IID(500, 1000), profile, matrices.PartialDFT(500, 1000)):
        model = sbl.Model(prior, family, snr_db=0)
        report(f"41 SNRs, {family}", best_time(lambda m=model: sbl.curve(m, snr_db=SNR_DB), 2))
    model = sbl.Model(priors.BernoulliGaussian(0.1), matrices.IID(500, 1000), snr_db=0)
    seconds = best_time(lambda: simulate(model, snr_db=SNR_DB[::5], trials=20, workers=1), 2)
    report("simulate amp, 500 by 1000, 9 SNRs, 20 trials", seconds)


def command_line() -> None:
    def run(*arguments: str) -> float:
        command = [sys.executable, *arguments]
        return best_time(lambda: subprocess.run(command, check=True, capture_output=True))

    seconds = run("-c", "import sbltheory")
    report("import sbltheory", seconds, "import numpy", run("-c", "import numpy"))
    for words in ("--help", "curve --matrix iid:500x1000 --rate 0.1"):
        report(f"sbltheory {words}", run("-m", "sbltheory.cli", *words.split()))


if __name__ == "__main__":
    with threadpool_limits(1):
        state_evolution()
        own_matrix(400, 900)
        own_matrix(1000, 3000)
        families()
    command_line()
