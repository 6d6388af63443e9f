"""The likelihood of the AR(1) parameters and its gradient, from one pass of the smoother."""

from typing import NamedTuple, Protocol

import numpy as np

from sbltheory.fields import KAPPA, Array, Field, abs2

from ..autoregression import Dynamics, stages_of
from ..exact.moments import log_density
from ..exact.smoother import Pass
from ..exact.steps import LearningStep
from ..scores import Scores, step_scores

# Frequencies from a pole, crowded towards it, and their shares of the half circle.
_MIDPOINTS = (np.arange(32) + 0.5) / 32
_OFFSETS, _WIDTHS = np.pi * _MIDPOINTS**3, 3 * _MIDPOINTS**2 / 32


class Evaluation(NamedTuple):
    """``scores`` sums over every step but the first, which has the variances p in place of q."""

    log_likelihood: float
    scores: Scores
    first_energy: Array
    first_expected: Array
    worth: Array
    """About what the log-likelihood would lose without each component."""
    information: Array
    """(4, m), roughly: on ln q; between ln q and |f|; on |f|; on the phase of f."""


class Likelihood(Protocol):
    field: Field
    steps: int

    def __call__(self, dynamics: Dynamics, kept: Array) -> Evaluation:
        """For ``dynamics`` of the components ``kept``, the others being zero."""


class ExactLikelihood:
    def __init__(self, A: Array, Y: Array, field: Field, *, exact_power: bool = False) -> None:
        self.A, self.Y, self.field, self.steps, self.exact_power = A, Y, field, len(Y), exact_power
        self.passes = 0

    def __call__(self, dynamics: Dynamics, kept: Array) -> Evaluation:
        self.passes += 1
        A = self.A if len(kept) == self.A.shape[-1] else self.A[..., kept]
        start = np.zeros((len(kept), 1), self.Y.dtype)
        forward = Pass(stages_of(dynamics, A, self.Y), start, LearningStep, budget=2**22)
        r = N = None
        each: list[Scores] = []
        for t, step, before in forward.steps_backwards():
            weights, curvatures = step.weights(r, forward.whites[t]), step.curvatures(N)
            earlier = (forward.means[t - 1], before.spread) if before else (start, 0 * step.spread)
            each.append(
                step_scores(step, weights, curvatures, *earlier, exact_power=self.exact_power)
            )
            r, N = step.motion.pull(weights[1]), step.motion.pull_both(curvatures[1])
        first, total = each[-1], Scores(*(np.sum(part, axis=0) for part in zip(*each, strict=True)))
        total = total._replace(
            energy=total.energy - first.energy, expected=total.expected - first.expected
        )
        value = log_density(forward.whites, forward.log_dets, self.field)
        alone = _alone(dynamics, total, self.steps, KAPPA[self.field])
        return Evaluation(value, total, first.energy, first.expected, *alone)


def _alone(dynamics: Dynamics, scores: Scores, steps: int, kappa: float) -> tuple[Array, Array]:
    """Worth and information, as if each component were seen alone in white noise.

    That noise τ gives the same mean sharpness h: ``(q + τ(1 + ρ)²)(q + τ(1 − ρ)²) = 1/h²``.
    """
    rho, q = abs(dynamics.correlation), dynamics.innovation
    fill = np.clip(q * scores.expected / max(steps - 1, 1), 1e-30, 1 - 1e-12)
    excess, middle = 1 / fill**2 - 1, 1 + rho**2
    noise = excess / (middle + np.sqrt(middle**2 + (1 - rho**2) ** 2 * excess))
    turn = np.exp(-1j * _OFFSETS)[:, None]
    snr = 1 / (noise * abs2(1 - rho * turn))
    counts = kappa * steps * _WIDTHS
    worth = counts @ (snr - np.log1p(snr)) + kappa * q * (scores.energy - scores.expected)
    return worth, block_information(counts, snr / (1 + snr), turn / (1 - rho * turn), rho)


def block_information(counts: Array, shares: Array, pulls: Array, rho: Array) -> Array:
    """From each frequency's posterior share, and ``∂ ln spectrum / ∂|f| = 2 Re pulls``."""
    radial, angular = 2 * pulls.real, 2 * rho * pulls.imag
    return np.array([counts @ (shares**2 * term) for term in (1, radial, radial**2, angular**2)])
