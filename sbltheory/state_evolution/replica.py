"""The replica-symmetric free energy, which picks the Bayes-optimal fixed point."""

import math

import numpy as np

from ..fields import Array
from ..numerics.quadrature import antiderivative
from .channel import Channel
from .linear_steps import NEGLIGIBLE, LinearStep
from .output_step import OutputStep


def channel_information(channel: Channel, w: Array) -> Array:
    """``I(x; x + N(0, w)) / κ`` per entry, from ``dI/d(1/w) = κ mmse``. At w = 0, the entropy."""
    top = max(1e16 * channel.rule.nodes.max(), w.max())
    floor = NEGLIGIBLE * channel.rule.nodes.min()

    def integrand(log_w: Array) -> Array:
        return channel.mmse(np.exp(log_w)) * np.exp(-log_w)

    ends = np.log(np.where(w > 0, w, floor))
    information = channel.power / top - antiderivative(integrand, math.log(top), ends)
    return np.where((w == 0) & (integrand(ends) > 1e-20), np.inf, information)


def free_energies(channel: Channel, step: LinearStep, w: Array) -> Array:
    """The free energy over κ at fixed points; ``step`` has one point for each.

    Its constant is such that the least value is the mutual information per entry of x.
    """
    energies, inexact = channel_information(channel, w), np.flatnonzero(w > 0)
    if inexact.size:
        energies[inexact] += step.at(inexact).information(channel, w[inexact])
    return energies


def optimal_fixed_points(
    channel: Channel, step: LinearStep, which: Array, w: Array, stable: Array
) -> Array:
    """For each point, the place in ``all_fixed_points``' lists of its least free energy.

    Without noise, continuous data make every energy infinite. Exact recovery then grows the most
    slowly, and the others differ by what they would at a vanishing noise.
    """
    contested = stable & (np.bincount(which)[which] > 1)
    energies = np.where(stable, 0, np.inf)
    if not isinstance(step, OutputStep) or step.output.is_continuous:
        energies[stable & (w == 0)], contested = -np.inf, contested & (w > 0)
        vanishing = 1e-20 * step.mean_gain * w[contested].min(initial=channel.power)
        step = step.with_noise(np.where(step.noise_var > 0, step.noise_var, vanishing))
    if contested.any():
        energies[contested] = free_energies(channel, step.at(which[contested]), w[contested])
    order = np.lexsort((w, energies, which))
    return order[np.searchsorted(which[order], np.arange(len(step.noise_var)))]
