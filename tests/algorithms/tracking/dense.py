"""Oracles that condition one joint Gaussian over all steps, and data to try them on."""

import numpy as np
from scipy.linalg import block_diag

from sbltheory.fields import normal


def joint(F, Q, H, R, mean, cov, drift=0, offset=0):
    """Means and covariances of the stacked states and data; F, Q, H, R have one entry per step."""
    T, m = len(H), len(mean)
    shift = np.zeros((T * m, T * m), complex)
    for t in range(1, T):
        shift[t * m : (t + 1) * m, (t - 1) * m : t * m] = F[t - 1]
    chain = np.linalg.inv(np.eye(T * m) - shift)
    x = chain @ np.concatenate([mean, np.broadcast_to(drift, (T - 1, m)).ravel()])
    K, big = chain @ block_diag(cov, *Q) @ chain.conj().T, block_diag(*H)
    y = big @ x + np.broadcast_to(offset, (T, len(H[0]))).ravel()
    return x, K, y, big @ K @ big.conj().T + block_diag(*R), K @ big.conj().T


def conditioned(law, Y, lag):
    """Means, covariances and lag-one covariances, each from the data up to its own horizon."""
    x, K, y, C, cross = law
    T, n = Y.shape
    m, data, found = len(x) // T, Y.ravel(), []
    for t in range(T):
        horizon = T if lag is None else t + lag + 1
        used = ~np.isnan(data) & (np.arange(T * n) < horizon * n)
        gain = np.linalg.solve(C[np.ix_(used, used)], cross[:, used].conj().T).conj().T
        P = (K - gain @ cross[:, used].conj().T).reshape(T, m, T, m)
        found.append(((x + gain @ (data - y)[used]).reshape(T, m)[t], P[t, :, t], P[t, :, t - 1]))
    means, covariances, lag_one = map(np.array, zip(*found, strict=True))
    return means, covariances, lag_one[1:]


def log_likelihood(law, Y, field):
    used, kappa = ~np.isnan(Y.ravel()), {"real": 0.5, "complex": 1}[field]
    C, e = law[3][np.ix_(used, used)], (Y.ravel() - law[2])[used]
    return -kappa * (
        np.vdot(e, np.linalg.solve(C, e)).real + np.linalg.slogdet(C * np.pi / kappa)[1]
    )


def ar_joint(A, T, f, p, noise):
    n, m = A.shape[-2:]
    F, Q = [np.diag(f)] * (T - 1), [np.diag(p * (1 - abs(f) ** 2))] * (T - 1)
    H, R = np.broadcast_to(A, (T, n, m)), [noise * np.eye(n)] * T
    return joint(F, Q, H, R, np.zeros(m), np.diag(p))


def draw(rng, A, T, f, p, noise, field="real"):
    X = normal(rng, (T, len(p)), field) * np.sqrt(p)
    for t in range(1, T):
        X[t] = f * X[t - 1] + np.sqrt(1 - abs(f) ** 2) * X[t]
    return X, (A @ X[..., None])[..., 0] + np.sqrt(noise) * normal(rng, (T, A.shape[-2]), field)


def sparse_case(seed, *, n=15, m=100, k=15, T=300, field="real", fresh=True, snr=100):
    """A, X, Y, and the arguments that tell a tracker the truth."""
    from sbltheory.priors import Gaussian

    rng = np.random.default_rng(seed)
    p = rng.permutation(np.arange(m) < k) * 1.0
    f = rng.uniform(0.92, 0.98, m)
    if field == "complex":
        f = f * np.exp(1j * rng.uniform(-0.3, 0.3, m))
    A, noise = normal(rng, (T, n, m) if fresh else (n, m), field) / np.sqrt(n), k / n / snr
    X, Y = draw(rng, A, T, f, p, noise, field)
    return A, X, Y, {"prior": Gaussian(p), "correlation": f, "noise_var": noise}
