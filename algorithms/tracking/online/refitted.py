"""An exact filter on few components, whose parameters are refitted to the recent past."""

from collections import deque

import numpy as np

from sbltheory.fields import Array, abs2

from ..autoregression import LEAST_NOISE, MAX_CORRELATION, Dynamics, Given
from ..batch.likelihood import ExactLikelihood, Likelihood
from ..batch.sparse_fit import sparse_fit
from ..batch.spectral import SpectralLikelihood
from ..batch.support_search import Fit, searched_fit
from ..exact.steps import CovarianceStep
from .engine import Belief, Engine, Told
from .full import FullFilter
from .learner import SelfScaling

# The steps that a fit sees, and the most entries of A that are held for it.
_MEMORY, _MAX_ENTRIES = 512, 2**23
# The components that a fit by the smoother starts from, and the steps that warm up a new filter.
_MAX_COMPONENTS, _WARM_UP = 256, 64
_FIRST_FIT = 24
# The most n² m at which the spectral fit, with its many passes, is the cheaper one.
_MAX_WORK = 2**21


class Recent:
    """The last steps, and when a fit to them is due."""

    def __init__(self) -> None:
        self.steps: deque[tuple[Array, Array]] = deque()
        self.count, self.unchanged, self.due, self.entries = 0, 0, _FIRST_FIT, 0

    def add(self, A: Array, y: Array, depth: int) -> None:
        last = self.steps[-1][0] if self.steps else None
        is_same = last is not None and A.size > 0 and (A is last or np.array_equal(A, last))
        self.unchanged = self.unchanged + 1 if is_same else 1
        self.steps.append((last if is_same and last is not None else A, y))
        self.entries = max(self.entries, A.size)
        self.count += 1
        limit = _MEMORY if self.is_constant else min(_MEMORY, _MAX_ENTRIES // max(self.entries, 1))
        while len(self.steps) > max(limit, _FIRST_FIT, depth + 1):
            self.steps.popleft()

    @property
    def is_constant(self) -> bool:
        """Whether one matrix served throughout, and is small enough for the spectral fit."""
        A = self.steps[-1][0]
        return self.unchanged >= min(len(self.steps), _MEMORY) and len(A) * A.size <= _MAX_WORK

    def has_spectrum(self, given: Given) -> bool:
        """Whether the spectral fit applies, which it does not to a random walk."""
        f = None if "correlation" in given.learns else given.correlation
        return self.is_constant and (f is None or abs(f).max() <= MAX_CORRELATION)

    def postpone(self) -> None:
        wait = self.count // 4 if self.is_constant else self.count
        self.due = self.count + min(wait, _MEMORY // 4 if self.is_constant else _MEMORY)

    def correlation(self, noise_var: float) -> Array:
        """Of the signal from step to step, pooled over the rows of a constant matrix."""
        Y = np.array([y for _, y in self.steps][-_MEMORY:])
        total = abs2(Y).sum()
        f = np.vdot(Y[:-1], Y[1:]) / (max(total - noise_var * Y.size, total / 4) or 1)
        return np.asarray(f / max(abs(f) / (1 - 1 / len(Y)), 1))

    def likelihood(self, given: Given, kept: Array) -> Likelihood:
        """As a function of the components ``kept``, which it numbers from 0."""
        steps = list(self.steps)[-_MEMORY:]
        if self.has_spectrum(given):
            Y = np.array([y for _, y in steps])
            return SpectralLikelihood(steps[0][0][:, kept], Y, given.field)
        n = max(1, *(len(y) for _, y in steps))
        A: Array = np.zeros((len(steps), n, len(kept)), given.dtype)
        Y = np.full((len(steps), n), np.nan, given.dtype)
        for t, (matrix, y) in enumerate(steps):
            A[t, : len(y)], Y[t, : len(y)] = matrix[:, kept], y
        return ExactLikelihood(A, Y, given.field)


class Refitted(Engine):
    """Fitted once, from the parameters of an online ``guide``, and warmed up on the last steps."""

    route = "sparse refit"

    def __init__(
        self, given: Given, recent: Recent, guide: SelfScaling, depth: int, earlier: Fit | None
    ) -> None:
        super().__init__(given)
        assert guide.dynamics is not None
        start, kept = guide.dynamics, np.arange(given.m)
        if "prior" not in given.learns:
            kept = np.flatnonzero(start.variances)
        elif not recent.has_spectrum(given):
            kept = np.sort(np.argsort(-start.variances / guide.scales)[:_MAX_COMPONENTS])
        likelihood = recent.likelihood(given, kept)
        least = LEAST_NOISE * guide.power
        if isinstance(likelihood, SpectralLikelihood):
            start = self._level(start, guide, recent)
            fitted, stay = searched_fit(likelihood, given, start.subset(kept), least, earlier)
        else:
            numbers = np.arange(len(kept))
            fitted, stay = sparse_fit(likelihood, given, start.subset(kept), numbers, least, 8)
        self.kept, self.steps = kept[stay], guide.steps
        self.fit = fitted, self.kept
        f = (
            self._spread_out(fitted.correlation)
            if given.correlation is None
            else start.correlation.copy()
        )
        f[self.kept] = fitted.correlation
        q, p = self._spread_out(fitted.innovation), self._spread_out(fitted.variances)
        self.dynamics = Dynamics(f, q, p, fitted.noise_var)
        mean = given.zeros()[self.kept]
        self.told = Told(given, fitted, FullFilter(mean, depth, CovarianceStep))
        self.matrix: Array | None = None
        for step in list(recent.steps)[-max(_WARM_UP, depth + 1) :]:
            self.push(*step)

    def _level(self, start: Dynamics, guide: SelfScaling, recent: Recent) -> Dynamics:
        """Equal shares for all: an online fit to a constant matrix may hold the wrong columns."""
        f = start.correlation
        if "correlation" in self.given.learns:
            f = np.full_like(f, recent.correlation(start.noise_var))
        if "prior" not in self.given.learns:
            return Dynamics.stationary(f, start.variances, start.noise_var)
        p = guide.scales * guide.power / guide.first_power
        level = Dynamics.stationary(f, p, start.noise_var)
        return level._replace(innovation=np.maximum(level.innovation, 1e-6 * p))

    def _spread_out(self, values: Array) -> Array:
        whole = np.zeros(self.given.m, values.dtype)
        whole[self.kept] = values
        return whole

    def push(self, A: Array, y: Array) -> float:
        if A is not self.matrix:
            self.matrix, self.columns = A, A[:, self.kept]
        return self.told.push(self.columns, y)

    def belief(self, lag: int) -> Belief:
        if lag >= self.told.steps:
            return self.ignorance()
        mean, variance = self.told.belief(lag)
        return self._spread_out(mean), self._spread_out(variance)
