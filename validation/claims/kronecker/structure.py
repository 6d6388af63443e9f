"""The null spaces of the factors' information, and which of its blocks decouple."""

from collections.abc import Callable
from functools import cache

import numpy as np

from sbltheory import Model, matrices, priors
from sbltheory.fields import Array, normal
from sbltheory.kronecker import coupling, identify_factors

from ..claim import Claim, Control

_SHAPES = ((3, 2), (4, 3))
_VARIED = np.array([1.0, 0.5, 2.0, 0.7, 1.6, 0.3])
# The variances, whether x is an unknown constant, the scale, and the count by the stated rule.
_CASES = [
    (_VARIED, True, "free", 2 * 2 + 3 * 3),
    (_VARIED, True, "first-row", 2 * 1 + 3 * 2),
    (_VARIED * [1, 1, 0, 0, 1, 0], True, "first-row", 3 + 2),
    (_VARIED, False, "free", 2 + 3),
    (_VARIED, False, "first-row", 0),
    (_VARIED * [1, 1, 0, 1, 1, 0], False, "first-row", 3),
    (np.array([1.0, 2.0, 1.0, 3.0, 6.0, 0.5]), False, "first-row", 1),
    (np.ones(6), False, "first-row", 1 + 3),
]
_SNAPSHOTS = 8


@cache
def _factors() -> list[Array]:
    rng = np.random.default_rng(1)
    return [normal(rng, shape, "real") for shape in _SHAPES]


def _unpacked(entries: Array) -> Array:
    return np.kron(entries[:6].reshape(_SHAPES[0]), entries[6:18].reshape(_SHAPES[1]))


def _jacobian(function: Callable[[Array], Array], point: Array) -> Array:
    """By complex steps, which are exact for a polynomial."""
    return (
        np.array([function(point + 1e-30j * e).imag.ravel() for e in np.eye(len(point))]).T * 1e30
    )


def _entries() -> Array:
    return np.concatenate([factor.ravel() for factor in _factors()])


def _nullity(variances: Array, is_conditional: bool, scale: str) -> int:
    active = variances > 0
    x = normal(np.random.default_rng(2), (active.sum() * _SNAPSHOTS,), "real")

    def law(theta: Array) -> Array:
        A = _unpacked(theta)[:, active]
        return A @ theta[18:].reshape(-1, _SNAPSHOTS) if is_conditional else A * theta[18:] @ A.T

    jacobian = _jacobian(law, np.append(_entries(), x if is_conditional else variances[active]))
    jacobian = np.delete(jacobian, [] if scale == "free" else [0, 1, 6, 7, 8], axis=1)
    return int(jacobian.shape[1] - np.linalg.matrix_rank(jacobian, rtol=1e-10))


def _model(prior: priors.Gaussian) -> Model:
    matrix = matrices.KroneckerProduct(_factors())
    return Model(prior, matrix, noise_var=1, snapshots=_SNAPSHOTS)


def _nullity_theory() -> dict[str, list[int]]:
    found = [
        identify_factors(_model(priors.Gaussian(p)), ["factors", *["x"] * by_x], scale=scale)
        for p, by_x, scale, _ in _CASES
    ]
    return {"by the rule": [c[-1] for c in _CASES], "by identify": [one.nullity for one in found]}


def _nullities() -> dict[str, list[int]]:
    found = [_nullity(*case[:3]) for case in _CASES]
    return {"by the rule": found, "by identify": found}


_COHERENT = [np.array([[1, 1], [1, 0.9], [0, 0.1]]), np.array([[1.0, 1, 1], [0, 1, 2], [1, 0, 0]])]
_CORRELATIONS = [0.0, 0.5, 0.8]
_REPEATS = 100


def _coefficients(correlation: float) -> Array:
    """Six snapshots in which the two slices of the first mode have this correlation."""
    return np.linalg.cholesky(np.kron([[1, correlation], [correlation, 1]], np.eye(3)))


