"""Corrections to what the information matrix is said to tell about factored inference."""

import numpy as np
from scipy.linalg import block_diag

import sbltheory as sbl
from sbltheory import bounds, priors
from sbltheory.fields import Array

from .correction import Correction, Form, Values


def _averaged_score() -> Values:
    variances, assumed = np.array([1.0, 4]), np.ones((2, 1))
    result = bounds.mismatched([0.0], mean=lambda t: t * np.ones(2), true_cov=np.diag(variances))
    gain = np.linalg.pinv(assumed)[0]
    return Values(0, result.covariance.item(), gain**2 @ variances)


def _mean_field_error() -> Values:
    J = np.array([[1, 0.9], [0.9, 1]])
    # The estimate is linear in h = J x + noise, and its error has the covariance of G times noise.
    G = np.zeros((2, 2))
    for i in [0, 1] * 120:
        G[i] += (np.eye(2)[i] - J[i] @ G) / J[i, i]
    return Values(1 / J[0, 0], bounds.factored(J).actual_variances[0], (G @ J @ G.T)[0, 0])


def _loopy_variance() -> Values:
    J, message = 0.4 + 0.6 * np.eye(3), 0.0
    for _ in range(60):
        message = -(0.4**2) / (1 + message)
    reported = bounds.factored(J, method="bp").reported_variances[0]
    return Values(np.linalg.inv(J)[0, 0], reported, 1 / (1 + 2 * message))


def _averaged_zeros() -> Values:
    model = sbl.Model(priors.Gaussian(1), [[1.0]], noise_var=3)
    y, weights = np.polynomial.hermite_e.hermegauss(5)
    total = 1 + model.noise_var
    estimate = total * y**2 - model.noise_var
    return Values(
        bounds.hybrid_information(model).crb("variances")[0],
        bounds.information(model).known("noise_var").crb("variances")[0],
        np.average((estimate - 1) ** 2, weights=weights),
    )


def _correlated_coefficients() -> Values:
    X = np.linalg.cholesky([[1, 0.9], [0.9, 1]])
    least_squares = np.sum(np.linalg.pinv(X)[:, 0] ** 2)
    return Values(1, bounds.factored(X @ X.T).inflation[0], least_squares * X[0] @ X[0])


def _hidden_rotation() -> Values:
    theta = np.array([0.5, -1, 2, 0.25, 1, 1])

    def covariance(t: Array) -> Array:
        A = np.array([[1, 1], t[:2], t[2:4]])
        return (A * t[4:]) @ A.T + np.eye(3)

    blocks = block_diag(np.diag(np.tile(theta[4:], 2)), np.diag(0.5 / theta[4:] ** 2))
    slopes = [covariance(theta + 1e-20j * unit).imag.ravel() for unit in np.eye(6)]
    return Values(
        6 - np.linalg.matrix_rank(blocks),
        bounds.gaussian_information(theta, cov=covariance).nullity,
        6 - np.linalg.matrix_rank(slopes),
    )


