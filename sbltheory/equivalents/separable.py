"""Equivalents with one scalar unknown: i.i.d., Kronecker and right-invariant matrices.

Take coordinates in which the prior is white and the column covariance is ``diag(gains)``. There
the posterior covariance is ``diag(w / (w + gains))``, and w is the fixed point of state evolution.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..covariance import Covariance
from ..fields import Array, abs2, adjoint
from ..numerics.svd import thin_svd
from ..state_evolution.channel import GaussianChannel
from ..state_evolution.linear_steps import LinearStep, RowStep
from ..state_evolution.recursion import fixed_point
from .solution import Fluctuations, Solution


class Modes:
    """The coordinates above, and how strongly each shows in x or in ``target @ x``."""

    def __init__(self, prior: Covariance, columns: Covariance, m: int, target: Array | None):
        self.m = m
        self.readout: Array | None = None
        if prior.is_diagonal and columns.is_diagonal:
            self.gains = prior.values * columns.values
            self.powers = prior.values
            if target is not None:
                self.readout = prior.after(target)
        else:
            svd = thin_svd(prior.after(adjoint(columns.colour(np.eye(m)))))
            basis = prior.colour(adjoint(svd.right))
            self.gains = svd.values**2
            self.readout = basis if target is None else target @ basis
        if self.readout is not None:
            self.powers = self._loadings.mean(axis=0) * m
        self.gains, self.powers = np.broadcast_arrays(self.gains, self.powers)

    @cached_property
    def _loadings(self) -> Array:
        assert self.readout is not None
        return abs2(self.readout)

    def remaining(self, w: float) -> Array:
        """The share of its prior variance that each mode keeps."""
        total = w + self.gains
        return np.divide(w, total, out=np.ones_like(total), where=total > 0)

    def mean(self, diagonal: Array) -> float:
        """The mean of :meth:`read`."""
        return float(np.mean(self.powers * diagonal))

    def read(self, diagonal: Array) -> Array:
        """The variance of each output when the modes have the variances ``diagonal``."""
        if self.readout is None:
            return np.broadcast_to(self.powers * diagonal, self.m)
        return self._loadings @ np.broadcast_to(diagonal, self.m)

    def coupling(self, diagonal: Array) -> float:
        """``‖D^½ Q D^½‖² / m``, where the mean error is ``tr(Q Σ) / m`` and D is ``diagonal``."""
        if self.readout is None:
            return float(np.mean((self.powers * diagonal) ** 2))
        scaled = self.readout * np.sqrt(diagonal)
        rows = len(scaled)
        gram = scaled @ adjoint(scaled) if rows < self.m else adjoint(scaled) @ scaled
        return float(abs2(gram).sum()) * self.m / rows**2


class _Side(NamedTuple):
    """Means of v², v v′ and v′² over one side of the matrix; ′ is a derivative along Q."""

    square: float
    cross: float
    slope_square: float

    @classmethod
    def of(cls, values: Array, slopes: Array, weights: Array) -> "_Side":
        pairs = (values**2, values * slopes, slopes**2)
        return cls(*(float(np.sum(weights * pair)) for pair in pairs))


class SeparableSolution(Solution):
    """The equivalent at all points of a curve."""

    def __init__(self, modes: Modes, step: LinearStep) -> None:
        self.modes, self.step = modes, step
        self.channel = GaussianChannel(modes.gains)
        self.w = (
            fixed_point(self.channel, step) if self.channel.power else np.ones_like(step.noise_var)
        )

    def mse(self) -> Array:
        return np.array([self.modes.mean(self.modes.remaining(w)) for w in self.w])

    def per_component(self, point: int) -> Array:
        return self.modes.read(self.modes.remaining(self.w[point]))

    def log_det_ratio(self, point: int) -> float:
        step, w = self.step.at(np.array([point])), self.w[[point]]
        if step.noise_var[0] == 0:
            return np.inf
        rows = step.information(self.channel, w)[0]
        return self.modes.m * float(np.log1p(self.modes.gains / w).mean() + rows)

    def fluctuations(self, point: int) -> Fluctuations:
        """From ``Cov(ln det J_a, ln det J_b) = −ln(1 − X_ab Y_ab) / κ``.

        J_a is J with ``a Q`` added, so the mixed derivative at 0 is the variance of ``tr(Q Σ)``.
        X comes from the columns and Y from the rows. Everything is in units of w.
        """
        modes, step, w = self.modes, self.step, self.w[point]
        remaining = modes.remaining(w)
        if w == 0 or not self.channel.power:
            return Fluctuations(0.0, modes.read(0 * remaining), 0.0)
        seen = remaining * modes.gains / w
        mean_seen, uniform = seen.mean(), np.array(1 / seen.size)
        drive = seen * remaining * modes.powers
        off_diagonal = max(modes.coupling(seen * remaining) - np.mean(drive**2), 0)

        gains = step.gains.nodes * w
        if isinstance(step, RowStep):
            ratio = step.ratio[point]
            y, weights = (
                gains / (step.noise_var[point] + gains * mean_seen / ratio),
                step.gains.weights / ratio,
            )
            stiffness = weights @ y**2
        else:
            g = self.channel.extrinsic(w) / w
            y = g * np.append(step.noise_var[point] / (step.noise_var[point] + g * gains), 1)
            weights = np.append(step.gains.weights, step.gains.zero_share)
            stiffness = weights @ (y / mean_seen - 1) ** 2 / (weights @ y**2)
        stability = float(stiffness * np.mean(seen**2))
        if stability > 1 - 1e-14:
            return Fluctuations(np.inf, modes.read(remaining) + np.inf, 1.0)
        mean_slope = -drive.mean() / (1 - stability)
        slopes = stiffness * mean_slope * seen**2 - drive

        if isinstance(step, RowStep):
            unit = 1.0
            columns = _Side.of(seen, slopes, uniform)
            rows = _Side.of(y, -(y**2) * mean_slope / ratio, weights)
        else:
            # A fixed spectrum does not fluctuate itself: both sides enter centred.
            unit, growth = mean_seen, mean_slope / mean_seen
            y_slopes = y**2 * mean_slope / (weights @ y**2)
            columns = _Side.of(seen / unit - 1, (slopes - seen * growth) / unit, uniform)
            rows = _Side.of(y / unit - 1, (y_slopes - y * growth) / unit, weights)

        gap = max(1 - columns.square * rows.square, 1e-300)
        first = columns.cross * rows.square + columns.square * rows.cross
        mixed = (columns.slope_square + off_diagonal / unit**2) * rows.square
        mixed += 2 * columns.cross * rows.cross + columns.square * rows.slope_square
        total = np.sqrt(max(mixed / gap + (first / gap) ** 2, 0)) / modes.m
        each = modes.read(seen * remaining) * np.sqrt(rows.square / (modes.m * gap)) / unit
        return Fluctuations(float(total), each, stability)


class CirculantSolution(SeparableSolution):
    """Random DFT rows and equal variances: Haar's mean, but the scatter of a circulant Σ."""

    def fluctuations(self, point: int) -> Fluctuations:
        """Each chosen frequency takes its own share off the error; n of the m are drawn."""
        modes, gains = self.modes, self.step.gains
        stability = super().fluctuations(point).stability
        if modes.readout is None or modes.m == 1:
            return Fluctuations(0.0, np.zeros_like(self.per_component(point)), stability)
        seen = gains.nodes[0] * modes.gains.max()
        shares = (
            abs2(np.fft.ifft(modes.readout)) * modes.m * seen / (seen + self.step.noise_var[point])
        )
        draws = np.sqrt(gains.zero_share * (1 - gains.zero_share) * modes.m**2 / (modes.m - 1))
        return Fluctuations(
            float(draws * shares.mean(axis=0).std()), draws * shares.std(axis=1), stability
        )
