"""``auto``: which route to take."""

from dataclasses import replace

import numpy as np

from sbltheory.fields import abs2
from sbltheory.priors import BernoulliGaussian, Gaussian, Prior

from ..known_prior.gvamp import gvamp
from ..loop import Schedule, energy
from ..problem import Fit, Problem
from .candidate import Candidate
from .coherence import is_coherent, likeness
from .linear import best_linear, ridge
from .passing import LearningVAMP
from .search import search
from .symbols import by_sequences

MAX_ITER, TOL = 300, 1e-2
# Under these sizes, message passing is too far from its limit to go unchallenged, or to be tried.
_SMALL, _TINY = 64, 12
# Where no other route can check VAMP, these correlations are too much for most columns, or any.
_TYPICAL_COHERENCE_LIMIT, _TWINS = 0.5, 0.9
# A fit that is not clearly sparse leaves its noise in doubt, and its evidence this much too high.
_DOUBT_NATS = 2
_MOST_FACTORISATIONS = 60
_CHANCE_EXCESS = 1.5
# An operator up to this size is made dense for the routes that need its entries.
_SEARCHABLE_ENTRIES = 2**25


def auto(problem: Problem, schedule: Schedule) -> Fit:
    """Message passing where it suits the matrix, and otherwise the likeliest of the routes."""
    matrix, prior = problem.matrix, problem.held_prior
    if prior is not None:
        fit = _with_prior(problem, schedule)
    elif not (matrix.is_zero or problem.y.any()) and _is_noise_known(problem):
        fit = ridge(problem).fit()
    elif matrix.is_zero or not problem.y.any():
        nothing = np.zeros((matrix.m, problem.y.shape[1]))
        noise_var = float(abs2(problem.y).mean())
        fit = Fit(nothing.astype(problem.y.dtype), nothing, noise_var=noise_var, route="empty")
    else:
        fit = _without_prior(problem, schedule)
    if "noise_var" not in problem.learn:
        fit = replace(fit, noise_var=None)
    if schedule.keep_history and fit.history is None:
        fit = replace(fit, history=[fit.mean])
    return fit if fit.route == "lmmse" else _with_unseen_components(problem, fit)


def learned_noise(problem: Problem) -> float:
    """A noise variance for the methods with a variance per component, which explain noise away."""
    noise_var = auto(problem, Schedule(MAX_ITER, TOL)).noise_var
    assert noise_var is not None
    return noise_var


def _without_prior(problem: Problem, schedule: Schedule) -> Fit:
    B, candidates, hint = problem.matrix.unit_columns, [], None
    if min(B.n, B.m) >= _TINY or not _has_entries(problem):
        fit, holds, log_evidence, is_sparse = LearningVAMP(problem).solve(schedule)
        if _is_final(problem, schedule, fit, holds):
            if holds and not is_sparse and _has_entries(problem):
                dense = ridge(problem)
                return dense.fit() if dense.log_evidence > log_evidence - _DOUBT_NATS else fit
            return _flagged(problem, fit, holds)
        if holds:
            candidates.append(Candidate(log_evidence, lambda: fit))
            hint = fit
    candidates += [search(problem, hint), ridge(problem)]
    return max(candidates, key=lambda candidate: candidate.log_evidence).fit()


def _with_prior(problem: Problem, schedule: Schedule) -> Fit:
    matrix, prior = problem.matrix, problem.prior
    is_blind = matrix.is_zero or not np.any(prior.covariance.diagonal * matrix.column_energies)
    if is_blind or not prior.covariance.is_diagonal:
        return best_linear(problem, schedule)
    if _is_gaussian(prior):
        if matrix.unit_columns.uses_entries:
            return best_linear(problem, schedule)
        # The fixed point is the exact LMMSE mean, so it is worth reaching closely.
        schedule = replace(schedule, tol=schedule.tol**2)
    fit, holds, *_ = LearningVAMP(problem).solve(schedule)
    if _is_final(problem, schedule, fit, holds):
        return _flagged(problem, fit, holds)
    if isinstance(prior, BernoulliGaussian) and prior.rate < 1 and problem.y.any():
        return search(problem, fit if holds else None).fit()
    fit = fit if holds else best_linear(problem, schedule)
    if not matrix.unit_columns.uses_entries:
        return fit
    told = replace(problem, given_noise_var=fit.noise_var)
    return by_sequences(told) or _by_exact_cavities(told, schedule, fit)


