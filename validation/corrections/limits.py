"""Corrections to large-system and large-sample limits."""

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from sbltheory import algorithms, equivalents, priors
from sbltheory.fields import Array

from ..claims.static.draws import iid, posterior_variances, right_invariant
from .correction import Correction, Form, Values


def _mixed_scalings() -> Values:
    m = 300
    t = brentq(lambda t: t - 1 / (1 / (1 + t / m) + 1), 0, 1)
    A, ones = iid(np.random.default_rng(0), m, m, "real"), np.ones(m)
    return Values(t, equivalents.iid(ones, m, 1).mse, posterior_variances(A, ones, 1).mean())


def _weight_in_fixed_point() -> Values:
    m, weight = 40, 2
    e = brentq(lambda e: e - 0.5 / (1 + (1 - e) * weight / (e + 1)), 0, 1)
    ones, values = np.ones(m), np.ones(m // 2)
    A = right_invariant(np.random.default_rng(0), values, m, "real")
    return Values(
        weight / (e + 1),
        weight * equivalents.right_invariant(ones, values, 1).mse,
        weight * posterior_variances(A, ones, 1).mean(),
    )


def _orthogonal_rows() -> Values:
    m = 64
    ones = np.ones(m)
    A = right_invariant(np.random.default_rng(0), ones, m, "real")
    return Values(
        brentq(lambda tau: tau - 1 / (1 + 10 / (10 * tau + 1)), 0, 1),
        equivalents.right_invariant(ones, ones, 0.1).mse,
        posterior_variances(A, ones, 0.1).mean(),
    )


def _equal_rates() -> Values:
    n, x, rng = 10_000, np.array([2, 1, -1, 0.5]), np.random.default_rng(0)
    A = np.sqrt(n) * np.linalg.qr(rng.standard_normal((n, len(x))))[0]
    y, limit = A @ x + rng.standard_normal(n), np.mean(x**2)

    def tuned(tuning: str) -> float:
        result = algorithms.kernel_regression(A, y, "ridge", tuning=tuning, noise_var=1)
        return float(np.trace(result.prior_covariance)) / len(x)

    # Along the columns of A, y has the variance c = nη + 1 and the mean square below.
    power = np.mean((A.T @ y) ** 2) / n
    criteria = (lambda c: power / c + np.log(c), lambda c: n * (power / c**2 - 2 / c))
    eb, sure = (
        (minimize_scalar(f, bounds=(n / 10, 10 * n), options={"xatol": 1e-9}).x - 1) / n
        for f in criteria
    )
    ratio = (tuned("eb") - limit) / (tuned("sure-x") - limit)
    return Values(0, ratio, (eb - limit) / (sure - limit))


def _log_partition() -> Values:
    precision, step, x = 3, 1e-4, np.linspace(-10, 10, 2001)

    def density(r: float) -> Array:
        return np.exp(-(1 + precision) * x**2 / 2 + precision * x * r)

    slope = np.log(density(1 + step).sum() / density(1 - step).sum()) / (2 * step)
    mean, _ = priors.Gaussian(1).denoise(np.ones((1, 1)), 1 / precision, "real")
    return Values(slope, mean.item(), np.average(x, weights=density(1)))


CORRECTIONS = [
    Correction(
        name="correction-tuning-rates",
        title="Empirical Bayes need not converge faster than SURE",
        source="Tutorial, remarks on Theorem 1",
        published=Form(
            "The hyperparameters of empirical Bayes reach their limit faster than those of SURE.",
            r"|\hat\eta_{EB} - \eta^*_{EB}| \,/\, |\hat\eta_{S} - \eta^*_{S}| \to 0",
        ),
        right=Form(
            "Only if the distance ε of AᴴA/n from its limit falls more slowly than 1/√n. With "
            "independent rows the rates are equal.",
            r"\mathrm{EB}: n^{-1/2}, \qquad \mathrm{SURE}: \max(\epsilon, n^{-1/2})",
        ),
        example="A ridge kernel, x = (2, 1, −1, 0.5), unit noise, and 10,000 rows with AᴴA = nI. "
        "The two rules then give the same estimate, at every n.",
        quantity="error of empirical Bayes over that of SURE",
        values=_equal_rates,
        rtol=1e-2,
    ),
    Correction(
        name="correction-equivalent-scaling",
        title="The deterministic equivalent mixes two scalings",
        source="Tutorial, Theorem 3",
        published=Form(
            "For independent vectors of covariance Θₖ, the trace carries a factor 1/m.",
            r"T = \left(\sum_k \frac{d_k \Theta_k}{1 + e_k} + zI\right)^{-1}, \quad "
            r"e_k = \frac{d_k}{m} \mathrm{tr}(\Theta_k T)",
        ),
        right=Form(
            "With covariance Θₖ neither equation has the factor. With covariance Θₖ/m both do.",
            r"T = \left(\sum_k \frac{d_k \Theta_k}{1 + e_k} + zI\right)^{-1}, \quad "
            r"e_k = d_k\, \mathrm{tr}(\Theta_k T)",
        ),
        example="300 vectors of 300 entries, with Θₖ = I/m and dₖ = z = 1. "
        "The direct value inverts "
        "one drawn matrix.",
        quantity="tr T / m",
        values=_mixed_scalings,
        rtol=1e-2,
    ),
    Correction(
        name="correction-haar-weight",
        title="The Haar equivalent cannot depend on the weight that reads it",
        source="Tutorial, Lemma 6",
        published=Form(
            "To find tr Q(VPVᴴ + D)⁻¹/m, the weight Q also enters the fixed point.",
            r"\bar e = \left\langle \frac{\lambda}{e\lambda + 1 - e\bar e} \right\rangle, \quad "
            r"e = \frac{1}{m}\mathrm{tr}\, Q(\bar e I + D)^{-1}",
        ),
        right=Form(
            "The fixed point has no Q; λ runs over the m eigenvalues of VPVᴴ.",
            r"\bar e = \left\langle \frac{\lambda}{e\lambda + 1 - e\bar e} \right\rangle, \quad "
            r"e = \frac{1}{m}\mathrm{tr}\, (\bar e I + D)^{-1}",
        ),
        example="D = I and Q = 2I; half of the eigenvalues are 1 and half are 0.",
        quantity="tr Q(VPVᴴ + D)⁻¹ / m",
        values=_weight_in_fixed_point,
    ),
    Correction(
        name="correction-orthogonal-rows",
        title="Singular vectors are not independent rows",
        source="Tutorial, the case for SVD-GAMP",
        published=Form(
            "In a large system V may be treated as i.i.d., "
            "which gives each component the precision "
            "e below. The mean variance is τ, and λ runs over the eigenvalues of AᴴA/σ².",
            r"e = \left\langle \frac{\lambda}{\tau\lambda + 1} \right\rangle",
        ),
        right=Form(
            "Orthogonality leaves a term that does not vanish. SVD-GAMP has the right mean, but "
            "its variances are too large.",
            r"e = \left\langle \frac{\lambda}{\tau\lambda + 1 - \tau e} \right\rangle",
        ),
        example="A square orthogonal A, unit prior variances and σ² = 0.1.",
        quantity="mean posterior variance",
        values=_orthogonal_rows,
    ),
    Correction(
        name="correction-log-partition",
        title="The derivatives of ln Z lack a factor τ",
        source="Tutorial, the restated lemma on denoisers",
        published=Form(
            "For a density proportional to f(x) exp(τxr), with normaliser Z:",
            r"(\ln Z)' = \mathrm{E}[x|r], \quad (\ln Z)'' = \tau\, \mathrm{var}[x|r]",
        ),
        right=Form(
            "Each derivative in r brings down τx. That the mean has slope τ var[x|r] is right.",
            r"(\ln Z)' = \tau\, \mathrm{E}[x|r], \quad (\ln Z)'' = \tau^2\, \mathrm{var}[x|r]",
        ),
        example="A standard normal x, seen as r = 1 in noise of precision τ = 3.",
        quantity="posterior mean",
        values=_log_partition,
    ),
]
