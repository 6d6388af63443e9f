"""Corrections to the updates of the static estimators, and to what is said of their limits."""

from typing import Any

import numpy as np

import sbltheory as sbl
from sbltheory import algorithms, bounds, free_energy, priors
from sbltheory.fields import Array

from ..quiet import solve_quietly
from .correction import Correction, Form, Values

_UNIT: dict[str, Any] = {"prior": priors.Gaussian(1), "noise_var": 1}
_PAIR, _TRIPLE = np.ones((1, 2)), np.ones((1, 3))
_TRIPLE_PRIOR = priors.Gaussian(1.5)
_TRIPLE_PRECISION = _TRIPLE.T @ _TRIPLE + np.eye(3) / 1.5


def _covariance(A: Array) -> Array:
    return np.linalg.inv(A.T @ A + np.eye(A.shape[1]))


def _noise_update() -> Values:
    covariance = _covariance(_PAIR)
    residual = (1 - covariance.sum()) ** 2
    # The second posterior is the first to use an updated noise.
    fit = solve_quietly(_PAIR, [1], "em-sbl", learn="noise_var", max_iter=2, damping=1.0, **_UNIT)
    return Values(residual + covariance.trace(), fit.noise_var, residual + covariance.sum())


def _save_radius() -> Values:
    J = _TRIPLE_PRECISION
    result = algorithms.convergence(_TRIPLE, prior=_TRIPLE_PRIOR, noise_var=1, schemes=["save"])
    parallel = np.linalg.eigvals(J / J.diagonal() - np.eye(3))
    sweep = np.eye(3)
    for i in range(3):
        sweep[i] -= J[i] @ sweep / J[i, i]
    return Values(abs(parallel).max(), result["save"].radius, abs(np.linalg.eigvals(sweep)).max())


def _loading() -> Values:
    J, h = _TRIPLE_PRECISION, np.ones(3)
    loaded = 2 * J.diagonal()
    fixed_point = np.linalg.solve(J / loaded[:, None], h / np.sqrt(loaded))
    fit = algorithms.solve(
        _TRIPLE, [1], "save", prior=_TRIPLE_PRIOR, noise_var=1, order="parallel", loading=1.0
    )
    return Values(fixed_point[0], fit.mean[0], np.linalg.solve(J, h)[0])


def _bethe_gap() -> Values:
    A = np.array([[1.0, 1], [1, -1]])
    model, message = sbl.Model(matrix=A, **_UNIT), 1.0
    for _ in range(60):  # by symmetry, all four messages have one variance
        message = 1 / (1 + 1 / (1 + message))
    belief = 1 / (1 + 2 / (1 + message))
    log_det = -2 * np.log(belief) + 4 * np.log(belief / message) + 2 * np.log(1 + 2 * message)
    direct = (log_det + np.linalg.slogdet(_covariance(A))[1]) / 2
    return Values(0, free_energy.bethe(model) - free_energy.exact(model), direct)


def _message_precision() -> Values:
    A = np.array([[2.0]])
    variance = algorithms.solve(A, [1], "bp", **_UNIT).variance
    return Values(1 / (1 + 1 / A.item() ** 2), variance.item(), _covariance(A).item())


def _pairwise_fixed_points() -> Values:
    try:
        bounds.factored(_TRIPLE_PRECISION, method="bp")
        found = 1
    except (sbl.AssumptionError, sbl.ConvergenceError):
        found = 0
    diagonal, coupling = _TRIPLE_PRECISION[0, :2]
    return Values(1, found, np.isreal(np.roots([1, diagonal, coupling**2])).sum())


def _diagonal_mean() -> Values:
    covariance, h = _covariance(_PAIR), np.ones(2)
    mean = algorithms.solve(_PAIR, [1], "gvamp", **_UNIT).mean
    return Values(covariance[0, 0] * h[0], mean[0], covariance[0] @ h)


