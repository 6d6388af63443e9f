"""The route for coherent dictionaries: find the best support, then average over its rivals."""

from dataclasses import replace
from functools import partial

import numpy as np

from sbltheory.fields import KAPPA, Array, abs2
from sbltheory.numerics.svd import thin_svd
from sbltheory.priors import BernoulliGaussian

from ..gram import GramRows
from ..problem import Fit, Problem
from ..progress import tick
from .averaging import average, log_evidence_near
from .candidate import Candidate
from .levels import fit_levels
from .screening import screen
from .supports import Support, SupportModel

# The Gram matrix of a support resolves no smaller a share of a column's energy.
_LEAST_RIDGE = 1e-13
_FIRST_RIDGE = 1e-2
_LEAST_GAIN = 1e-6
_ROUNDS = 8
_CLEAR = 2
# Growing from nothing helps with a few atoms, and takes too long with many.
_MOST_GROWN = 60
_MOST_REGROWN, _POOL = 20, 200
# Each support of k columns costs k² m operations, and a search visits hundreds.
_MOST_WORK = 2e10


def search(problem: Problem, hint: Fit | None) -> Candidate:
    """For a learned prior, or a given Bernoulli-Gaussian one. ``hint`` suggests one more start."""
    prior, matrix = problem.held_prior, problem.matrix
    unit = matrix.unit_columns
    scaled = unit if prior is None else matrix.scaled(np.sqrt(prior.variances) * (unit.scales > 0))
    B, kappa = scaled.entries, KAPPA[problem.field]
    energies = abs2(B).sum(axis=0)
    noise_var = problem.held_noise_var
    if noise_var is not None:
        noise_var = max(noise_var, _LEAST_RIDGE * abs2(problem.y).sum() / problem.y.shape[1])
        problem = replace(problem, given_noise_var=noise_var)
    costs = _size_costs(scaled.m, prior)
    model = SupportModel(B, problem.y, kappa, energies, costs, _FIRST_RIDGE, noise_var, GramRows(B))

    screened = screen(B / np.sqrt(energies), problem.y, kappa, noise_var)
    if len(screened) ** 2 * scaled.m > _MOST_WORK:
        # The screened support can still show that x is dense.
        unsettled = Support(_with_levels(problem, model, screened), screened)
        return Candidate(-unsettled.cost, partial(_refuse, len(screened), scaled.m))
    starts = [screened, screened[:0]] if 0 < len(screened) <= _MOST_GROWN else [screened]
    if hint is not None:
        is_clear = abs2(hint.mean).sum(axis=1) > _CLEAR * hint.variance.sum(axis=1)
        if 0 < np.count_nonzero(is_clear) < scaled.n:
            starts.append(np.flatnonzero(is_clear[scaled.kept]))
    best = min((_settle(problem, model, start) for start in starts), key=lambda found: found.cost)
    if 2 <= best.size <= min(_MOST_REGROWN, scaled.m - 2):
        regrown = _settle(problem, best.model, _regrow_in_pairs(best))
        best = regrown if regrown.cost < best.cost else best

    def fit() -> Fit:
        mean, variance, noise_var, visited = average(best)
        return Fit(
            scaled.expand(mean),
            scaled.expand(variance, 2),
            iterations=visited,
            noise_var=noise_var,
            route="search",
        )

    return Candidate(log_evidence_near(best), fit)


def _refuse(k: int, m: int) -> Fit:
    raise ValueError(
        f"A needs a search over supports, and for k = {k:,} of m = {m:,} columns, k² m is over the "
        f'limit of {_MOST_WORK:g}; solve it in parts, or use "lasso" or "omp"'
    )


def _size_costs(m: int, prior: object) -> Array:
    """Without a prior, every size is equally likely."""
    from scipy.special import gammaln, xlog1py

    k = np.arange(m + 1)
    if isinstance(prior, BernoulliGaussian):
        costs = -k * np.log(prior.rate) - xlog1py(m - k, -prior.rate)
    else:
        costs = gammaln(m + 2) - gammaln(k + 1) - gammaln(m - k + 1)
    return np.append(costs, np.inf)


def _settle(problem: Problem, model: SupportModel, indices: Array) -> Support:
    """Fit the levels to the support and the support to the levels, in turn."""
    for _ in range(_ROUNDS):
        model = _with_levels(problem, model, indices)
        found = _descend(Support(model, indices))
        if np.array_equal(found.indices, indices):
            break
        indices = found.indices
    return found


def _with_levels(problem: Problem, model: SupportModel, indices: Array) -> SupportModel:
    least = _LEAST_RIDGE * model.energies.max()
    svd = thin_svd(model.B[:, indices]) if len(indices) else None
    if problem.held_prior is not None:
        noise_var = problem.held_noise_var
        if noise_var is None:
            noise_var = fit_levels(problem, svd, 1.0).noise_var if svd else abs2(model.y).mean()
        return replace(model, ridge=max(noise_var, least), noise_var=max(noise_var, least))
    if svd:
        signal_var, noise_var, *_ = fit_levels(problem, svd)
        return replace(model, ridge=float(np.clip(noise_var / signal_var, least, 1)))
    return model


def _regrow_in_pairs(found: Support) -> Array:
    """Two like columns with opposite signs fit well together and badly alone.

    Single moves miss them, and use several others instead, near whose span the two then lie.
    """
    model = found.model
    pool = np.argsort(found.outside[1] / model.energies)[:_POOL]
    indices = pool[:0]
    while len(indices) < found.size:
        indices = np.sort(np.append(indices, Support(model, indices).best_pair(pool)))
    return indices


def _descend(support: Support) -> Support:
    """Take the best add or drop, or else the best swap, for as long as one helps."""
    while True:
        tick()
        goal = support.cost - _LEAST_GAIN
        costs = support.flip_costs if support.flip_costs.min() < goal else support.move_costs
        if not costs.min() < goal:
            return support
        moved = Support(support.model, support.after(int(costs.argmin())))
        if not moved.cost < goal:
            return support
        support = moved
