"""The spike-and-slab prior."""

import functools
import math

import numpy as np

from ..fields import KAPPA, Array, Field, abs2, log_normal, normal
from .spike_and_slab import LARGEST_EXPONENT, SpikeAndSlab

# Quadrature errors are kept near exp(-_DIGITS) of the result.
_DIGITS = 32


class BernoulliGaussian(SpikeAndSlab):
    """Each component is zero or, with probability ``rate``, Gaussian with its own variance.

    Several snapshots share one support.

    >>> BernoulliGaussian(0.1)
    BernoulliGaussian(rate=0.1, variances=1)
    """

    rotations = 0

    def sample_slab(self, rng: np.random.Generator, shape: tuple[int, int], field: Field) -> Array:
        return normal(rng, shape, field)

    def slab_posterior(
        self, r: Array, noise_var: Array, field: Field
    ) -> tuple[Array, Array, Array]:
        gain = 1 / (1 + noise_var)
        evidence = KAPPA[field] * (gain * abs2(r) / noise_var - np.log1p(1 / noise_var))
        return evidence, gain * r, gain * noise_var

    def slab_log_marginal(self, r: Array, noise_var: Array, field: Field) -> Array:
        return log_normal(r, 1 + noise_var, field)

    def support_size_law(self, m: int) -> Array:
        """The probability of 0, 1, ..., m active components."""
        from scipy.special import gammaln, xlog1py, xlogy

        k = np.arange(m + 1)
        ways = gammaln(m + 1) - gammaln(k + 1) - gammaln(m - k + 1)
        return np.exp(ways + xlogy(k, self.rate) + xlog1py(m - k, -self.rate))

    def unit_mmse(self, noise_var: Array, field: Field, snapshots: int) -> Array:
        """``b w (rate + (1 − rate) b E[π t] / E[t])``, with w the noise and b = 1 / (1 + w).

        π is the posterior probability of being active, and t = κ‖r‖²/w has the Gamma(κ snapshots)
        law of an inactive component. In t, the integrand has one scale at every SNR.
        """
        shape = KAPPA[field] * snapshots
        t, weights = _false_alarm_rule(shape, self.rate)
        gain = 1 / (1 + noise_var)
        exponent = np.multiply.outer(-gain, t)
        exponent += (self.log_odds_of_zero + shape * np.log1p(1 / noise_var))[..., None]
        odds = np.exp(np.minimum(exponent, LARGEST_EXPONENT, out=exponent), out=exponent)
        odds += 1
        false_alarms = np.reciprocal(odds, out=odds) @ weights
        return gain * noise_var * (self.rate + (1 - self.rate) * gain * false_alarms)


@functools.lru_cache(maxsize=256)
def _false_alarm_rule(shape: float, rate: float) -> tuple[Array, Array]:
    """Trapezoid nodes and weights for the Gamma(shape + 1) law, out to ``rate * exp(-_DIGITS)``.

    The logistic factor has poles at a distance π from the real t axis, so the nodes are evenly
    spaced in t; towards t = 0 they crowd doubly exponentially.
    """
    reach = _DIGITS + 4 - math.log(rate)
    step = 2 * math.pi**2 / _DIGITS
    s = np.arange(
        max(-9.1, shape - 2 * math.sqrt(shape * reach) - 9.1),
        shape + reach + math.sqrt(2 * shape * reach),
        step,
    )
    crowding = np.exp(-s / 3)
    u = s - crowding
    t = -u / np.expm1(-u)
    slope = t * (1 - t + u) / u * (1 + crowding / 3)
    return t, step * slope * np.exp(shape * np.log(t) - t - math.lgamma(shape + 1))
