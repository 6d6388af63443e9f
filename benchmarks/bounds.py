"""Time the bounds and ``identify`` beside the plain NumPy that a user would write instead."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import best_time, report

import sbltheory as sbl
from sbltheory import bounds, matrices, priors
from sbltheory.identifiability import identify

SENSORS = np.array([0, 1, 2, 3, 7, 11])


def drawn(family: matrices.Matrix, variances: object = 1.0) -> tuple[sbl.Model, np.ndarray]:
    A = sbl.Model(priors.Gaussian(1), family, snr_db=20).sample(seed=1).A
    return sbl.Model(priors.Gaussian(variances), A, snr_db=20), A


def plain_marginal(A: np.ndarray, noise_var: float) -> np.ndarray:
    """The pseudo-inverse of the Fisher matrix, with no check on rank or rounding."""
    W = np.linalg.inv(A @ A.T + noise_var * np.eye(len(A)))
    border = np.sum((W @ A) ** 2, axis=0)
    J = np.block([[(A.T @ W @ A) ** 2, border[:, None]], [border, np.sum(W * W)]]) / 2
    return np.linalg.pinv(J, hermitian=True).diagonal()


def plain_rank(A: np.ndarray) -> int:
    """The rank of the Khatri-Rao product: a number, with no explanation."""
    return int(np.linalg.matrix_rank((A[:, None] * A.conj()).reshape(-1, A.shape[1])))


def covariance(theta: np.ndarray) -> np.ndarray:
    A = np.exp(1j * np.pi * np.outer(SENSORS, np.sin(theta[:7])))
    return (A * theta[7:14]) @ A.conj().T + theta[14] * np.eye(6)


def time_marginal(n: int, m: int) -> None:
    model, A = drawn(matrices.IID(n, m))
    ours = best_time(lambda: bounds.information(model).crb(), 3)
    plain = best_time(lambda: plain_marginal(A, model.noise_var), 3)
    report(f"marginal bound, {n} by {m}", ours, "NumPy pinv", plain)


def time_identify(family: matrices.Matrix, active: int) -> None:
    model, A = drawn(family, np.arange(family.m) < active)
    ours, plain = best_time(lambda: identify(model), 2), best_time(lambda: plain_rank(A), 1)
    report(f"identify, {family!r}, {active} active", ours, "NumPy rank", plain)


def time_directions(separation: float) -> None:
    theta = np.array([-0.9, -0.6, -0.3, 0, 0.3, 0.3 + separation, 0.9, *np.ones(7), 0.1])
    seconds = best_time(lambda: bounds.gaussian_information(theta, cov=covariance).crb(), 3)
    report(f"7 sources on 6 sensors, {separation:g} rad apart", seconds)
    if separation > 0.1:
        true_cov = covariance(theta) + np.diag(np.linspace(0, 0.3, 6))
        seconds = best_time(lambda: bounds.mismatched(theta, cov=covariance, true_cov=true_cov), 3)
        report("the same, mismatched", seconds)


def main() -> None:
    for size in (30, 60), (200, 500), (1000, 2000):
        time_marginal(*size)
    time_identify(matrices.IID(20, 100), 100)
    time_identify(matrices.IID(60, 1500), 1500)
    time_identify(matrices.PartialDFT(60, 1500), 1500)
    time_identify(matrices.IID(40, 1500), 100)
    time_directions(0.3)
    time_directions(1e-6)
    large, medium = drawn(matrices.IID(1000, 2000))[0], drawn(matrices.IID(250, 500))[0]
    seconds = best_time(lambda: bounds.hybrid_information(large).crb(), 2)
    report("hybrid bound, 1000 by 2000", seconds)
    report("partition, 500 parameters", best_time(lambda: bounds.partition(medium), 2))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "A.npy")
        np.save(path, drawn(matrices.IID(60, 1500))[1])
        command = [sys.executable, "-m", "sbltheory.cli", "identify", "--matrix", str(path)]
        seconds = best_time(lambda: subprocess.run(command, check=True, capture_output=True), 2)
        report("sbltheory identify, 60 by 1500", seconds)


if __name__ == "__main__":
    main()
