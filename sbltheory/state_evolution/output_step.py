"""The linear step followed by a non-linear output, for matrices that are generic on both sides.

``leak`` is the variance of ``z = A x`` that is left before the output looks at y. The output then
acts like Gaussian noise of an equivalent variance, which the inner linear step takes.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..fields import Array, Field
from ..numerics.quadrature import antiderivative
from ..numerics.roots import bracketed_root
from ..outputs import Output
from .channel import Channel
from .linear_steps import NEGLIGIBLE, IIDStep, LinearStep

_TINY = 1e-280


@dataclass(frozen=True, eq=False)
class OutputStep(LinearStep):
    """``signal_power`` is ``E|x_i|²``, mean included; ``ratio`` is n / m."""

    inner: LinearStep
    ratio: Array
    output: Output
    field: Field
    signal_power: float

    def at(self, points: Array) -> Self:
        inner = self.inner.at(points)
        return replace(self, noise_var=inner.noise_var, inner=inner, ratio=self.ratio[points])

    def with_noise(self, noise_var: Array) -> Self:
        return replace(self, noise_var=noise_var, inner=self.inner.with_noise(noise_var))

    def leak_of(self, variance: Array | float) -> Array:
        """The variance of z when each x_i has this variance, independently."""
        return variance * self.mean_gain / self.ratio

    def precision(self, leak: Array) -> Array:
        """The Fisher information that one y holds about the mean of its z."""
        variance = np.maximum(leak + self.noise_var, _TINY)
        centre_power = np.maximum(self.leak_of(self.signal_power) - leak, 0)
        return (
            np.maximum(self.output.explained(variance, centre_power, self.field), 1e-100) / variance
        )

    def equivalent_noise(self, leak: Array) -> Array:
        """The Gaussian noise that would leave z with the same posterior variance."""
        return np.maximum(1 / self.precision(leak) - leak, self.noise_var)

    def amp(self, mse: Array) -> Array:
        """w after a GAMP step whose input has the error ``mse``."""
        return 1 / (self.mean_gain * self.precision(self.leak_of(mse)))

    def vamp(self, extrinsic: Array) -> Array:
        """w after a first step, when nothing has been learned about z yet."""
        return self.vamp_round(extrinsic, self.leak_of(extrinsic))[0]

    def vamp_round(self, extrinsic: Array, leak: Array) -> tuple[Array, Array]:
        """The output and then the LMMSE step: w, and the next leak."""
        noise = self.equivalent_noise(leak)
        w = self.inner.with_noise(noise).vamp(extrinsic)
        if isinstance(self.inner, IIDStep):
            return w, self.leak_of(extrinsic * w / (extrinsic + w + _TINY))
        return w, extrinsic * self._relative_leak(noise / np.maximum(extrinsic, _TINY))

    def _relative_leak(self, noise: Array) -> Array:
        """The LMMSE step's extrinsic variance for z, when that of its input x is 1."""
        gains, noise = self.gains, np.clip(noise, 1e-100 * self.mean_gain, 1e100 * self.mean_gain)
        inverse = 1 / (gains.nodes + noise[..., None])
        unreached = np.where((surplus := self.ratio - 1 + gains.zero_share) > 1e-14, surplus, 0)
        return (
            inverse @ (gains.nodes * gains.weights) / (inverse @ gains.weights + unreached / noise)
        )

    def settled_leak(self, channel: Channel, w: Array) -> Array:
        """The leak at a fixed point with this w."""
        if isinstance(self.inner, IIDStep):
            return self.leak_of(channel.mmse(w))
        extrinsic = np.maximum(channel.extrinsic(w), 1e-30 * w + _TINY)
        wanted = np.maximum(w / extrinsic, _TINY)

        def residual(log_noise: Array) -> Array:
            return np.log(self.inner.with_noise(np.exp(log_noise)).vamp(np.ones(())) / wanted)

        # The inner step is homogeneous; find the noise, relative to `extrinsic`, that gives w.
        high = np.log(2 * wanted * self.mean_gain)
        low = np.minimum(high, np.log(self.gains.nodes.min())) - 40
        root = bracketed_root(
            residual, high, low, residual(high), np.minimum(residual(low), 0), tol=1e-13
        )
        return extrinsic * self._relative_leak(np.exp(root))

    def balance(self, channel: Channel, w: Array) -> Array:
        if isinstance(self.inner, IIDStep):
            return self.amp(channel.mmse(w))
        return self.vamp_round(channel.extrinsic(w), self.settled_leak(channel, w))[0]

    def ceiling(self, channel: Channel) -> Array:
        power = channel.power
        first = (
            self.amp(np.array(power))
            if isinstance(self.inner, IIDStep)
            else self.vamp(np.array(power))
        )
        return np.minimum(first, channel.faint_noise) if self.output.hides_phase else first

    def information(self, channel: Channel, w: Array) -> Array:
        leak = np.maximum(self.settled_leak(channel, w), _TINY)
        from_output = np.array(
            [self.at(np.array([k]))._output_information(leak[[k]]) for k in range(len(w))]
        )
        if isinstance(self.inner, IIDStep):
            return self.ratio * from_output - channel.mmse(w) / w
        noise = self.equivalent_noise(leak)
        through = self.inner.with_noise(noise).information(channel, w)
        return through + self.ratio * (from_output - np.log1p(leak / noise))

    def _output_information(self, leak: Array) -> float:
        """``I(z; y | centre) / κ``, whose derivative in the leak is the precision."""
        if self.output.is_continuous and not self.noise_var[0]:
            return np.inf

        def integrand(log_leak: Array) -> Array:
            return np.exp(log_leak) * self.precision(np.exp(log_leak))

        return -float(antiderivative(integrand, np.log(leak[0]), np.log(NEGLIGIBLE * leak))[0])
