"""Information matrices against sampled scores, and the Bayesian bound against LMMSE."""

from collections.abc import Callable

import numpy as np

import sbltheory as sbl
from sbltheory import algorithms, bounds, priors
from sbltheory.fields import Array, abs2, normal

from ..claim import Claim, Control

_DRAWS = 1000
_A = np.array([[1, 0.5, -0.3], [0.2, -1, 0.8]])
_VARIANCES, _NOISE_VAR, _SHAPE = np.array([1, 0.5, 2]), 2.0, 8
_MODEL = sbl.Model(priors.Gaussian(_VARIANCES), _A, noise_var=_NOISE_VAR)
_FIXED_X = np.array([2, -1, 0.3])
_THETA, _TIME = np.array([0.7, 1.2, 0.4]), np.arange(4)


def _mean_square_scores(log_density: Callable[[Array], Array], point: Array) -> Array:
    """By central differences in each row of ``point``."""
    steps = 1e-5 * np.eye(len(point))[:, :, None]
    scores = [(log_density(point + step) - log_density(point - step)) / 2e-5 for step in steps]
    return np.mean(np.square(scores), axis=1)


def _tone(theta: Array) -> Array:
    return theta[1] * np.exp(1j * theta[0] * _TIME)


def _tone_noise(theta: Array) -> Array:
    return theta[1] * theta[2] ** abs(_TIME[:, None] - _TIME)


def _tone_information(share: float = 1) -> Array:
    return share * bounds.gaussian_information(_THETA, _tone, _tone_noise).matrix.diagonal()


def _tone_scores(rng: np.random.Generator) -> Array:
    noise = np.linalg.cholesky(_tone_noise(_THETA)) @ normal(rng, (4, _DRAWS), "complex")
    y = _tone(_THETA)[:, None] + noise

    def log_density(theta: Array) -> Array:
        C, d = _tone_noise(theta[:, 0]), y - _tone(theta[:, 0])[:, None]
        return -np.linalg.slogdet(C)[1] - np.sum(d.conj() * np.linalg.solve(C, d), axis=0).real

    return _mean_square_scores(log_density, _THETA[:, None])


def _hierarchy_theory() -> dict[str, Array]:
    informations = {
        "hybrid": bounds.hybrid_information(_MODEL),
        "random precisions": bounds.random_precision_information(_MODEL, _SHAPE),
        "Student": bounds.random_precision_information(_MODEL, _SHAPE, integrated=True),
    }
    return {name: information.matrix.diagonal() for name, information in informations.items()}


def _hierarchy_scores(rng: np.random.Generator) -> dict[str, Array]:
    p = _VARIANCES[:, None]
    rate, noise = (_SHAPE - 1) * p, np.sqrt(_NOISE_VAR) * rng.standard_normal((2, _DRAWS))
    precisions = rng.gamma(_SHAPE, 1 / rate, (3, _DRAWS))
    unit = rng.standard_normal((3, _DRAWS))
    gaussian, heavy = np.sqrt(p) * unit, unit / np.sqrt(precisions)

    def log_normal(values: Array, variances: Array | float) -> Array:
        return -np.sum(values**2 / variances + np.log(variances), axis=0) / 2

    def hybrid(t: Array) -> Array:
        return log_normal(_A @ (gaussian - t[:3]) + noise, t[6]) + log_normal(t[:3], t[3:6])

    def data(x: Array) -> Array:
        return log_normal(_A @ (heavy - x) + noise, _NOISE_VAR)

    def joint(t: Array) -> Array:
        gamma = np.sum((_SHAPE - 1) * np.log(t[3:]) - rate * t[3:], axis=0)
        return data(t[:3]) + log_normal(t[:3], 1 / t[3:]) + gamma

    def student(x: Array) -> Array:
        return data(x) - (_SHAPE + 0.5) * np.log(rate + x**2 / 2).sum(axis=0)

    fixed = np.tile(np.append(p, _NOISE_VAR)[:, None], _DRAWS)
    return {
        "hybrid": _mean_square_scores(hybrid, np.vstack([gaussian, fixed])),
        "random precisions": _mean_square_scores(joint, np.vstack([heavy, precisions])),
        "Student": _mean_square_scores(student, heavy),
    }


