"""Oracles that treat a whole record as one Gaussian vector."""

import numpy as np
from scipy.linalg import block_diag


def signal_covariance(model, steps, covariance=None):
    P = model.prior.covariance.values if covariance is None else covariance
    P = P if np.ndim(P) == 2 else P * np.eye(model.m)

    def at(lag):
        if model.autocorrelation:
            return model.autocorrelation.at(np.array([lag]))[0] * P
        return model.correlation[:, None] ** lag * P

    blocks = [at(lag) for lag in range(steps)]
    return np.block(
        [
            [blocks[t - s] if t >= s else blocks[s - t].conj().T for s in range(steps)]
            for t in range(steps)
        ]
    )


def design(A, steps, length):
    H = block_diag(*np.broadcast_to(A if A.ndim == 2 else A[:steps], (steps, *A.shape[-2:])))
    return np.pad(H, [(0, 0), (0, (length - steps) * A.shape[-1])])


def errors(model, A, steps, lag, believed=None, target=None):
    """Of the linear estimate that is best for the believed model."""
    believed, length, m = believed or model, steps + max(-lag, 0), model.m
    H, K = design(A, steps, length), signal_covariance(believed, length)
    rows = slice((steps - lag - 1) * m, (steps - lag) * m)
    B = np.eye(m) if target is None else target
    W = (
        B
        @ K[rows]
        @ H.conj().T
        @ np.linalg.inv(H @ K @ H.conj().T + believed.noise_var * np.eye(len(H)))
    )
    bias = W @ H - B @ np.eye(length * m)[rows]
    total = bias @ signal_covariance(model, length) @ bias.conj().T
    return (total + model.noise_var * W @ W.conj().T).diagonal().real
