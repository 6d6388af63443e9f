"""The linear half of state evolution: the noise w that a matrix leaves on each component.

A step holds the noise variances of all points of a curve. They lie along the last axis of every
argument and result.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..fields import Array
from ..numerics.roots import bracketed_root
from ..numerics.scale_rule import ScaleRule
from .channel import Channel

# A noise-free fixed point below this fraction of the signal's scale is exact recovery.
NEGLIGIBLE = 1e-45


@dataclass(frozen=True, eq=False)
class LinearStep(ABC):
    """``gains`` are the non-zero eigenvalues that describe the noise-whitened matrix."""

    noise_var: Array
    gains: ScaleRule

    @property
    def mean_gain(self) -> float:
        """The mean squared norm of a column; w is never below ``noise_var / mean_gain``."""
        return float(self.gains.nodes @ self.gains.weights)

    def at(self, points: Array) -> Self:
        """The step for some of the points."""
        return replace(self, noise_var=self.noise_var[points])

    def with_noise(self, noise_var: Array) -> Self:
        """The step at other noise levels."""
        return replace(self, noise_var=noise_var)

    def scaled(self, gain: float) -> "LinearStep":
        """The step for the matrix times ``sqrt(gain)``, which is the same as less noise."""
        return self if gain == 1 else replace(self, noise_var=self.noise_var / gain)

    @abstractmethod
    def vamp(self, extrinsic: Array) -> Array:
        """w after an LMMSE step whose input has the error variance ``extrinsic``."""

    def balance(self, channel: Channel, w: Array) -> Array:
        """One round of a recursion with VAMP's fixed points."""
        return self.vamp(channel.extrinsic(w))

    def ceiling(self, channel: Channel) -> Array:
        """A bound on every fixed point w."""
        return self.vamp(np.array(channel.power))

    @abstractmethod
    def information(self, channel: Channel, w: Array) -> Array:
        """The matrix's term in the free energy over κ, at the fixed point w > 0."""

    def vamp_slopes(self, extrinsic: Array) -> tuple[Array, Array]:
        """The derivatives of :meth:`vamp` by its argument and by the noise."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class SpectrumStep(LinearStep):
    """A right-invariant matrix; ``gains`` covers all m eigenvalues of AᴴA."""

    def vamp(self, extrinsic: Array) -> Array:
        gains, noise = self.gains, self.noise_var[..., None]
        with np.errstate(divide="ignore", invalid="ignore"):
            inverse = 1 / (extrinsic[..., None] * gains.nodes + noise)
            unresolved = gains.zero_share + (noise * inverse) @ gains.weights
            w = unresolved / (inverse @ (gains.nodes * gains.weights))
        return np.where((extrinsic > 0) | (self.noise_var > 0), w, 0)

    def vamp_slopes(self, extrinsic: Array) -> tuple[Array, Array]:
        gains = self.gains
        inverse = 1 / np.maximum(
            extrinsic[..., None] * gains.nodes + self.noise_var[:, None], 1e-140
        )
        inverse /= (inverse @ (gains.nodes * gains.weights))[..., None]
        by_error = gains.zero_share + (gains.nodes * inverse - 1) ** 2 @ gains.weights
        return by_error, inverse**2 @ (gains.nodes * gains.weights)

    def information(self, channel: Channel, w: Array) -> Array:
        g = channel.extrinsic(w)
        with np.errstate(divide="ignore"):
            rows = np.log1p((g / self.noise_var)[:, None] * self.gains.nodes)
        return _mean(rows, self.gains, self.noise_var) - np.log1p(g / w)


@dataclass(frozen=True, eq=False)
class RowStep(LinearStep):
    """Independent entries of variance ``gains[k] / n`` in row k; ``ratio`` is n / m."""

    ratio: Array

    def at(self, points: Array) -> Self:
        return type(self)(self.noise_var[points], self.gains, self.ratio[points])

    def _spread(self, mse: Array) -> Array:
        return self.noise_var[..., None] / self.gains.nodes + (mse / self.ratio)[..., None]

    def amp_slopes(self, mse: Array) -> tuple[Array, Array]:
        """The derivatives of :meth:`amp` by its argument and by the noise."""
        inverse = 1 / np.maximum(self._spread(mse), 1e-300)
        squares = (inverse / (inverse @ self.gains.weights)[..., None]) ** 2
        return squares @ self.gains.weights / self.ratio, squares @ (
            self.gains.weights / self.gains.nodes
        )

    def vamp_slopes(self, extrinsic: Array) -> tuple[Array, Array]:
        w = self.vamp(extrinsic)
        kept = w / (extrinsic + w)
        by_error, by_noise = self.amp_slopes(extrinsic * kept)
        gap = 1 - by_error * (1 - kept) ** 2
        return by_error * kept**2 / gap, by_noise / gap

    def information(self, channel: Channel, w: Array) -> Array:
        leak = channel.mmse(w) / self.ratio
        with np.errstate(divide="ignore"):
            rows = np.log1p((leak / self.noise_var)[:, None] * self.gains.nodes)
        return self.ratio * (_mean(rows, self.gains, self.noise_var) - leak / w)

    def amp(self, mse: Array) -> Array:
        """w after an AMP step whose input has the error ``mse``."""
        with np.errstate(divide="ignore"):
            spread = self._spread(mse)
            return 1 / ((1 / spread) @ self.gains.weights)

    def vamp(self, extrinsic: Array) -> Array:
        def residual(log_w: Array) -> Array:
            w = np.exp(log_w)
            return np.log(self.amp(w * (extrinsic / (extrinsic + w))) / w)

        extrinsic = np.maximum(extrinsic, 1e-200)
        high = self.amp(extrinsic)
        low = np.maximum(self.noise_var / self.mean_gain / 2, NEGLIGIBLE * high)
        a, b = np.log(2 * high), np.log(low)
        fb = residual(b)
        roots = bracketed_root(residual, a, b, residual(a), np.maximum(fb, 0), tol=1e-13)
        return np.where(fb > 0, np.exp(roots), 0)

    def balance(self, channel: Channel, w: Array) -> Array:
        return self.amp(channel.mmse(w))

    def ceiling(self, channel: Channel) -> Array:
        return self.amp(np.array(channel.power))


class IIDStep(RowStep):
    """All gains are 1, so the LMMSE step is a quadratic, solved without cancellation."""

    def vamp(self, extrinsic: Array) -> Array:
        product = self.noise_var * extrinsic
        b = extrinsic * ((self.ratio - 1) / self.ratio) - self.noise_var
        larger = (np.sqrt(b * b + 4 * product) + np.abs(b)) / 2
        return np.divide(product, larger, out=larger, where=b > 0)

    balance = LinearStep.balance
    ceiling = LinearStep.ceiling


def _mean(logs: Array, gains: ScaleRule, noise_var: Array) -> Array:
    """Of ``ln(1 + signal / noise)`` over the gains, which is infinite without noise."""
    return np.where(
        noise_var > 0, np.where(noise_var[:, None] > 0, logs, 0) @ gains.weights, np.inf
    )


UNIT_GAINS = ScaleRule(np.ones(()))
