"""The spectral radius of a scheme's own sweep, with y = 0 and its variances at their limits."""

from collections.abc import Callable

import numpy as np

from sbltheory.errors import ConvergenceError
from sbltheory.fields import Array

from ..known_prior.scheme import Belief, Scheme
from ..loop import Iterate, Schedule, State, run

_SETTLING = Schedule(max_iter=20_000, tol=1e-11, damping=1.0)
# Up to this many messages, all eigenvalues are found.
_DENSE_LIMIT = 600
_POWER_STEPS, _ARNOLDI_STEPS, _ROUNDS = 60, 20, 25
_TOLERANCE = 1e-3


class Sweep:
    """The linear map that one iteration applies to the means, for unit priors and noise."""

    def __init__(self, scheme: Scheme) -> None:
        self.scheme, self.belief = scheme, Belief(np.ones((scheme.matrix.m, 1)))

        def step(state: State, damping: float) -> Iterate:
            state, marginals = scheme.step(state, self.belief, 1.0, damping)
            return Iterate(state, marginals.mean, marginals.variance)

        fit, self.state = run(step, scheme.start(self.belief), _SETTLING)
        if fit.status == "max_iter":
            raise ConvergenceError(
                f"the variances did not settle in {_SETTLING.max_iter} sweeps; lower the SNR"
            )
        self.has_variances = fit.status == "converged"
        self.sizes = [self.state[part].size for part in scheme.mean_parts]

    def __call__(self, vector: Array, damping: float) -> Array:
        state, parts = list(self.state), self.scheme.mean_parts
        for part, values in zip(parts, np.split(vector, np.cumsum(self.sizes)[:-1]), strict=True):
            state[part] = values.reshape(state[part].shape)
        following, _ = self.scheme.step(tuple(state), self.belief, 1.0, damping)
        return np.concatenate([following[part].ravel() for part in parts])

    def radius(self, damping: float) -> float:
        size = sum(self.sizes)
        if size <= _DENSE_LIMIT:
            return spectral_radius(np.array([self(unit, damping) for unit in np.eye(size)]))
        start = np.random.default_rng(0).standard_normal(size)
        return _iterated_radius(lambda vector: self(vector, damping), start)


def spectral_radius(matrix: Array) -> float:
    return float(np.abs(np.linalg.eigvals(matrix)).max())


def _iterated_radius(sweep: Callable[[Array], Array], vector: Array) -> float:
    """Arnoldi's method from a vector that repeated sweeps have left with the slowest modes.

    Where no eigenvalue stands out, these spectra fill a disc or a circle, and no Ritz value
    settles in reasonable time. The growth of that vector then gives the edge.
    """
    estimate, growths = np.inf, []
    for _ in range(_ROUNDS):
        for _ in range(_POWER_STEPS):
            vector = sweep(vector)
            growths.append(np.linalg.norm(vector))
            if not growths[-1]:
                return 0.0
            vector /= growths[-1]
        ritz, residual = _arnoldi(sweep, vector)
        growth = float(np.exp(np.log(growths[len(growths) // 2 :]).mean()))
        previous, estimate = estimate, ritz if residual <= _TOLERANCE * ritz else growth
        error = max(abs(estimate - previous), min(residual, abs(ritz - growth)) / 10)
        if error <= min(_TOLERANCE * estimate, 0.02 * abs(1 - estimate)):
            break
    return estimate


def _arnoldi(sweep: Callable[[Array], Array], unit: Array) -> tuple[float, float]:
    """The largest magnitude of a Ritz value, and the norm of its residual."""
    basis = np.empty((_ARNOLDI_STEPS + 1, len(unit)), unit.dtype)
    hessenberg = np.zeros((_ARNOLDI_STEPS + 1, _ARNOLDI_STEPS), unit.dtype)
    basis[0] = unit
    for k in range(1, _ARNOLDI_STEPS + 1):
        image = sweep(basis[k - 1])
        length = np.linalg.norm(image)
        for _ in range(2):
            overlaps = (basis[:k] @ image.conj()).conj()
            image -= overlaps @ basis[:k]
            hessenberg[:k, k - 1] += overlaps
        hessenberg[k, k - 1] = left_over = np.linalg.norm(image)
        if left_over <= 1e-9 * length:
            break
        basis[k] = image / left_over
    values, vectors = np.linalg.eig(hessenberg[:k, :k])
    top = np.abs(values).argmax()
    return float(abs(values[top])), float(left_over * abs(vectors[-1, top]))
