"""Whitening by a Cholesky factor."""

from sbltheory.fields import Array


def inverse_factor(positive: Array) -> Array:
    """``L⁻¹`` for the Cholesky factor L."""
    from scipy.linalg import cholesky, get_lapack_funcs

    factor = cholesky(positive, lower=True, check_finite=False)
    return get_lapack_funcs("trtri", (factor,))(factor, lower=True, overwrite_c=True)[0]


def triangular_product(lower: Array, columns: Array) -> Array:
    """``lower @ columns`` at half the cost; transposed, so that BLAS need not reorder them."""
    from scipy.linalg import get_blas_funcs

    multiply = get_blas_funcs("trmm", (lower, columns))
    return multiply(1.0, lower, columns.T, side=1, lower=True, trans_a=1).T