CORRECTIONS = [
    Correction(
        name="correction-noise-update",
        title="EM's noise update needs the whole covariance",
        source="Tutorial, the original SBL algorithm",
        published=Form(
            "The mean squared residual is taken with the diagonal of the posterior covariance Σ.",
            r"n\sigma^2 \leftarrow \Vert y - A\hat x\Vert^2 + \sum_i \Vert a_i\Vert^2 \Sigma_{ii}",
        ),
        right=Form(
            "The errors of the components are correlated, and largely cancel in Ax.",
            r"n\sigma^2 \leftarrow \Vert y - A\hat x\Vert^2 + \mathrm{tr}(A \Sigma A^H)",
        ),
        example="A = [1 1] and y = 1, from unit variances.",
        quantity="noise variance after one update",
        values=_noise_update,
    ),
    Correction(
        name="correction-save-schedule",
        title="SAVE's convergence condition is that of its parallel form",
        source="Tutorial, Theorem 2",
        published=Form(
            "Split the posterior precision J into its diagonal D and the rest H. SAVE converges "
            "under this condition:",
            r"\rho(D^{-1} H) < 1",
        ),
        right=Form(
            "That holds if all components move at once. Taken in turn, with L the part of J below "
            "the diagonal, they converge on every matrix.",
            r"\rho\left((D + L)^{-1} L^H\right) < 1 \quad \mathrm{always}",
        ),
        example="A = [1 1 1], unit noise and prior variances 1.5.",
        quantity="spectral radius of a sweep",
        values=_save_radius,
    ),
    Correction(
        name="correction-loading",
        title="Loading must leave the fixed point alone",
        source="Tutorial, remark on Theorem 2",
        published=Form(
            "Solved for the new x, the loaded iteration scales the data term h by a square root.",
            r"x \leftarrow -(D + \Lambda)^{-1}(H - \Lambda)x + (D + \Lambda)^{-1/2} h",
        ),
        right=Form(
            "Both terms take the inverse. Nor is a larger prior precision a loading: it moves the "
            "solution.",
            r"x \leftarrow x + (D + \Lambda)^{-1}(h - Jx)",
        ),
        example="A = [1 1 1], y = 1, unit noise and prior variances 1.5, with Λ = D.",
        quantity="limit of x₁",
        values=_loading,
    ),
    Correction(
        name="correction-bethe-bound",
        title="The Bethe free energy is no upper bound",
        source="Tutorial, the overview of cost functions",
        published=Form(
            "The mean-field, Bethe and exact free energies are ordered.", r"F_{MF} \geq F_B \geq F"
        ),
        right=Form(
            "Bethe beliefs need not come from a joint law, so their value may lie below F.",
            r"F_{MF} \geq F, \qquad F_{MF} \geq \inf F_B",
        ),
        example="One loop: A = [1 1; 1 −1], with unit variances.",
        quantity="Bethe minus exact free energy",
        values=_bethe_gap,
        relation="at least",
    ),
    Correction(
        name="correction-message-precision",
        title="A measurement's precision grows with its gain",
        source="Tutorial, BP in matrix form",
        published=Form(
            "With C the variance of noise and interference, a message has the precision:",
            r"S_{ki} = \frac{1}{C_{ki} |A_{ki}|^2}",
        ),
        right=Form(
            "The gain belongs in the numerator, as in the tutorial's own scalar form.",
            r"S_{ki} = \frac{|A_{ki}|^2}{C_{ki}}",
        ),
        example="One measurement of one component, with A = 2 and unit variances.",
        quantity="posterior variance",
        values=_message_precision,
    ),
    Correction(
        name="correction-pairwise-variances",
        title="BP's variances need not converge between pairs",
        source="Tutorial, convergence of Gaussian BP, and the smoothing stage",
        published=Form(
            "The variances of Gaussian BP always reach a unique fixed point. The smoother uses BP "
            "on pairs of components:",
            r"P_{ij} = \frac{-|J_{ij}|^2}{J_{ii} + \sum_{k \neq j} P_{ki}}",
        ),
        right=Form(
            "They do with a factor per measurement. On pairs there may be no fixed point; with R "
            "the scaled off-diagonal part of J, this is enough for one:",
            r"\rho(|R|) < 1",
        ),
        example="A = [1 1 1], unit noise and prior variances 1.5. All six messages stay equal, and "
        "a fixed point solves a quadratic.",
        quantity="number of fixed points",
        values=_pairwise_fixed_points,
    ),
    Correction(
        name="correction-diagonal-mean",
        title="GVAMP's mean needs the whole inverse",
        source="Tutorial, derivation of GVAMP-SBL",
        published=Form(
            "The linear step multiplies by the diagonal of its covariance Σ.",
            r"\hat x = \mathrm{diag}(\Sigma)\, (A^H y / \sigma^2 + D r)",
        ),
        right=Form(
            "The diagonal gives the variances alone. The mean takes a solve, "
            "or conjugate gradients.",
            r"\hat x = \Sigma\, (A^H y / \sigma^2 + D r)",
        ),
        example="A = [1 1], y = 1 and r = 0, with unit variances.",
        quantity="estimate of x₁",
        values=_diagonal_mean,
    ),
]