def _lmmse_errors(rng: np.random.Generator) -> dict[str, Array]:
    signals = {
        "random x": np.sqrt(_VARIANCES)[:, None] * rng.standard_normal((3, _DRAWS)),
        "fixed x": _FIXED_X[:, None],
    }
    noise, errors = np.sqrt(_NOISE_VAR) * rng.standard_normal((2, _DRAWS)), {}
    for name, x in signals.items():
        fit = algorithms.solve(
            _A, _A @ x + noise, "lmmse", prior=_MODEL.prior, noise_var=_NOISE_VAR
        )
        errors[name] = np.mean(abs2(fit.mean - x), axis=1)
    return errors


CLAIMS = [
    Claim(
        name="slepian-bangs",
        title="The information in any Gaussian model",
        statement="For Gaussian data with mean m(θ) and covariance C(θ), the covariance of the "
        "score is as below. Subscripts are derivatives; κ is 1/2 for real and 1 for complex data.",
        formulas=[
            r"J_{ab} = 2\kappa\, \mathrm{Re}(m_a^H C^{-1} m_b) + "
            r"\kappa\, \mathrm{tr}(C^{-1} C_a C^{-1} C_b)"
        ],
        hypotheses="m and C are differentiable, C is positive definite, "
        "and complex data are circular.",
        experiment="Four samples of a complex tone in correlated noise, whose power shares a "
        f"parameter with the amplitude. A trial differences the log-density of {_DRAWS} draws.",
        basis="proved",
        theory=_tone_information,
        simulation=_tone_scores,
        control=Control("The real κ is used for complex data.", lambda: _tone_information(0.5)),
        trials=1000,
        quick_trials=40,
        axis="parameter",
    ),
    Claim(
        name="bayesian-crb",
        title="LMMSE attains the Bayesian bound, on average over x only",
        statement="The error of LMMSE, averaged over a Gaussian x, is the inverse Σ of the "
        "Bayesian information. At one fixed x it is a variance plus a squared bias, which may lie "
        "on either side of Σ.",
        formulas=[
            r"\Sigma = (A^H A/\sigma^2 + P^{-1})^{-1}, \qquad "
            r"\Sigma A^H A \Sigma / \sigma^2 + \Sigma P^{-1} x x^H P^{-1} \Sigma"
        ],
        hypotheses="The estimator knows the prior covariance P and the noise variance σ².",
        experiment=f"A is a fixed 2 by 3 matrix. A trial estimates {_DRAWS} draws of each kind.",
        basis="proved",
        theory=lambda: {
            "random x": bounds.bayesian_information(_MODEL).crb(),
            "fixed x": bounds.lmmse_error(_MODEL, _FIXED_X),
        },
        simulation=_lmmse_errors,
        control=Control(
            "The bound is taken to be the error at a fixed x.",
            lambda: {"fixed x": bounds.bayesian_information(_MODEL).crb()},
        ),
        trials=600,
        quick_trials=40,
        axis="component",
    ),
    Claim(
        name="hierarchical-information",
        title="The hybrid information, and that under random precisions",
        statement="With x random and its variances fixed, "
        "these and the noise have the informations "
        "of an observer who sees x. With precisions ξ drawn from a Gamma law of shape α and rate "
        "β, the prior adds α/β to the information on x, or less once ξ is integrated out.",
        formulas=[
            r"J_{p_i} = \frac{\kappa}{p_i^2}, \quad J_{\sigma^2} = "
            r"\frac{\kappa n}{\sigma^4}, \quad "
            r"J_\xi = \frac{(\kappa + \alpha - 1)\beta^2}{(\alpha - 1)(\alpha - 2)}, \quad "
            r"J_x^{\mathrm{Student}} = \frac{A^H A}{\sigma^2} + "
            r"\frac{\alpha}{\beta}\, \frac{\alpha + \kappa}{\alpha + \kappa + 1}"
        ],
        hypotheses="One snapshot, and α > 2. κ is 1/2 for real and 1 for complex data.",
        experiment=f"A is a real 2 by 3 matrix, and α = {_SHAPE}. A trial differences the three "
        f"log-densities at {_DRAWS} draws. The components of x come first.",
        basis="proved",
        theory=_hierarchy_theory,
        simulation=_hierarchy_scores,
        control=Control(
            "The Student prior is given the same α/β.",
            lambda: {"Student": _hierarchy_theory()["random precisions"][:3]},
        ),
        trials=2000,
        quick_trials=100,
        axis="parameter",
    ),
]
