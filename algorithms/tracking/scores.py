"""What a step says about the AR(1) parameters. Every learning rule is built from these terms."""

from typing import NamedTuple

import numpy as np

from sbltheory.fields import Array, abs2

from .exact.steps import CovarianceStep
from .stage import inner


class Scores(NamedTuple):
    """For the innovation w of one step, or sums over steps.

    With κ = 1/2 (real) or 1 (complex), the log-likelihood has the gradient ``2κ slope`` in the
    correlation, ``κ (energy − expected)`` in the innovation variance, and
    ``κ (noise_energy − noise_expected)`` in the noise variance.
    """

    energy: Array
    expected: Array
    slope: Array
    power: Array
    """``E|x_{t−1}|²`` given the data."""
    noise_energy: float
    noise_expected: float
    rows: int


def step_scores(
    step: CovarianceStep,
    weights: tuple[Array, Array],
    curvatures: tuple[Array, Array],
    earlier_mean: Array,
    earlier: Array,
    *,
    exact_power: bool,
) -> Scores:
    """From the step's messages and the filtered mean and covariance of the state before it.

    Without ``exact_power`` the filtered variance stands in for the smoothed one, which saves
    the only product of two matrices of the state's size.
    """
    (weighted, r), (spread, N), f = weights, curvatures, step.motion.transition
    mean = (earlier_mean + earlier @ step.motion.pull(r))[:, 0]
    moved = earlier * f.conj()
    variance = earlier.diagonal().real
    if exact_power:
        variance = np.maximum(variance - np.vecdot(moved, moved @ N).real, 0)
    return Scores(
        abs2(r[:, 0]),
        N.diagonal().real,
        r[:, 0] * mean.conj() - np.vecdot(moved, N),
        abs2(mean) + variance,
        inner(weighted, weighted),
        inner(step.whitener, spread @ step.whitener),
        len(weighted),
    )
