"""A nested array's covariance, and its Fisher matrix from hand-written derivatives in mpmath."""

import mpmath as mp
import numpy as np

NESTED = np.array([0, 1, 2, 3, 7, 11])


def covariance(theta, positions=NESTED):
    k = len(theta) // 2
    A = np.exp(1j * np.pi * np.outer(positions, np.sin(theta[:k])))
    return (A * theta[k:-1]) @ A.conj().T + theta[-1] * np.eye(len(positions))


def opaque_covariance(theta):
    return covariance(np.asarray(theta, float))


def exact_crb(theta, positions=NESTED, digits=80):
    with mp.workdps(digits):
        theta, k = [mp.mpf(value) for value in theta], len(theta) // 2
        places = [int(d) for d in positions]
        a = [mp.matrix([mp.expjpi(d * mp.sin(t)) for d in places]) for t in theta[:k]]
        ramp = mp.diag([1j * mp.pi * d for d in places])
        outer = [v * v.H for v in a]
        slopes = [
            theta[k + i] * mp.cos(theta[i]) * (ramp * X - X * ramp) for i, X in enumerate(outer)
        ]
        slopes += [*outer, mp.eye(len(places))]
        W = (
            sum((p * X for p, X in zip(theta[k:], slopes[k:], strict=True)), mp.zeros(len(places)))
            ** -1
        )
        parts = [W * X for X in slopes]
        J = mp.matrix([[mp.fdot(X, Y.T).real for Y in parts] for X in parts])
        inverse = J**-1
        return [inverse[i, i] for i in range(len(theta))]
