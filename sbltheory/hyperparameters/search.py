"""The hyperparameters that minimise a criterion: the scale exactly, the shape by descent."""

from typing import NamedTuple

import numpy as np

from ..covariance import Covariance
from ..fields import Array, abs2, adjoint
from .criteria import Criterion, Evaluate, Reduced
from .kernels import Hyperparameters, Kernel

# The scale is scanned from where the prior is lost in the noise to where it no longer shrinks.
_BELOW, _ABOVE, _LOG_STEP = 1e-9, 1e6, 1.0
# An eigenvalue below this share of the largest is rounding error. A scale that lifts even much
# larger ones above the noise would let a criterion fit that error.
_RESOLVED, _LIFTED = 1e-30, 1e-12
_DESCENTS = 3
_MAX_STEPS = 5000
_OUT_OF_BOUNDS = 1e6
_MOST_ORDER, _MOST_FREE_ORDER, _FEW_PARAMETERS = 1000, 400, 10


class Found(NamedTuple):
    hyperparameters: Hyperparameters
    converged: bool


def eigen(data: Reduced, prior: Covariance) -> tuple[Array, Array]:
    """Of the signal's part of C, from its factor, so that small eigenvalues keep their digits."""
    vectors, values, _ = np.linalg.svd(prior.after(data.matrix), full_matrices=False)
    return values**2, vectors


def require_searchable(kernel: Kernel, rank: int, m: int) -> None:
    """Refuse a search whose factorisations, one for each shape, would take more than minutes."""
    starts = kernel.starts(m)
    if not starts.size:
        return
    is_full, is_free = kernel.at(m, starts[0]).ndim == 2, starts.shape[1] > _FEW_PARAMETERS
    most = _MOST_FREE_ORDER if is_free else _MOST_ORDER
    if m * (m if is_full else rank) ** 2 > most**3:
        raise ValueError(
            f"tuning this kernel on {m} components of rank {rank} is over the limit, which is the "
            f'work of {most} by {most}; use "ridge" or a fixed matrix, or solve(A, y)'
        )


def search(data: Reduced, kernel: Kernel, criterion: Criterion) -> Found:
    """Scan a grid of shapes, then descend from the best few."""
    m, starts = data.right.shape[1], kernel.starts(data.right.shape[1])
    kernel.covariance(m, {"scale": 1, **kernel.parameters(starts[0])})

    def profile(coordinates: Array, slopes: bool = False) -> tuple[float, float, Array]:
        """The best value at this shape, its scale, and its gradient."""
        eigenvalues, vectors = eigen(data, Covariance(kernel.at(m, coordinates)))
        if not data.noise_var and eigenvalues[-1] <= _RESOLVED * eigenvalues[0]:
            return np.inf, 0.0, 0 * coordinates
        evaluate = criterion(vectors)
        scale = _best_scale(evaluate, eigenvalues, abs2(data.z).sum(), data.noise_var)
        value, weights = evaluate(scale * eigenvalues + data.noise_var)
        if not slopes:
            return value, scale, 0 * coordinates
        seen = adjoint(vectors) @ data.matrix
        return value, scale, scale * kernel.slopes(m, coordinates, adjoint(seen) @ weights() @ seen)

    best, converged = starts[0], True
    if starts.size:
        from scipy.optimize import minimize

        values = np.array([profile(start)[0] for start in starts])
        order = np.argsort(values)[:_DESCENTS]
        least, slope = values[order[0]], profile(starts[order[0]], True)[2]
        unit = np.abs(slope).max()

        def cost(coordinates: Array) -> tuple[float, Array]:
            value, _, slopes = profile(coordinates, True)
            return min((value - least) / unit, _OUT_OF_BOUNDS), slopes / unit

        best, converged = starts[order[0]], bool(np.isfinite(least))
        if unit > 0:
            options = {"maxiter": _MAX_STEPS, "ftol": 1e-14, "gtol": 1e-8, "maxcor": 30}
            runs = [
                minimize(cost, starts[index], jac=True, method="L-BFGS-B", options=options)
                for index in order
            ]
            winner = min(runs, key=lambda run: run.fun)
            # Status 2 is a line search that rounding has ended; 1 is the limit on steps.
            best, converged = winner.x, winner.status != 1
    return Found({"scale": profile(best)[1], **kernel.parameters(best)}, converged)


def _best_scale(evaluate: Evaluate, eigenvalues: Array, energy: float, noise_var: float) -> float:
    """The best of a logarithmic scan, polished to a root of the slope; 0 if no signal shows."""
    from scipy.optimize import brentq

    if not (eigenvalues[0] and energy):
        return 0.0
    smallest = max(eigenvalues[-1], (_LIFTED if noise_var else _RESOLVED) * eigenvalues[0])
    low = np.log(_BELOW * (min(noise_var, energy) or energy) / eigenvalues[0])
    logs = np.arange(np.log(_ABOVE * (energy + noise_var) / smallest), low, -_LOG_STEP)[::-1]
    spreads = np.exp(logs)[:, None] * eigenvalues + noise_var
    best = int(np.argmin([evaluate(spread)[0] for spread in spreads]))

    def slope(log_scale: float) -> float:
        weights = evaluate(np.exp(log_scale) * eigenvalues + noise_var)[1]()
        return float(np.exp(log_scale) * (weights.diagonal().real @ eigenvalues))

    here = slope(logs[best])
    beside = logs[best] - _LOG_STEP * np.sign(here)
    if np.sign(slope(beside)) != np.sign(here):
        return float(np.exp(brentq(slope, logs[best], beside, xtol=1e-13)))
    is_lost = noise_var and here > 0 and logs[best] < low + np.log(1e3)
    return 0.0 if is_lost else float(np.exp(logs[best]))
