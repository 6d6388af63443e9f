"""The tests behind a verdict: a mean against a theory value, and a rate of convergence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

# The chance that a true claim is refuted. It is fixed per claim, so that a verdict does not
# depend on which other claims run, and it keeps a run of 100 claims at 1 in 20.
FALSE_ALARM = 5e-4
# Terms beyond the leading one bend a log-log slope measured at moderate sizes.
RATE_ALLOWANCE = 0.1


@dataclass(frozen=True, eq=False)
class Comparison:
    """One quantity at one size. The arrays have one value per entry of the quantity.

    The tolerance is ``margin``, for sampling, plus ``allowance``, for finite size and rounding.
    """

    quantity: str
    size: int | None
    trials: int
    theory: Array
    simulated: Array
    stderr: Array
    margin: Array
    relative_allowance: float
    relation: str

    @property
    def scale(self) -> Array:
        """What errors are relative to: the theory value or, where that is 0, the largest one."""
        return np.where(self.theory == 0, np.abs(self.theory).max(), np.abs(self.theory))

    @property
    def tolerance(self) -> Array:
        return self.margin + self.relative_allowance * self.scale

    @property
    def gap(self) -> Array:
        """How far the simulation is from the theory, or on the wrong side of a bound."""
        difference = self.simulated - self.theory
        if self.relation == "equal":
            return np.abs(difference)
        return np.maximum(difference if self.relation == "at most" else -difference, 0)

    @property
    def rejected(self) -> NDArray[np.bool_]:
        return ~(self.gap <= self.tolerance)

    @property
    def gap_ratio(self) -> Array:
        """The gap in tolerances; above 1 the theory is rejected."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(self.gap == 0, 0, self.gap / self.tolerance)


@dataclass(frozen=True, eq=False)
class Rate:
    """How fast one trial's mean relative distance from the theory falls with the size."""

    quantity: str
    claimed: float
    measured: float
    stderr: float
    tolerance: float
    sizes: Array
    distances: Array

    @property
    def rejected(self) -> bool:
        return self.measured < self.claimed - self.tolerance

    @property
    def shows_convergence(self) -> bool:
        return self.measured > 3 * self.stderr


def critical_value(trials: int, tests: int) -> float:
    """Student's two-sided quantile when ``tests`` share one claim's chance of a false alarm."""
    from scipy.special import stdtrit

    return float(-stdtrit(max(trials - 1, 1), FALSE_ALARM / (2 * tests)))


def mean_with_margin(samples: Array, tests: int) -> tuple[Array, Array, Array]:
    """The mean of (trials, entries) samples, its standard error, and its margin for sampling."""
    trials = len(samples)
    with np.errstate(invalid="ignore", over="ignore"):
        mean = samples.mean(axis=0)
        # Centring on a sample first gives a constant entry a spread of exactly 0.
        centred = samples - samples[0]
        centred -= centred.mean(axis=0)
        largest = np.abs(centred).max(axis=0)
        centred /= np.where(largest > 0, largest, 1)
        spread = np.sqrt(np.mean(centred**2, axis=0))
        skewness = np.mean((centred / np.where(spread > 0, spread, 1)) ** 3, axis=0)
        stderr = largest * spread / np.sqrt(max(trials - 1, 1))
    # Squared errors are skewed, which fattens one tail of the t statistic: add the first
    # Cornish-Fisher term, doubled because the runs that miss the tail also understate the skewness.
    t = critical_value(trials, tests)
    return mean, stderr, stderr * (t + np.abs(skewness) * (2 * t**2 + 1) / (3 * np.sqrt(trials)))


def resolution(comparisons: Sequence[Comparison]) -> float:
    """The least relative error in a quantity's theory, up or down, that these data would reject.

    NaN where that has no meaning: for a bound, and for a quantity that is zero throughout.
    """
    upward, downward = [], []
    for comparison in comparisons:
        used = (comparison.theory != 0) & (comparison.relation == "equal")
        ratio = comparison.simulated[used] / comparison.theory[used]
        margin = comparison.margin[used] / comparison.scale[used]
        allowance = comparison.relative_allowance
        upward += [*((ratio + margin) / max(1 - allowance, np.finfo(float).eps) - 1)]
        downward += [*(1 - (ratio - margin) / (1 + allowance))]
    return float(max(min(upward), min(downward))) if upward else np.nan


def fit_rate(
    comparisons: Sequence[Comparison], samples: Sequence[Array], claimed: float, tests: int
) -> Rate:
    """Fit ``distance ~ size**-r`` to one quantity's samples at each size."""
    quantity = comparisons[0].quantity
    by_trial = [
        np.abs(drawn - comparison.theory).mean(axis=1) / (comparison.scale.mean() or 1)
        for comparison, drawn in zip(comparisons, samples, strict=True)
    ]
    distances = np.array([distance.mean() for distance in by_trial])
    if not distances.all():
        raise ValueError(f"{quantity!r} equals its theory in every trial, so it has no rate")
    variances = np.array([np.var(d / d.mean()) / max(len(d) - 1, 1) for d in by_trial])
    sizes = np.array([comparison.size for comparison in comparisons], dtype=float)
    centred = np.log(sizes) - np.log(sizes).mean()
    weights = -centred / (centred @ centred)
    stderr = float(np.sqrt(weights**2 @ variances))
    tolerance = critical_value(min(map(len, by_trial)), tests) * stderr + RATE_ALLOWANCE
    measured = float(weights @ np.log(distances))
    return Rate(quantity, claimed, measured, stderr, tolerance, sizes, distances)
