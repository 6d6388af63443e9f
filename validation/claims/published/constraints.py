"""Bounds under constraints and for a singular information, and the proposed partition."""

import numpy as np

from sbltheory import bounds
from sbltheory.fields import Array

from ..claim import Claim, Control

_DRAWS, _SNAPSHOTS = 1000, 4000
# The first two columns are equal, so only the sum of their coefficients shows in the data.
_DESIGN = np.array([[1, 1, 0.5], [1, 1, -1], [0, 0, 2], [2, 2, 1]])
_TIE, _SUM = np.array([1, 0, -2]), np.array([1, 1, 0])
_BLOCKS = [[0, 4, 7], [1], [2, 3, 5, 6]]


def _singular_theory() -> dict[str, Array | float]:
    information = bounds.Information(_DESIGN.T @ _DESIGN)
    return {"constrained": information.constrained(_TIE).crb(), "sum": information.crb_of(_SUM)}


def _least_squares(rng: np.random.Generator) -> dict[str, Array | float]:
    y = rng.standard_normal((4, _DRAWS))
    system = np.block([[_DESIGN.T @ _DESIGN, _TIE[:, None]], [_TIE, 0]])
    tied = np.linalg.solve(system, np.vstack([_DESIGN.T @ y, np.zeros(_DRAWS)]))[:3]
    free = np.linalg.lstsq(_DESIGN, y)[0]
    return {"constrained": np.mean(tied**2, axis=1), "sum": np.mean((_SUM @ free) ** 2)}


def _on_circle() -> bounds.Mismatch:
    return bounds.mismatched(
        [1.0, 0.0], lambda t: t, true_mean=[2, 0], constraints=lambda t: t @ t - 1
    )


def _projected(rng: np.random.Generator) -> float:
    mean = np.array([[2], [0]]) + rng.standard_normal((2, _DRAWS)) / np.sqrt(_SNAPSHOTS)
    return _SNAPSHOTS * np.mean((mean[1] / np.hypot(*mean)) ** 2)


def _planted() -> Array:
    root = np.random.default_rng(0).standard_normal((10, 8)) + 1
    same = sum(np.outer(*2 * [np.isin(np.arange(8), block)]) for block in _BLOCKS)
    return root.T @ root * np.where(same, 1, 0.02)


def _divergence(blocks: list[list[int]]) -> dict[str, float]:
    """Of the product of the blocks' conditionals from the posterior, by the Gaussian formula."""
    J, product = _planted(), np.zeros((8, 8))
    for block in blocks:
        product[np.ix_(block, block)] = np.linalg.inv(J[np.ix_(block, block)])
    ratios = np.linalg.eigvals(J @ product).real
    return {"divergence": np.sum(ratios - 1 - np.log(ratios)) / 2, "blocks": len(blocks)}


def _proposed() -> dict[str, float]:
    result = bounds.partition(_planted(), tolerance=0.05)
    return {"divergence": result.kl, "blocks": len(result.blocks)}


CLAIMS = [
    Claim(
        name="constrained-crb",
        title="Bounds under constraints, and with a singular information",
        statement="Let U span the directions that the constraints leave free. The bound is the "
        "first form below. Without constraints, a function whose gradient h is in the range of a "
        "singular J has the second. Least squares attains both in a linear model.",
        formulas=[r"U (U^T J U)^{-1} U^T, \qquad h^T J^+ h"],
        hypotheses="UᵀJU is regular, and the estimate is unbiased along the free directions.",
        experiment="A 4 by 3 design with two equal columns, in unit noise. The constraint is "
        f"θ₁ = 2θ₃, and the function is θ₁ + θ₂. A trial fits {_DRAWS} draws.",
        basis="proved",
        theory=_singular_theory,
        simulation=_least_squares,
        control=Control(
            "The diagonal of the pseudo-inverse is taken for the bound.",
            lambda: {"constrained": np.linalg.pinv(_DESIGN.T @ _DESIGN).diagonal()},
        ),
        trials=600,
        quick_trials=40,
        axis="parameter",
    ),
    Claim(
        name="curved-constraint",
        title="In a wrong model, a constraint's curvature enters the bound",
        statement="If the model is wrong, the loss has a slope at the pseudo-true point, which the "
        "constraints g hold with multipliers μ. Their curvature then joins the Hessian H in the "
        "sandwich.",
        formulas=[
            r"Z B Z / L, \quad Z = U \left[U^T (H + \sum_k \mu_k \nabla^2 g_k)\, U\right]^{-1} U^T"
        ],
        hypotheses="The pseudo-true point is unique, and the number L of snapshots is large.",
        experiment="The data have mean (2, 0) and unit noise, but the mean is held to the unit "
        f"circle. A trial projects {_DRAWS} means of {_SNAPSHOTS} snapshots, and gives L times "
        "the variance along the circle. A bias of 0.1% is allowed.",
        basis="proved",
        theory=lambda: _on_circle().covariance[1, 1],
        simulation=_projected,
        control=Control("The curvature is left out.", lambda: _on_circle().reported[1, 1]),
        trials=600,
        quick_trials=40,
        rtol=1e-3,
    ),
    Claim(
        name="proposed-partition",
        title="Greedy merging finds weakly coupled blocks",
        statement="Merging the two blocks that lower the divergence of mean field most, until no "
        "block understates its variance by more than the tolerance, recovers blocks that are "
        "strongly coupled within and weakly between.",
        formulas=[r"\mathrm{KL} = \kappa \left(\sum_b \ln\det J_{bb} - \ln\det J\right)"],
        hypotheses="J is a positive definite marginal or observed information. The search is "
        "greedy, so a finer partition may exist.",
        experiment="Eight parameters in interleaved blocks of 3, 1 and 4, with the terms between "
        "blocks scaled by 0.02. The proposal is compared with the planted blocks.",
        basis="heuristic",
        theory=_proposed,
        simulation=lambda: _divergence(_BLOCKS),
        control=Control(
            "Neighbouring parameters are grouped instead.",
            simulation=lambda: _divergence([[0, 1, 2], [3], [4, 5, 6, 7]]),
        ),
        rtol=1e-8,
    ),
]
