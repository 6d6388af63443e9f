"""Derived scores, Fisher matrices and the sandwich, against ``bounds`` and EM."""

from functools import cache

import numpy as np

from sbltheory import Model, algorithms, bounds, priors
from sbltheory.fields import Array, Field, adjoint

from ...quiet import solve_quietly
from .common import Formula, Values, derived_claim, numbers

_VARIANCES, _NOISE_VAR, _SNAPSHOTS = np.array([1.5, 0.6]), 0.4, 7


def _sbl_point(field: Field) -> Values:
    A, y = numbers(field, 1, 2, 2), numbers(field, 2, 2)
    return {"A": A, "y": y, "p": _VARIANCES, "s": _NOISE_VAR}


def _derived_score(formula: Formula, field: Field) -> Values:
    point = _sbl_point(field)
    return {
        "scores": np.array([formula(name, **point) for name in ("g_1", "g_s")]),
        "EM step": formula("p_next", **point),
    }


def _library_score(field: Field) -> Values:
    point = _sbl_point(field)
    A, y = point["A"], point["y"]

    def log_evidence(shift: Array) -> float:
        prior = priors.Gaussian(_VARIANCES + np.array([shift[0], 0]))
        fit = algorithms.solve(A, y, "lmmse", prior=prior, noise_var=_NOISE_VAR + shift[1])
        assert fit.log_evidence is not None
        return fit.log_evidence

    step = 1e-5
    scores = [(log_evidence(h) - log_evidence(-h)) / (2 * step) for h in step * np.eye(2)]
    told: Values = {"prior": priors.Gaussian(_VARIANCES), "noise_var": _NOISE_VAR}
    fit = solve_quietly(A, y, "em-sbl", learn="prior", max_iter=2, **told)
    return {"scores": np.array(scores), "EM step": np.ravel(fit.prior_variances)[0]}


def _derived_sbl_fisher(formula: Formula, field: Field) -> Values:
    point = _sbl_point(field)
    entries = {"marginal": ("J_11", "J_12", "J_1s", "J_ss"), "hybrid": ("K_11", "K_ss")}
    return {kind: np.array([formula(name, **point) for name in entries[kind]]) for kind in entries}


def _library_sbl_fisher(field: Field) -> Values:
    model = Model(priors.Gaussian(_VARIANCES), _sbl_point(field)["A"], noise_var=_NOISE_VAR)
    return {
        "marginal": bounds.information(model).matrix[[0, 0, 0, 2], [0, 1, 2, 2]],
        "hybrid": bounds.hybrid_information(model).matrix.diagonal()[[-3, -1]],
    }


class _Family:
    """A mean and a covariance that are bilinear in two parameters, and a truth outside them."""

    def __init__(self, field: Field) -> None:
        roots = numbers(field, 3, 5, 2, 2)
        squares = np.array([root @ adjoint(root) for root in roots])
        self.terms = {
            "m": numbers(field, 4, 4, 2) * np.array([[1], [1], [1], [0.2]]),
            "C": squares[:4] * np.array([1, 0.2, 0.2, 0.05])[:, None, None],
        }
        self.terms["C"][0] += np.eye(2)
        self.true_mean = self.terms["m"][0] + 0.3 * numbers(field, 5, 2)
        self.true_cov = squares[4] + np.eye(2)

    def _combined(self, name: str, *weights: float) -> Array:
        return np.tensordot(weights, self.terms[name], 1)

    def mean(self, theta: Array) -> Array:
        return self._combined("m", 1, *theta, theta[0] * theta[1])

    def cov(self, theta: Array) -> Array:
        return self._combined("C", 1, *theta, theta[0] * theta[1])

    def entries(
        self, formula: Formula, name: str, theta: Array, axes: Array, **more: Array
    ) -> Array:
        """The entries (a, a), (a, b) and (b, b) of a derived matrix, with y on given axes."""
        weights = {"a": (0, 1, 0, theta[1]), "b": (0, 0, 1, theta[0])}
        values = []
        for a, b in ("a", "a"), ("a", "b"), ("b", "b"):
            point = {}
            for by, w in {"a": weights[a], "b": weights[b], "ab": (0, 0, 0, a != b)}.items():
                point[f"m_{by}"] = adjoint(axes) @ self._combined("m", *w)
                point[f"C_{by}"] = adjoint(axes) @ self._combined("C", *w) @ axes
            values.append(formula(name, **point, **more).real)
        return np.array(values)


