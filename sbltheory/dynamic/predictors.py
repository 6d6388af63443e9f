"""The predictors for a dynamic model, and the choice of route for each."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..covariance import Covariance
from ..equivalents.families import linear_step
from ..errors import AssumptionError, ConvergenceError
from ..fields import Array, abs2
from ..matrices import IID, Fixed
from ..prediction.averaging import average
from ..prediction.oracle import size_proposal
from ..prediction.request import Errors, Kind, Request
from ..priors import BernoulliGaussian
from ..state_evolution.channel import GaussianChannel
from ..state_evolution.recursion import fixed_point
from .large_system import Components, limit_errors
from .mismatch import STEP_OVERHEAD, LinearTracker, Truth
from .model import DynamicModel, Record
from .modes import ModalPosterior, Modes, is_affordable, modes_for
from .queries import Query, check_noise, each_step, query_of
from .recursion import Chain, matched_errors

# With fewer rows and fewer active components than this, matrices are sampled instead.
_LARGE = 64
_MOST_ENUMERATED = 128
# A sampled record gives this many readings of the steady state.
_READINGS = 16


def kalman(request: Request) -> Errors:
    """The Kalman filter or smoother, which uses the prior's covariance alone."""
    return _Task(request).errors()


def oracle_kalman(request: Request) -> Errors:
    """The same, told the support."""
    return _Task(request, knows_support=True).errors()


def diagonal_kalman(request: Request) -> Errors:
    """The filter that keeps only each component's own variance from step to step."""
    return _Task(request, is_diagonal=True).errors()


def hybrid_bound(request: Request) -> Errors:
    """The least error with the support known, and the true autocorrelation too."""
    return _Task(request, knows_support=True, is_optimal=True).errors()


def bayesian_bound(request: Request) -> Errors:
    """The inverse of the recursive Bayesian information."""
    if isinstance(request.model.prior, BernoulliGaussian):
        raise AssumptionError(
            f"the Bayesian bound is given for a Gaussian prior, not {request.model.prior!r}; "
            'for a sparse one, "hybrid-crb" applies'
        )
    return hybrid_bound(request)


def without_memory(errors: Callable[[Request], Errors], request: Request) -> Errors:
    """A static estimator, applied to each step's own measurement."""
    assert request.timing is not None
    if request.timing.model.steps or (request.timing.lags < 0).any():
        raise AssumptionError(
            'a static method is not predicted for a forecast or a (T, n, m) array; "kalman" applies'
        )
    return errors(replace(request, timing=None))


def no_bound(request: Request) -> Errors:
    raise AssumptionError(
        'this bound is for one measurement; over time, "bayesian-crb" and "hybrid-crb" apply'
    )


def needs_dynamics(request: Request) -> Errors:
    raise ValueError('a tracker needs a DynamicModel; for a Model, "lmmse" and "oracle" apply')


def memory_of(
    model: DynamicModel, noise_var: float, seed: int, support: Array | None = None
) -> int:
    """The steps that the model's Kalman filter needs to settle, on one draw of the matrices."""
    rng = np.random.default_rng(seed)
    chain = _chain(model, support)
    kept = np.flatnonzero(chain.variances)

    def matrices() -> Iterator[Array]:
        A, share = model.static.sample_matrix(rng), model.matrix_correlation
        while True:
            yield A[:, kept]
            if share < 1:
                A = share * A + math.sqrt(1 - share**2) * model.static.sample_matrix(rng)

    return LinearTracker(chain.subset(kept), noise_var, is_diagonal=False).memory(matrices())


def _chain(model: DynamicModel, support: Array | None) -> Chain:
    if support is None:
        return Chain(model.correlation, model.prior.covariance)
    return Chain(model.correlation, Covariance(model.prior.variances * support))


