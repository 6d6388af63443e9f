"""What the rules that learn a variance for each component achieve."""

from functools import cache

import numpy as np

from sbltheory import algorithms, priors
from sbltheory.fields import KAPPA, Array, Field, abs2, adjoint, normal

from ...quiet import solve_quietly
from ..claim import Claim, Control
from ..static.draws import iid

_FIELDS: tuple[Field, ...] = ("real", "complex")
_N, _M, _NOISE_VAR, _STEPS = 16, 24, 0.02, 15
_SETTING = f"A is one {_N} by {_M} matrix per field, x has 4 non-zeros, and σ² = {_NOISE_VAR}."
_SPICE_STEPS = 1500


@cache
def _data(field: Field) -> tuple[Array, Array]:
    rng = np.random.default_rng(1)
    A = iid(rng, _N, _M, field) * np.linspace(0.5, 2, _M)
    return A, A[:, ::6].sum(axis=1) + np.sqrt(_NOISE_VAR) * normal(rng, (_N,), field)


def _log_evidence(field: Field, variances: Array) -> float:
    """Up to a constant, by a dense solve."""
    A, y = _data(field)
    C = (A * variances) @ adjoint(A) + _NOISE_VAR * np.eye(_N)
    return -KAPPA[field] * (np.vdot(y, np.linalg.solve(C, y)).real + np.linalg.slogdet(C)[1])


@cache
def _em_path(field: Field) -> list[Array]:
    start = priors.Gaussian(1)
    return [
        solve_quietly(
            *_data(field),
            "em-sbl",
            prior=start,
            noise_var=_NOISE_VAR,
            learn="prior",
            max_iter=k,
        ).prior_variances
        for k in range(1, _STEPS + 2)
    ]


def _guaranteed_gains() -> dict[str, Array]:
    def gains(field: Field) -> Array:
        path = np.array(_em_path(field))
        ratios = path[1:] / path[:-1]
        return KAPPA[field] * np.sum(ratios - 1 - np.log(ratios), axis=1)

    return {field: gains(field) for field in _FIELDS}


def _gains(stretch: float = 1.0) -> dict[str, list[float]]:
    return {
        field: [
            _log_evidence(field, old * (new / old) ** stretch) - _log_evidence(field, old)
            for old, new in zip(_em_path(field), _em_path(field)[1:], strict=False)
        ]
        for field in _FIELDS
    }


@cache
def _stationary(field: Field) -> Array:
    fit = algorithms.solve(*_data(field), "fast-sbl", noise_var=_NOISE_VAR, tol=1e-12)
    return fit.prior_variances


def _searched() -> dict[str, list[float]]:
    """Each variance anew, by a numerical search along the dense evidence."""
    from scipy.optimize import minimize_scalar

    def best(field: Field, i: int) -> float:
        def cost(root: float) -> float:
            return -_log_evidence(field, np.where(np.arange(_M) == i, root**2, _stationary(field)))

        return minimize_scalar(cost, bounds=(0, 4), options={"xatol": 1e-7}).x ** 2

    return {field: [best(field, i) for i in range(_M)] for field in _FIELDS}


def _with_own_share() -> dict[str, Array]:
    def optimum(field: Field) -> Array:
        A, y = _data(field)
        solved = np.linalg.solve((A * _stationary(field)) @ adjoint(A) + _NOISE_VAR * np.eye(_N), A)
        sparsity = np.sum(A.conj() * solved, axis=0).real
        return np.maximum(abs2(adjoint(solved) @ y) - sparsity, 0) / sparsity**2

    return {field: optimum(field) for field in _FIELDS}


def _square_root_lasso(*, weighted: bool = True) -> dict[str, Array | float]:
    values: dict[str, Array | float] = {}
    for field in _FIELDS:
        A, y = _spice_data(field)
        lengths = np.linalg.norm(A, axis=0)
        x = algorithms.solve(A, y, "spice").mean
        weights = lengths if weighted else 1
        cost = np.sqrt(len(y)) * np.linalg.norm(y - A @ x) + np.sum(weights * np.abs(x))
        values |= {f"minimum, {field}": 2 * cost, f"|x|, {field}": np.abs(x)}
    return values


