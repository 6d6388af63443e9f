"""Random dictionary-learning problems, built with dense products."""

from functools import reduce
from types import SimpleNamespace

import numpy as np

from sbltheory.fields import normal


def problem(rows, atoms, active, field="real", *, T=100, snr_db=20, f=0, seed=0):
    rng = np.random.default_rng(seed)
    factors = [normal(rng, shape, field) for shape in zip(rows, atoms, strict=True)]
    factors = [A / np.linalg.norm(A, axis=0) for A in factors]
    A = reduce(np.kron, factors)
    p = np.zeros(A.shape[1])
    p[rng.choice(len(p), active, replace=False)] = np.exp(-2 * np.arange(active) / active)
    x = normal(rng, (T, len(p)), field)
    for t in range(1, T):
        x[t] = f * x[t - 1] + np.sqrt(1 - abs(f) ** 2) * x[t]
    noise_var = p.sum() / len(A) / 10 ** (snr_db / 10)
    signal = (x * np.sqrt(p)) @ A.T
    Y = signal + np.sqrt(noise_var) * normal(rng, signal.shape, field)
    slices = [np.moveaxis(p.reshape(atoms), k, 0).reshape(m, -1) for k, m in enumerate(atoms)]
    used = [one.any(axis=1) for one in slices]
    Y, signal = Y.reshape(T, *rows), signal.reshape(T, *rows)
    return SimpleNamespace(
        factors=factors, A=A, p=p, noise_var=noise_var, signal=signal, Y=Y, used=used, atoms=atoms
    )


def error_db(estimate, signal):
    error = np.linalg.norm(estimate.ravel() - signal.ravel()) / np.linalg.norm(signal)
    return 20 * np.log10(error)


def genie_db(case):
    covariance = case.A * case.p @ case.A.conj().T
    gain = np.linalg.solve(covariance + case.noise_var * np.eye(len(case.A)), covariance)
    return error_db(case.Y.reshape(len(case.Y), -1) @ gain.T, case.signal)
