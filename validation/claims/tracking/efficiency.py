"""Type-II maximum likelihood against the exact Cramér-Rao bound."""

from functools import cache

import numpy as np

from sbltheory import algorithms
from sbltheory.fields import Array

from ..claim import Claim, Control
from .draws import record

_F, _NOISE_VAR, _COPIES = 0.2, 0.1, 32


def _named(steps: int, values: Array) -> dict[str, float]:
    """A short record scatters the correlation too widely to judge."""
    return {"variance": values[1]} | ({"correlation": values[0]} if steps >= 100 else {})


def _bound(steps: int) -> dict[str, float]:
    def build(theta: Array) -> algorithms.StateSpace:
        f, p = theta
        return algorithms.StateSpace(
            transition=f,
            process_cov=p * (1 - f**2),
            observation=1,
            noise_cov=_NOISE_VAR,
            initial_cov=p,
        )

    return _named(steps, algorithms.state_space_information(build, [_F, 1], steps=steps).crb())


@cache
def _dense(steps: int) -> tuple[Array, Array, Array]:
    """The score as ``yᵀ forms y − centres``, and its inverse covariance, by a dense solve."""
    lags = abs(np.subtract.outer(np.arange(steps), np.arange(steps)))
    inverse = np.linalg.inv(_F**lags + _NOISE_VAR * np.eye(steps))
    slopes = inverse @ np.array([lags * _F ** (lags - 1.0), _F**lags])
    information = np.einsum("aij,bji->ab", slopes, slopes) / 2
    return slopes @ inverse / 2, np.trace(slopes, axis1=1, axis2=2) / 2, np.linalg.inv(information)


def _errors(steps: int, rng: np.random.Generator) -> dict[str, float]:
    A = np.eye(_COPIES)
    Y = record(rng, A, steps, _F, np.ones(_COPIES), _NOISE_VAR)[1]
    fit = algorithms.track(A, Y, "batch-ml", noise_var=_NOISE_VAR, tol=0.05)
    errors = np.array([fit.correlation, fit.prior_variances]) - [[_F], [1]]
    forms, centres, inverse = _dense(steps)
    linear = inverse @ ((forms @ Y * Y).sum(axis=1) - centres[:, None])
    return _named(steps, (errors**2 - linear**2).mean(axis=1) + inverse.diagonal())


CLAIMS = [
    Claim(
        name="type-two-ml-efficiency",
        title="Type-II maximum likelihood attains the exact bound",
        statement="As the record grows, the mean squared errors of the correlation and variance "
        "that maximise the marginal likelihood tend to the Cramér-Rao bound with the states "
        "integrated out.",
        formulas=[
            r"J_{ab} = \sum_t \frac{1}{2}\mathrm{tr}(S_t^{-1}\partial_a S_t\, S_t^{-1}\partial_b "
            r"S_t) + E[\partial_a \nu_t^T S_t^{-1} \partial_b \nu_t]"
        ],
        hypotheses="The model is stationary and identifiable, and no variance is zero.",
        experiment=f"{_COPIES} copies of a real state with f = 0.2 and variance 1 are seen in "
        "noise of known variance 0.1. To cut the scatter, a trial subtracts a term of mean 0: the "
        "square of the error's linear part, found by a dense solve, less its variance. The size "
        "is the number of steps T, and a bias of 2/T is allowed. Below 100 steps, only the "
        "variance is judged.",
        basis="proved",
        theory=_bound,
        simulation=_errors,
        control=Control(
            "The bound is the hybrid one, as if the states were observed.",
            lambda steps: _named(
                steps, np.array([1 - _F**2, 2 * (1 + _F**2) / (1 - _F**2)]) / steps
            ),
        ),
        trials={400: 84},
        quick_trials={32: 48},
        finite_size=lambda steps: 2 / steps,
    )
]