def _spice_data(field: Field) -> tuple[Array, Array]:
    A, y = _data(field)
    return A[:, ::2], y


def _covariance_fit() -> dict[str, Array | float]:
    values: dict[str, Array | float] = {}
    for field in _FIELDS:
        A, y = _spice_data(field)
        lengths, powers, noise = np.linalg.norm(A, axis=0), np.ones(A.shape[1]), 1.0
        for _ in range(_SPICE_STEPS):
            C = (A * powers) @ adjoint(A) + noise * np.eye(_N)
            solved = np.linalg.solve(C, y)
            x = powers * (adjoint(A) @ solved)
            powers, noise = np.abs(x) / lengths, noise * float(np.sqrt(abs2(solved).mean()))
        cost = (np.vdot(y, solved) + np.trace(C)).real
        values |= {f"minimum, {field}": cost, f"|x|, {field}": np.abs(x)}
    return values


CLAIMS = [
    Claim(
        name="em-monotone",
        title="EM never lowers the evidence",
        statement="A step of EM raises the log evidence by at least the non-negative amount below, "
        "where rᵢ is the ratio of the new to the old variance, and β is 1 for real and 2 for "
        "complex data.",
        formulas=[
            r"p_i \leftarrow |\hat x_i|^2 + \Sigma_{ii}, \qquad "
            r"\Delta \ln p(y) \geq \frac{\beta}{2}\sum_i (r_i - 1 - \ln r_i) \geq 0"
        ],
        hypotheses="The posterior is exact, and the noise is held.",
        experiment=f'{_SETTING} "em-sbl" takes {_STEPS} steps from unit variances, and the '
        "evidence comes from a dense solve.",
        basis="proved",
        theory=_guaranteed_gains,
        simulation=_gains,
        control=Control(
            "Each step is made 20 times as long in the log-variances.",
            simulation=lambda: _gains(20),
        ),
        relation="at least",
        axis="step",
    ),
    Claim(
        name="single-variance-optimum",
        title="Tipping and Faul's optimum of one variance",
        statement="With the others held, the evidence is greatest at the variance below, which is "
        "exactly 0 for a weak component. C₋ᵢ is the covariance of y without component i.",
        formulas=[
            r"p_i = \frac{(|q_i|^2 - s_i)_+}{s_i^2}, \qquad s_i = a_i^H C_{-i}^{-1} a_i, \quad "
            r"q_i = a_i^H C_{-i}^{-1} y"
        ],
        hypotheses="One snapshot and a known noise.",
        experiment=f'{_SETTING} "fast-sbl" applies the formula until nothing changes. Each '
        "variance is then found anew by a numerical search along the dense evidence.",
        basis="proved",
        theory=lambda: {field: _stationary(field) for field in _FIELDS},
        simulation=_searched,
        control=Control("The covariance of y still includes component i.", _with_own_share),
        rtol=1e-3,
        axis="component",
    ),
    Claim(
        name="spice-square-root-lasso",
        title="SPICE is the square-root LASSO",
        statement="Fitting the covariance C = A diag(p) Aᴴ + sI by SPICE's criterion gives the "
        "estimate of the weighted square-root LASSO, and twice its minimum.",
        formulas=[
            r"\min_{p,\,s}\; y^H C^{-1} y + \mathrm{tr}\,C = "
            r"2\min_x\left(\sqrt{n}\,\|y - Ax\| + \sum_i \|a_i\|\,|x_i|\right)"
        ],
        hypotheses="The minimum holds always; the estimates agree if the minimiser is unique.",
        experiment=f"A is {_N} by {_M // 2}, with columns of unequal norm. The theory is "
        f'"spice", which solves the right side by FISTA. The simulation runs {_SPICE_STEPS} of '
        "SPICE's own multiplicative updates of p and s.",
        basis="proved",
        theory=_square_root_lasso,
        simulation=_covariance_fit,
        control=Control(
            "The weights ‖aᵢ‖ are left out of the cost.", lambda: _square_root_lasso(weighted=False)
        ),
        rtol=1e-6,
        axis="component",
    ),
]
