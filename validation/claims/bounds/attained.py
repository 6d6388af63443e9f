"""Estimators that reach their bounds: type-II ML, ML under a wrong model, and the oracle."""

from functools import cache

import numpy as np

from sbltheory import Model, bounds, matrices, priors
from sbltheory.fields import Array, normal

from ..claim import Claim, Control

_FITS = 50
_VARIANCES, _NOISE_VAR = np.linspace(0.5, 2, 7), 0.5


def _scatter(rng: np.random.Generator, covariance: Array, freedom: int) -> Array:
    """Complex Wishart matrices by Bartlett's decomposition, at a cost free of the sample size."""
    n = len(covariance)
    lower = np.tril(normal(rng, (_FITS, n, n), "complex"), -1)
    lower[:, range(n), range(n)] = np.sqrt(rng.gamma(freedom - np.arange(n), size=(_FITS, n)))
    root = np.linalg.cholesky(covariance) @ lower
    return root @ root.conj().mT


@cache
def _matrix() -> Array:
    return matrices.IID(4, 7).sample(np.random.default_rng(0), "complex")


def _model(snapshots: int) -> Model:
    prior = priors.Gaussian(_VARIANCES)
    return Model(prior, _matrix(), noise_var=_NOISE_VAR, snapshots=snapshots)


def _scaled(information: bounds.Information, snapshots: int) -> dict[str, Array]:
    return {
        f"L × MSE of {name}": snapshots * information.crb(name)
        for name in ("variances", "noise_var")
    }


def _type_two_ml(snapshots: int, rng: np.random.Generator) -> dict[str, Array]:
    """Reweighted covariance matching, whose fixed point is the maximum of the likelihood."""
    A, truth = _matrix(), np.append(_VARIANCES, _NOISE_VAR)
    atoms = np.array([*(np.outer(a, a.conj()) for a in A.T), np.eye(len(A))])
    sample = _scatter(rng, np.tensordot(truth, atoms, 1), snapshots) / snapshots
    fitted = sample
    for _ in range(4):
        white = np.linalg.inv(np.linalg.cholesky(fitted))
        pairs = np.einsum("fij,fkl->fikjl", white, white.conj()).reshape(_FITS, 16, 16)
        design, data = pairs @ atoms.reshape(-1, 16).T, pairs @ sample.reshape(_FITS, 16, 1)
        back = design.conj().mT
        estimate = np.linalg.solve((back @ design).real, (back @ data).real)[..., 0]
        fitted = np.tensordot(estimate, atoms, 1)
    errors = snapshots * np.mean((estimate - truth) ** 2, axis=0)
    return {"L × MSE of variances": errors[:-1], "L × MSE of noise_var": errors[-1:]}


_PLACES = np.arange(4) - 1.5
_NOMINAL = np.array([1.0, 0.5, 1.0])
_TRUE_MEAN = np.array([1.4, 0.8, 1.1 + 0.3j, 0.6 - 0.2j]) * np.exp(0.5j * _PLACES)
_SPREADS = np.sqrt([2, 0.5, 0.5, 1])
_TRUE_COV = np.outer(_SPREADS, _SPREADS) * 0.7 ** abs(_PLACES[:, None] - _PLACES)


@cache
def _mismatch() -> bounds.Mismatch:
    return bounds.mismatched(
        _NOMINAL,
        lambda t: t[0] * np.exp(1j * t[1] * _PLACES),
        lambda t: t[2],
        _TRUE_MEAN,
        _TRUE_COV,
    )


def _misspecified_ml(snapshots: int, rng: np.random.Generator) -> dict[str, Array]:
    noise = normal(rng, (_FITS, 4), "complex") @ np.linalg.cholesky(_TRUE_COV).T
    mean = _TRUE_MEAN + noise / np.sqrt(snapshots)
    spread = np.trace(_scatter(rng, _TRUE_COV, snapshots - 1), axis1=1, axis2=2).real / snapshots
    slope = np.full(_FITS, _NOMINAL[1])
    for _ in range(6):
        aligned = mean * np.exp(-1j * slope[:, None] * _PLACES)
        slope += (aligned.imag @ _PLACES) / (aligned.real @ _PLACES**2)
    amplitude = aligned.real.mean(axis=1)
    noise_var = spread / 4 + np.mean(abs(aligned - amplitude[:, None]) ** 2, axis=1)
    estimates = np.column_stack([amplitude, slope, noise_var])
    return {
        "estimate": estimates.mean(axis=0),
        "L × variance": snapshots * estimates.var(0, ddof=1),
    }


