"""Full smoothing for a diagonal transition and independent noise, in few operations a step.

With the predicted covariance V and the message (r, N) for the predicted state, the smoothed
means and variances obey one scalar recursion per component, so no two m by m matrices are ever
multiplied: ``x ← f x + q r`` and ``Σ ← |f|² Σ + q (1 + q N − 2 N V)``, on the diagonals.

A mean travels as one more row under its matrix: ``[V; xᴴ]`` forwards and ``[N; rᴴ]`` backwards.
"""

import contextlib
import math

import numpy as np

from sbltheory import checks
from sbltheory.fields import Array, abs2, adjoint

from . import banded
from .moments import Moments
from .steps import MAX_LOSS, CancellationError, has_settled, routine, whitener_of

# The numbers that the gains of all steps may take, unless the matrices given take as many.
_BUDGET = 2**21
# The numbers in a block of covariances that still fits a processor's cache.
_BLOCK = 2**15
_CHECK_EVERY = 16
# Smaller powers of a transition add nothing, and squaring them would reach slow subnormal numbers.
_VANISHED = 1e-100


def is_affordable(A: Array, steps: int) -> bool:
    n, m = A.shape[-2:]
    return steps * n * (m + n) <= max(_BUDGET, 2 * A.size)


def is_reversible(f: Array, q: Array, p: Array) -> bool:
    """Whether the states are stationary, with the same law backwards."""
    return p.ndim == 1 and not f.imag.any() and np.allclose(q, p * (1 - abs2(f)), 1e-13, 0)


def smooth(f: Array, q: Array, p: Array, noise_var: Array | float, A: Array, Y: Array) -> Moments:
    """q and p are the variances of the innovations and of the first state.

    Raises ``CancellationError`` if the model needs a more careful form.
    """
    checks.dense_size("the covariance of the state", (len(p), len(p)))
    noise = np.full(Y.shape[1], noise_var)
    if not noise.all():
        raise CancellationError
    seen = ~np.isnan(Y)
    if not seen.all():
        A, Y = A * seen[..., None], np.where(seen, Y, 0)
    if A.ndim == 3 and len(p) <= banded.MAX_STATES:
        with contextlib.suppress(CancellationError):
            return banded.smooth(f, q, p, noise, A, Y, seen)
    passes = _Passes(f, q, noise, A, len(Y))
    passes.forwards(p, Y)
    first = len(Y) // 2 if A.ndim == 2 and is_reversible(f, q, p) else 0
    passes.backwards(first)

    added = q * passes.r
    added[0] = p * passes.r[0]
    N, NV, loss = passes.N[first:], passes.NV[first:], passes.loss[first:, None]
    terms = np.stack([q * (1 + q * N - 2 * NV), q * loss], axis=1)
    terms[0] = passes.first_variance, passes.first_prediction * loss[0]
    variance, scale = _accumulated(abs2(f), terms).swapaxes(0, 1)
    if not (scale <= MAX_LOSS * variance).all():
        raise CancellationError
    variance = np.concatenate([variance[::-1][:first], variance])
    mean = _accumulated(f, added)[..., None]
    log_det = passes.log_det - float((~seen).sum(axis=0) @ np.log(noise))
    return Moments(mean, variance, None, None, [passes.whites[seen][:, None]], [log_det])


