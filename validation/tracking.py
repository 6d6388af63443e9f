"""One Monte Carlo trial of a dynamic model: draw a record, track it, and score the steps asked."""

import inspect
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sbltheory import algorithms
from sbltheory.dynamic.model import measured
from sbltheory.dynamic.queries import Query, query_of
from sbltheory.dynamic.routes import memory_of
from sbltheory.fields import Array, abs2, normal
from sbltheory.prediction.request import Request
from sbltheory.prediction.sweep import Group
from sbltheory.priors import Gaussian

from .estimation import LARGEST, Estimator, mean_of, told_arguments
from .quiet import quietly

# Learners get at least this long before their steady state is scored.
_LEAST_SETTLING, _LEAST_SCORED = 200, 100
_ORACLE = "oracle-kalman"


def tracker_names() -> list[str]:
    """The built-in methods that can be run on a dynamic model."""
    return [*algorithms.TRACKERS, _ORACLE, *algorithms.METHODS]


class _Pass(NamedTuple):
    """One run of a tracker, and for each point that it serves, the steps to score."""

    level: int
    lag: int | None
    length: int
    scored: dict[int, slice]


class TrackingTrial:
    """One record per model, tracked by every method at every noise level and lag."""

    def __init__(
        self, groups: list[Group], estimators: dict[str, Estimator], options: dict[str, Any]
    ) -> None:
        self.estimators, self.size = estimators, sum(len(group.points) for group in groups)
        self.requests = [group.request(options) for group in groups]
        self.passes = [_passes(r, g.points) for r, g in zip(self.requests, groups, strict=True)]

    def __call__(self, rng: np.random.Generator) -> Array:
        """Squared error and failure flag, with shape (methods, points, 2)."""
        outcome = np.empty((len(self.estimators), self.size, 2))
        for request, passes in zip(self.requests, self.passes, strict=True):
            assert request.timing is not None
            model, length = request.timing.model, max(one.length for one in passes)
            A, x = model.sample_matrices(rng, length), model.sample_signal(rng, length)
            if A.ndim == 3 and len(A) < length:  # a forecast beyond the given matrices
                A = np.pad(A, [(0, length - len(A)), (0, 0), (0, 0)])
            clean, noise = measured(A, x), normal(rng, (length, model.n), model.field)
            for one in passes:
                Y = (clean + math.sqrt(request.noise_var[one.level]) * noise)[: one.length]
                data = A if A.ndim == 2 else A[: one.length], Y, x[: one.length]
                for row, (name, method) in enumerate(self.estimators.items()):
                    with quietly():
                        result = _run(method, request, one, *data)
                    for point, score in _scores(name, result, data[2], request, one).items():
                        outcome[row, point] = score
        return outcome


def _passes(request: Request, points: Array) -> list[_Pass]:
    assert request.timing is not None
    model, assumed, *times = request.timing
    queries = [query_of(model, *pair) for pair in zip(*times, strict=True)]
    settling = _LEAST_SETTLING
    if any(math.isinf(query.steps) for query in queries):
        floor = 1e-12 * model.static.signal_energy or 1.0
        for noise_var in {request.noise_var.min(), request.noise_var.max()}:
            memory = memory_of(assumed or model, max(noise_var, floor), request.seed)
            settling = max(settling, memory)
    passes: dict[Any, _Pass] = {}
    for level, (point, query) in enumerate(zip(points, queries, strict=True)):
        scored, length = _scored_steps(query, settling)
        lag = None if math.isinf(query.lag) else query.lag
        key = request.noise_var[level], lag, length if lag is None else None
        one = passes.get(key, _Pass(level, lag, length, {}))
        passes[key] = one._replace(length=max(length, one.length))
        one.scored[point] = scored
    return list(passes.values())