class _Task:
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
        told = request.noise_var if request.assumed_noise_var is None else request.assumed_noise_var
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

    def errors(self) -> Errors:
        model = self.model
        if isinstance(model.matrix, Fixed | Record):
            return self._enumerated(model.matrix.array) or self._sampled()
        return self._limit() or self._sampled()

    @cached_property
    def modes(self) -> list[Modes] | None:
        """If the problem splits into static ones."""
        model, f = self.model, self.model.correlation
        if not (self.is_matched and model.is_constant and (f == f[0]).all()):
            return None
        if not (model.autocorrelation or is_affordable(abs(f[0]), self.queries)):
            return None
        return modes_for(model.autocorrelation or float(abs(f[0])), self.queries)

    def _over_modes(self, errors: Callable[[Modes], Array]) -> Array:
        assert self.modes is not None
        place = {q: k for k, q in enumerate(q for modes in self.modes for q in modes.queries)}
        stacked = np.concatenate([errors(modes) for modes in self.modes], axis=1)
        return stacked[:, [place[query] for query in self.queries]]

    def _limit(self) -> Errors | None:
        model, static, target = self.model, self.model.static, self.request.target
        prior = model.prior
        rate = prior.rate if self.is_sparse else 1.0
        variances = np.broadcast_to(prior.variances * (prior.rate / rate), model.m)
        active = (
            rate
            * (variances / variances.max()).sum() ** 2
            / abs2(variances / variances.max()).sum()
        )
        if (
            self.request.samples
            or max(model.n, active) < _LARGE
            or not prior.covariance.is_diagonal
        ):
            return None

        def finished(errors: Array, kind_of: Array, kind: Kind) -> Errors:
            entries = rate * self._at_points(errors)[:, kind_of]
            return self._result(entries if target is None else entries @ abs2(target).T, kind)

        columns = model.matrix.column_covariance
        if self.modes and columns.is_flat and linear_step(static, np.ones(1), np.array([model.n])):
            distinct, kind_of = np.unique(variances, return_inverse=True)

            def mixed(modes: Modes) -> Array:
                noise = np.outer(self.noise_var, 1 / modes.levels)
                step = linear_step(static, noise.ravel(), np.full(noise.size, model.n))
                assert step is not None
                channel = GaussianChannel(variances, rate)
                own = fixed_point(channel, step.scaled(columns.diagonal.mean()))
                errors = [distinct / (1 + distinct / w[:, None]) for w in own.reshape(noise.shape)]
                return modes.weights @ np.array(errors) + np.outer(modes.rest, distinct)

            return finished(self._over_modes(mixed), kind_of, "limit")

        is_naive = self.is_diagonal and self.believed is model and not model.matrix_correlation
        if (
            isinstance(model.matrix, IID)
            and (self.is_matched or is_naive)
            and not model.autocorrelation
        ):
            parts = Components.of(model.correlation, variances, rate, model.n)
            with contextlib.suppress(ConvergenceError):  # sampling has no limit on the horizon
                share = model.matrix_correlation
                errors = limit_errors(
                    parts, self.noise_var, self.queries, share, is_diagonal=is_naive
                )
                return finished(errors, parts.kind_of, "heuristic")
        return None

    def _enumerated(self, A: Array) -> Errors | None:
        prior, m = self.model.prior, self.model.m
        supports: list[tuple[float, Array | None]] = [(1.0, None)]
        if self.is_sparse and isinstance(prior, BernoulliGaussian):
            law = prior.support_size_law(m)
            sizes = np.flatnonzero(law).tolist()
            if any(
                c > _MOST_ENUMERATED for c in itertools.accumulate(math.comb(m, k) for k in sizes)
            ):
                return None
            supports = [
                (law[k] / math.comb(m, k), np.isin(np.arange(m), members))
                for k in sizes
                for members in itertools.combinations(range(m), k)
            ]
        both = sum(share * self._exact(A, support, self.queries) for share, support in supports)
        actual, *reported = map(self._at_points, np.asarray(both))
        return self._result(actual, "exact", *reported)

    def _exact(self, A: Array, support: Array | None, queries: list[Query]) -> Array:
        """The actual errors for these matrices, stacked on the reported ones if they can differ."""
        model, target = self.model, self.request.target
        true, believed = _chain(model, support), _chain(self.believed, support)
        kept = np.flatnonzero(true.variances + believed.variances)
        entries = model.m if target is None else len(target)
        found = np.zeros((2 - self.is_matched, len(self.noise_var), len(queries), entries))
        if not kept.size:
            return found
        true, believed, A = true.subset(kept), believed.subset(kept), A[..., kept]
        readout, places = (None, kept) if target is None else (target[:, kept], slice(None))
        if self.modes:
            posterior = ModalPosterior(A, true.covariance)
            found[..., places] = self._over_modes(
                lambda modes: posterior.errors(modes, self.noise_var, readout)
            )
            return found
        for level, noise in enumerate(self.noise_var):
            if self.is_matched:
                found[0, level][:, places] = matched_errors(true, A / noise**0.5, readout, queries)
                continue
            told = self.believed_noise_var[level]
            tracker = LinearTracker(believed, told, is_diagonal=self.is_diagonal)
            truth = Truth(true, model.autocorrelation, noise)
            found[:, level][..., places] = tracker.errors(A, truth, readout, queries)
        return found

    def _readings(self) -> list[list[Query]]:
        """For each query, those that a sampled record answers in its place."""
        model, seed = self.model, self.request.seed
        if model.is_constant or not self.is_steady:
            return [[query] for query in self.queries]
        support = None
        if self.is_sparse:
            rng, variances = (
                np.random.default_rng(seed),
                np.broadcast_to(model.prior.variances, model.m),
            )
            count = math.ceil(model.m * model.prior.rate + 2 * (model.m * model.prior.rate) ** 0.5)
            support = np.isin(
                np.arange(model.m), rng.permutation(np.flatnonzero(variances))[:count]
            )
        levels = self.believed_noise_var[[0, -1]]
        memory = max(memory_of(self.believed, noise, seed, support) for noise in set(levels))
        starts = memory + math.ceil(memory / 8) * np.arange(_READINGS)

        def readings(lag: float) -> list[Query]:
            if math.isinf(lag):
                end = int(starts[-1]) + memory
                return [Query(end, end - int(start)) for start in starts]
            return [Query(int(start + max(lag, 0)), lag) for start in starts]

        return [readings(q.lag) if math.isinf(q.steps) else [q] for q in self.queries]

    def _sampled(self) -> Errors:
        model, prior = self.model, self.model.prior
        readings = self._readings()
        queries = self.queries if model.is_constant else sorted(set().union(*readings))
        place = {query: k for k, query in enumerate(queries)}
        picks = [[place[query] for query in group] for group in readings]
        steps = 1 if model.is_constant else queries[-1].steps
        variances = np.broadcast_to(prior.variances, model.m)
        law, proposal = np.ones(1), np.ones(1)
        if self.is_sparse and isinstance(prior, BernoulliGaussian):
            law = prior.support_size_law(model.m)
            energy = model.static.signal_energy / (model.m * prior.rate) or 1.0
            proposal = size_proposal(law, model.n, self.noise_var / energy)
        sums = np.zeros((2 - self.is_matched, len(self.points)))

        def sample(rng: np.random.Generator) -> tuple[Array, Array]:
            support, weight, control = None, 1.0, 1.0
            if self.is_sparse:
                size = rng.choice(len(law), p=proposal)
                support, weight = rng.permutation(model.m) < size, law[size] / proposal[size]
                control = variances @ support / (prior.rate * variances.sum())
            found = weight * self._exact(model.sample_matrices(rng, steps), support, queries)
            found = np.stack([found[:, :, pick].mean(axis=2) for pick in picks], axis=2)
            at_points = np.array([self._at_points(part) for part in found])
            sums[:] += at_points.mean(axis=2)
            return at_points[0], np.array(weight * control)

        size = model.m * (prior.rate if self.is_sparse else 1)
        passes = 1 if self.modes else len(self.noise_var) * max(steps, 50)
        passes *= 1 if self.is_matched else 4
        work = passes * (4 * size**2 * (size + model.n) + STEP_OVERHEAD)
        work += 100 * steps * model.n * model.m
        found = average(
            self.request, sample, np.ones(()), least=32 if self.is_sparse else 8, work=work
        )
        if not self.is_matched:
            found = replace(found, reported_mse=found.mse * sums[1] / np.where(sums[0], sums[0], 1))
        return self._with_history(found)

    def _at_points(self, errors: Array) -> Array:
        """From (noise levels, queries, entries) to (points, entries)."""
        place = {query: k for k, query in enumerate(self.queries)}
        return np.array(
            [errors[level, [place[q] for q in asked]].mean(axis=0) for level, asked in self.points]
        )

    def _result(self, actual: Array, kind: Kind, reported: Array | None = None) -> Errors:
        believed = None if reported is None else reported.mean(axis=1)
        return self._with_history(Errors(actual.mean(axis=1), kind, actual[0], believed))

    def _with_history(self, errors: Errors) -> Errors:
        """The points after the first are the steps of a smoothed record."""
        if not self.has_history:
            return errors
        spread = None if errors.stderr is None else errors.stderr[1:, None]
        return replace(errors, history=errors.mse[1:, None], history_stderr=spread)


TRACKING: dict[str, Callable[[Request], Errors]] = {
    "kalman": kalman,
    "oracle-kalman": oracle_kalman,
    "diagonal-kalman": diagonal_kalman,
}
TRACKING_BOUNDS: dict[str, Callable[[Request], Errors]] = {
    "bayesian-crb": bayesian_bound,
    "hybrid-crb": hybrid_bound,
}
