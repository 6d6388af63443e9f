"""A Gram matrix G: its rows, its eigenvalues, and solves with ``g G + s I`` for many g and s."""

from collections.abc import Callable

import numpy as np

from sbltheory.fields import Array, Field, abs2, adjoint, normal

# Random probes hold about this many entries in all, for traces good to 1%.
_PROBE_ENTRIES = 20_000
_MOST_PROBES = 8
_LANCZOS_STEPS = 100
_EXHAUSTED = 1e-6
_MOST_GRADIENT_STEPS = 200


class GramRows:
    """Rows of ``Bᴴ B``, each computed when first needed."""

    def __init__(self, B: Array) -> None:
        self.B = B
        self._rows: dict[int, Array] = {}

    def __getitem__(self, indices: Array) -> Array:
        if new := [index for index in indices.tolist() if index not in self._rows]:
            self._rows.update(zip(new, adjoint(self.B[:, new]) @ self.B, strict=True))
        rows = [self._rows[index] for index in indices.tolist()]
        return np.array(rows, self.B.dtype).reshape(len(indices), self.B.shape[1])


class FactoredGram:
    """``G = Q T Qᴴ`` with T tridiagonal: half the cost of eigenvectors, and as useful here."""

    def __init__(self, gram: Array) -> None:
        from scipy.linalg import eigvalsh_tridiagonal, get_lapack_funcs

        size = len(gram)
        names = ("hetrd", "ungqr") if np.iscomplexobj(gram) else ("sytrd", "orgqr")
        reduce, expand = get_lapack_funcs(names, (gram,))
        packed, self._diagonal, beside, factors, _ = reduce(gram, lower=True, lwork=32 * size)
        self._beside = beside
        self._axes = np.eye(size, dtype=gram.dtype, order="F")
        if size > 1:
            self._axes[1:, 1:] = expand(packed[1:, :-1], factors, lwork=32 * size)[0]
        values = eigvalsh_tridiagonal(self._diagonal, beside, lapack_driver="sterf")
        self.eigenvalues: Array = np.maximum(values, 0)
        self.counts = np.ones(size)

    def solve(self, b: Array, g: float, s: float, guess: Array, tol: float) -> Array:
        """Exact, so the guess and the tolerance are not needed."""
        from scipy.linalg import get_lapack_funcs

        diagonal = g * self._diagonal + s
        if len(diagonal) == 1:
            return b / diagonal
        rotated = adjoint(adjoint(b) @ self._axes)
        tridiagonal_solve = get_lapack_funcs("ptsv", (rotated,))
        *_, solution, failed = tridiagonal_solve(diagonal, g * self._beside, rotated)
        return np.nan * b if failed else self._axes @ solution


class IterativeGram:
    """G known by its products: conjugate gradients, and eigenvalues by Lanczos quadrature.

    ``eigenvalues`` are quadrature nodes, and ``counts`` says how many each stands for.
    """

    def __init__(self, apply: Callable[[Array], Array], size: int, field: Field) -> None:
        self._apply = apply
        probes = min(-(-_PROBE_ENTRIES // size), _MOST_PROBES)
        starts = normal(np.random.default_rng(0), (probes, size, 1), field)
        rules = [self._quadrature(start / abs(start) / np.sqrt(size)) for start in starts]
        self.eigenvalues, shares = map(np.concatenate, zip(*rules, strict=True))
        self.counts = shares * size / probes

    def _quadrature(self, vector: Array) -> tuple[Array, Array]:
        from scipy.linalg import eigh_tridiagonal

        diagonal, beside, previous = [], [0.0], np.zeros_like(vector)
        for _ in range(_LANCZOS_STEPS):
            product = self._apply(vector) - beside[-1] * previous
            diagonal.append(np.vdot(vector, product).real)
            product -= diagonal[-1] * vector
            beside.append(float(np.linalg.norm(product)))
            if beside[-1] <= _EXHAUSTED * max(diagonal):
                break
            previous, vector = vector, product / beside[-1]
        nodes, vectors = eigh_tridiagonal(diagonal, beside[1:-1])
        return np.maximum(nodes, 0), vectors[0] ** 2

    def solve(self, b: Array, g: float, s: float, guess: Array, tol: float) -> Array:
        """From the best multiple of ``guess``, until the residual falls by the factor ``tol``."""
        solution, residual, direction = np.zeros_like(b), b, guess if guess.any() else b
        goal, energy = 0.0, None
        for _ in range(_MOST_GRADIENT_STEPS):
            product = g * self._apply(direction) + s * direction
            curvature = np.vdot(direction, product).real
            if not curvature > 0:
                break
            length = np.vdot(direction, residual).real / curvature
            solution, residual = solution + length * direction, residual - length * product
            last_energy, energy = energy, abs2(residual).sum()
            if last_energy is None:
                goal = max(tol**2 * energy, _EXHAUSTED**4 * abs2(b).sum())
            if energy <= goal:
                break
            direction = residual + (energy / last_energy if last_energy else 0) * direction
        return solution
