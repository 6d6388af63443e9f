"""Corrections to the information recursions and the filter of the AR(1) model."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import toeplitz

import sbltheory as sbl
from sbltheory import algorithms, bounds, priors
from sbltheory.fields import Array

from .correction import Correction, Form, Values

_F, _Q, _STEPS = 0.9, 0.19, 12
_SCALAR = "One component, seen directly in unit noise, with correlation 0.9 and variance 1."


def _model(A: ArrayLike = ((1.0,),), f: float = _F) -> sbl.DynamicModel:
    return sbl.DynamicModel(priors.Gaussian(1), A, correlation=f, noise_var=1)


def _tracked(y: Array, method: str, lag: int = 0) -> tuple[Array, Array]:
    result = algorithms.track(
        [[1]], y[:, None], method, prior=priors.Gaussian(1), correlation=_F, noise_var=1, lag=lag
    )
    return result.mean[:, 0], result.variance[:, 0]


def _prior(steps: int, f: float = _F, q: float = _Q) -> Array:
    return q / (1 - f**2) * toeplitz(f ** np.arange(steps))


def _posterior(steps: int) -> Array:
    """The covariance of the whole scalar record given y; times y, it is also the mean."""
    return np.linalg.inv(np.linalg.inv(_prior(steps)) + np.eye(steps))


def _schur_sign() -> Values:
    published = 1 / _Q + 1 + (_F / _Q) ** 2 / (_F**2 / _Q + 2)
    information = bounds.recursive_information(_model(), steps=2).matrix.item()
    return Values(published, information, 1 / _posterior(2)[1, 1])


def _full_prediction() -> Values:
    A = np.ones((1, 2))
    information = bounds.recursive_information(_model(A), steps=1, lag=-1).matrix
    stacked = np.linalg.inv(np.kron(_prior(2), np.eye(2))) + np.kron(np.diag([1, 0]), A.T @ A)
    return Values(0, information[0, 1], np.linalg.inv(np.linalg.inv(stacked)[2:, 2:])[0, 1])


def _constant_parameter() -> Values:
    gain, published = 0.5 / _Q**2, 0.0
    for _ in range(_STEPS):
        published = gain - gain**2 / (gain + published)
    information = bounds.information(_model(), steps=_STEPS, form="hybrid", innovation=True)
    ratio = np.linalg.solve(_prior(_STEPS), _prior(_STEPS, q=1))
    return Values(published, information.matrix[0, 0], np.trace(ratio @ ratio) / 2)


def _innovations(f: float) -> tuple[Array, Array]:
    """From the filter alone: each innovation's weights on y, and its variance."""
    mean, variance, rows, spreads = np.zeros(_STEPS), 1.0, [], []
    for unit in np.eye(_STEPS):
        rows.append(unit - mean)
        spreads.append(variance + 1)
        gain = variance / spreads[-1]
        mean, variance = f * (mean + gain * rows[-1]), f**2 * gain + 1 - f**2
    return np.array(rows), np.array(spreads)


def _filter_information() -> Values:
    step = 1e-5
    above, below = _innovations(_F + step), _innovations(_F - step)
    rows, spreads = ((a - b) / (2 * step) for a, b in zip(above, below, strict=True))
    S, covariance = _innovations(_F)[1], _prior(_STEPS) + np.eye(_STEPS)
    direct = np.sum((spreads / S) ** 2 / 2 + (rows @ covariance @ rows.T).diagonal() / S)
    return Values(0, bounds.information(_model(), steps=_STEPS).matrix[-1, -1], direct)


def _equation_rank(y: Array, means: Array, covariances: Array) -> int:
    """Of EM's equations for f, q and σ², given each step's moments of (x_{t−1}, x_t)."""
    moments = covariances + means[:, :, None] * means[:, None]
    shock = np.array([-_F, 1])
    noise = y[1:] ** 2 - 2 * y[1:] * means[:, 1] + moments[:, 1, 1]
    equations = [moments[:, 0] @ shock, moments @ shock @ shock - _Q, noise - 1]
    return int(np.linalg.matrix_rank(equations, tol=1e-9))


def _lag_one() -> Values:
    y = _model().sample(0, steps=_STEPS).y[:, 0]
    (now, P), (before, smoothed) = _tracked(y, "kalman"), _tracked(y, "kalman", lag=1)
    cross = P[1:] * P[:-1] * _F / (_F**2 * P[:-1] + _Q)
    pairs = np.transpose([[smoothed[:-1], cross], [cross, P[1:]]])
    dense = [_posterior(steps)[-2:] for steps in range(2, _STEPS + 1)]
    means = np.array([rows @ y[: rows.shape[1]] for rows in dense])
    return Values(
        3,
        _equation_rank(y, np.transpose([before[:-1], now[1:]]), pairs),
        _equation_rank(y, means, np.array([rows[:, -2:] for rows in dense])),
    )


def _filtered_mean() -> Values:
    r = d = prior_precision = 1
    published = r / (1 + d * (prior_precision + 1 / d))
    return Values(published, _tracked(np.ones(1), "diagonal-kalman")[0][0], _posterior(1).item())


def _smoothed_variance() -> Values:
    published = 1 / (_F**2 / (_Q + 1) + _posterior(1).item())
    return Values(published, _tracked(np.ones(2), "diagonal-kalman", 1)[1][0], _posterior(2)[0, 0])