def _by_exact_cavities(problem: Problem, schedule: Schedule, rival: Fit) -> Fit:
    """Expectation propagation, which assumes nothing of A, unless it fails or fits y worse."""
    limited = replace(schedule, max_iter=min(schedule.max_iter, _MOST_FACTORISATIONS))
    fit = gvamp(problem, limited)
    misfit, rival_misfit = (energy(problem.y - problem.matrix.apply(f.mean)) for f in (fit, rival))
    # A posterior mean leaves a residual of at most the noise, which a linear one can undercut.
    allowed = _CHANCE_EXCESS * problem.y.size * problem.working_noise_var
    if rival.route == "vamp":
        allowed = _CHANCE_EXCESS * rival_misfit
    if fit.status != "converged" or misfit > allowed:
        return rival
    return replace(fit, noise_var=rival.noise_var, route="gvamp")


def _is_gaussian(prior: Prior | None) -> bool:
    return isinstance(prior, Gaussian) or (isinstance(prior, BernoulliGaussian) and prior.rate == 1)


def _is_noise_known(problem: Problem) -> bool:
    """Whether it gives a scale for the error bars, and they can be computed."""
    return "noise_var" not in problem.learn and problem.noise_var > 0 and _has_entries(problem)


def _has_entries(problem: Problem) -> bool:
    return problem.matrix.is_dense or problem.matrix.n * problem.matrix.m <= _SEARCHABLE_ENTRIES


def _is_final(problem: Problem, schedule: Schedule, fit: Fit, holds: bool) -> bool:
    """Whether there is no need, no way or no leave to try another route."""
    B = problem.matrix.unit_columns
    if not _has_entries(problem) or (fit.status == "max_iter" and schedule.max_iter < MAX_ITER):
        return True
    return holds and min(B.n, B.m) >= _SMALL and not is_coherent(problem, fit.mean)


def _flagged(problem: Problem, fit: Fit, holds: bool) -> Fit:
    """A steady result whose error bars cannot be believed is not a converged one."""
    if not (_has_entries(problem) or _is_gaussian(problem.held_prior)):
        overlaps = likeness(problem, fit.mean)
        if np.median(overlaps) > _TYPICAL_COHERENCE_LIMIT or overlaps.max() > _TWINS:
            cause = (
                f"columns of A have correlations of {overlaps.max():.2f}, so message passing may "
                f"be far off, and other routes take at most {_SEARCHABLE_ENTRIES:,} entries of an "
                'operator; solve it in parts, pass an array, or use "lasso"'
            )
            return _failed(fit, cause)
    if fit.status == "converged" and not holds:
        return _failed(fit, "the residual contradicts the error bars")
    return fit


def _failed(fit: Fit, cause: str) -> Fit:
    return replace(fit, status="diverged" if fit.status == "converged" else fit.status, cause=cause)


def _with_unseen_components(problem: Problem, fit: Fit) -> Fit:
    """A zero column keeps its prior; a learned prior is that of the average component."""
    unseen, prior = (problem.matrix.column_energies == 0)[:, None], problem.held_prior
    if prior is not None:
        return replace(
            fit,
            mean=np.where(unseen, prior.mean[..., None], fit.mean),
            variance=np.where(unseen, prior.covariance.diagonal[..., None], fit.variance),
        )
    moments = abs2(fit.mean) + fit.variance
    typical = moments.sum(axis=0) / max(np.count_nonzero(~unseen), 1)
    variance = np.where(unseen, typical, fit.variance)
    return replace(fit, variance=variance, prior_variances=(abs2(fit.mean) + variance).mean(axis=1))
