"""The Gaussian factor: a prior, a measurement or a step of an autoregression."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sbltheory.fields import Array

from .factors import Factor, Rule, joint_under, require
from .variables import Beliefs, Cavities, Gamma, Gaussian, ImproperError, Variable, positive

# With a smaller eigenvalue, a precision of unit diagonal leaves its inverse under six digits.
_LEAST_EIGENVALUE = 1e-10


class JointGaussian(NamedTuple):
    mean: Array
    covariance: Array


class Linear(Factor):
    """The density ``N(y; Σ cᵢ xᵢ, noise)``, with ``terms = {xᵢ: cᵢ}``.

    A coefficient is a number or a ``Gaussian`` variable. ``noise`` is a variance, or a ``Gamma``
    variable for its reciprocal. ``rule`` applies among the xᵢ; the rest is always mean field.
    """

    def __init__(
        self,
        terms: Mapping[Gaussian, Any],
        y: complex = 0,
        *,
        noise: float | Gamma,
        rule: Rule = "bp",
    ) -> None:
        self.xs = list(terms)
        require("terms", self.xs, Gaussian)
        first, unknown = self.xs[0], [c for c in terms.values() if isinstance(c, Gaussian)]
        if any(x.field != first.field for x in self.xs + unknown):
            raise ValueError("the variables of a Linear factor must be all real or all complex")
        self.coefficients: list[Any] = [
            c if isinstance(c, Gaussian) else first.number("a coefficient", c)
            for c in terms.values()
        ]
        self.y, self.kappa = first.number("y", y), first.kappa
        self.noise = noise if isinstance(noise, Gamma) else positive("noise", noise)
        precision = [noise] if isinstance(noise, Gamma) else []
        super().__init__([*self.xs, *unknown, *precision], joint_under(rule, self.xs))

    def message(self, target: Variable, cavities: Cavities, beliefs: Beliefs) -> Array:
        if target in self.xs:
            return self._to_term(target, cavities, beliefs)
        joint = self.belief(cavities, beliefs) if self.joint else self._product(beliefs)
        if target is self.noise:
            return self.kappa * np.array([1, self._misfit(joint, beliefs)])
        k, c = self.coefficients.index(target), self._coefficients(beliefs)[0]
        c[k] = 0
        with_xk = joint.covariance[:, k] + joint.mean * joint.mean[k].conj()  # E[x xₖ*]
        shift = self.y * joint.mean[k].conj() - c @ with_xk
        return self._precision(beliefs) * np.array([with_xk[k], shift])

    def belief(self, cavities: Cavities, beliefs: Beliefs) -> JointGaussian:
        return _times_cavities(*self._quadratic(beliefs), [cavities[x] for x in self.xs])

    def free_energy(self, belief: JointGaussian | None, beliefs: Beliefs) -> float:
        noise, kappa = self.noise, self.kappa
        log_precision = beliefs[noise].mean_log if isinstance(noise, Gamma) else -math.log(noise)
        misfit = self._misfit(belief or self._product(beliefs), beliefs)
        energy = self._precision(beliefs) * misfit - log_precision + math.log(math.pi / kappa)
        if belief is None:
            return kappa * energy
        return kappa * (energy - np.linalg.slogdet(math.pi * math.e / kappa * belief.covariance)[1])

    def _to_term(self, target: Variable, cavities: Cavities, beliefs: Beliefs) -> Array:
        """Average ln f over the other terms (mean field), or integrate them out of f (BP)."""
        (J, h), is_other = self._quadratic(beliefs), np.array([x is not target for x in self.xs])
        i, others = is_other.argmin(), [x for x in self.xs if x is not target]
        row = J[i][is_other]
        if not (self.joint and others):
            return np.array([J[i, i], h[i] - row @ [beliefs[x].mean for x in others]])
        rest = _times_cavities(J[is_other][:, is_other], h[is_other], [cavities[x] for x in others])
        return np.array([J[i, i] - row @ rest.covariance @ row.conj(), h[i] - row @ rest.mean])

    def _quadratic(self, beliefs: Beliefs) -> tuple[Array, Array]:
        """J and h of ``E ln f = −κ (xᴴ J x − 2 Re hᴴx) + constant``, over the noise and the cᵢ."""
        (c, spread), precision = self._coefficients(beliefs), self._precision(beliefs)
        J = c.conj()[:, None] * c + np.diag(spread)
        return precision * J, precision * self.y * c.conj()

    def _misfit(self, joint: JointGaussian, beliefs: Beliefs) -> float:
        """``E|y − Σ cᵢ xᵢ|²``."""
        (mean, covariance), (c, spread) = joint, self._coefficients(beliefs)
        scatter = c @ covariance @ c.conj() + spread @ (abs(mean) ** 2 + covariance.diagonal())
        return float(abs(self.y - c @ mean) ** 2 + scatter.real)

    def _coefficients(self, beliefs: Beliefs) -> tuple[Array, Array]:
        """Their means and variances."""
        laws = [beliefs[c] if isinstance(c, Gaussian) else (c, 0) for c in self.coefficients]
        return np.array([law[0] for law in laws]), np.array([law[1] for law in laws])

    def _precision(self, beliefs: Beliefs) -> float:
        return beliefs[self.noise].mean if isinstance(self.noise, Gamma) else 1 / self.noise

    def _product(self, beliefs: Beliefs) -> JointGaussian:
        means, variances = zip(*(beliefs[x] for x in self.xs), strict=True)
        return JointGaussian(np.array(means), np.diag(variances))


def _times_cavities(J: Array, h: Array, cavities: Sequence[Array]) -> JointGaussian:
    precisions, shifts = np.array(cavities).T
    J = J + np.diag(precisions)
    diagonal = J.diagonal().real
    if not diagonal.min() > 0:
        raise ImproperError
    scale = diagonal**-0.5
    values, vectors = np.linalg.eigh(scale[:, None] * J * scale)
    if not values[0] > _LEAST_EIGENVALUE:
        raise ImproperError
    vectors = scale[:, None] * vectors
    covariance = vectors / values @ vectors.conj().T
    return JointGaussian(covariance @ (h + shifts), covariance)
