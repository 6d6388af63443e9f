"""Where a few failed or late draws may set the mean, which a large-system result leaves out.

A cheap screen finds such points. There the estimator is run on draws of the model, and its mean
error replaces the prediction if it is clearly larger.
"""

import copy
import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..errors import ConvergenceWarning
from ..fields import Array, abs2
from ..matrices import Fixed
from ..state_evolution.channel import Channel
from ..state_evolution.linear_steps import LinearStep
from ..state_evolution.recursion import fixed_point
from .request import Errors, Request, decibels

# A fixed point is fragile if a draw this many standard deviations harder raises w this far.
_HARDER, _FRAGILE_DB = 3.0, 3.5
# A learning curve is steep if it loses this much in all, in iterations that each lose this much.
_DESCENT_DB, _STEP_DB = 20.0, 2.5
_CONTRADICTION_DB = 0.5
_FEWEST_TRIALS, _MOST_TRIALS, _LEARNING_TRIALS = 50, 200, 400
_MOST_LEVELS = 8
# Multiplications, roughly, in products with a vector and with a matrix: about ten seconds of each.
_VECTOR_WORK, _MATRIX_WORK = 2e10, 2e11
_TYPICAL_ITERATIONS = 100
# What any iteration of SBL costs, in the same unit.
_OVERHEAD = 1e7


class _Trials(NamedTuple):
    """Means over draws: by iteration, with their standard errors, and at the last iteration."""

    mse: Array
    stderr: Array
    per_component: Array


def checked_fixed_point(
    request: Request, limit: Errors, method: str, channel: Channel, step: LinearStep
) -> Errors:
    """The error of matched message passing, with its fragile points put to trial."""
    model = request.model
    passes = model.snapshots * (request.iterations or _TYPICAL_ITERATIONS)
    if not isinstance(model.matrix, Fixed):
        passes += min(model.n, model.m) // 4  # an SVD for each draw
    work = 4.0 * model.n * model.m * passes
    if request.trusts_limit or (_FEWEST_TRIALS * work > 5 * _VECTOR_WORK and not request.samples):
        return limit
    fragile = np.flatnonzero(_is_fragile(request, channel, step))
    if not fragile.size:
        return limit
    count = request.samples or int(np.clip(_VECTOR_WORK / work, _FEWEST_TRIALS, _MOST_TRIALS))
    fragile = fragile[np.argsort(request.noise_var[fragile])]
    tried = np.unique(np.linspace(0, len(fragile) - 1, _MOST_LEVELS).round().astype(int))
    runs = [_run(request, method, point, count, request.iterations) for point in fragile[tried]]
    if request.detailed:
        return _replaced(limit, runs[0]) if _contradicts(runs[0].mse, _history(limit)) else limit

    # Every level sees the same draws, so the mean is smooth enough to interpolate.
    levels = np.log(np.maximum(request.noise_var[fragile], 1e-300))
    found = np.log(np.maximum([(run.mse[-1], run.stderr[-1]) for run in runs], 1e-300))
    mse, stderr = (np.exp(np.interp(levels, levels[tried], values)) for values in found.T)
    is_above = decibels(mse, limit.mse[fragile]) > _CONTRADICTION_DB
    return _with_points(limit, fragile[is_above], mse[is_above], stderr[is_above])


def checked_learning_curve(request: Request, limit: Errors, method: str) -> Errors:
    """A learning curve, with any steep descent put to trial if the system is small."""
    if request.trusts_limit or request.samples or limit.history is None:
        return limit
    model, iterations = request.model, len(limit.history)
    work = 3.0 * model.n * model.m * (min(model.n, model.m) + model.snapshots) + _OVERHEAD
    is_small = _LEARNING_TRIALS * iterations * work <= _MATRIX_WORK
    for point, curve in enumerate(limit.history.T):
        falls = decibels(curve[:-1], curve[1:])
        steep = np.flatnonzero(falls > _STEP_DB)
        if falls[steep].sum() < _DESCENT_DB:
            continue
        # Late draws catch up in as many iterations again, but those of a small system can stall.
        window = iterations if is_small else min(2 * (int(steep[-1]) + 2), iterations)
        count = int(min(_MATRIX_WORK / (work * window), _LEARNING_TRIALS))
        if count < _FEWEST_TRIALS or (window < iterations and not request.detailed):
            continue
        run = _run(request, method, point, count, window)
        if request.detailed and _contradicts(run.mse, curve[:window]):
            return _replaced(limit, run)
        if _contradicts(run.mse[-1], curve[window - 1]):
            limit = _with_points(limit, np.array([point]), run.mse[-1:], run.stderr[-1:])
    return limit


