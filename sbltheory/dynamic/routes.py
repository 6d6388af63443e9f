"""The routes to a tracking error: a large-system limit, all supports, or sampled matrices."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..equivalents.families import linear_step
from ..errors import ConvergenceError
from ..fields import Array, abs2
from ..matrices import IID, Fixed
from ..prediction.averaging import all_supports, average
from ..prediction.oracle import size_proposal
from ..prediction.request import Errors, Kind
from ..priors import BernoulliGaussian
from ..state_evolution.channel import GaussianChannel
from ..state_evolution.recursion import fixed_point
from .large_system import Components, limit_errors
from .mismatch import STEP_OVERHEAD, LinearTracker
from .model import DynamicModel, Record
from .modes import Modes
from .queries import Query
from .task import Task, chain_of

# With fewer rows and fewer active components than this, matrices are sampled instead.
_LARGE = 64
_MOST_ENUMERATED = 128
# A sampled record gives this many readings of the steady state.
_READINGS = 16


def tracking_errors(task: Task) -> Errors:
    """By the first route that applies."""
    matrix = task.model.matrix
    found = _enumerated(task, matrix.array) if isinstance(matrix, Fixed | Record) else _limit(task)
    return found or _sampled(task)


def _limit(task: Task) -> Errors | None:
    model, static, target = task.model, task.model.static, task.request.target
    prior = model.prior
    rate = prior.rate if task.is_sparse else 1.0
    variances = np.broadcast_to(prior.variances * (prior.rate / rate), model.m)
    active = (
        rate * (variances / variances.max()).sum() ** 2 / abs2(variances / variances.max()).sum()
    )
    if task.request.samples or max(model.n, active) < _LARGE or not prior.covariance.is_diagonal:
        return None

    def finished(errors: Array, kind_of: Array, kind: Kind) -> Errors:
        entries = rate * task.at_points(errors)[:, kind_of]
        return task.result(entries if target is None else entries @ abs2(target).T, kind)

    columns = model.matrix.column_covariance
    if task.modes and columns.is_flat and linear_step(static, np.ones(1), np.array([model.n])):
        distinct, kind_of = np.unique(variances, return_inverse=True)

        def mixed(modes: Modes) -> Array:
            noise = np.outer(task.noise_var, 1 / modes.levels)
            step = linear_step(static, noise.ravel(), np.full(noise.size, model.n))
            assert step is not None
            channel = GaussianChannel(variances, rate)
            own = fixed_point(channel, step.scaled(columns.diagonal.mean()))
            errors = [distinct / (1 + distinct / w[:, None]) for w in own.reshape(noise.shape)]
            return modes.weights @ np.array(errors) + np.outer(modes.rest, distinct)

        return finished(task.over_modes(mixed), kind_of, "limit")

    is_naive = task.is_diagonal and task.believed is model and not model.matrix_correlation
    if (
        isinstance(model.matrix, IID)
        and (task.is_matched or is_naive)
        and not model.autocorrelation
    ):
        parts = Components.of(model.correlation, variances, rate, model.n)
        with contextlib.suppress(ConvergenceError):  # sampling has no limit on the horizon
            share = model.matrix_correlation
            errors = limit_errors(parts, task.noise_var, task.queries, share, is_diagonal=is_naive)
            return finished(errors, parts.kind_of, "heuristic")
    return None


def _enumerated(task: Task, A: Array) -> Errors | None:
    prior, m = task.model.prior, task.model.m
    supports: list[tuple[float, Array | None]] = [(1.0, None)]
    if task.is_sparse and isinstance(prior, BernoulliGaussian):
        law = prior.support_size_law(m)
        sizes = np.flatnonzero(law)
        listed = all_supports(m, sizes, law[sizes], _MOST_ENUMERATED)
        if listed is None:
            return None
        supports = [(chance, np.isin(np.arange(m), members)) for chance, members in listed]
    both = sum(share * task.exact(A, support, task.queries) for share, support in supports)
    actual, *reported = map(task.at_points, np.asarray(both))
    return task.result(actual, "exact", *reported)


def memory_of(
    model: DynamicModel, noise_var: float, seed: int, support: Array | None = None
) -> int:
    """The steps that the model's Kalman filter needs to settle, on one draw of the matrices."""
    rng = np.random.default_rng(seed)
    chain = chain_of(model, support)
    kept = np.flatnonzero(chain.variances)

    def matrices() -> Iterator[Array]:
        A, share = model.static.sample_matrix(rng), model.matrix_correlation
        while True:
            yield A[:, kept]
            if share < 1:
                A = share * A + math.sqrt(1 - share**2) * model.static.sample_matrix(rng)

    return LinearTracker(chain.subset(kept), noise_var, is_diagonal=False).memory(matrices())


