"""The search for the Gaussian law, within a family, that is closest to the truth."""

from functools import cached_property
from typing import Any

import numpy as np

from .. import checks
from ..covariance import Covariance
from ..errors import AssumptionError, ConvergenceError
from ..fields import Array, abs2, adjoint
from ..symbolic_input import is_sympy
from .derivatives import curvature, probe
from .factor import Form, nonzero, norms
from .fisher import Information
from .formulas import Formula
from .moments import Law, Moments, as_columns, as_covariance, information_root
from .precision import EPS

_MOST_STEPS = 300
# Scoring costs one Jacobian a step and Newton's method a Hessian; this many slow steps pay for one.
_PATIENCE = 12
# The distance left, in standard deviations of one snapshot's estimate.
_ARRIVED = 1e-11
_DOWNHILL = 1e-6


def _full(cov: Array) -> Array:
    return cov if cov.ndim == 2 else np.diag(cov)


class Problem:
    """An assumed family, the true moments, and constraints on the estimate."""

    def __init__(
        self,
        moments: Moments,
        constraints: Any,
        true_mean: Array | None = None,
        true_cov: Array | None = None,
        samples: Array | None = None,
    ) -> None:
        self.moments, self.samples = moments, samples
        n, point = moments.n, moments.point
        checks.dense_size(
            "the derivatives", (1 if moments.cov.is_constant else len(point.values), n, n)
        )
        if not moments.cov.is_constant:
            work = 20.0 * len(point.values) * n**3
            checks.work(f"fitting a covariance of {n} rows", work, "use fewer, or hold cov fixed")
        mean, cov = moments.mean.value, moments.cov.value
        if samples is not None:
            if len(samples) != n or samples.shape[1] < 2 or moments.columns > 1:
                hint = "; its transpose would fit" if samples.shape[1] == n else ""
                raise ValueError(
                    f"samples has shape {samples.shape}, but needs one column for each of several "
                    f"draws of a vector of {n}{hint}"
                )
            mean, cov = samples.mean(axis=1), np.atleast_2d(np.cov(samples, bias=True))
        mean, cov = (
            (mean if true_mean is None else true_mean),
            (cov if true_cov is None else true_cov),
        )
        is_turned = moments.columns > 1 and n > 1 and mean.ndim and len(mean) != n
        if is_turned or (mean.ndim and mean.size != n * moments.columns):
            raise ValueError(
                f"true_mean has shape {mean.shape}, but the model's mean has {n} rows and "
                f"{moments.columns} columns"
            )
        if cov.size not in (1, n) and cov.shape != (n, n):
            raise ValueError(f"true_cov has shape {cov.shape}, but the model has {n} rows")
        self.true_mean = np.broadcast_to(as_columns(mean, n), (n, moments.columns))
        self.true_root = np.zeros((n, n))
        if cov.any():
            self.true_root = Covariance.checked("true_cov", as_covariance(cov, n)).after(np.eye(n))

        self.constraints = None
        if callable(constraints) or is_sympy(constraints):
            self.constraints = Formula("constraints", constraints, point)
        elif constraints is not None:
            rows = Information(Form(np.eye(len(point.values)))).constrained(constraints).constraints
            self.constraints = Formula("constraints", lambda at: rows @ (at - point.values), point)


