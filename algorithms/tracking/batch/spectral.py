"""Whittle's likelihood for a constant matrix, at a cost that does not grow with the record."""

import numpy as np

from sbltheory.fields import KAPPA, Array, Field, abs2

from ..autoregression import Dynamics
from ..scores import Scores
from .likelihood import Evaluation, block_information

_BANDS = 24
# Each end of the record fades over this share of it, so that slow parts do not leak into the rest.
_FADE = 0.05


class SpectralLikelihood:
    """The spectrum is taken as flat within bands, which are narrow where the data are strong."""

    def __init__(self, A: Array, Y: Array, field: Field) -> None:
        self.A, self.field, self.steps = A, field, len(Y)
        ends = (np.minimum(np.arange(len(Y)), np.arange(len(Y))[::-1]) + 0.5) / (_FADE * len(Y) + 1)
        taper = np.sin(np.pi / 2 * np.minimum(ends, 1)) ** 2
        transform = np.fft.fft(Y * taper[:, None], axis=0) / np.linalg.norm(taper)
        bins, counts = np.arange(len(Y)), np.ones(len(Y))
        if field == "real":
            bins = bins[: len(Y) // 2 + 1]
            transform, counts = transform[bins], np.where(2 * bins % len(Y) == 0, 1.0, 2.0)
        strength = np.cumsum(abs2(transform).sum(axis=1) ** 0.5)
        bands = _BANDS * (1 + (field == "complex")) // 2
        cuts = np.searchsorted(strength, strength[-1] * np.arange(bands) / bands)
        self.starts = np.unique(np.append(cuts, len(bins) * np.arange(4) // 4))
        self.counts = np.add.reduceat(counts, self.starts)
        blocks = np.split(transform * np.sqrt(counts)[:, None], self.starts[1:])
        scatter = np.array([block.T @ block.conj() for block in blocks])
        self.scatter = scatter.real if field == "real" else scatter
        members = np.searchsorted(self.starts, bins, "right") - 1
        self.average = (members == np.arange(len(blocks))[:, None]) * counts / self.counts[:, None]
        self.turn = np.exp(-2j * np.pi * bins / len(Y))[:, None]

    def __call__(self, dynamics: Dynamics, kept: Array) -> Evaluation:
        (f, q, _, noise), A, kappa = dynamics, self.A[:, kept], KAPPA[self.field]
        counts, n = self.counts, len(A)
        response = 1 / (1 - f * self.turn)
        shapes = abs2(response)
        shape = self.average @ shapes
        pulls = self.average @ (shapes * response * self.turn) / shape
        covariance = (A * (q * shape)[:, None]) @ A.conj().T + noise * np.eye(n)
        inverse = np.linalg.inv(covariance)
        weighted, spread = inverse @ A, inverse @ self.scatter
        sharpness = np.vecdot(A.T, weighted.mT).real
        energy = np.vecdot(weighted.mT, (self.scatter @ weighted).mT).real
        excess = q * shape * (energy - counts[:, None] * sharpness)
        if self.field == "real":
            pulls = pulls.real
        scores = Scores(
            (shape * energy).sum(axis=0),
            counts @ (shape * sharpness),
            (excess * pulls.conj()).sum(axis=0),
            np.zeros_like(q),
            np.vdot(inverse, spread).real,
            counts @ np.trace(inverse, axis1=1, axis2=2).real,
            n * self.steps,
        )
        fit = np.trace(spread, axis1=1, axis2=2).real.sum()
        value = -kappa * (fit + counts @ np.linalg.slogdet(covariance)[1])
        shares = np.clip(q * shape * sharpness, 0, 1 - 1e-12)
        worth = (q * shape * energy / (1 - shares)).sum(axis=0) + counts @ np.log1p(-shares)
        phase = np.exp(1j * np.angle(f))
        information = block_information(kappa * counts, shares, pulls * phase, abs(f))
        return Evaluation(float(value), scores, 0 * q, 0 * q, kappa * worth, information)
