"""Independent runs of the recursion: how many, how large, and what they are good for."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ... import checks
from ...errors import AssumptionError
from ...fields import Array
from .evolution import Run, Setting, evolve
from .population import Source
from .profile import Profile

DB = 10 / math.log(10)
_MOST_ITERATIONS = 300
_RUNS = 5

# Sizes count real coordinates. Each iteration uses up two dimensions of the sample.
_FIRST_SIZE = 4096
_SIZE_PER_ITERATION = 20
_LEAST_POINTS = 1024
# About three seconds for 30 iterations. Counting work rather than time keeps results repeatable.
_LARGEST_SIZE = 2**16
_AFFORDABLE_ITERATIONS = 36
_WANTED_STDERR_DB = 0.05
LARGEST_STDERR_DB = 0.2


@dataclass(frozen=True, eq=False)
class Runs:
    """Errors and reported errors, of shape (runs, iterations, cells)."""

    errors: Array
    reported: Array
    profile: Profile
    systematic: float = 0.0
    """A relative uncertainty that all runs share."""

    @property
    def mse(self) -> Array:
        """(runs, iterations)."""
        return self.errors @ self.profile.shares

    def stderr_db(self) -> Array:
        """For each iteration; infinite where no run has seen an error."""
        mean = self.mse.mean(axis=0)
        spread = standard_error(self.mse)
        return DB * np.divide(spread, mean, out=np.full_like(mean, np.inf), where=mean > 0)


def standard_error(values: Array) -> Array:
    """Of the mean over the first axis."""
    return values.std(axis=0, ddof=1) / math.sqrt(len(values))


@dataclass(frozen=True, eq=False)
class Sampler:
    """``samples`` fixes the components in a run; without it, a pilot decides."""

    setting: Setting
    source: Source
    seed: int = 0
    samples: int | None = None

    def curve(self, iterations: int) -> Runs:
        """Runs whose mean is resolved at every iteration."""
        runs = self.refined(self.pilot(iterations))
        stderr = runs.stderr_db()
        if (unresolved := np.flatnonzero(stderr > LARGEST_STDERR_DB)).size:
            first = unresolved[0]
            fewer = f"ask for at most {first} iterations, or " if first else ""
            most = self._most(iterations)
            raise AssumptionError(
                f"the error at iteration {first + 1} is set by events too rare to sample, so that "
                f"its standard error is {stderr[first]:.2g} dB; {fewer}raise samples above {most}"
            )
        return runs

    def pilot(self, iterations: int) -> Runs:
        """Small runs, or those that ``samples`` asks for."""
        if iterations > _MOST_ITERATIONS:
            raise ValueError(
                f"iterations must be at most {_MOST_ITERATIONS}, because the work grows as their "
                "cube; leave them out for the converged value"
            )
        return self._runs((self._most if self.samples else self._least)(iterations), iterations)

    def refined(self, pilot: Runs, first: int = 0) -> Runs:
        """Runs large enough from iteration ``first`` on, as far as the budget goes."""
        iterations = pilot.errors.shape[1]
        least, most = self._least(iterations), self._most(iterations)
        excess = pilot.stderr_db()[first:].max() / _WANTED_STDERR_DB
        if excess <= 1 or least == most or self.samples:
            return pilot
        # Larger runs rather than more: a run that misses the rare components is biased.
        return self._runs(power_of_two(min(least * excess**2, most)), iterations)

    def repeat(self, run: Callable[[np.random.Generator], Run]) -> Runs:
        """Independent runs, each with a random stream of its own."""
        runs = [run(rng) for rng in np.random.default_rng(self.seed).spawn(_RUNS)]
        errors, reported = [one.errors for one in runs], [one.reported for one in runs]
        return Runs(np.array(errors), np.array(reported), self.source.profile)

    def _runs(self, points: int, iterations: int) -> Runs:
        checks.dense_size("the sample", (5 * iterations, points * self.source.coordinates))
        return self.repeat(
            lambda rng: evolve(self.setting, self.source.sample(rng, points, iterations))
        )

    def _least(self, iterations: int) -> int:
        size = max(_FIRST_SIZE, _SIZE_PER_ITERATION * iterations)
        return power_of_two(max(size / self.source.coordinates, _LEAST_POINTS))

    def _most(self, iterations: int) -> int:
        if self.samples:
            return max(power_of_two(self.samples), self._least(iterations))
        size = _LARGEST_SIZE * min(_AFFORDABLE_ITERATIONS / iterations, 1)
        return max(
            2 ** int(math.log2(max(size / self.source.coordinates, 1))), self._least(iterations)
        )


def power_of_two(at_least: float) -> int:
    return 2 ** math.ceil(math.log2(at_least))