class Fit:
    """The assumed law at one point against the truth, in the coordinates that make it white."""

    def __init__(self, problem: Problem, theta: Array) -> None:
        self.problem, self.moments = problem, problem.moments
        self.law = Law(self.moments, theta)
        self.offset = self.law.whiten(problem.true_mean - self.law.mean)
        self.root = self.law.whiten(problem.true_root)
        columns = self.moments.columns
        spread = columns * abs2(self.root).sum() + abs2(self.offset).sum()
        self.loss = self.moments.kappa * (columns * self.law.log_det + spread)
        self.rounding = 16 * EPS * (self.law.condition * (spread + self.moments.n) + abs(self.loss))
        self.rounding += 16 * EPS * np.sqrt(spread * abs2(self.law.whiten(self.law.mean)).sum())

    @cached_property
    def excess(self) -> Array:
        """The data's second moment about the assumed mean, less the assumed covariance."""
        own = self.root @ adjoint(self.root) - np.eye(self.moments.n)
        return self.moments.columns * own + self.offset @ adjoint(self.offset)

    @cached_property
    def _cov_slopes(self) -> Array | None:
        cov = self.law.tangent.cov
        return np.array([_full(slope) for slope in cov]) if cov.size else None

    def _linear_part(self, mean: Array, cov: Array | None) -> Array:
        """The change of the loss, to first order in whitened changes of the moments."""
        change = 2 * np.sum(mean.conj() * self.offset, axis=(-2, -1))
        if cov is not None:
            change = change + np.sum(cov.conj() * self.excess, axis=(-2, -1))
        return -self.moments.kappa * change.real

    @cached_property
    def gradient(self) -> Array:
        return self._linear_part(self.law.tangent.mean, self._cov_slopes)

    @cached_property
    def information(self) -> Information:
        """That of the assumed model, under the constraints."""
        information = Information(self.law.tangent.form)
        if self.problem.constraints is None:
            return information
        return information.constrained(self.problem.constraints.jacobian(self.law.theta)[0])

    @cached_property
    def basis(self) -> Array:
        """The identifiable directions that the constraints allow, each of unit information."""
        return self.information.factor.read().root

    @cached_property
    def hessian(self) -> tuple[Array, Array]:
        """The Hessian of the Lagrangian, and the error of its entries."""
        law, moments, constraints = self.law, self.moments, self.problem.constraints
        n, steps = moments.n, law.tangent.steps
        centre = _full(as_covariance(moments.cov(law.theta), n))
        if constraints is not None:
            scale = self.information.factor.scale
            rows = self.information.constraints / scale
            lengths = nonzero(norms(rows))
            multipliers = np.linalg.lstsq(rows.T / lengths, -self.gradient / scale)[0] / lengths
            own = np.array([found.step for found in constraints.scaled_slopes(law.theta)])
            pull = curvature(lambda at: multipliers @ constraints(at).ravel(), law.theta, own)

        def linearised(theta: Array) -> Array:
            mean, cov = law.whiten(as_columns(moments.mean(theta), n) - law.mean), None
            if not moments.cov.is_constant:
                cov = law.whiten_matrix(_full(as_covariance(moments.cov(theta), n)) - centre)
            return self._linear_part(mean, cov)

        hessian, error = curvature(linearised, law.theta, steps)
        hessian += law.tangent.form.matrix
        if (cov := self._cov_slopes) is not None:
            partners = cov @ self.excess
            cross = np.tensordot(cov.conj(), partners, ([1, 2], [1, 2]))
            mixed = np.tensordot(law.tangent.mean.conj(), cov @ self.offset, ([1, 2], [1, 2]))
            hessian += 2 * moments.kappa * (cross + mixed + mixed.T).real
        return (hessian, error) if constraints is None else (hessian + pull[0], error + pull[1])

    @cached_property
    def curvatures(self) -> tuple[Array, Array]:
        """Eigenvalues and vectors of the Hessian in :attr:`basis`; all 1 for a right model."""
        reduced = self.basis.T @ self.hessian[0] @ self.basis
        if not np.isfinite(reduced).all():
            raise AssumptionError(
                "the search met the edge of the model's domain, where no bound holds"
            )
        levels, vectors = np.linalg.eigh(reduced)
        return levels, vectors

    def score_root(self) -> Array:
        """R with ``Rᵀ R`` the true covariance of the assumed score."""
        mean, cov, kappa = self.law.tangent.mean, self._cov_slopes, self.moments.kappa
        if (samples := self.problem.samples) is not None:
            residuals = self.law.whiten(samples - self.law.mean)
            scores = 2 * (mean[..., 0].conj() @ residuals).real
            if cov is not None:
                scores += [np.sum(residuals.conj() * (slope @ residuals), 0).real for slope in cov]
            scores -= scores.mean(axis=1, keepdims=True)
            return kappa * scores.T / np.sqrt(samples.shape[1] - 1)
        back = adjoint(self.root)
        if cov is None:
            return information_root(back @ mean, self.law.tangent.cov, kappa)
        return information_root(back @ (mean + cov @ self.offset), back @ cov @ self.root, kappa)

    def moved(self, step: Array) -> "Fit | None":
        """The fit after a step and a return to the constraints; None outside the domain."""
        theta, constraints = self.law.theta + step, self.problem.constraints
        try:
            with np.errstate(all="ignore"):
                if constraints is not None:
                    theta = _feasible(constraints, theta, self.information)
                fit = Fit(self.problem, theta)
        except (ValueError, ArithmeticError):
            return None
        return fit if np.isfinite(fit.loss) else None