CORRECTIONS = [
    Correction(
        name="correction-information-sign",
        title="The information recursion has a minus sign",
        source="Tutorial and poster, the information on the state",
        published=Form(
            "With Λ the precision of the innovations, the past adds to it.",
            r"J_t = \Lambda + A^H A/\sigma^2 + \Lambda F (J_{t-1} + F^H \Lambda F)^{-1} F^H "
            r"\Lambda",
        ),
        right=Form(
            "The last term is a Schur complement: doubt about the past costs information.",
            r"J_t = \Lambda + A^H A/\sigma^2 - \Lambda F (J_{t-1} + F^H \Lambda F)^{-1} F^H "
            r"\Lambda",
        ),
        example=_SCALAR,
        quantity="information at step 2",
        values=_schur_sign,
    ),
    Correction(
        name="correction-diagonal-prediction",
        title="The information on the state is not diagonal",
        source="Poster, identifiability",
        published=Form(
            "The information on the state is diagonal, so mean field is enough for the prediction.",
            r"(J_t)_{ij} = 0, \quad i \neq j",
        ),
        right=Form(
            "A measurement couples the components, and the prediction inherits that. A diagonal "
            "filter is an approximation whose loss remains in large systems.",
            r"J_{t+1|t} = (\Lambda^{-1} + F J_t^{-1} F^H)^{-1}",
        ),
        example="A = [1 1] with unit variances and correlation 0.9, predicted one step from y₁.",
        quantity="off-diagonal information",
        values=_full_prediction,
    ),
    Correction(
        name="correction-constant-parameter",
        title="Information on a constant adds up",
        source="Tutorial and poster, the information on the AR(1) parameters",
        published=Form(
            "With D the information of one step, a start at 0 stays at 0.",
            r"J_t = D - D (D + J_{t-1})^{-1} D",
        ),
        right=Form(
            "That recursion describes a random walk that is never measured.", r"J_t = J_{t-1} + D"
        ),
        example=f"{_SCALAR} Twelve steps, with x taken as seen, as in the published form.",
        quantity="information on the innovation variance",
        values=_constant_parameter,
    ),
    Correction(
        name="correction-smoothing-lemma",
        title="Identifiability does not need a smoother",
        source="Tutorial and poster, the lemma on AR(1) parameters",
        published=Form(
            "The AR(1) parameters are identifiable only with smoothing, at a lag of 1 or more.",
            r"J_f = 0 \quad \mathrm{when\ filtering}",
        ),
        right=Form(
            "It is a property of the law of y, which the filter's innovations ν, of covariance S, "
            "give in full. Only EM's step needs smoothed moments.",
            r"-\ln p(y) = \kappa \sum_t (\ln\det S_t + \nu_t^H S_t^{-1} \nu_t) + c",
        ),
        example=f"{_SCALAR} Twelve steps; the direct value uses the filter alone.",
        quantity="information on the correlation",
        values=_filter_information,
    ),
    Correction(
        name="correction-lag-one",
        title="A lag of 1 is not always enough for EM",
        source="Poster, conclusions on smoothing",
        published=Form(
            "Smoothing at lag 1 is enough to learn the AR(1) parameters f and q, in an algorithm "
            "that learns the noise too.",
            r"\mathrm{E}[x_t x_{t-1}^* \,|\, y_1, \ldots, y_t] \Rightarrow f, q, \sigma^2",
        ),
        right=Form(
            "The equations for q and σ² are dependent if A is constant and the identity is a sum "
            "as below. Use a lag of 2, or a known noise.",
            r"I = \sum_i c_i\, a_i a_i^H",
        ),
        example=f"{_SCALAR} EM's three equations are evaluated at each of eleven steps.",
        quantity="independent equations",
        values=_lag_one,
    ),
    Correction(
        name="correction-filtered-mean",
        title="The filter counts the measurements twice",
        source="Tutorial, filtering stage",
        published=Form(
            "The messages have the joint variance d, and r/d is the sum of all precision-weighted "
            "means. The estimate divides by the posterior variance P.",
            r"\hat x = \frac{r}{1 + d/P}",
        ),
        right=Form(
            "It takes the predicted variance v, since P already holds the messages.",
            r"\hat x = \frac{r}{1 + d/v}, \quad \frac{1}{P} = \frac{1}{v} + \frac{1}{d}",
        ),
        example=f"{_SCALAR} The first measurement is 1.",
        quantity="filtered mean",
        values=_filtered_mean,
    ),
    Correction(
        name="correction-smoother-precision",
        title="The smoother adds a precision, not a covariance",
        source="Tutorial and poster, the algorithm's smoothing stage",
        published=Form(
            "With R the covariance of y given the previous state, and P the filter's covariance, "
            "the smoothed precision is:",
            r"B = F^H A^H R^{-1} A F + P",
        ),
        right=Form(
            "The filter's belief enters by its precision, and by P⁻¹x̂ in the linear term.",
            r"B = F^H A^H R^{-1} A F + P^{-1}",
        ),
        example=_SCALAR,
        quantity="variance of x₁ given y₁ and y₂",
        values=_smoothed_variance,
    ),
]
