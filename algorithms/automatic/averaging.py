"""The posterior over supports, explored from the best one."""

from dataclasses import dataclass

import numpy as np

from sbltheory.fields import Array, abs2

from ..progress import tick
from .supports import Support

_FEWEST_STEPS, _MOST_STEPS = 50, 400
# The walk scores about this many moves in all.
_MOVES = 5_000_000
_NEGLIGIBLE_NATS = 12


def log_evidence_near(support: Support) -> float:
    """ln p(y), as if the doubts about each member, and about one more, were independent."""
    flips = np.exp(np.minimum(support.cost - support.flip_costs, 0))
    swaps = np.exp(np.minimum(support.cost - support.swap_costs, 0)).sum(axis=1)
    drops = flips[support.indices]
    return float(np.log1p(drops + swaps).sum() + np.log1p(flips.sum() - drops.sum()) - support.cost)


@dataclass
class _Visited:
    """What the walk keeps of a support: where it leads, and how long it holds the walk."""

    support: Support
    moves: Array
    odds: Array
    log_stay: float
    visits: int = 0

    @classmethod
    def at(cls, support: Support) -> "_Visited":
        costs = support.move_costs
        support.shrink()
        log_rates = -np.logaddexp(0, costs - support.cost)
        fastest = log_rates.max()
        if fastest == -np.inf:
            return cls(support, np.empty(0, int), np.empty(0), 0.0)
        moves = np.flatnonzero(log_rates >= fastest - _NEGLIGIBLE_NATS)
        # Sorted by cost, so that the walk does not depend on the order of the columns.
        moves = moves[np.argsort(costs[moves])]
        totals = np.exp(log_rates[moves] - fastest).cumsum()
        return cls(support, moves, totals / totals[-1], -fastest - np.log(totals[-1]))


def average(start: Support) -> tuple[Array, Array, float, int]:
    """Posterior mean, variance and noise variance, and the number of steps taken.

    A continuous-time chain makes each move at Barker's rate ``1 / (1 + exp(rise in cost))``,
    so no step is rejected and each support counts for its expected holding time.
    """
    m, snapshots = start.model.B.shape[1], start.model.y.shape[1]
    steps = int(np.clip(_MOVES // (m * (start.size + 1)), _FEWEST_STEPS, _MOST_STEPS))
    here = _Visited.at(start)
    visited = {start.indices.tobytes(): here}
    for chance in np.random.default_rng(0).random(steps):
        tick()
        here.visits += 1
        if len(here.moves):
            indices = here.support.after(int(here.moves[here.odds.searchsorted(chance)]))
            if (key := indices.tobytes()) not in visited:
                visited[key] = _Visited.at(Support(start.model, indices))
            here = visited[key]

    log_stays = np.array([seen.log_stay if seen.visits else -np.inf for seen in visited.values()])
    weights = np.exp(log_stays - log_stays.max()) * [seen.visits for seen in visited.values()]
    shares = list(zip(weights / weights.sum(), (v.support for v in visited.values()), strict=True))
    mean = np.zeros((m, snapshots), start.mean.dtype)
    for share, support in shares:
        mean[support.indices] += share * support.mean
    variance = np.zeros(mean.shape)
    for share, support in shares:
        variance += share * _squared_error(support, mean)
    return mean, variance, sum(share * support.noise_var for share, support in shares), steps


def _squared_error(support: Support, estimate: Array) -> Array:
    """``E|u_i − estimate_i|²`` given the rest of the support, whether i is in it or not."""
    from scipy.special import expit

    match, precision = support.outside
    value, spread = match / precision[:, None], 1 / precision
    value[support.indices], spread[support.indices] = support.mean, support.spread
    log_odds = support.cost - support.flip_costs
    log_odds[support.indices] *= -1
    if_active = abs2(value - estimate) + support.noise_var * spread[:, None]
    return expit(log_odds)[:, None] * if_active + expit(-log_odds)[:, None] * abs2(estimate)
