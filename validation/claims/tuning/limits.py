"""Where the tuned hyperparameters go as the rows grow in number, and how fast."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from sbltheory import algorithms, hyperparameters
from sbltheory.fields import Array

from ..claim import Claim, Control

_X = np.array([2, 1, -1, 0.5, 0.3, 0.2])
_POWERS = np.geomspace(1, 0.1, len(_X))
_SETTING = (
    "x = (2, 1, −1, 0.5, 0.3, 0.2), Φ is diagonal and falls geometrically from 1 to 0.1, the "
    "kernel is ηI, and the size is n."
)
_HYPOTHESES = (
    "x and its length are fixed, AᴴA/n tends to a positive definite Φ, and the limit criterion has "
    "a unique interior minimum with a non-singular Hessian."
)
_EB = r"W_{\mathrm{EB}} = x^H P^{-1} x + \ln\det P"
_SURE_X = r"W_x = x^H P^{-1}\Phi^{-2}P^{-1}x - 2\,\mathrm{tr}(\Phi^{-2}P^{-1})"
_SURE_Y = r"W_y = x^H P^{-1}\Phi^{-1}P^{-1}x - 2\,\mathrm{tr}(\Phi^{-1}P^{-1})"


@cache
def _limit(tuning: str) -> float:
    return hyperparameters.limit(_X, _POWERS, tuning=tuning)["scale"]


def _limits(tunings: Sequence[str], n: int) -> dict[str, float]:
    return {tuning: _limit(tuning) for tuning in tunings}


def _control(tunings: Sequence[str]) -> Control:
    return Control(
        "Every rule is taken to have the limit of empirical Bayes.",
        lambda n: dict.fromkeys(tunings, _limit("eb")),
    )


def _triangle(n: int, rng: np.random.Generator) -> Array:
    """R in the QR factorisation of n Gaussian rows, drawn directly by Bartlett's decomposition."""
    m = len(_X)
    diagonal = np.sqrt(rng.chisquare(n - np.arange(m)))
    return (np.triu(rng.standard_normal((m, m)), 1) + np.diag(diagonal)) * np.sqrt(_POWERS)


def _rows(n: int, rng: np.random.Generator) -> Array:
    return rng.choice([-1, 1], (n, len(_X))) * np.sqrt(_POWERS)


def _skewed(n: int, rng: np.random.Generator) -> Array:
    """A factor of a Gram matrix that nears nΦ only as the fourth root of n."""
    return np.diag(np.sqrt(n * _POWERS * np.exp(rng.standard_normal(len(_X)) / n**0.25)))


def _tuned(
    tunings: Sequence[str], draw: Callable[..., Array], n: int, rng: np.random.Generator
) -> dict[str, float]:
    A = draw(n, rng)
    y = A @ _X + rng.standard_normal(len(A))
    fits = {t: algorithms.kernel_regression(A, y, tuning=t, noise_var=1) for t in tunings}
    return {tuning: fit.hyperparameters["scale"] for tuning, fit in fits.items()}


def _oracles(n: int, rng: np.random.Generator) -> dict[str, float]:
    R = _triangle(n, rng)
    grams = {"eb": R.T @ R, "sure-x": R.T @ R, "sure-y": n * _POWERS}
    return {
        tuning: hyperparameters.oracle(_X, gram, noise_var=1, tuning=tuning)["scale"]
        for tuning, gram in grams.items()
    }


_KNOWN_NOISE, _VALIDATED, _SLOW = ("eb", "sure-x", "sure-y"), ("cv", "gcv"), ("eb", "sure-y")

CLAIMS = [
    Claim(
        name="tuning-limits",
        title="Limits of empirical Bayes and SURE",
        statement="As the rows grow in number, the hyperparameters tuned by empirical Bayes, by "
        "SURE on x and by SURE on y tend to the minimisers of three different criteria. With "
        "independent rows, all three errors fall as 1/√n.",
        formulas=[_EB, _SURE_X, _SURE_Y],
        hypotheses=_HYPOTHESES,
        experiment=f"{_SETTING} A trial draws the triangular factor of n Gaussian rows and the "
        "data that go with it, at unit noise, and tunes η. A bias of 200/n is allowed.",
        basis="proved",
        theory=partial(_limits, _KNOWN_NOISE),
        simulation=partial(_tuned, _KNOWN_NOISE, _triangle),
        control=_control(_KNOWN_NOISE),
        trials={10**4: 500, 10**5: 500, 10**6: 500},
        quick_trials={10**4: 30, 10**6: 30},
        finite_size=lambda n: 200 / n,
        rates=dict.fromkeys(_KNOWN_NOISE, 0.5),
    ),
    Claim(
        name="tuning-slow-gram",
        title="Empirical Bayes does not wait for the Gram matrix",
        statement="If AᴴA/n nears Φ only at a rate ε slower than 1/√n, the hyperparameters of "
        "SURE converge at the rate ε, and those of empirical Bayes still as 1/√n.",
        formulas=[_EB, _SURE_Y],
        hypotheses=_HYPOTHESES,
        experiment=f"{_SETTING} The diagonal of AᴴA/n has random relative errors of size ε = "
        "n^(−1/4). A bias of 3/√n is allowed.",
        basis="proved",
        theory=partial(_limits, _SLOW),
        simulation=partial(_tuned, _SLOW, _skewed),
        control=_control(_SLOW),
        trials={10**4: 500, 10**6: 500, 10**8: 500},
        quick_trials={10**4: 30, 10**8: 30},
        finite_size=lambda n: 3 / n**0.5,
        rates={"eb": 0.5, "sure-y": 0.25},
    ),
    Claim(
        name="tuning-oracles",
        title="Limits of the best hyperparameters",
        statement="The hyperparameters that minimise the mean of each criterion, which for SURE "
        "is the true error, have the same limits as their estimates. Their error is of order 1/n "
        "for empirical Bayes. For the other two it is the larger of 1/n and ‖AᴴA/n − Φ‖.",
        formulas=[_EB, _SURE_X, _SURE_Y],
        hypotheses=_HYPOTHESES,
        experiment=f"{_SETTING} The rows are Gaussian for empirical Bayes and for the error of x; "
        "for the error of Ax, AᴴA = nΦ exactly. A bias of 200/n is allowed.",
        basis="proved",
        theory=partial(_limits, _KNOWN_NOISE),
        simulation=_oracles,
        control=_control(_KNOWN_NOISE),
        trials={10**4: 300, 10**5: 300, 10**6: 300},
        quick_trials={10**4: 30, 10**6: 30},
        finite_size=lambda n: 200 / n,
        rates={"eb": 1, "sure-x": 0.5, "sure-y": 1},
    ),
    Claim(
        name="tuning-cross-validation",
        title="Limit of cross-validation",
        statement="Leave-one-out and generalised cross-validation, which need no noise level, "
        "tend to the hyperparameters of SURE on y.",
        formulas=[_SURE_Y],
        hypotheses=f"{_HYPOTHESES} The entries of A are bounded.",
        experiment=f"{_SETTING} The entries of A have random signs, and the noise has variance 1. "
        "A bias of 30/n is allowed.",
        basis="proved",
        theory=partial(_limits, _VALIDATED),
        simulation=partial(_tuned, _VALIDATED, _rows),
        control=_control(_VALIDATED),
        trials={300: 400, 1200: 300, 4800: 200},
        quick_trials={1000: 40},
        finite_size=lambda n: 30 / n,
    ),
]
