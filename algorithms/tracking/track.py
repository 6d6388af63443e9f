"""The entry point of the trackers, for a whole record."""

import math
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sbltheory import checks
from sbltheory.errors import ConvergenceWarning
from sbltheory.fields import Array, Field
from sbltheory.matrices import KroneckerProduct
from sbltheory.priors import Prior

from ..estimate import Status
from .autoregression import Dynamics, estimate
from .exact.moments import log_density, moments
from .inputs import given_model, lag_of, series
from .limits import require_lag
from .online.engine import Engine
from .product import ProductRows
from .result import Track
from .stage import Sensor, observed
from .table import TRACKERS

Estimates = tuple[Array, Array, float]


def track(
    A: ArrayLike | KroneckerProduct,
    Y: ArrayLike,
    method: str = "auto",
    *,
    prior: Prior | None = None,
    correlation: ArrayLike | None = None,
    noise_var: float | None = None,
    lag: int | None = 0,
    learn: str | Iterable[str] | None = None,
    field: Field | None = None,
    **options: Any,
) -> Track:
    """Estimate every x_t from ``y_t = A_t x_t + v_t``, with ``x_t = correlation x_{t−1} + w_t``.

    What is passed is held fixed unless ``learn`` names it; the rest is learned.

    Parameters
    ----------
    A, Y
        Shapes (n, m) or (T, n, m), and (T, n). NaN in Y marks a missing value. ``"dar-sbl"`` takes
        a ``KroneckerProduct`` without forming it.
    method
        One of ``TRACKERS``.
    prior
        The stationary law of x. Only its covariance is used.
    correlation
        One number or one per component, real or complex, at most 1 in magnitude.
    lag
        Row t of the result uses the data up to step ``t + lag``. So 0 filters, a negative lag
        forecasts, and None smooths fully.

    Examples
    --------
    >>> from sbltheory.priors import Gaussian
    >>> told = {"prior": Gaussian([1, 0]), "correlation": 0.5, "noise_var": 1}
    >>> track([[1, 1]], [[1], [2]], "kalman", lag=None, **told).mean.round(4)
    array([[0.7333, 0.    ],
           [1.0667, 0.    ]])
    """
    entry, lag = TRACKERS[checks.choice("method", method, TRACKERS)], lag_of(lag)
    if isinstance(A, KroneckerProduct) and not entry.only_multiplies:
        if math.prod(A.shape) > checks.MAX_DENSE_ENTRIES:
            raise ValueError(
                f'"{method}" would form this {A.shape[0]:,} by {A.shape[1]:,} product, over the '
                f'limit of {checks.MAX_DENSE_ENTRIES:,} entries; "dar-sbl" does not form it'
            )
        A = A.array
    is_factored = isinstance(A, KroneckerProduct)
    matrices: Any = A if is_factored else checks.array("A", A, [2, 3])
    n, m = matrices.shape[-2:]
    steps = len(matrices) if len(matrices.shape) == 3 else None
    data = series(Y, n, steps, f"A of shape {matrices.shape}")
    complex_inputs = {"A": np.iscomplexobj(matrices), "Y": np.iscomplexobj(data)}
    given = given_model(m, prior, correlation, noise_var, learn, field, **complex_inputs)
    entry.check(method, given, options)
    if entry.smooths == "never" and (lag is None or lag > 0):
        raise ValueError(f'"{method}" cannot smooth; lag must be 0 or negative')
    checks.dense_size("the estimates", (len(data), m))
    if steps and (matrices[-1] == matrices[0]).all() and (matrices == matrices[0]).all():
        matrices = matrices[0]
    data = data.astype(given.dtype)
    if is_factored:
        matrices = ProductRows([F.astype(given.dtype) for F in matrices.factors], np.ones(n, bool))
    else:
        matrices = np.ascontiguousarray(matrices, given.dtype)

    status: Status = "converged"
    iterations, route, dynamics = 1, None, None
    if entry.fit:
        dynamics, status, iterations = entry.fit(given, matrices, data, **options)
    elif entry.smooths == "exactly" or (method == "auto" and not given.learns):
        dynamics = given.dynamics()
    if dynamics is not None:
        mean, variance, evidence = estimate(dynamics, matrices, data, lag, given.field)
    else:
        assert entry.start is not None
        in_hindsight = lag is None and entry.smooths == "in hindsight"
        reach = 0 if in_hindsight else len(data) - 1 if lag is None else min(lag, len(data) - 1)
        require_lag(len(data), max(reach, 0), m, is_diagonal=entry.smooths == "by its chain")
        if in_hindsight:
            what = f"full smoothing of {len(data):,} steps of {m:,} states"
            checks.work(what, len(data) * float(m) ** 3, 'use lag=0 or 1, or "dar-sbl"')
        engine = entry.start(given, max(reach, 0), **options)
        path: list[Dynamics | None] | None = [] if in_hindsight else None
        mean, variance, evidence = _run(engine, matrices, data, reach, path)
        dynamics, route = engine.dynamics, engine.route
        if path is not None and dynamics is not None:
            mean, variance, evidence = _hindsight(path, dynamics, matrices, data, given.field)
    if not np.isfinite(mean).all():
        status = "diverged"
    if status != "converged":
        message = f'{method} stopped with status "{status}" after {iterations} passes'
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    learned = (None, None, None)
    powers, f, noise = (
        (dynamics.powers.copy(), dynamics.correlation, dynamics.noise_var) if dynamics else learned
    )
    return Track(
        mean,
        variance,
        powers,
        f,
        noise,
        evidence,
        method,
        given.field,
        lag,
        status,
        iterations,
        route,
    )


def _run(
    engine: Engine, A: Array, Y: Array, lag: int, path: list[Dynamics | None] | None
) -> Estimates:
    count, m, evidence = len(Y), A.shape[-1], 0.0
    mean, variance = np.empty((count, m), Y.dtype), np.empty((count, m))
    mean[: max(-lag, 0)], variance[: max(-lag, 0)] = engine.ignorance()
    seen = ~np.isnan(Y)
    for t, is_whole in enumerate(np.asarray(seen.all(axis=1))):
        matrix = A if A.ndim == 2 else A[t]
        rows = (matrix, Y[t]) if is_whole else (matrix[seen[t]], Y[t, seen[t]])
        evidence += engine.push(*rows)
        if path is not None:
            path.append(engine.dynamics)
        if lag < 0:
            if t - lag < count:
                mean[t - lag], variance[t - lag] = engine.forecast(-lag)
        elif t == count - 1:
            for age, belief in enumerate(engine.beliefs(lag)):
                mean[t - age], variance[t - age] = belief
        elif t >= lag:
            mean[t - lag], variance[t - lag] = engine.belief(lag)
    return mean, variance, float(evidence)


def _hindsight(
    path: list[Dynamics | None], last: Dynamics, A: Array, Y: Array, field: Field
) -> Estimates:
    """Smooth with the last parameters or, if the data prefer it, with those held at each step."""
    settled = estimate(last, A, Y, None, field)
    first = next(dynamics for dynamics in path if dynamics is not None)
    stages = []
    for t, y in enumerate(Y):
        held = (path[t - 1] if t else None) or first
        sensor = Sensor(A if A.ndim == 2 else A[t], np.full(len(y), held.noise_var))
        stages.append(observed(held.motion(first=not t), sensor, y))
    start = np.zeros((A.shape[-1], 1), Y.dtype)
    forward = moments(stages, start, 0)
    evidence = log_density(forward.whites, forward.log_dets, field)
    if not evidence > settled[2]:
        return settled
    found = moments(stages, start, None)
    return found.mean[..., 0], found.variance, evidence
