"""Sparse signals that cannot be negative."""

import math

import numpy as np

from ..fields import Array, Field, log_normal
from ..numerics.truncated_normal import tail_moments
from .spike_and_slab import SpikeAndSlab


class NonNegative(SpikeAndSlab):
    """Each component is zero or, with probability ``rate``, the magnitude of a real Gaussian.

    ``variances`` are the mean squares of the active components.

    >>> NonNegative(0.1)
    NonNegative(rate=0.1, variances=1)
    """

    is_real_valued = True
    slab_mean = math.sqrt(2 / math.pi)

    def sample_slab(self, rng: np.random.Generator, shape: tuple[int, int], field: Field) -> Array:
        return np.abs(rng.standard_normal(shape))

    def slab_posterior(
        self, r: Array, noise_var: Array, field: Field
    ) -> tuple[Array, Array, Array]:
        from scipy.special import erfcx

        spread = noise_var / (1 + noise_var)
        edge = -r / np.sqrt(noise_var * (1 + noise_var))
        _, excess, variance = tail_moments(edge)
        # Where erfcx overflows, the evidence for the slab is overwhelming anyway.
        evidence = np.log(erfcx(edge / math.sqrt(2))) + np.log(spread) / 2
        return np.minimum(evidence, 1e300), np.sqrt(spread) * excess, spread * variance

    def slab_log_marginal(self, r: Array, noise_var: Array, field: Field) -> Array:
        from scipy.special import log_ndtr

        positive = log_ndtr(r / np.sqrt(noise_var * (1 + noise_var)))
        return math.log(2) + positive + log_normal(r, 1 + noise_var, "real")