def _scored_steps(query: Query, settling: int) -> tuple[slice, int]:
    """The rows of a track that answer the query, and the length of record that they need."""
    steps, lag = query
    if math.isinf(steps):
        first = settling + max(-lag, 0)
        end = first + max(_LEAST_SCORED, settling // 2)
        return slice(first, end), end + (settling if math.isinf(lag) else max(lag, 0))
    if math.isinf(lag):
        return slice(0, steps), steps
    return slice(steps - lag - 1, steps - lag), steps + max(-lag, 0)


def _run(method: Estimator, request: Request, one: _Pass, A: Array, Y: Array, x: Array) -> Any:
    assert request.timing is not None
    if not isinstance(method, str):
        return _users_own(method, A, Y, one.lag)
    if method != _ORACLE and method not in algorithms.TRACKERS:
        return _step_by_step(method, request, one, A, Y, x)
    believed = request.timing.assumed or request.timing.model
    noise = request.believed_noise_var
    told = {"prior": believed.prior, "correlation": believed.correlation}
    if method == _ORACLE:
        if not isinstance(believed.prior, Gaussian):
            variances = believed.prior.variances * x.any(axis=0)
            if not variances.any():
                return np.zeros_like(x)
            told["prior"] = Gaussian(variances)
        method = "kalman"
    known: dict[str, Any] = told | {"noise_var": noise[one.level]}
    needed = {name: known[name] for name in algorithms.TRACKERS[method].needs}
    if "prior" in needed and "correlation" not in needed:  # learners take only variances
        needed["prior"] = Gaussian(believed.prior.covariance.diagonal)
    return algorithms.track(A, Y, method, lag=one.lag, field=request.model.field, **needed)


class _Estimates(NamedTuple):
    mean: Array
    status: str


def _step_by_step(
    method: str, request: Request, one: _Pass, A: Array, Y: Array, x: Array
) -> _Estimates:
    """A static method sees each scored step's own measurement."""
    if (one.lag or 0) < 0:
        raise ValueError(f'"{method}" is a static method, so it cannot forecast')
    mean, status = np.zeros_like(x), "converged"
    constant = algorithms.PreparedMatrix(A) if A.ndim == 2 else None
    for t in {t for rows in one.scored.values() for t in range(rows.start, rows.stop)}:
        arguments = told_arguments(method, request, one.level, x.T)
        result = algorithms.solve(constant or A[t], Y[t], method, **arguments)
        mean[t] = result.mean
        status = status if result.status == "converged" else result.status
    return _Estimates(mean, status)


def _users_own(function: Callable[..., Any], A: Array, Y: Array, lag: int | None) -> Any:
    """Numerical breakdowns are failures; any other exception is a fault, and is raised."""
    takes_lag = "lag" in inspect.signature(function).parameters
    if lag != 0 and not takes_lag:
        raise ValueError(
            "to be scored at a lag other than 0, a function must take it: f(A, Y, lag)"
        )
    try:
        return function(A.copy(), Y.copy(), **({"lag": lag} if takes_lag else {}))
    except (ArithmeticError, np.linalg.LinAlgError):
        return np.full((len(Y), A.shape[-1]), np.nan)


def _scores(
    name: str, result: Any, x: Array, request: Request, one: _Pass
) -> dict[int, tuple[float, bool]]:
    """For each point, the squared error per entry, and whether the trial failed."""
    mean = mean_of(result)
    if mean.shape != x.shape:
        raise ValueError(
            f"methods[{name!r}] returned shape {mean.shape}, but x has shape {x.shape}"
        )
    status = getattr(result, "status", "converged")
    is_stopped = status != "converged" and not (status == "max_iter" and request.iterations)
    is_finite: Any = (np.abs(mean) < LARGEST).all(axis=1)
    error = np.where(is_finite[:, None], mean, 0) - x
    squares = abs2(error if request.target is None else error @ request.target.T).mean(axis=1)
    return {
        point: (squares[rows].mean(), is_stopped or not is_finite[rows].all())
        for point, rows in one.scored.items()
    }
