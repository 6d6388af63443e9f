"""The default learner: a search over columns and atoms for the best penalised evidence."""

from itertools import chain, cycle, islice

import numpy as np

from sbltheory.fields import Array, abs2, adjoint

from ..estimate import Status
from ..progress import tick
from .alternation import SCHEMES, Stage, advanced
from .moves import merged, seeded, without_column
from .posterior import Posterior, with_fewer_atoms, with_mackay_step, with_more_atoms
from .scoring import scoring_step
from .starts import covariance_factors, random_factors, signal_rank, subspace_factors
from .state import Dictionary, Task

# Scores within this many nats belong to one optimum.
_AGREEMENT = 1.0
# Data that only nearly fit the model have many optima of about one quality, and no two starts
# agree. So no start begins after this many steps.
_PATIENCE = 500
# Past this many multiplications a scoring step costs more than the EM steps that it saves, and
# no further start begins.
_MOST_SCORING_WORK = 2e10
# In nats per step: EM crawls on at about this rate long after the signal has settled.
_EM_TOLERANCE = 1.0
# Columns with a squared cosine above this may be one column.
_PARALLEL = 0.8


def populated(task: Task, factors: list[Array]) -> Posterior:
    """These factors with their best atoms, strongest first while the noise comes down."""
    posterior = Posterior(task, Dictionary.empty(factors, task.noise(1)))
    for _ in range(3):
        posterior = with_mackay_step(with_more_atoms(posterior, max(signal_rank(task)[0] // 2, 4)))
    return posterior


class Search:
    """It counts its steps, and makes no move once they reach ``max_iter``."""

    def __init__(self, task: Task, rng: np.random.Generator, max_iter: int) -> None:
        self.task, self.rng, self.max_iter, self.steps = task, rng, max_iter, 0
        self.batch = max(signal_rank(task)[0] // 4, 2)

    @property
    def is_spent(self) -> bool:
        return self.steps >= self.max_iter

    def run(self, starts: int, given: list[Array] | None = None) -> tuple[Posterior, Status]:
        """Climb from one start after another, until two arrive at the best optimum so far."""
        task = self.task
        recipes = cycle([subspace_factors, covariance_factors, random_factors])
        guesses = chain([given] if given else [], (guess(task, self.rng) for guess in recipes))
        found: list[Posterior] = []
        for factors in islice(guesses, starts if task.free else 1):
            found.append(self.improved(self.narrowed(self.settled(populated(task, factors)))))
            found.sort(key=lambda posterior: -posterior.score)
            agree = len(found) > 1 and found[0].score - found[1].score < _AGREEMENT
            is_costly = self.steps * self._work(found[0].dictionary) > _MOST_SCORING_WORK
            if agree or is_costly or self.is_spent or self.steps > _PATIENCE:
                break
        best = self.settled(found[0], tolerance=1e-3)
        return best, "max_iter" if self.is_spent else "converged"

    def settled(self, posterior: Posterior, tolerance: float = 0.2) -> Posterior:
        """A local optimum over the atoms in use, their columns, their variances and the noise."""
        damping = 1.0
        while not self.is_spent:
            before = posterior.score
            posterior = with_fewer_atoms(with_more_atoms(posterior, self.batch))
            posterior = self._compacted(posterior)
            if not posterior.dictionary.size:
                posterior = with_mackay_step(posterior)
            elif self._work(posterior.dictionary) < _MOST_SCORING_WORK:
                posterior, damping = scoring_step(posterior, damping)
            else:
                stage = Stage(posterior.dictionary, posterior.belief)
                stage = advanced(self.task, SCHEMES["em-ks"], stage)
                posterior, tolerance = Posterior(self.task, stage.dictionary), _EM_TOLERANCE
            self.steps += 1
            tick()
            if posterior.score - before < tolerance:
                break
        return self._compacted(posterior)

    def _compacted(self, posterior: Posterior) -> Posterior:
        compact = posterior.dictionary.compacted(self.task.free)
        is_same = compact.counts == posterior.dictionary.counts
        return posterior if is_same else Posterior(self.task, compact)

    def _work(self, dictionary: Dictionary) -> int:
        """Roughly the multiplications in a scoring step."""
        size, count = dictionary.size, sum(dictionary.factors[k].size for k in self.task.free)
        return size**2 * (size + sum(self.task.sizes)) * count + count**3

    def improved(self, posterior: Posterior) -> Posterior:
        """Take in new columns, even past the number allowed, and weed; while that gains."""
        while not self.is_spent:
            wide = seeded(posterior, per_mode=2)
            if wide.counts == posterior.dictionary.counts:
                break
            found = self.narrowed(self.settled(Posterior(self.task, wide)))
            if found.score < posterior.score + _AGREEMENT:
                break
            posterior = found
        return posterior

    def narrowed(self, posterior: Posterior) -> Posterior:
        """Give up columns while a factor has too many, or while one does not pay its price."""
        task = self.task
        while posterior.dictionary.size and task.free:
            over = [k for k in task.free if posterior.dictionary.counts[k] > task.limits[k]]
            reach = posterior.score - 4 * task.kappa * task.snapshots
            tried: list[Posterior] = []
            for option in self._narrower(posterior, over)[:2]:
                if over or option.score > reach:
                    tried.append(self.settled(option))
                    if tried[-1].score > posterior.score:
                        break
            best = max(tried, key=lambda option: option.score, default=posterior)
            if not over and best.score <= posterior.score:
                break
            posterior = best
        return posterior

    def _narrower(self, posterior: Posterior, over: list[int]) -> list[Posterior]:
        """Ways to do with one column fewer, the most promising first."""
        dictionary, modes, options = posterior.dictionary, over or self.task.free, []
        for k in modes:
            cosines = np.triu(abs2(adjoint(dictionary.factors[k]) @ dictionary.factors[k]), 1)
            if cosines.max() > _PARALLEL:
                options.append(merged(posterior, k, *divmod(int(cosines.argmax()), len(cosines))))
        if all(option.score < posterior.score for option in options):
            for k in modes:
                least_used = np.argsort(dictionary.members(k).sum(axis=0))[: 6 if over else 3]
                options += [without_column(posterior, k, int(column)) for column in least_used]
        return sorted(options, key=lambda option: -option.score)
