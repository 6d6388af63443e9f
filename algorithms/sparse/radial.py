"""Newton systems for sums of norms, at a cost that hardly grows with the snapshots."""

from collections.abc import Callable

import numpy as np

from sbltheory.fields import Array, adjoint


def inner(left: Array, right: Array) -> Array:
    """The real inner product of each pair of rows, as a column."""
    return (left.conj() * right).real.sum(axis=1, keepdims=True)


def radial_solver(K: Array, M: Array, directions: Array, gains: Array) -> Callable[[Array], Array]:
    """The inverse of ``X ↦ K X + M (gains · ⟨directions, Mᴴ X⟩ · directions)``, for K ≻ 0.

    The Hessian of a norm differs from a multiple of the identity along one direction only, so
    Woodbury's identity leaves one real unknown per column of M.
    """
    from scipy.linalg import get_lapack_funcs, solve_triangular

    lower = np.linalg.cholesky(K)
    whitened = solve_triangular(lower, M, lower=True, check_finite=False)
    whitened_adjoint = adjoint(whitened)
    coupling = ((whitened_adjoint @ whitened) * (directions.conj() @ directions.T)).real
    factorise, substitute = get_lapack_funcs(("getrf", "getrs"), (coupling,))
    factor, pivots, singular = factorise(np.eye(len(gains)) + gains * coupling)
    if singular:
        raise np.linalg.LinAlgError("the Newton system is singular")

    def solve(right: Array) -> Array:
        half = solve_triangular(lower, right, lower=True, check_finite=False)
        along, _ = substitute(factor, pivots, gains * inner(directions, whitened_adjoint @ half))
        half = half - whitened @ (along * directions)
        return solve_triangular(lower, half, lower=True, trans="C", check_finite=False)

    return solve
