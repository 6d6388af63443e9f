"""Slow, plain routes to the numbers that the library computes. They share no code with it."""

import mpmath as mp
import numpy as np
from scipy.linalg import toeplitz


def bernoulli_gaussian_mmse(w, rate, field, variance=1, snapshots=1):
    """``E|x|² − E|E[x|r]|²``, by quadrature over the density of ‖r‖²."""
    w, rate, variance = mp.mpf(w), mp.mpf(rate), mp.mpf(variance)
    kappa = mp.mpf(1) / 2 if field == "real" else mp.mpf(1)
    shape = kappa * snapshots

    def density(energy, spread):
        scale = spread / kappa
        return energy ** (shape - 1) * mp.exp(-energy / scale) / (mp.gamma(shape) * scale**shape)

    def missed(u):
        energy = w * u
        on, off = rate * density(energy, variance + w), (1 - rate) * density(energy, w)
        return on * off / (on + off) * u / rate

    # E|E[x|r]|² = gain² ∫ on² / (on + off) ‖r‖², and on² / (on + off) = on − on·off / (on + off).
    gain = variance / (variance + w)
    cuts = [0, 1, 4, *np.linspace(10, 150 + 4 * snapshots, 15), mp.inf]
    return rate * gain * w + rate * gain**2 * w**2 * mp.quad(missed, cuts) / snapshots


def amp_fixed_point(rate, ratio, noise_var, field, near):
    """The MSE at the root of AMP's state evolution next to the MSE ``near``."""
    with mp.workdps(22):

        def residual(log_mse):
            w = noise_var + mp.exp(log_mse) / ratio
            return mp.log(bernoulli_gaussian_mmse(w, rate, field)) - log_mse

        start = mp.log(near)
        return float(mp.exp(mp.findroot(residual, (start, start + 1e-7), tol=1e-28, verify=False)))


def posterior_covariance(A, prior_cov, noise_cov):
    """The LMMSE error covariance by a dense solve."""
    cross = A @ prior_cov
    return prior_cov - cross.conj().T @ np.linalg.solve(cross @ A.conj().T + noise_cov, cross)


def exponential_covariance(correlation, size):
    return toeplitz(correlation ** np.arange(size))


def gaussian_matrix(rng, n, m, field="real"):
    if field == "real":
        return rng.standard_normal((n, m)) / np.sqrt(n)
    return (gaussian_matrix(rng, n, m) + 1j * gaussian_matrix(rng, n, m)) / np.sqrt(2)


def dft_rows(rows, m):
    return np.exp(-2j * np.pi * np.outer(rows, np.arange(m)) / m) / np.sqrt(len(rows))


def rotated_matrix(rng, n, m, condition):
    rank = min(n, m)
    left, right = (np.linalg.qr(rng.standard_normal((size, rank)))[0] for size in (n, m))
    return left * np.geomspace(1, 1 / condition, rank) @ right.T
