"""The actual error of a linear tracker, whatever it believes, for given matrices.

An estimate is a weighted sum of the measurements. The weights follow from the tracker's gains by
one pass backwards in time, and the error from the weights and the true law of the signal.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from .. import checks
from ..errors import ConvergenceError
from ..fields import Array, abs2, adjoint
from .autocorrelation import Autocorrelation
from .queries import Query
from .recursion import Chain, error_roots, matched_errors
from .roots import conditioned, whitener

# Weights with this share of the energy are dropped.
_NEGLIGIBLE = 1e-18
_SETTLED = 1e-13
# The share of the error that may still come from the start, once a sampled filter counts as steady.
_TRANSIENT = 1e-5
_MOST_WORK = 4e11
# The multiplications that fit in the time that Python spends on one step.
STEP_OVERHEAD = 1e6
# Stands for the steady state's endless past and future.
_LONG = 10**15
_HELD_ENTRIES = 10_000_000

# A time t and a matrix H, for the term H x_t of an error.
Term = tuple[int, Array]


class Stage(NamedTuple):
    """One step of a filter. The variances are what it believes."""

    A: Array
    gain: Array
    whitener: Array
    """Of the innovation."""
    root: Array
    """Of the filtered covariance."""
    predicted: Array
    filtered: Array


class LinearTracker:
    """The Kalman filter for the chain that it believes, or the one that keeps only the diagonal."""

    def __init__(self, chain: Chain, noise_var: float, *, is_diagonal: bool) -> None:
        self.chain, self.deviation, self.is_diagonal = chain, math.sqrt(noise_var), is_diagonal

    def stages(self, matrices: Iterable[Array], predicted: Array | None = None) -> Iterator[Stage]:
        chain, variances = self.chain, self.chain.variances
        predicted = chain.stationary if predicted is None else predicted
        for A in matrices:
            if self.is_diagonal:
                predicted = np.diag(np.sqrt(variances))
            rows = A / self.deviation
            seen = rows @ predicted
            white = whitener(seen)
            root = conditioned(predicted, rows)
            # Two equal forms; each keeps its digits on the side where A has full rank.
            if len(A) >= chain.size:
                gain = root @ adjoint(rows @ root) / self.deviation
            else:
                gain = predicted @ (adjoint(white @ seen) @ white) / self.deviation
            filtered = abs2(root).sum(axis=1)
            yield Stage(A, gain, white / self.deviation, root, variances, filtered)
            variances = abs2(chain.correlation) * filtered + chain.innovation.diagonal
            if not self.is_diagonal:
                predicted = chain.forecast(root)

    def memory(self, matrices: Iterable[Array]) -> int:
        """The steps after which the filter has forgotten how it started."""
        start = self.chain.stationary
        for count, stage in enumerate(self.stages(matrices), 1):
            start = self.chain.correlation[:, None] * (start - stage.gain @ (stage.A @ start))
            if abs2(start).sum() <= _TRANSIENT * stage.filtered.sum():
                break
            _require_affordable(count, stage)
        return count

    def errors(
        self, A: Array, truth: "Truth", readout: Array | None, queries: list[Query]
    ) -> tuple[Array, Array]:
        """The actual and the reported variances, with one row per query."""
        B = np.eye(self.chain.size) if readout is None else readout
        runs: dict[bool, _Run] = {}
        actual, reported = [], []
        longest = max((query.steps for query in queries if query.steps < math.inf), default=0)
        for steps, lag in queries:
            if (is_steady := math.isinf(steps)) not in runs:
                stages = self._steady(A) if is_steady else self._record(A, longest)
                runs[is_steady] = _Run(self, stages, A.ndim == 2)
            end = min(steps, 2 * _LONG)
            time = end - min(lag, _LONG)
            actual.append(runs[is_steady].actual(B, time, end, truth))
            walked = sum(run.walked for run in runs.values()) * len(queries) / len(actual)
            what = f"the actual error at {len(queries):,} steps and lags"
            checks.work(what, walked * _step_cost(A), "ask for fewer, or for the steady state")
            if self.is_diagonal:
                reported.append(abs2(B) @ runs[is_steady].chain_variances(time, end))
        if not self.is_diagonal:
            return np.array(actual), matched_errors(
                self.chain, A / self.deviation, readout, queries
            )
        return np.array(actual), np.array(reported)

    def _record(self, A: Array, steps: int) -> list[Stage]:
        if A.ndim == 2:
            return list(self._until_settled(A, steps))
        checks.dense_size("the gains", (steps, A.shape[2], A.shape[1] + A.shape[2]))
        return list(self.stages(A[:steps]))

    def _steady(self, A: Array) -> list[Stage]:
        if self.is_diagonal:
            for stage in self._until_settled(A, _LONG):
                last = stage
            return [last]
        ((_, predicted),) = error_roots(self.chain, A / self.deviation, [Query(math.inf, -1)])
        return list(self.stages([A], predicted))

    def _until_settled(self, A: Array, steps: int) -> Iterator[Stage]:
        before = None
        for count, stage in enumerate(self.stages(itertools.repeat(A, steps)), 1):
            yield stage
            now = stage.predicted
            if before is not None and (abs(now - before) <= _SETTLED * now).all():
                return
            before = now
            _require_affordable(count, stage)


class Truth(NamedTuple):
    """The law of the data. With an autocorrelation, the chain gives only the covariance."""

    chain: Chain
    autocorrelation: Autocorrelation | None
    noise_var: float

    def variances(self, terms: Callable[[], Iterator[Term]]) -> Array:
        """Of each entry of the sum of the terms, whose times fall."""
        if self.autocorrelation:
            return self._by_root(self.autocorrelation, terms)
        chain, earlier = self.chain, terms()
        later, total = next(earlier)
        variances = np.zeros(len(total))
        for time, H in earlier:
            variances += abs2(chain.innovation_over(later - time).after(total)).sum(axis=1)
            later, total = time, H + total * chain.correlation ** (later - time)
        return variances + abs2(chain.covariance.after(total)).sum(axis=1)

    def _by_root(self, process: Autocorrelation, terms: Callable[[], Iterator[Term]]) -> Array:
        """The root needs the terms' span first, so those beyond the memory are made twice."""
        held: list[Term] = []
        for count, (time, H) in enumerate(terms(), 1):
            room = max(_HELD_ENTRIES // H.size, 1)
            held += [(time, H)] * (count <= room)
        root = process.root(held[0][0] - time + 1)
        checks.dense_size("the tracker's response", (root.shape[1], *H.shape))
        source, total = iter(held) if count <= room else terms(), np.zeros(())
        while part := list(itertools.islice(source, room)):
            white = np.array([self.chain.covariance.after(H) for _, H in part])
            total = total + np.tensordot(root[[t - time for t, _ in part]], white, (0, 0))
        return abs2(total).sum(axis=(0, 2))


class _Run:
    """A tracker's stages from step 1; the last one repeats if the matrix is constant."""

    def __init__(self, tracker: LinearTracker, stages: list[Stage], is_constant: bool) -> None:
        self.tracker, self.stages, self.is_constant = tracker, stages, is_constant
        self.f, self.walked = tracker.chain.correlation, 0
        # Poles such as ±f can cancel in the weights, but not for as many steps as there are poles.
        self.patience = len(np.unique(self.f)) if is_constant else math.inf

    def at(self, time: int) -> Stage:
        return self.stages[min(time, len(self.stages)) - 1]

    def actual(self, B: Array, time: int, end: int, truth: Truth) -> Array:
        """The error of ``B x`` at ``time``, given the data up to ``end``."""
        noise = np.zeros(len(B))
        powers = np.maximum(truth.chain.variances, self.tracker.chain.variances)
        corrections = list(self._corrections(B, time, end))

        def terms() -> Iterator[Term]:
            noise[:] = 0
            last, carried, quiet = min(end, time + len(corrections)), 0 * B, 0
            if time > end:
                yield time, -B
                carried = B * self.f ** (time - end)
            for step in range(last, 0, -1):
                stage, self.walked = self.at(step), self.walked + 1
                carried = carried + B if step == time else carried
                weight = carried @ stage.gain
                if step > time:
                    weight = weight + corrections[step - time - 1]
                H = weight @ stage.A
                noise[:] += truth.noise_var * abs2(weight).sum(axis=1)
                yield step, H - B if step == time else H
                carried = (carried - H) * self.f
                if step < time:
                    floor = _NEGLIGIBLE * noise.sum()
                    quiet = quiet + 1 if abs2(H).sum(axis=0) @ powers <= floor else 0
                    if quiet >= self.patience or abs2(carried).sum(axis=0) @ powers <= floor:
                        return
                _require_affordable(last - step, stage)

        signal = truth.variances(terms)
        return signal + noise

    def _corrections(self, B: Array, time: int, end: int) -> Iterator[Array]:
        """The smoother's gains on the innovations after ``time``."""
        if time >= end:
            return
        root, largest, quiet = self.at(time).root, 0.0, 0
        cross = B if self.tracker.is_diagonal else B @ root @ adjoint(root)
        floor = _NEGLIGIBLE * abs2(cross).sum(axis=0)
        for step in range(time + 1, end + 1):
            stage = self.at(step)
            if self.tracker.is_diagonal:
                cross = cross * self._chain_gain(step)
                correction = cross @ stage.gain
            else:
                cross = cross * self.f.conj()
                seen = cross @ adjoint(stage.A)
                correction = seen @ adjoint(stage.whitener) @ stage.whitener
                cross = cross - seen @ adjoint(stage.gain)
            yield correction
            size = abs2(correction).sum()
            largest = max(largest, size)
            quiet = quiet + 1 if size <= _NEGLIGIBLE * largest else 0
            if quiet >= self.patience or (quiet and (abs2(cross).sum(axis=0) <= floor).all()):
                return
            _require_affordable(step - time, stage)
            checks.dense_size("the smoother's gains", (step - time, *correction.shape))

    def _chain_gain(self, step: int) -> Array:
        """How the diagonal smoother carries a change at this step to the one before."""
        predicted = self.at(step).predicted
        return self.at(step - 1).filtered * self.f.conj() / np.where(predicted > 0, predicted, 1)

    def chain_variances(self, time: int, end: int) -> Array:
        """What the diagonal tracker reports."""
        innovation = self.tracker.chain.innovation.diagonal
        if time >= end:
            kept = abs2(self.f) ** (time - end)
            return kept * self.at(end).filtered + (1 - kept) * self.tracker.chain.variances
        total, share = np.zeros(len(self.f)), np.ones(len(self.f))
        for step in range(time + 1, end + 1):
            predicted = self.at(step).predicted
            unexplained = innovation / np.where(predicted > 0, predicted, 1)
            total += share * self.at(step - 1).filtered * unexplained
            share *= abs2(self._chain_gain(step))
            if share.max() <= _NEGLIGIBLE:
                break
            _require_affordable(step - time, self.at(step))
        return total + share * self.at(end).filtered


def _step_cost(A: Array) -> float:
    n, m = A.shape[-2:]
    return 4.0 * m * m * n + STEP_OVERHEAD


def _require_affordable(steps: int, stage: Stage) -> None:
    if steps * _step_cost(stage.A) > _MOST_WORK:
        raise ConvergenceError(
            f"the tracker still remembers its start after {steps:,} steps; ask for fewer steps"
        )
