"""One Monte Carlo trial: draw a model, run the estimators, and score them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sbltheory.algorithms import METHODS, PreparedMatrix, solve
from sbltheory.fields import Array, abs2
from sbltheory.matrices import Fixed
from sbltheory.model import Model
from sbltheory.prediction.request import Request
from sbltheory.prediction.sweep import Group

from .quiet import quietly

# A built-in method's name, or a function from A and y to an estimate of x.
Estimator = str | Callable[[Array, Array], Any]

# An estimate beyond this has broken down, and its square would overflow the sums.
LARGEST = 1e75


class Trial:
    """One draw per model, estimated by every method at every noise level."""

    def __init__(
        self, groups: list[Group], estimators: dict[str, Estimator], options: dict[str, Any]
    ) -> None:
        self.estimators = estimators
        self.points = [group.points for group in groups]
        self.requests = [group.request(options) for group in groups]
        matrix = groups[0].model.matrix
        self.fixed = _prepare(self.requests[0], matrix.array) if isinstance(matrix, Fixed) else None

    def __call__(self, rng: np.random.Generator) -> Array:
        """Squared error and failure flag, with shape (methods, points, 2)."""
        outcome = np.empty((len(self.estimators), sum(map(len, self.points)), 2))
        for points, request in zip(self.points, self.requests, strict=True):
            model = request.model
            A, x, unit_noise = model.sample_parts(rng)
            prepared, clean = self.fixed or _prepare(request, A), A @ x
            for level, point in enumerate(points):
                y = model.observe(clean, unit_noise, request.noise_var[level], rng)
                for row, (name, method) in enumerate(self.estimators.items()):
                    with quietly():
                        if isinstance(method, str):
                            result = solve(
                                prepared, y, method, **told_arguments(method, request, level, x)
                            )
                        else:
                            result = _users_own(method, A, y)
                    outcome[row, point] = _score(name, result, x, request)
        return outcome


def _prepare(request: Request, A: Array) -> PreparedMatrix:
    noise = (request.assumed or request.model).noise_shape
    return PreparedMatrix(A, noise_cov=None if noise.is_flat else noise.values)


def told_arguments(method: str, request: Request, level: int, x: Array) -> dict[str, Any]:
    """What a built-in estimator is told."""
    model, entry = request.model, METHODS[method]
    arguments: dict[str, Any] = {"field": model.field}
    if method == "oracle":
        return arguments | {
            "prior": model.prior,
            "noise_var": request.noise_var[level],
            "support": x.any(axis=1),
        }
    told = entry.told if model.given_output is None else "prior and noise"
    learn = request.learn & entry.learns
    if told == "prior and noise" or (told == "noise" and request.assumed):
        arguments["prior"] = (request.assumed or model).prior
        learn |= entry.learns & {"prior"} if told == "noise" else set()
    if told != "nothing" and (request.assumed or "noise_var" not in learn):
        arguments["noise_var"] = request.believed_noise_var[level]
    if request.iterations or "noise_var" in learn:
        # State evolution describes the textbook iterations, which any given damping selects.
        arguments |= {"max_iter": request.iterations, "damping": 1.0}
    if request.penalty and method == "lasso":
        arguments["penalty"] = request.penalty
    return arguments | {"learn": learn, "output": model.output_at(request.noise_var[level])}


def _users_own(function: Callable[[Array, Array], Any], A: Array, y: Array) -> Any:
    """Numerical breakdowns are failures; any other exception is a fault, and is raised."""
    try:
        return function(A.copy(), y.copy() if y.shape[1] > 1 else y[:, 0].copy())
    except (ArithmeticError, np.linalg.LinAlgError):
        return np.full((A.shape[1], y.shape[1]), np.nan)


def mean_of(result: Any) -> Array:
    """The estimate, which is the result itself or its ``mean``."""
    mean = getattr(result, "mean", result)
    return np.asarray(result if callable(mean) else mean)


def _score(name: str, result: Any, x: Array, request: Request) -> tuple[float, bool]:
    """The squared error per entry, and whether the trial failed."""
    mean = mean_of(result)
    wanted = x.shape if x.shape[1] > 1 else x.shape[:1]
    if mean.shape not in (x.shape, wanted):
        raise ValueError(f"methods[{name!r}] returned shape {mean.shape}, but x has shape {wanted}")
    is_finite = bool((np.abs(mean) < LARGEST).all())
    mean = mean.reshape(x.shape) if is_finite else np.zeros_like(x)
    if _hides_phase(request.model):
        mean = mean * np.exp(1j * np.angle(np.sum(mean.conj() * x, axis=0)))
    error = mean - x if request.target is None else request.target @ (mean - x)
    status = getattr(result, "status", "converged")
    stopped_as_asked = status == "max_iter" and request.iterations is not None
    return float(abs2(error).mean()), not (
        is_finite and (status == "converged" or stopped_as_asked)
    )


def _hides_phase(model: Model) -> bool:
    return model.given_output is not None and model.given_output.hides_phase
