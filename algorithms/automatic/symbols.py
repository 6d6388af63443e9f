"""The posterior of a few symbols from a finite alphabet, summed over their likeliest sequences.

Message passing settles on one sequence and is sure of it, even where a rival fits y as well.
"""

import numpy as np

from sbltheory.fields import KAPPA, Array, abs2, adjoint
from sbltheory.priors import Constellation

from ..problem import Fit, Problem
from ..progress import tick

_MOST_SYMBOLS, _MOST_POINTS, _PATHS = 64, 64, 1024
_NEGLIGIBLE_NATS = 20
# The probability that the search may leave out, and the deviations by which the fit may miss y.
_MOST_LOST, _MOST_DEVIATIONS = 0.05, 5


def by_sequences(problem: Problem) -> Fit | None:
    """None if the prior is no small alphabet, or if y leaves too many sequences open."""
    prior, m, noise_var = problem.prior, problem.matrix.m, problem.working_noise_var
    if not isinstance(prior, Constellation) or m > _MOST_SYMBOLS:
        return None
    chances, points, _ = prior.components(problem.field, 1)
    # With fewer rows than symbols, a wrong sequence fits y if the noise was guessed too low.
    if len(points) > _MOST_POINTS or (problem.held_noise_var is None and problem.matrix.n < m):
        return None
    scales, kappa = np.sqrt(np.full(m, prior.variances)), KAPPA[problem.field]
    # With a Gaussian stand-in for the symbols not yet chosen, partial sequences can be compared.
    stacked = np.vstack([problem.matrix.whitened * (scales / np.sqrt(noise_var)), np.eye(m)])
    # The search starts from the last column, so the clearest symbols go there.
    order = np.argsort(-abs2(np.linalg.pinv(stacked)).sum(axis=1))
    basis, triangle = np.linalg.qr(stacked[:, order])
    targets = adjoint(basis[:-m]) @ problem.y / np.sqrt(noise_var)
    own_costs = -np.log(chances) - kappa * abs2(points)
    mean = np.zeros(targets.shape, np.result_type(targets, points))
    variance = np.zeros(targets.shape)
    for snapshot, target in enumerate(targets.T):
        tick()
        paths, costs, lost = _likeliest(triangle, target, points, own_costs, kappa)
        residual = (
            problem.y[:, snapshot] / np.sqrt(noise_var)
            - stacked[:-m, order] @ paths[costs.argmin()]
        )
        excess = (abs2(residual).mean() - 1) * np.sqrt(kappa * len(residual))
        if lost > _MOST_LOST or (excess > _MOST_DEVIATIONS and len(points) ** m > _PATHS):
            return None
        weights = np.exp(-costs) / np.exp(-costs).sum()
        mean[order, snapshot] = centre = weights @ paths
        variance[order, snapshot] = weights @ abs2(paths - centre)
    column = scales[:, None]
    return Fit(column * mean, column**2 * variance, noise_var=problem.noise_var, route="symbols")


def _likeliest(
    triangle: Array, target: Array, points: Array, own_costs: Array, kappa: float
) -> tuple[Array, Array, float]:
    """A beam search from the last symbol to the first.

    Returns the sequences, their costs in nats above the least, and the probability left out.
    """
    paths, costs, lost = np.zeros((1, 0), points.dtype), np.zeros(1), 0.0
    for i in reversed(range(len(target))):
        left = target[i] - paths @ triangle[i, i + 1 :]
        misfits = abs2(left[:, None] - triangle[i, i] * points)
        costs = (costs[:, None] + kappa * misfits + own_costs).ravel()
        costs -= costs.min()
        kept = np.flatnonzero(costs < _NEGLIGIBLE_NATS)
        if len(kept) > _PATHS:
            kept = np.argpartition(costs, _PATHS)[:_PATHS]
            weights = np.exp(-np.minimum(costs, 2 * _NEGLIGIBLE_NATS))
            lost += 1 - weights[kept].sum() / weights.sum()
        parents, choices = np.divmod(kept, len(points))
        paths, costs = np.column_stack([points[choices], paths[parents]]), costs[kept]
    return paths, costs, lost
