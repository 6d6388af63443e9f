"""``fast-sbl``: the best single change of a variance, again and again."""

from dataclasses import replace
from itertools import islice

import numpy as np

from sbltheory.fields import KAPPA, Array, abs2

from ...automatic.routes import learned_noise
from ...gram import GramRows
from ...known_prior.lmmse import exact_posterior
from ...known_prior.scheme import about_mean
from ...loop import Schedule
from ...problem import Fit, Problem
from ...progress import tick
from .moves import Statistics, climb, gains

# The share of the energy of y below which the noise would leave S without correct digits.
_LEAST_NOISE = 1e-11
# A round moves the active columns and this many others, and ends when the rest look better.
_CANDIDATES = 128
_RIVAL_SHARE = 0.5
_MOVES_PER_COLUMN = 4
# Past this inflation of a variance by like columns, the Cholesky factor keeps under ten digits.
_MOST_INFLATION = 1e6


def fast_sbl(problem: Problem, schedule: Schedule) -> Fit:
    """Stop when no change lowers ``yᴴC⁻¹y + ln det C`` by ``tol`` per snapshot."""
    prior = problem.given_prior
    if prior is not None and not prior.covariance.is_diagonal:
        raise ValueError('prior must have independent components for "fast-sbl"; "lmmse" takes any')
    if "noise_var" in problem.learn:
        problem = replace(problem, given_noise_var=learned_noise(problem))
    centre = np.zeros(()) if prior is None else prior.mean
    return about_mean(lambda centred: _fit(centred, schedule), problem, centre)


def _fit(problem: Problem, schedule: Schedule) -> Fit:
    prior, m = problem.given_prior, problem.matrix.m
    variances = np.full(m, 0.0 if prior is None else prior.covariance.diagonal)
    if "prior" in problem.learn and problem.y.any() and not problem.matrix.is_zero:
        fit = _maximise(problem, schedule, variances)
    else:
        variances = np.zeros(m) if "prior" in problem.learn else variances
        fit = replace(exact_posterior(problem, variances), prior_variances=variances)
    history = (fit.history or [fit.mean]) if schedule.keep_history else None
    return replace(fit, history=history, noise_var=problem.noise_var)


def _maximise(problem: Problem, schedule: Schedule, start: Array) -> Fit:
    B, snapshots = problem.matrix.unit_columns, problem.y.shape[1]
    noise_var = max(problem.noise_var, _LEAST_NOISE * abs2(problem.y).sum() / snapshots)
    gram, y = GramRows(B.entries), problem.y / np.sqrt(noise_var)
    p = np.minimum(B.reduce(start[:, None], 2)[:, 0] / noise_var, 1 / _LEAST_NOISE)
    moves = 0
    history: list[Array] = []
    while True:
        statistics = Statistics(gram, y, p)
        gain = gains(p, statistics.S, statistics.Q)[0]
        is_done = not gain.max() > schedule.tol
        if is_done or moves == schedule.max_iter:
            fit = _posterior(problem, statistics, p, noise_var)
            fit = replace(fit, iterations=max(moves, 1), history=history)
            return fit if is_done else replace(fit, status="max_iter")
        promise, inactive = abs2(statistics.Q).sum(axis=0) / statistics.S, np.flatnonzero(p == 0)
        ranked = inactive[np.argsort(-promise[inactive], kind="stable")]
        rival = gain[ranked[_CANDIDATES:]].max(initial=0)
        chosen, H = statistics.block(ranked[:_CANDIDATES])
        block, S, Q = p[chosen], statistics.S[chosen], statistics.Q.take(chosen, axis=1)
        steps = climb(block, S, Q, H, max(schedule.tol, _RIVAL_SHARE * rival))
        with np.errstate(all="ignore"):
            for _ in islice(steps, min(schedule.max_iter - moves, _MOVES_PER_COLUMN * len(chosen))):
                tick()
                moves += 1
                if schedule.keep_history:
                    mean = np.zeros((B.m, snapshots), Q.dtype)
                    mean[chosen] = (block * Q).T * np.sqrt(noise_var)
                    history.append(B.expand(mean))
        p[chosen] = block


def _posterior(problem: Problem, statistics: Statistics, p: Array, noise_var: float) -> Fit:
    """From the factor at hand if that is accurate, since an SVD would add a third to the time."""
    B, y, kappa = problem.matrix.unit_columns, problem.y, KAPPA[problem.field]
    variances = B.expand(p[:, None] * noise_var, 2)[:, 0]
    if noise_var != problem.noise_var or statistics.variances.max(initial=0) > _MOST_INFLATION:
        return replace(exact_posterior(problem, variances), prior_variances=variances)
    mean, variance = np.zeros((B.m, y.shape[1]), statistics.mean.dtype), np.zeros((B.m, 1))
    mean[statistics.active], variance[statistics.active, 0] = statistics.mean, statistics.variances
    log_det = y.shape[1] * problem.matrix.noise_shape.log_det(len(y))
    return Fit(
        B.expand(mean * np.sqrt(noise_var)),
        B.expand(variance * noise_var, 2),
        log_evidence=-kappa
        * (statistics.cost + y.size * np.log(noise_var * np.pi / kappa) + log_det),
        prior_variances=variances,
    )