def _feasible(constraints: Formula, theta: Array, information: Information) -> Array:
    """Newton's method on the constraints, by steps that are shortest in units of information."""
    scale, rows, before = information.factor.scale, information.constraints, np.inf
    for _ in range(60):
        lengths = nonzero(norms(rows / scale))
        miss = probe(constraints, theta).ravel() / lengths
        size = np.abs(miss).max()
        if not np.isfinite(size):
            break
        noise = EPS * (1 + np.abs(theta * scale).max())
        if size <= 4 * noise or before / 2 < size < 1e4 * noise:
            return theta
        if size > before / 10:
            rows = constraints.jacobian(theta)[0]
        theta = theta - np.linalg.lstsq(rows / scale / lengths[:, None], miss, 1e-9)[0] / scale
        before = size
    raise ValueError("the constraints cannot be met near theta")


def search(problem: Problem) -> Fit:
    """Fisher scoring from the given parameters, then Newton's method, to a strict minimum."""
    fit = Fit(problem, problem.moments.point.values)
    if problem.constraints is not None:
        fit = Fit(problem, _feasible(problem.constraints, fit.law.theta, fit.information))
    before, uses_newton, nullity = np.inf, False, fit.information.nullity
    for count in range(_MOST_STEPS):
        slope = fit.basis.T @ fit.gradient
        distance = float(np.linalg.norm(slope))
        is_level = distance**2 <= fit.rounding
        has_stalled = is_level and distance > before / 2
        has_arrived = distance <= _ARRIVED or (has_stalled and uses_newton)
        uses_newton |= has_arrived or has_stalled or count >= _PATIENCE
        step = -slope
        if uses_newton:
            levels, vectors = fit.curvatures
            step = -vectors @ (slope @ vectors / np.maximum(abs(levels), 1e-6))
            if has_arrived:
                if fit.information.nullity > nullity:
                    raise AssumptionError(
                        "the closest law lies at infinity or where a parameter has no effect, so "
                        "the sandwich does not hold"
                    )
                if (levels > 1e-9).all():
                    return fit
                if levels[0] > -1e-6:
                    raise AssumptionError(
                        "the pseudo-true parameters are not unique: the fit is flat in a direction"
                    )
                step = vectors[:, 0]  # off a saddle
        fit, before = _descend(fit, step, slope), distance
    raise ConvergenceError(
        "the search for the pseudo-true parameters did not converge; they may lie at infinity or "
        "on the edge of the model's domain"
    )


def is_saddle(fit: Fit) -> bool:
    """Whether the loss falls along a direction that has no effect to first order."""
    null = fit.information.null_space
    directions = np.random.default_rng(0).standard_normal((6, null.shape[1])) @ null.T
    for direction in np.vstack([directions, -directions]):
        for length in np.geomspace(1e-30, 1e30, 61):
            moved = fit.moved(length * direction)
            if moved is None or moved.loss > fit.loss + _DOWNHILL:
                break
            if moved.loss < fit.loss - _DOWNHILL - fit.rounding - moved.rounding:
                return True
    return False


def _descend(fit: Fit, step: Array, slope: Array) -> Fit:
    for halvings in range(50):
        share = 0.5**halvings
        moved = fit.moved(share * fit.basis @ step)
        if moved and moved.loss <= fit.loss + 0.3 * share * (slope @ step) + fit.rounding:
            return moved
    raise AssumptionError(
        "the closest law lies on the edge of the model's domain, where the sandwich does not hold"
    )