def _is_fragile(request: Request, channel: Channel, step: LinearStep) -> Array:
    """The share ``mmse / w`` of components in use scatters between draws like a binomial one."""
    m, harder = request.model.m, copy.copy(channel)

    def mmse(w: Array) -> Array:
        error = channel.mmse(w)
        return error + _HARDER * np.sqrt(error / m) * np.sqrt(np.maximum(w - error, 0))

    harder.mmse = mmse  # type: ignore[method-assign]
    return decibels(fixed_point(harder, step), fixed_point(channel, step)) > _FRAGILE_DB


def _contradicts(found: Array, predicted: Array) -> bool:
    return bool((decibels(found, predicted) > _CONTRADICTION_DB).any())


def _history(errors: Errors) -> Array:
    return errors.mse if errors.history is None else errors.history[:, 0]


def _replaced(limit: Errors, run: _Trials) -> Errors:
    """One point, with the iterations that were run taken from the trials."""
    errors, length = replace(limit, kind="average"), len(run.mse)
    if limit.history is not None:
        history = limit.history.copy()
        stderr = 0 * history if limit.history_stderr is None else limit.history_stderr.copy()
        history[:length, 0], stderr[:length, 0] = run.mse, run.stderr
        errors = replace(errors, history=history, history_stderr=stderr)
        if length < len(history):
            return errors
    return replace(
        errors, mse=run.mse[-1:], stderr=run.stderr[-1:], per_component=run.per_component
    )


def _with_points(limit: Errors, points: Array, mse: Array, stderr: Array) -> Errors:
    """A curve, with some of its points taken from trials."""
    if not points.size:
        return limit
    kinds, means = np.full(len(limit.mse), limit.kind, object), limit.mse.copy()
    spreads = 0 * means if limit.stderr is None else limit.stderr.copy()
    kinds[points], means[points], spreads[points] = "average", mse, stderr
    return replace(limit, mse=means, stderr=spreads, kind=kinds)


def _run(request: Request, method: str, point: int, count: int, iterations: int | None) -> _Trials:
    """Run the estimator as ``simulate`` does, but on other draws."""
    from ..algorithms import PreparedMatrix, solve

    model, target, rng = request.model, request.target, np.random.default_rng(request.seed)
    told = _told(request, method, point)
    if iterations:
        told |= {"max_iter": iterations, "tol": 0, "damping": 1.0, "keep_history": True}
    noise_cov = None if model.noise_shape.is_flat else model.noise_shape.values
    prepared, curves, last = None, [], np.zeros(())
    for _ in range(count):
        A, x, unit_noise = model.sample_parts(rng)
        if prepared is None or not isinstance(model.matrix, Fixed):
            prepared = PreparedMatrix(A, noise_cov=noise_cov)
        y = model.observe(A @ x, unit_noise, request.noise_var[point], rng)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            estimate = solve(prepared, y, method, **told)
        misses = np.reshape([*(estimate.history or [estimate.mean])], (-1, *x.shape)) - x
        errors = abs2(misses if target is None else target @ misses).mean(axis=2)
        curves.append(np.pad(errors.mean(axis=1), (0, (iterations or 1) - len(errors)), "edge"))
        last = last + errors[-1] / count
    return _Trials(np.mean(curves, axis=0), np.std(curves, axis=0, ddof=1) / count**0.5, last)


def _told(request: Request, method: str, point: int) -> dict[str, Any]:
    """SBL takes an assumed prior, and an assumed noise that it learns, as its start."""
    assumed, is_sbl = request.assumed, method.endswith("-sbl")
    told: dict[str, Any] = {"field": request.model.field, "learn": request.learn}
    if assumed or not is_sbl:
        told["prior"] = (assumed or request.model).prior
    if assumed and is_sbl:
        told["learn"] |= {"prior"}
    if assumed or "noise_var" not in request.learn:
        told["noise_var"] = request.believed_noise_var[point]
    return told
