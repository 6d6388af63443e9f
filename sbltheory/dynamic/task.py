"""One request for tracking errors: its queries, their errors for given matrices, its result."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from .. import checks
from ..covariance import Covariance
from ..errors import AssumptionError
from ..fields import Array
from ..prediction.request import Errors, Kind, Request
from ..priors import BernoulliGaussian
from .mismatch import LinearTracker, Truth
from .model import DynamicModel
from .modes import ModalPosterior, Modes, is_affordable, modes_for
from .queries import Query, check_noise, each_step, query_of
from .recursion import Chain, matched_errors


def chain_of(model: DynamicModel, support: Array | None) -> Chain:
    if support is None:
        return Chain(model.correlation, model.prior.covariance)
    return Chain(model.correlation, Covariance(model.prior.variances * support))


class Task:
    """One request. Routes give errors with the shape (noise levels, queries, entries)."""

    def __init__(
        self,
        request: Request,
        *,
        knows_support: bool = False,
        is_diagonal: bool = False,
        is_optimal: bool = False,
    ) -> None:
        assert request.timing is not None
        model, assumed, steps, lags = request.timing
        self.request, self.model, self.believed = request, model, assumed or model
        self.is_sparse = knows_support and isinstance(model.prior, BernoulliGaussian)
        self.is_diagonal = is_diagonal
        self.is_matched = (
            not is_diagonal and not assumed and (is_optimal or not model.autocorrelation)
        )

        self.noise_var, first, level_of = np.unique(
            request.noise_var, return_index=True, return_inverse=True
        )
        told = request.believed_noise_var
        self.believed_noise_var = told[first]
        check_noise(model, min(self.noise_var[0], told.min()))

        asked = [each_step(query_of(model, *pair)) for pair in zip(steps, lags, strict=True)]
        self.points = list(zip(level_of, asked, strict=True))
        self.has_history = request.detailed and math.isinf(lags[0]) and asked[0][0].steps < math.inf
        if self.has_history:
            self.points += [(0, [query]) for query in asked[0]]
        self.queries = sorted({query for queries in asked for query in queries})
        self.is_steady = math.isinf(self.queries[-1].steps)
        if self.is_matched and model.autocorrelation and (self.is_steady or not model.is_constant):
            raise AssumptionError(
                f"the bound for {model.autocorrelation!r} needs a constant matrix and a number of "
                'steps; "kalman" gives the error of an AR(1) tracker without them'
            )

    @cached_property
    def modes(self) -> list[Modes] | None:
        """If the problem splits into static ones."""
        model, f = self.model, self.model.correlation
        if not (self.is_matched and model.is_constant and (f == f[0]).all()):
            return None
        if not (model.autocorrelation or is_affordable(abs(f[0]), self.queries)):
            return None
        return modes_for(model.autocorrelation or float(abs(f[0])), self.queries)

    def over_modes(self, errors: Callable[[Modes], Array]) -> Array:
        assert self.modes is not None
        place = {q: k for k, q in enumerate(q for modes in self.modes for q in modes.queries)}
        stacked = np.concatenate([errors(modes) for modes in self.modes], axis=1)
        return stacked[:, [place[query] for query in self.queries]]

    def exact(self, A: Array, support: Array | None, queries: list[Query]) -> Array:
        """The actual errors for these matrices, stacked on the reported ones if they can differ."""
        model, target = self.model, self.request.target
        true, believed = chain_of(model, support), chain_of(self.believed, support)
        kept = np.flatnonzero(true.variances + believed.variances)
        entries = model.m if target is None else len(target)
        found = np.zeros((2 - self.is_matched, len(self.noise_var), len(queries), entries))
        if not kept.size:
            return found
        true, believed, A = true.subset(kept), believed.subset(kept), A[..., kept]
        readout, places = (None, kept) if target is None else (target[:, kept], slice(None))
        if self.modes:
            posterior = ModalPosterior(A, true.covariance)
            found[..., places] = self.over_modes(
                lambda modes: posterior.errors(modes, self.noise_var, readout)
            )
            return found
        (n, k), passes = A.shape[-2:], 100 if A.ndim == 2 else 4 * len(A)
        checks.work(
            f"the tracking error of a {n:,} by {k:,} matrix",
            passes * (k**2 * (k + n) + (0 if self.is_matched else n**3 / 10)) * len(self.noise_var),
            'use a smaller one, an i.i.d. family, or "kalman" with one correlation for all',
        )
        for level, noise in enumerate(self.noise_var):
            if self.is_matched:
                found[0, level][:, places] = matched_errors(true, A / noise**0.5, readout, queries)
                continue
            told = self.believed_noise_var[level]
            tracker = LinearTracker(believed, told, is_diagonal=self.is_diagonal)
            truth = Truth(true, model.autocorrelation, noise)
            found[:, level][..., places] = tracker.errors(A, truth, readout, queries)
        return found

    def at_points(self, errors: Array) -> Array:
        """From (noise levels, queries, entries) to (points, entries)."""
        place = {query: k for k, query in enumerate(self.queries)}
        return np.array(
            [errors[level, [place[q] for q in asked]].mean(axis=0) for level, asked in self.points]
        )

    def result(self, actual: Array, kind: Kind, reported: Array | None = None) -> Errors:
        believed = None if reported is None else reported.mean(axis=1)
        return self.with_history(Errors(actual.mean(axis=1), kind, actual[0], believed))

    def with_history(self, errors: Errors) -> Errors:
        """The points after the first are the steps of a smoothed record."""
        if not self.has_history:
            return errors
        spread = None if errors.stderr is None else errors.stderr[1:, None]
        return replace(errors, history=errors.mse[1:, None], history_stderr=spread)