@cache
def _coupling_theory() -> dict[str, Array]:
    model = Model(priors.Gaussian(1), matrices.KroneckerProduct(_COHERENT), noise_var=1)
    found = [coupling(model, x @ x.T) for x in map(_coefficients, _CORRELATIONS)]
    between = found[0].information.matrix[:6, 6:]
    return {
        "variance of an entry": np.array(
            [one.inflation[0][0] / one.precisions[0][0, 0] for one in found]
        ),
        "coupling of two factors": np.sum(between * _nonzero_pairs()),
    }


def _nonzero_pairs() -> Array:
    return np.outer(*_COHERENT) != 0


def _coupling_trial(rng: np.random.Generator) -> dict[str, Array]:
    (first, second), variances = _COHERENT, []
    for x in map(_coefficients, _CORRELATIONS):
        design = np.array([(np.kron(e.reshape(3, 2), second) @ x).ravel() for e in np.eye(6)]).T
        errors = np.linalg.lstsq(design, rng.standard_normal((len(design), _REPEATS)))[0]
        variances.append(np.mean(errors[::2] ** 2))
    noise = rng.standard_normal((_REPEATS, 3, 3, 2, 3))
    scores = np.einsum("rabij,bj->rai", noise, second), np.einsum("rabij,ai->rbj", noise, first)
    between = scores[0].reshape(_REPEATS, -1).T @ scores[1].reshape(_REPEATS, -1) / _REPEATS
    return {
        "variance of an entry": np.array(variances),
        "coupling of two factors": np.sum(between * _nonzero_pairs()),
    }


CLAIMS = [
    Claim(
        name="kronecker-nullity",
        title="What cannot be learned of Kronecker factors",
        statement="Free factors lose one scale per column. With the first rows fixed, a column "
        "that no atom uses loses its other entries. With x integrated out, each pair of "
        "proportional slices of the variances leaves a rotation; with x as unknown constants, each "
        "slice whose support lies within another's leaves one direction.",
        formulas=[r"\mathrm{nullity} = \sum_k [(n_k - 1)\,\mathrm{empty}_k + \mathrm{pairs}_k]"],
        hypotheses="The factors are generic and have no more columns than rows, and there are "
        "enough snapshots. Otherwise the nullity can be larger, and identify computes it.",
        experiment="For real factors 3 by 2 and 4 by 3, the rank of the Jacobian of the mean or of "
        "the covariance is found by a dense SVD. The cases are x unknown (dense and free, dense, "
        "sparse) and x integrated out (free, generic, an empty slice, two proportional slices, "
        "equal variances).",
        basis="proved",
        theory=_nullity_theory,
        simulation=_nullities,
        control=Control(
            "Fixing the first rows is taken to make the factors identifiable.",
            lambda: {"by the rule": [5 * (case[2] == "free") for case in _CASES]},
        ),
        axis="case",
    ),
    Claim(
        name="kronecker-coupling",
        title="When the columns of a factor decouple",
        statement="Given x and the other factors, the rows of a factor are independent with "
        "precision Ψ/noise_var. Column-wise VB understates a variance by the factor "
        "Ψ[i,i] Ψ⁻¹[i,i], which comes from correlated slices of x and not from coherent columns. "
        "Different factors stay coupled.",
        formulas=[r"\Psi_k[i,j] = \sum_{u,v} R[(i,u),(j,v)]\, G_{-k}[v,u]"],
        hypotheses="The noise is white, and x is seen, with second moment R.",
        experiment="A factor whose columns have cosine 0.996 is fitted by dense least squares, "
        f"for slices with correlations {_CORRELATIONS}. The coupling is the covariance of the two "
        "factors' scores, summed over their non-zero entries.",
        basis="proved",
        theory=_coupling_theory,
        simulation=_coupling_trial,
        control=Control(
            "Each column is treated apart, with the variance noise_var/Ψ[i,i].",
            lambda: {"variance of an entry": np.full(3, 1 / np.sum(_COHERENT[1] ** 2))},
        ),
        trials=1000,
        axis="case, by growing correlation of the slices",
    ),
]
