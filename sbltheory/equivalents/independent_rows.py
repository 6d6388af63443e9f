"""The general equivalent: ``T = (P⁻¹ + Σ_k C_k / (noise_k + t_k))⁻¹`` with ``t_k = tr(C_k T)``.

Hermitian matrices are 1-D where they are diagonal.
"""

import numpy as np

from .. import checks
from ..covariance import Covariance
from ..errors import AssumptionError, ConvergenceError
from ..fields import Array, abs2, adjoint
from ..matrices.independent_rows import IndependentRows
from .solution import Fluctuations, Solution

# Zero noise is taken as this share of the signal, near the least that n = m can resolve.
_NOISE_FLOOR = 1e-22
_TOLERANCE = 1e-11
_TOLERANCE_UNDER_ROUNDING = 1e-7
_CONDITION_LIMIT = 1e10


class IndependentRowsSolution(Solution):
    """The equivalent at all points of a curve, for noise that is independent between rows."""

    def __init__(
        self,
        rows: IndependentRows,
        prior: Covariance,
        noise: Covariance,
        noise_var: Array,
        target: Array | None,
    ) -> None:
        self.rows, self.prior, self.target, self.noise_var = rows, prior, target, noise_var
        t = rows.traces(prior.values if prior.values.ndim else np.full(rows.m, prior.values))
        floor = _NOISE_FLOOR * t.mean() or 1.0
        self.noises = np.where(noise_var > 0, noise_var, floor)[:, None] * noise.diagonal
        self.spreads = np.empty((len(noise_var), rows.n))
        # From the noisiest point down, each solution is an upper bound for the next.
        for point in np.argsort(-noise_var):
            t = self._solve(self.noises[point], t)
            self.spreads[point] = self.noises[point] + t

    def _posterior(self, spread: Array) -> tuple[Array, float]:
        """T and ``ln det(P T⁻¹)``."""
        prior, information = self.prior, self.rows.combine(1 / spread)
        if information.ndim == 1 and prior.is_diagonal:
            gain = prior.values * information
            return prior.values / (1 + gain), float(np.log1p(gain).sum())
        white = prior.after(adjoint(prior.after(_full(information)))) + np.eye(self.rows.m)
        scale = np.sqrt(white.diagonal().real)
        eigenvalues, vectors = np.linalg.eigh(white / np.outer(scale, scale))
        if not eigenvalues[0] * _CONDITION_LIMIT > eigenvalues[-1]:
            raise AssumptionError(
                "the SNR is too high for double precision, because the row covariances leave "
                "some directions of x unobserved; lower it, or predict for a sampled matrix"
            )
        root = prior.colour(vectors / scale[:, None] / np.sqrt(eigenvalues))
        return root @ adjoint(root), float(np.log(eigenvalues * scale**2).sum())

    def _solve(self, noise: Array, t: Array) -> Array:
        """Newton's method from above, which is monotone because the map of t is concave."""
        previous = np.inf
        for _ in range(300):
            spread = noise + t
            T = self._posterior(spread)[0]
            step = self._respond(T, spread, self.rows.traces(T) - t)
            if not np.isfinite(step).all():
                break
            # A fall by many decades is lost in rounding; take it in stages.
            t = np.maximum(t + spread * step, 1e-4 * t)
            size = np.abs(step).max()
            if size < _TOLERANCE or previous <= size < _TOLERANCE_UNDER_ROUNDING:
                return t
            previous = size
        raise ConvergenceError(
            "the deterministic equivalent did not converge: the model is at the edge of exact "
            "recovery, with almost no noise; lower the SNR"
        )

    def _respond(self, T: Array, spread: Array, push: Array) -> Array:
        """The change of t, over ``spread``, when the map of t is raised by ``push``."""
        from scipy.sparse.linalg import LinearOperator, cg

        def jacobian(z: Array) -> Array:
            return z - self.rows.traces(_sandwich(T, self.rows.combine(z / spread))) / spread

        operator = LinearOperator((len(push), len(push)), jacobian, dtype=float)
        with np.errstate(divide="ignore", invalid="ignore"):
            step: Array = cg(operator, push / spread, rtol=1e-11)[0]
        return step

    def mismatched(self, point: int, second_moments: Array, noise: Array) -> Array:
        """``per_component`` if the true ``E|x_i|²`` and row noises differ from those assumed.

        The error covariance is ``T (P⁻¹ X P⁻¹ + Σ_k C_k (noise_k + t′_k) / spread_k²) T``, where
        X is the true second moment and ``t′_k`` the error covariance's own trace against C_k.
        """
        rows, spread, variances = self.rows, self.spreads[point], self.prior.diagonal
        T = self._posterior(spread)[0]
        kept = T / np.where(variances > 0, variances, 1)
        unseen = np.broadcast_to(variances == 0, rows.m)
        if T.ndim == 1:
            bias = np.where(unseen, 1, kept) ** 2 * second_moments
        else:
            kept[:, unseen] = (np.eye(rows.m) - T @ rows.combine(1 / spread))[:, unseen]
            bias = kept * second_moments @ adjoint(kept)
        direct = bias + _sandwich(T, rows.combine(noise / spread**2))
        echo = self._respond(T, spread, rows.traces(direct))
        return self._read(direct + _sandwich(T, rows.combine(echo / spread)))

    def mse(self) -> Array:
        return np.array([self.per_component(point).mean() for point in range(len(self.spreads))])

    def per_component(self, point: int) -> Array:
        return self._read(self._posterior(self.spreads[point])[0])

    def _read(self, T: Array) -> Array:
        if self.target is None:
            return T if T.ndim == 1 else T.diagonal().real
        return np.sum(_times(self.target, T) * self.target.conj(), axis=1).real

    def log_det_ratio(self, point: int) -> float:
        if self.noise_var[point] == 0:
            return np.inf
        spread = self.spreads[point]
        share = self.noises[point] / spread
        return self._posterior(spread)[1] + float(np.sum(share - 1 - np.log(share)))

    def fluctuations(self, point: int) -> Fluctuations:
        """From ``Cov(ln det J_a, ln det J_b) = −ln det(I − Γ_ab) / κ``.

        J_a is J with ``a Q`` added, so the mixed derivative at 0 is the variance of ``tr(Q Σ)``.
        ``Γ_ab[k, l] = tr(C_k T_a C_l T_b) / (spread_k(a) spread_l(b))``.
        """
        rows, spread = self.rows, self.spreads[point]
        work = rows.n**2 * (8.0 * rows.n + 3 * rows.m)
        if self.target is not None:
            checks.dense_size("the scatter of a target", (rows.m, rows.m))
            work += rows.m**2 * (2.0 * rows.n + len(self.target))
        what = f"the scatter for {rows!r}"
        checks.work(what, work, "curve gives the mean error without it")
        T = self._posterior(spread)[0]
        scale = np.outer(spread, spread)
        gamma = rows.pair_traces(T, T) / scale
        eigenvalues, vectors = np.linalg.eigh(gamma)
        resolvent = vectors / np.maximum(1 - eigenvalues, np.finfo(float).eps) @ vectors.T

        responses = T if self.target is None else adjoint(_times(self.target, T))
        loads = rows.quadratic_forms(responses) / spread[:, None]
        each = np.sqrt(np.sum(loads * (resolvent @ loads), axis=0))

        direct = abs2(T) if responses.ndim == 1 else responses @ adjoint(responses)
        growth = -resolvent @ loads.mean(axis=1)
        indirect = _sandwich(T, rows.combine(growth / spread))
        if direct.ndim != indirect.ndim:
            indirect = _full(indirect)
        slope = indirect - direct / len(each)
        once = rows.pair_traces(slope, T) / scale
        first = once - growth[:, None] * gamma
        mixed = rows.pair_traces(slope, slope) / scale - growth[:, None] * once.T - first * growth
        variance = np.sum(resolvent * mixed) + np.sum((resolvent @ first) * (first @ resolvent))
        return Fluctuations(float(np.sqrt(max(variance, 0))), each, float(eigenvalues[-1]))


def _full(hermitian: Array) -> Array:
    return np.diag(hermitian) if hermitian.ndim == 1 else hermitian


def _times(matrix: Array, hermitian: Array) -> Array:
    return matrix * hermitian if hermitian.ndim == 1 else matrix @ hermitian


def _sandwich(outer: Array, inner: Array) -> Array:
    return _times(_times(outer, inner), outer)
