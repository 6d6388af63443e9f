"""A quick, sparse fit: few components, whose correlations are drawn towards each other."""

import numpy as np

from sbltheory.fields import KAPPA, Array, abs2

from ..autoregression import MAX_CORRELATION, Dynamics, Given
from ..scores import Scores
from .likelihood import Evaluation, Likelihood

# The least spread granted to artanh|f| across components, and the most that one step moves it.
_LEAST_SPREAD, _REACH = 0.15, 0.4
_MAX_RATIO = 30.0
# The weight of ln noise_var as a prior. Noise that the data cannot show then stays a fraction of
# a standard error above zero, where the reported variances would vanish with it.
_OFF_ZERO = 0.25


def sparse_fit(
    likelihood: Likelihood,
    given: Given,
    start: Dynamics,
    kept: Array,
    least_noise: float,
    passes: int,
    *,
    prunes: bool = True,
) -> tuple[Dynamics, Array]:
    """Climb the likelihood, dropping components worth less than a bar that rises to ln m.

    A drop that costs more than its components were worth, as when both of two like columns go,
    is tried again with half of them. Returns the dynamics of those that stay, and their indices.
    """
    dynamics, found = start, likelihood(start, kept)
    final_bar, share, pace = np.log(given.m), 1.0, 1.0
    prunes = prunes and "prior" in given.learns
    for done in range(passes):
        bar = final_bar * 30.0 ** min(done / (0.6 * passes) - 1, 0)
        weak = np.argsort(found.worth)[: np.count_nonzero(found.worth < bar) * prunes]
        weak = weak[: min(int(np.ceil(share * len(weak))), len(kept) - 1)]
        stay = np.setdiff1d(np.arange(len(kept)), weak)
        moved = _moved(given, dynamics, found, KAPPA[likelihood.field], pace, least_noise)
        if done == passes - 1 and not len(weak):
            return moved, kept
        trial = likelihood(moved.subset(stay), kept[stay])
        gain = trial.log_likelihood - found.log_likelihood
        if not gain > -2 * bar * len(weak) - 0.1 * len(stay):
            share, pace = (share / 2, pace) if len(weak) > 1 else (share, pace / 2)
            continue
        dynamics, kept, found, share = moved.subset(stay), kept[stay], trial, min(1.5 * share, 1)
        if (
            not len(weak)
            and abs(gain) < 0.02 * len(kept)
            and not (prunes and found.worth.min() < final_bar)
        ):
            break
    return dynamics, kept


def _moved(
    given: Given, now: Dynamics, found: Evaluation, kappa: float, pace: float, least_noise: float
) -> Dynamics:
    """Variances move by the ratio of energy to its expectation, and f by a Newton step."""
    (f, q, p, noise), scores = now, found.scores
    energy = q * scores.energy + p * found.first_energy
    expected = q * scores.expected + p * found.first_expected
    ratio = np.divide(energy, expected, out=np.ones_like(q), where=expected > 0)
    new_f, new_q = f, q * np.clip(ratio, 1 / _MAX_RATIO, _MAX_RATIO) ** pace
    if "correlation" in given.learns:
        on_q, between, on_size, on_phase = found.information
        size, phase = abs(f), np.exp(1j * np.angle(f))
        room = 1 - size**2
        first = p * (found.first_energy - found.first_expected)
        slope = 2 * kappa * (scores.slope + f * first / room) / phase
        # How ln q follows |f|: so as to leave the fit alone or, if p is given, to hold p.
        follows = -between / (on_q + 1e-300) if "prior" in given.learns else -2 * size / room
        radial = (slope.real + follows * kappa * (energy - expected)) * room
        curvature = np.maximum(on_size + 2 * follows * between + follows**2 * on_q, 0) * room**2
        sign = phase.real if given.field == "real" else 1.0
        level = sign * np.arctanh(size)
        step = pace * _shrunk_step(level, sign * radial, curvature, _LEAST_SPREAD)
        new_f = np.tanh(level + np.clip(step, -_REACH, _REACH)).clip(
            -MAX_CORRELATION, MAX_CORRELATION
        )
        new_q = new_q * np.exp(np.clip(follows * (sign * new_f - size), -1, 1))
        if given.field == "complex":
            angle = np.angle(phase * np.vdot(phase, on_phase))
            step = pace * _shrunk_step(angle, size * slope.imag, on_phase, 0.01)
            new_f = new_f * phase * np.exp(1j * np.clip(step, -room, room))
    if "noise_var" in given.learns and scores.noise_expected > 0:
        factor = _noise_factor(noise, scores, energy.sum(), expected.sum(), kappa)
        noise = max(noise * factor**pace, least_noise)
    if "prior" in given.learns:
        p = np.divide(new_q, 1 - abs2(new_f), out=p.copy(), where=abs(new_f) < 1 - 1e-12)
        return Dynamics(new_f, new_q, p, noise)
    return Dynamics.stationary(new_f, p, noise)


def _noise_factor(
    noise: float, scores: Scores, signal_energy: float, signal_expected: float, kappa: float
) -> float:
    """The ratio of energy to its expectation, carried further where the noise explains little."""
    energy, expected = (
        noise * scores.noise_energy + _OFF_ZERO / kappa,
        noise * scores.noise_expected,
    )
    ratio = np.clip(energy / expected, 1 / _MAX_RATIO, _MAX_RATIO)
    common = (energy + signal_energy) / (expected + signal_expected)
    share = np.clip(expected / scores.rows, 1e-3, 1)
    further = np.clip(ratio / common, 0.5, 2) ** (share**-0.5 - 1)
    return float(ratio * np.clip(further, 0.5, 2))


def _shrunk_step(values: Array, slopes: Array, curvatures: Array, least_spread: float) -> Array:
    """A Newton step under a normal prior whose centre and spread are fitted to the values."""
    curvatures = curvatures + 1e-9
    aims, spread = curvatures * values + slopes, 1.0
    for _ in range(8):
        weights = 1 / (1 + spread * curvatures)
        centre = (weights @ aims + values.mean()) / (weights @ curvatures + 1)
        offsets = spread * weights * (aims - curvatures * centre)
        spread = (offsets @ offsets + least_spread**2) / (np.sum(1 - weights) + 1e-3)
        spread = min(max(spread, least_spread**2), 4.0)
    return centre + offsets - values