def _readings(task: Task) -> list[list[Query]]:
    """For each query, those that a sampled record answers in its place."""
    model, seed = task.model, task.request.seed
    if model.is_constant or not task.is_steady:
        return [[query] for query in task.queries]
    support = None
    if task.is_sparse:
        rng, variances = (
            np.random.default_rng(seed),
            np.broadcast_to(model.prior.variances, model.m),
        )
        count = math.ceil(model.m * model.prior.rate + 2 * (model.m * model.prior.rate) ** 0.5)
        support = np.isin(np.arange(model.m), rng.permutation(np.flatnonzero(variances))[:count])
    levels = task.believed_noise_var[[0, -1]]
    memory = max(memory_of(task.believed, noise, seed, support) for noise in set(levels))
    starts = memory + math.ceil(memory / 8) * np.arange(_READINGS)

    def readings(lag: float) -> list[Query]:
        if math.isinf(lag):
            end = int(starts[-1]) + memory
            return [Query(end, end - int(start)) for start in starts]
        return [Query(int(start + max(lag, 0)), lag) for start in starts]

    return [readings(q.lag) if math.isinf(q.steps) else [q] for q in task.queries]


def _sampled(task: Task) -> Errors:
    model, prior = task.model, task.model.prior
    readings = _readings(task)
    queries = task.queries if model.is_constant else sorted(set().union(*readings))
    place = {query: k for k, query in enumerate(queries)}
    picks = [[place[query] for query in group] for group in readings]
    steps = 1 if model.is_constant else queries[-1].steps
    variances = np.broadcast_to(prior.variances, model.m)
    law, proposal = np.ones(1), np.ones(1)
    if task.is_sparse and isinstance(prior, BernoulliGaussian):
        law = prior.support_size_law(model.m)
        energy = model.static.signal_energy / (model.m * prior.rate) or 1.0
        proposal = size_proposal(law, model.n, task.noise_var / energy)
    sums = np.zeros((2 - task.is_matched, len(task.points)))

    def sample(rng: np.random.Generator) -> tuple[Array, Array]:
        support, weight, control = None, 1.0, 1.0
        if task.is_sparse:
            size = rng.choice(len(law), p=proposal)
            support, weight = rng.permutation(model.m) < size, law[size] / proposal[size]
            control = variances @ support / (prior.rate * variances.sum())
        found = weight * task.exact(model.sample_matrices(rng, steps), support, queries)
        found = np.stack([found[:, :, pick].mean(axis=2) for pick in picks], axis=2)
        at_points = np.array([task.at_points(part) for part in found])
        sums[:] += at_points.mean(axis=2)
        return at_points[0], np.array(weight * control)

    size = model.m * (prior.rate if task.is_sparse else 1)
    passes = 1 if task.modes else len(task.noise_var) * max(steps, 50)
    passes *= 1 if task.is_matched else 4
    work = passes * (4 * size**2 * (size + model.n) + STEP_OVERHEAD)
    work += 100 * steps * model.n * model.m
    found = average(task.request, sample, np.ones(()), least=32 if task.is_sparse else 8, work=work)
    if not task.is_matched:
        found = replace(found, reported_mse=found.mse * sums[1] / np.where(sums[0], sums[0], 1))
    return task.with_history(found)