@cache
def _fit(field: Field) -> bounds.Mismatch:
    family = _Family(field)
    truth = family.true_mean, family.true_cov
    return bounds.mismatched([0.0, 0.0], family.mean, family.cov, *truth, _SNAPSHOTS, field)


_THETA, _UPPER = np.array([0.3, 0.5]), np.triu_indices(2)


def _derived_fisher(formula: Formula, field: Field) -> Values:
    family = _Family(field)
    return {"information": family.entries(formula, "J_ab", _THETA, np.eye(2), C=family.cov(_THETA))}


def _library_fisher(field: Field) -> Values:
    family = _Family(field)
    information = bounds.gaussian_information(_THETA, family.mean, family.cov, field=field)
    return {"information": information.matrix[_UPPER]}


def _derived_sandwich(formula: Formula, field: Field) -> Values:
    family = _Family(field)
    theta = _fit(field).pseudo_true
    levels, axes = np.linalg.eigh(family.cov(theta))
    truth = {
        "d": adjoint(axes) @ (family.true_mean - family.mean(theta)),
        "C_0": adjoint(axes) @ family.true_cov @ axes,
    }
    h, b = (family.entries(formula, x, theta, axes, c=levels, **truth) for x in ("H_ab", "B_ab"))
    return {"H": h, "B": b, "sandwich": formula("V", h=h, b=b, L=_SNAPSHOTS)[_UPPER]}


def _library_sandwich(field: Field) -> Values:
    fit = _fit(field)
    matrices = {"H": fit.hessian, "B": fit.score_covariance, "sandwich": fit.covariance}
    return {name: matrix[_UPPER] for name, matrix in matrices.items()}


CLAIMS = [
    derived_claim(
        "score",
        title="Derived: scores of the SBL evidence, and the EM step",
        statement="The score in a prior variance is κ(|Q|² − S), and EM is a step along it.",
        hypotheses="The prior and the noise are Gaussian, with positive variances.",
        experiment="It is set against central differences of the log-evidence that solve returns, "
        "good to 1e-7, and against one step of em-sbl.",
        derived=_derived_score,
        library=_library_score,
        control="EM leaves the posterior variance out.",
        rtol=1e-7,
    ),
    derived_claim(
        "fisher",
        title="Derived: Fisher information of any Gaussian model",
        statement="The mean Hessian and the covariance of the score both give the Slepian-Bangs "
        "formula.",
        hypotheses="The mean and the positive definite covariance are smooth in real parameters.",
        experiment="It is set against bounds.gaussian_information, which differentiates a bilinear "
        "model numerically.",
        derived=_derived_fisher,
        library=_library_fisher,
        control="The term of the mean lacks its factor 2.",
    ),
    derived_claim(
        "sbl-fisher",
        title="Derived: marginal and hybrid information of SBL",
        statement="Integrating x out gives the marginal information on the variances; keeping it "
        "gives the hybrid one.",
        hypotheses="The prior and the noise are Gaussian, with positive variances.",
        experiment="It is set against bounds.information and bounds.hybrid_information.",
        derived=_derived_sbl_fisher,
        library=_library_sbl_fisher,
        control="The hybrid information on a variance is taken for the marginal one.",
    ),
    derived_claim(
        "sandwich",
        title="Derived: the sandwich",
        statement="In a wrong Gaussian model, maximum likelihood scatters by H⁻¹BH⁻¹/L, where H is "
        "the mean Hessian and B the covariance of the score under the truth.",
        hypotheses="The truth is Gaussian, the pseudo-true point is interior, H is invertible, and "
        "the number L of snapshots is large.",
        experiment="It is set against bounds.mismatched at the pseudo-true point that this finds, "
        "for a bilinear model with a wrong mean and covariance.",
        derived=_derived_sandwich,
        library=_library_sandwich,
        control="The inverse Hessian alone is taken for the covariance.",
    ),
]