class _Passes:
    """Keeps each step's gain and whitener, from which blocks of covariances are rebuilt."""

    def __init__(self, f: Array, q: Array, noise: Array, A: Array, steps: int) -> None:
        self.f, self.q, self.noise, self.A, self.steps = f, q, noise, A, steps
        n, m = A.shape[-2:]
        self.m, self.length = m, min(max(math.isqrt(steps) // 2, _BLOCK // m**2, 1), steps)
        self.outer = np.outer(np.append(f, 1), f.conj()).astype(A.dtype)
        self.gemm = routine("gemm", A.dtype.kind)
        self.gains = np.empty((steps, m + 1, n), A.dtype)
        """The gain for the white innovation e, above ``−eᴴ``."""
        self.whiteners = np.empty((steps, n, n), A.dtype)
        self.whites, self.r = np.empty((steps, n), A.dtype), np.empty((steps, m), A.dtype)
        self.N, self.NV, self.loss = np.empty((steps, m)), np.empty((steps, m)), np.empty(steps)
        self.spacing = 1 if steps * m * m <= _BUDGET // 8 else self.length
        self.checkpoints = np.empty((math.ceil(steps / self.spacing), m, m), A.dtype)
        self.settled = steps
        """From this step on, every gain is that of the step before."""

    def forwards(self, p: Array, Y: Array) -> None:
        A, m, n, gemm, gains = self.A, self.m, Y.shape[1], self.gemm, self.gains
        state, seen, S = (np.zeros(shape, A.dtype) for shape in ((m + 1, m), (m + 1, n), (n, n)))
        V, cross, residual, data = state[:m], seen[:m], seen[m], Y.conj()
        V_diagonal, S_diagonal = V.reshape(-1)[:: m + 1], S.reshape(-1)[:: n + 1]
        V_diagonal += p
        sizes, before, is_constant = np.empty(Y.shape, A.dtype), V, A.ndim == 2
        for t, design in enumerate(np.broadcast_to(A, (len(Y), n, m))):
            if t % self.spacing == 0:
                self.checkpoints[t // self.spacing] = V
            state.dot(design.conj().T, seen)
            residual -= data[t]
            design.dot(cross, S)
            S_diagonal += self.noise
            sizes[t] = S_diagonal
            self.whiteners[t] = whitener = whitener_of(S)
            gain = seen.dot(whitener.conj().T, gains[t])
            if is_constant and t % _CHECK_EVERY == 0:
                before = V.copy()
            elif is_constant and t % _CHECK_EVERY == 1 and has_settled(V, before):
                self.settled, self.steady = t + 1, V.copy()
            gemm(-1.0, gain[:m].T, gain.T, 1.0, state.T, 2, 0, 1)
            state *= self.outer
            V_diagonal += self.q
            if t + 1 == self.settled:
                break
        end = self.settled
        if not (sizes[:end].real < MAX_LOSS * self.noise).all():
            raise CancellationError
        self.whites[:end] = -gains[:end, m].conj()
        logs = np.log(self.whiteners[:end].diagonal(0, 1, 2).real)
        self.log_det = -2 * float(logs.sum() + (self.steps - end) * logs[-1].sum())
        if end < self.steps:
            K, B = self.f[:, None] * gain[:m], whitener @ A
            white_data = Y[end:] @ whitener.T
            driven = np.vstack([state[m].conj(), white_data[:-1] @ K.T])
            self.whites[end:] = white_data - _accumulated(np.diag(self.f) - K @ B, driven) @ B.T

    def backwards(self, first: int) -> None:
        """Finds r at every step, and what the variances need from step ``first`` on."""
        m, A, outer, self.first = self.m, self.A, self.outer.conj(), first
        later = np.zeros((m + 1, m), A.dtype)
        if self.settled < self.steps:
            self._back_while_settled(later, outer)
        messages = np.empty((self.length, m + 1, m), A.dtype)
        room = np.empty((self.length, m, m), A.dtype)
        for start in reversed(range(0, self.settled, self.length)):
            end = min(start + self.length, self.settled)
            middle = min(max(start, first), end)
            whitened = self.whiteners[start:end] @ (A if A.ndim == 2 else A[start:end])
            for t in reversed(range(middle, end)):
                later = np.multiply(later, outer, messages[t - start])
                self._step_back(later, self.gains[t], whitened[t - start])
            if middle < end:
                V = self._covariances(start, room[: end - start])
                block = slice(middle - start, end - start)
                self._read(middle, end, messages[block, :m], V[block])
                self.r[middle:end] = messages[block, m].conj()
            row = later[m]
            for t in reversed(range(start, middle)):
                row *= self.f
                row -= (row.dot(self.gains[t, :m]) + self.gains[t, m]).dot(whitened[t - start])
                self.r[t] = row.conj()

    def _step_back(self, message: Array, gain: Array, whitened: Array) -> None:
        """From the message for the filtered state to that for the predicted one, in place."""
        gemm, K, B, N = self.gemm, gain[:-1], whitened.T, message[:-1].T
        cross = message.dot(K)
        cross[-1] += gain[-1]
        gemm(-1.0, B, cross.T, 1.0, message.T, 0, 0, 1)
        gemm(-1.0, gemm(1.0, N, K.conj().T, -1.0, B, 0, 1), B, 1.0, N, 0, 2, 1)

    def _back_while_settled(self, message: Array, outer: Array) -> None:
        m, end, N = self.m, self.settled, message[:-1]
        gain, B = self.gains[end - 1], self.whiteners[end - 1] @ self.A
        first, held = (
            max(end, self.first),
            np.empty((min(self.length, _CHECK_EVERY), m, m), N.dtype),
        )
        for stop in range(self.steps, first, -len(held)):
            block = held[: stop - first]
            for slot in block[::-1]:
                before = N.copy()
                message *= outer
                self._step_back(message, gain, B)
                slot[:] = N
            self._read(stop - len(block), stop, block, self.steady[None])
            if has_settled(N, before):
                self._read(first, stop - len(block) + 1, N[None], self.steady[None])
                break
        loop = adjoint(np.diag(self.f) - self.f[:, None] * gain[:m] @ B)
        self.r[end:] = _accumulated(loop, (self.whites[end:] @ B.conj())[::-1].copy())[::-1]
        message[m] = self.r[end].conj()

    def _covariances(self, start: int, covariances: Array) -> Array:
        """The predicted ones from this step on, rebuilt in the given room unless all were kept."""
        if self.spacing == 1:
            return self.checkpoints[start:]
        covariances[0] = self.checkpoints[start // self.spacing]
        diagonals = covariances.reshape(len(covariances), -1)[:, :: self.m + 1]
        gains, outer = self.gains[start:, :-1].swapaxes(1, 2), self.outer[:-1]
        for before, V, diagonal, K in zip(
            covariances, covariances[1:], diagonals[1:], gains, strict=False
        ):
            np.multiply(self.gemm(-1.0, K, K, 1.0, before.T, 2).T, outer, V)
            diagonal += self.q
        return covariances

    def _read(self, start: int, end: int, N: Array, V: Array) -> None:
        """Take the diagonals of these steps. One matrix may stand for them all."""
        self.N[start:end] = curvature = N.diagonal(0, 1, 2).real
        self.NV[start:end] = np.vecdot(V, N).real
        predicted = V.diagonal(0, 1, 2).real
        self.loss[start:end] = 1 + np.vecdot(predicted, curvature)
        if start == self.first:
            self.first_prediction = predicted[0].copy()
            self.first_variance = predicted[0] - np.vecdot(V[0], V[0] @ N[0]).real


def _accumulated(factor: Array, terms: Array) -> Array:
    """``terms[t] += factor terms[t − 1]`` for all t, by doubling. A 1-D factor is a diagonal."""
    reach = 1
    while reach < len(terms) and (factor := np.where(abs(factor) > _VANISHED, factor, 0)).any():
        if factor.ndim == 1:
            terms[reach:] += factor * terms[:-reach]
            factor = factor * factor
        else:
            terms[reach:] += terms[:-reach] @ factor.T
            factor = factor @ factor
        reach *= 2
    return terms
