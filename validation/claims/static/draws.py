"""Random matrices for the claims, drawn without the library's matrix families."""

import numpy as np

from sbltheory.fields import Array, Field, adjoint, normal


def profile(m: int) -> Array:
    """Prior variances that fall geometrically from 1 to 0.02."""
    return np.geomspace(1, 0.02, m)


def iid(rng: np.random.Generator, n: int, m: int, field: Field) -> Array:
    return normal(rng, (n, m), field) / np.sqrt(n)


def right_invariant(
    rng: np.random.Generator, singular_values: Array, m: int, field: Field
) -> Array:
    """A matrix with these singular values whose right singular vectors are Haar distributed."""
    q, r = np.linalg.qr(normal(rng, (m, len(singular_values)), field))
    return singular_values[:, None] * adjoint(q * np.sign(np.diag(r)))


def posterior_variances(A: Array, variances: Array, noise_var: float) -> Array:
    """The diagonal of the LMMSE error covariance, by a dense solve."""
    weighted = A * variances
    gain = np.linalg.solve(weighted @ adjoint(A) + noise_var * np.eye(len(A)), weighted)
    return variances - np.sum(weighted.conj() * gain, axis=0).real


def picks(m: int) -> Array:
    """Eight components, evenly spread from the first to the last."""
    return np.linspace(0, m - 1, 8).round().astype(int)
