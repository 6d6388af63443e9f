"""From evidence to a verdict."""

import math
import time
from dataclasses import dataclass
from numbers import Integral
from typing import Literal

import numpy as np

from .claim import MIN_TRIALS, Claim
from .evidence import Evidence, gather
from .statistics import Comparison, resolution

Verdict = Literal["confirmed", "refuted", "inconclusive"]

# A claim is confirmed only if the same data would reject a theory that is off by this much.
FULL_RESOLUTION = 0.05
QUICK_RESOLUTION = 0.25


@dataclass(frozen=True, eq=False, repr=False)
class ClaimResult:
    """A claim's ``verdict``, the ``reason`` for it, and the ``evidence``."""

    claim: Claim
    verdict: Verdict
    reason: str
    evidence: Evidence
    seconds: float

    @property
    def control_rejected(self) -> bool:
        return _rejects_control(self.evidence)

    @property
    def resolution(self) -> float:
        """The least relative error that would be caught in whichever quantity it was made."""
        if self.verdict == "refuted":
            return math.nan
        return max(_resolutions(self.evidence).values(), default=math.nan)

    @property
    def gap_ratio(self) -> float:
        """The largest gap between simulation and theory, in tolerances."""
        return _largest_gap(self.evidence.comparisons)

    @property
    def control_gap_ratio(self) -> float:
        return _largest_gap(self.evidence.controls)

    def __repr__(self) -> str:
        return f"{self.claim.name}: {self.verdict}. {self.reason}"


def check(
    claim: Claim,
    *,
    quick: bool = False,
    seed: int = 0,
    workers: int | None = None,
    progress: bool | None = None,
) -> ClaimResult:
    """Test one claim. The result depends on ``quick``, ``seed`` and the claim alone.

    >>> from sbltheory.validation import Claim, Control
    >>> claim = Claim(
    ...     name="uniform-mean",
    ...     statement="A uniform draw has mean 1/2.",
    ...     hypotheses="It is uniform on [0, 1].",
    ...     basis="proved",
    ...     theory=lambda: 1 / 2,
    ...     simulation=lambda rng: rng.random(100).mean(),
    ...     control=Control("The mean is 0.6.", lambda: 0.6),
    ...     trials=500,
    ... )
    >>> check(claim).verdict
    'confirmed'
    """
    from threadpoolctl import threadpool_limits

    check_options(seed, workers)
    start = time.perf_counter()
    with threadpool_limits(1):
        evidence = gather(claim, quick=quick, seed=seed, workers=workers, progress=progress)
    verdict, reason = _judge(claim, evidence, QUICK_RESOLUTION if quick else FULL_RESOLUTION)
    return ClaimResult(claim, verdict, reason, evidence, time.perf_counter() - start)


def check_options(seed: int, workers: int | None) -> None:
    if not isinstance(seed, Integral) or seed < 0:
        raise ValueError(f"seed must be an integer of at least 0, got {seed!r}")
    if workers is not None and workers < 1:
        raise ValueError(f"workers must be at least 1, got {workers}")


def _judge(claim: Claim, evidence: Evidence, required: float) -> tuple[Verdict, str]:
    comparisons = evidence.comparisons
    for comparison in comparisons:
        if not np.isfinite(comparison.simulated).all():
            return "refuted", f"The simulation of {_place(comparison)} is not finite."
    fewest = min(comparison.trials for comparison in comparisons)
    if claim.is_sampled and fewest < MIN_TRIALS:
        return "inconclusive", f"Too few trials: {fewest}, where a verdict needs {MIN_TRIALS}."

    # An entry that never varied may be a rare event that was never drawn.
    refuting = [c for c in comparisons if (c.rejected & _has_error_bar(claim, c)).any()]
    if refuting:
        return "refuted", _describe_miss(max(refuting, key=lambda c: c.gap_ratio.max()))
    for rate in evidence.rates:
        if rate.rejected:
            return "refuted", (
                f"The error of '{rate.quantity}' falls with exponent {rate.measured:.2f} ± "
                f"{rate.stderr:.2f}, not {rate.claimed:g}."
            )
    for comparison in comparisons:
        if comparison.rejected.any():
            return "inconclusive", (
                f"{_describe_miss(comparison)} But it never varied, so it has no standard error."
            )

    if not _rejects_control(evidence):
        return "inconclusive", "The test does not reject the control."
    for quantity, reached in _resolutions(evidence).items():
        if reached > required:
            return "inconclusive", (
                f"An error of {reached:.1%} in '{quantity}' could pass, and {required:.0%} must be "
                "caught. It needs more trials or a larger size."
            )
    for rate in evidence.rates:
        if not rate.shows_convergence:
            return "inconclusive", f"The error of '{rate.quantity}' is not seen to fall with size."
    return "confirmed", "Every value is within tolerance, and the control is rejected."


def _has_error_bar(claim: Claim, comparison: Comparison) -> np.ndarray:
    return (comparison.stderr > 0) | (not claim.is_sampled)


def _rejects_control(evidence: Evidence) -> bool:
    return any(control.rejected.any() for control in evidence.controls)


def _largest_gap(comparisons: list[Comparison]) -> float:
    return float(np.max([c.gap_ratio.max() for c in comparisons])) if comparisons else math.nan


def _resolutions(evidence: Evidence) -> dict[str, float]:
    reached = {
        quantity: resolution([c for c in evidence.comparisons if c.quantity == quantity])
        for quantity in dict.fromkeys(c.quantity for c in evidence.comparisons)
    }
    return {quantity: value for quantity, value in reached.items() if not math.isnan(value)}


def _place(comparison: Comparison) -> str:
    return f"'{comparison.quantity}'" + (f" at size {comparison.size}" if comparison.size else "")


def _describe_miss(comparison: Comparison) -> str:
    k = comparison.gap_ratio.argmax()
    entry = f"Entry {k + 1} of" if comparison.theory.size > 1 else "The quantity"
    return (
        f"{entry} {_place(comparison)} is {comparison.simulated[k]:.6g} against "
        f"{comparison.theory[k]:.6g} in theory: a gap of {comparison.gap[k]:.2g}, where "
        f"{comparison.tolerance[k]:.2g} is allowed."
    )