CORRECTIONS = [
    Correction(
        name="correction-averaged-score",
        title="Only the Hessian may be replaced by its mean",
        source="Tutorial, derivation of the mismatched bound",
        published=Form(
            "In the error ζ about the pseudo-true value, the Hessian H and the score s are both "
            "replaced by their means.",
            r"\zeta \approx -(\mathrm{E}H)^{-1}\, \mathrm{E}s",
        ),
        right=Form(
            "The mean score is 0 there. Its scatter, of covariance B, is the whole error.",
            r"\mathrm{cov}\, \zeta \approx (\mathrm{E}H)^{-1} B\, (\mathrm{E}H)^{-1}",
        ),
        example="y = θ(1, 1) plus noise of variances 1 and 4, which is taken to be white.",
        quantity="variance of the estimate",
        values=_averaged_score,
    ),
    Correction(
        name="correction-mean-field-bound",
        title="Mean field's own variance is no bound",
        source="Tutorial and poster, the theorem on partitioning",
        published=Form(
            "The bound for variational Bayes inverts each block of the information J alone.",
            r"\mathrm{mCRB}_{VB} = (J_{bb})^{-1}",
        ),
        right=Form(
            "That is what it reports, and lies below the least possible error. Its mean is exact "
            "for any partition, so its error is:",
            r"(J^{-1})_{bb} \geq (J_{bb})^{-1}",
        ),
        example="J = [1 0.9; 0.9 1], split into single components.",
        quantity="error variance of x₁",
        values=_mean_field_error,
    ),
    Correction(
        name="correction-loopy-bound",
        title="On loops, BP does not report the blocks of J⁻¹",
        source="Tutorial and poster, the theorem on partitioning",
        published=Form(
            "BP's bound is the exact one. The tutorial warns that loopy BP may not reach it; the "
            "poster does not.",
            r"\mathrm{mCRB}_{BP} = (J^{-1})_{bb}",
        ),
        right=Form(
            "That is the error of converged BP, as of mean field. BP reports it on trees and on "
            "large i.i.d. matrices, and otherwise errs on either side.",
            r"v_b^{BP} \neq (J^{-1})_{bb}",
        ),
        example="J is 3 by 3, with 1 on the diagonal and 0.4 elsewhere.",
        quantity="variance that BP reports",
        values=_loopy_variance,
    ),
    Correction(
        name="correction-averaged-zeros",
        title="Zeros that come from averaging do not decouple",
        source="Tutorial and poster, the theorem on partitioning",
        published=Form(
            "Blocks that the information matrix decouples can be treated apart at no loss. For x "
            "and its variance p, with κ = 1/2 for real data, that gives:",
            r"J_{xp} = 0, \quad \mathrm{var}\, \hat p = \frac{p^2}{\kappa}",
        ),
        right=Form(
            "That zero is a mean over x. The bound that can be reached has x integrated out.",
            r"\mathrm{var}\, \hat p \geq \frac{(p + \sigma^2)^2}{\kappa}",
        ),
        example="y = x + v with p = 1 and a known σ² = 3. The direct value is the variance of the "
        "best unbiased estimate, y² − σ².",
        quantity="least variance of an estimate of p",
        values=_averaged_zeros,
    ),
    Correction(
        name="correction-column-partition",
        title="The coefficients, not the columns, decide a factor's partition",
        source="Tutorial, Lemma 7",
        published=Form(
            "Variational Bayes may take a factor's columns one by one if they are independent, "
            "and must take them together if they are correlated.",
            r"q(A_k) = \prod_i q(a_{k,i})",
        ),
        right=Form(
            "A row's precision Ψ/σ² holds the coefficients and the other factors, but not the "
            "factor itself. Single columns understate their variance by:",
            r"\Psi_{ii}\, (\Psi^{-1})_{ii}",
        ),
        example="One factor with any two columns, independent ones included. Their known "
        "coefficients have a sample correlation of 0.9.",
        quantity="actual over reported variance",
        values=_correlated_coefficients,
    ),
    Correction(
        name="correction-hidden-rotation",
        title="The block-diagonal information hides null directions",
        source="Tutorial, proof of Lemma 7",
        published=Form(
            "With the first row of each factor fixed, the information on factors, coefficients "
            "and variances is block diagonal, so regular blocks would make all identifiable.",
            r"J = \mathrm{blkdiag}(J_A, J_x, J_p, J_\sigma)",
        ),
        right=Form(
            "The law of y has only the covariance C. Columns of equal variance can be rotated, "
            "and rescaled to restore the first row, without changing it.",
            r"J_{ab} = \kappa\, \mathrm{tr}(C^{-1} C_a C^{-1} C_b)",
        ),
        example="One real 3 by 2 factor with a first row of ones, p = (1, 1) and known unit noise.",
        quantity="directions without information",
        values=_hidden_rotation,
    ),
]