_ROWS, _NONZEROS = 16, 6


def _oracle_bound() -> dict[str, float]:
    family, prior = matrices.IID(_ROWS, 24), priors.Sparse(_NONZEROS)
    models = [Model(prior, family, noise_var=0.1, field=field) for field in ("real", "complex")]
    return {model.field: bounds.curve(model, "oracle-crb", of="x").mse[0] for model in models}


def _oracle_least_squares(rng: np.random.Generator) -> dict[str, float]:
    errors = {}
    for field in "real", "complex":
        A = normal(rng, (_FITS, _ROWS, _NONZEROS), field) / np.sqrt(_ROWS)
        noise = np.sqrt(0.1) * normal(rng, (_FITS, _ROWS, 1), field)
        error = np.linalg.solve(A.conj().mT @ A, A.conj().mT @ noise)
        errors[field] = np.sum(abs(error) ** 2) / (24 * _FITS)
    return errors


CLAIMS = [
    Claim(
        name="marginal-crb",
        title="Type-II ML attains the marginal bound",
        statement="As the number L of snapshots grows, the error of the maximum-likelihood "
        "variances and noise variance reaches the Cramér-Rao bound of the model with x integrated "
        "out. Here κ is 1/2 for real and 1 for complex data.",
        formulas=[
            r"J_{ab} = \kappa L\,\mathrm{tr}(C^{-1} C_a C^{-1} C_b), \qquad "
            r"C = \sum_i p_i a_i a_i^H + \sigma^2 I"
        ],
        hypotheses="The parameters are identifiable, and every variance is positive.",
        experiment="A is one complex 4 by 7 matrix, the variances run from 0.5 to 2 and the noise "
        f"variance is 0.5. A trial fits {_FITS} sample covariances, from a start that does not use "
        "the truth. The size is L, and a relative bias of 10/L is allowed.",
        basis="proved",
        theory=lambda size: _scaled(bounds.information(_model(size)), size),
        simulation=_type_two_ml,
        control=Control(
            "The hybrid bound, which treats x as seen, is taken to be attained.",
            lambda size: _scaled(bounds.hybrid_information(_model(size)), size),
        ),
        trials={200: 1000, 5000: 1000},
        quick_trials={2000: 120},
        finite_size=lambda size: 10 / size,
        axis="component",
    ),
    Claim(
        name="sandwich",
        title="ML under a wrong model attains the sandwich",
        statement="Maximum likelihood in a wrong model settles at the pseudo-true parameters. Its "
        "covariance over L snapshots is the sandwich of the mean Hessian H and the true covariance "
        "B of the assumed score, not the bound that the assumed model reports.",
        formulas=[r"L\,\mathrm{Cov}\,\hat\theta \to H^{-1} B H^{-1}"],
        hypotheses="The pseudo-true parameters are unique and interior, and H is invertible.",
        experiment="The amplitude and phase slope of a plane wave on 4 sensors, and the variance "
        "of white noise, are fitted to data with gain errors and correlated noise. A trial makes "
        f"{_FITS} fits. The size is L, and a relative bias of 5/L is allowed.",
        basis="proved",
        theory=lambda size: {
            "estimate": _mismatch().pseudo_true,
            "L × variance": _mismatch().covariance.diagonal(),
        },
        simulation=_misspecified_ml,
        control=Control(
            "The assumed model's own bound is used.",
            lambda size: {"L × variance": _mismatch().reported.diagonal()},
        ),
        trials={100: 2000, 2000: 2000},
        quick_trials={1000: 100},
        finite_size=lambda size: 5 / size,
        axis=("amplitude", "slope", "noise variance"),
    ),
    Claim(
        name="oracle-crb",
        title="Least squares on the true support",
        statement="Least squares on a known support of k components attains the oracle bound. Its "
        "mean over Gaussian matrices is as below, with d = 1 for real and 0 for complex data.",
        formulas=[r"\mathrm{E}\,\|\hat x - x\|^2 = \sigma^2 \frac{k\,n}{n - k - d}"],
        hypotheses="The entries of A are i.i.d. Gaussian with variance 1/n, and k + d < n.",
        experiment=f"A trial solves {_FITS} problems in each field, with n = 16, m = 24 and k = 6.",
        basis="proved",
        theory=_oracle_bound,
        simulation=_oracle_least_squares,
        control=Control(
            "The columns are taken to be orthonormal.",
            lambda: dict.fromkeys(["real", "complex"], 0.1 * _NONZEROS / 24),
        ),
        trials=2000,
        quick_trials=100,
    ),
]
