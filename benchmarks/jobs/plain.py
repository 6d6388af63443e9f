"""What one would write by hand with NumPy and SciPy."""

import math
import runpy
from pathlib import Path

import numpy as np
import scipy.linalg
from scipy.integrate import quad

RATE, NOISE_VAR, COLUMNS = 0.2, 2e-3, 980_000


def sampling_rows(points: int) -> np.ndarray:
    return np.linspace(0.05 * COLUMNS, COLUMNS, points).round()


def sparse_mmse(w: float) -> float:
    b = 1 / (1 + w)
    odds = (1 - RATE) / RATE / math.sqrt(w * b)

    def false_alarm(z: float) -> float:
        return z * z * math.exp(-z * z / 2) / (1 + odds * math.exp(-b * z * z / 2))

    integral = math.sqrt(2 / math.pi) * quad(false_alarm, 0, 14, epsabs=0, epsrel=1e-11)[0]
    return b * w * (RATE + (1 - RATE) * b * integral)


def amp_curve(points: int = 50) -> list[float]:
    """AMP's MSE against the sampling ratio: adaptive quadrature inside a fixed-point loop."""
    errors = []
    for n in sampling_rows(points).tolist():
        before, now = math.inf, RATE
        while before - now > 1e-12 * now:
            before, now = now, sparse_mmse(NOISE_VAR + now * COLUMNS / n)
        errors.append(now)
    return errors


_baselines = [amp_curve]


def use_baseline(script: Path) -> None:
    """Let B be the ``mse_curve`` of this script."""
    _baselines.append(runpy.run_path(str(script))["mse_curve"])


def baseline() -> list[float]:
    """B: the 50-point curve."""
    return _baselines[-1]()


def lmmse_errors(
    A: np.ndarray, variances: np.ndarray, snr_db: np.ndarray, *, by_cholesky: bool = True
) -> list[float]:
    """One solve per point, with the products formed once."""
    cross = A * variances
    gram, errors, (n, m) = cross @ A.T, [], A.shape
    for noise_var in np.trace(gram) / n * 10 ** (-snr_db / 10):
        covariance = gram + noise_var * np.eye(n)
        if by_cholesky:
            half = scipy.linalg.solve_triangular(np.linalg.cholesky(covariance), cross, lower=True)
            explained = np.vdot(half.T, half.T)
        else:
            explained = np.vdot(cross, np.linalg.solve(covariance, cross))
        errors.append((variances.sum() - explained) / m)
    return errors


def lmmse(A: np.ndarray, y: np.ndarray, noise_var: float) -> tuple[np.ndarray, np.ndarray]:
    """The posterior mean and variances for unit prior variances."""
    gain = np.linalg.solve(A @ A.T + noise_var * np.eye(len(A)), A)
    return gain.T @ y, 1 - np.sum(gain * A, axis=0)


def log_density(y: np.ndarray, covariance: np.ndarray) -> float:
    log_det = np.linalg.slogdet(2 * np.pi * covariance)[1]
    return -(log_det + y @ np.linalg.solve(covariance, y)) / 2


def marginal_bound(A: np.ndarray, noise_var: float) -> np.ndarray:
    """The pseudo-inverse of the Fisher matrix, with no check on rank or rounding."""
    W = np.linalg.inv(A @ A.T + noise_var * np.eye(len(A)))
    border = np.sum((W @ A) ** 2, axis=0)
    J = np.block([[(A.T @ W @ A) ** 2, border[:, None]], [border, np.sum(W * W)]]) / 2
    return np.linalg.pinv(J, hermitian=True).diagonal()


def khatri_rao_rank(A: np.ndarray) -> int:
    """A number, with no explanation."""
    return int(np.linalg.matrix_rank((A[:, None] * A.conj()).reshape(-1, A.shape[1])))


def slepian_bangs_bound(covariance, theta: np.ndarray) -> np.ndarray:
    """For complex data, by central differences."""
    inverse = np.linalg.inv(covariance(theta))
    steps = 1e-6 * np.eye(len(theta))
    slopes = [inverse @ (covariance(theta + h) - covariance(theta - h)) / 2e-6 for h in steps]
    return np.linalg.inv(np.einsum("aij,bji->ab", slopes, slopes).real).diagonal()


def riccati_errors(A: np.ndarray, p: np.ndarray, f: np.ndarray, snr_db: np.ndarray) -> list[float]:
    (n, m), errors = A.shape, []
    for noise_var in np.sum(A**2 * p) / n * 10 ** (-snr_db / 10):
        R = noise_var * np.eye(n)
        V = scipy.linalg.solve_discrete_are(np.diag(f), A.T, np.diag(p * (1 - f**2)), R)
        errors.append(np.trace(V - V @ A.T @ np.linalg.solve(A @ V @ A.T + R, A @ V)) / m)
    return errors
