"""Tracking theory beside SciPy's Riccati solver and statsmodels' smoother and information."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy.linalg import solve_discrete_are
from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother
from statsmodels.tsa.statespace.mlemodel import MLEModel
from timing import best_time, report

import sbltheory as sbl
from sbltheory import bounds, matrices, priors

SNR_DB = np.linspace(0, 40, 50)


def riccati_curve(model, levels):
    A, p = model.matrix.array, model.prior.variances
    F, Q, errors = np.diag(model.correlation), np.diag(model.innovation_var), []
    for snr_db in levels:
        R = np.sum(A**2 * p) / model.n * 10 ** (-snr_db / 10) * np.eye(model.n)
        V = solve_discrete_are(F, A.T, Q, R)
        errors.append(np.trace(V - V @ A.T @ np.linalg.solve(A @ V @ A.T + R, A @ V)) / model.m)
    return errors


def describe(system, A, p, noise_var, f):
    system["design"] = A if A.ndim == 2 else np.ascontiguousarray(A.transpose(1, 2, 0))
    system["obs_cov"], system["selection"] = noise_var * np.eye(A.shape[-2]), np.eye(len(p))
    system["transition"], system["state_cov"] = np.diag(f), np.diag(p * (1 - f**2))
    system.initialize_known(np.zeros(len(p)), np.diag(p))


def smoothed_errors(model, steps):
    smoother = KalmanSmoother(model.n, model.m)
    smoother.bind(np.zeros((steps, model.n)))
    describe(
        smoother, model.matrix.array, model.prior.variances, model.noise_var, model.correlation
    )
    return np.einsum("iit->t", smoother.smooth().smoothed_state_cov) / model.m


def observed_information(model, steps):
    """From one record, so it only estimates what the library computes."""

    class Record(MLEModel):
        def update(self, params, **options):
            p, noise_var, f = np.split(super().update(params, **options), [model.m, model.m + 1])
            describe(self.ssm, model.matrix.array, p, noise_var, f)

    theta = np.concatenate([model.prior.variances, [model.noise_var], model.correlation])
    record = Record(model.sample(steps=steps).y, k_states=model.m)
    return record.observed_information_matrix(theta, approx_complex_step=False)


def model_of(n, m, *, steps=None, shared=False):
    A = np.random.default_rng(0).normal(size=(n, m) if steps is None else (steps, n, m))
    f = 0.95 if shared else np.linspace(0.8, 0.99, m)
    return sbl.DynamicModel(priors.Gaussian(np.geomspace(1, 0.01, m)), A, correlation=f, snr_db=20)


def compare(name, job, peer_name, peer, *, agree=True):
    ours, theirs = job(), peer()
    if agree:
        np.testing.assert_allclose(ours, theirs, rtol=1e-5)
    report(name, best_time(job, 3), peer_name, best_time(peer, 1))


def steady_curve(model, levels):
    return sbl.curve(model, snr_db=levels).mse


def history(model, steps):
    return sbl.predict(model, steps=steps, lag=None).history


def main():
    for n, m, levels in (4, 8, SNR_DB), (32, 64, SNR_DB), (64, 128, SNR_DB[::10]):
        for shared in True, False:
            model, words = model_of(n, m, shared=shared), "one" if shared else "unequal"
            name = f"steady curve, {len(levels)} points, {n} by {m}, {words} correlation"
            jobs = partial(steady_curve, model, levels), partial(riccati_curve, model, levels)
            compare(name, jobs[0], "solve_discrete_are", jobs[1])
    for words, options in {
        "one correlation": {"shared": True},
        "unequal": {},
        "changing": {"steps": 500},
    }.items():
        model = model_of(32, 64, **options)
        name = f"smoothed errors of 500 steps, 32 by 64, {words}"
        compare(
            name, partial(history, model, 500), "statsmodels", partial(smoothed_errors, model, 500)
        )
    model = model_of(4, 8)
    jobs = (
        partial(bounds.information, model, steps=150),
        partial(observed_information, model, 150),
    )
    compare("exact information, 150 steps, 4 by 8", jobs[0], "statsmodels", jobs[1], agree=False)

    model = model_of(32, 64)
    large = sbl.DynamicModel(
        priors.Gaussian(1), matrices.IID(500, 1000), correlation=0.95, snr_db=20
    )
    fading = model.replace(correlation=sbl.Jakes(0.01))
    alone = {
        "Whittle information, 32 by 64": partial(bounds.information, model),
        "identify with its explanation, 32 by 64": lambda: sbl.identify(model).explain(),
        "AR(1) tracker on Jakes fading, 32 by 64": partial(sbl.predict, fading),
        "limit, 50 points, constant": partial(steady_curve, large, SNR_DB),
        "limit, 50 points, fresh": partial(
            steady_curve, large.replace(matrix_correlation=0), SNR_DB
        ),
        "limit, one point, correlated": partial(sbl.predict, large.replace(matrix_correlation=0.9)),
    }
    for name, job in alone.items():
        report(name, best_time(job, 2))
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "A.npy"), model.matrix.array)
        line = [
            sys.executable,
            "-m",
            "sbltheory.cli",
            "curve",
            "--matrix",
            path,
            "--correlation",
            "0.95",
        ]
        job = partial(subprocess.run, line, check=True, capture_output=True)
        report("command line, steady curve, 32 by 64", best_time(job, 2))


if __name__ == "__main__":
    main()
