"""James–Stein's risk, and the unbiasedness of SURE."""

import numpy as np

from sbltheory import algorithms, hyperparameters
from sbltheory.fields import Array, Field, abs2, adjoint, normal

from ..claim import Claim, Control
from ..static.draws import iid

_FIELDS: tuple[Field, ...] = ("real", "complex")
_M, _DRAWS = 8, 200
_SIGNALS = [np.full(_M, size) for size in (0.0, 0.5, 1.0, 2.0, 3.0)]

_NOISE_VAR = 0.2
_A = iid(np.random.default_rng(0), 16, _M, "complex")
_X = 0.7 ** np.arange(_M)
_KERNEL = 0.6 ** np.maximum.outer(np.arange(_M), np.arange(_M))
_SCALES = (0.05, 0.5, 5.0)


def _stein_savings(rng: np.random.Generator) -> dict[str, list[float]]:
    def saving(x: Array, field: Field) -> float:
        noise = normal(rng, (_M, _DRAWS), field)
        estimate = algorithms.james_stein(x[:, None] + noise, noise_var=1)
        return float(np.mean(abs2(noise) - abs2(estimate - x[:, None])))

    return {f"MSE saved, {field}": [saving(x, field) for x in _SIGNALS] for field in _FIELDS}


def _predicted_savings(field: Field) -> list[float]:
    return [1 - hyperparameters.james_stein_mse(x, noise_var=1, field=field) for x in _SIGNALS]


def _risks() -> dict[str, list[float]]:
    def risks(of: str) -> list[float]:
        gram = adjoint(_A) @ _A
        return [
            hyperparameters.risk(_X, gram, scale * _KERNEL, noise_var=_NOISE_VAR, of=of)
            for scale in _SCALES
        ]

    return {f"{kind} {of}": risks(of) for of in "xy" for kind in ("error of", "SURE on")}


def _sure(rng: np.random.Generator) -> dict[str, list[float]]:
    y = (_A @ _X)[:, None] + np.sqrt(_NOISE_VAR) * normal(rng, (len(_A), _DRAWS), "complex")
    values = {}
    for of, readout, offset in (("x", np.eye(_M), 0), ("y", _A, len(_A) * _NOISE_VAR)):
        fits = [
            algorithms.kernel_regression(
                _A,
                y,
                _KERNEL,
                tuning=f"sure-{of}",
                noise_var=_NOISE_VAR,
                hyperparameters={"scale": c},
            )
            for c in _SCALES
        ]
        errors = [readout @ (fit.mean - _X[:, None]) for fit in fits]
        values[f"error of {of}"] = [abs2(error).sum() / _DRAWS for error in errors]
        values[f"SURE on {of}"] = [fit.criterion - offset for fit in fits]
    return values


def _misfit_alone(rng: np.random.Generator) -> dict[str, list[float]]:
    y = (_A @ _X)[:, None] + np.sqrt(_NOISE_VAR) * normal(rng, (len(_A), _DRAWS), "complex")
    signal, noise = _A @ _KERNEL @ adjoint(_A), _NOISE_VAR * np.eye(len(_A))
    misfits = [abs2(noise @ np.linalg.solve(c * signal + noise, y)).sum() for c in _SCALES]
    return {"SURE on y": [misfit / _DRAWS - np.trace(noise) for misfit in misfits]}


CLAIMS = [
    Claim(
        name="james-stein",
        title="James–Stein dominance",
        statement="Shrinking z = x + noise toward zero lowers the mean squared error for every "
        "fixed x, by the positive amount below. Here β is 1 for real and 2 for complex data.",
        formulas=[
            r"\hat x = \left(1 - \frac{k\sigma^2}{\|z\|^2}\right) z, \quad k = m - \frac{2}{\beta},"
            r"\qquad \mathrm{E}\|z - x\|^2 - \mathrm{E}\|\hat x - x\|^2"
            r" = k^2\sigma^4\,\mathrm{E}\|z\|^{-2}"
        ],
        hypotheses="The noise is white and Gaussian with a known variance, and k > 0.",
        experiment=f"x has {_M} equal entries of 0, 0.5, 1, 2 or 3 noise standard deviations. A "
        f"trial compares the errors of z and of the estimate on {_DRAWS} draws of the noise.",
        basis="proved",
        theory=lambda: {f"MSE saved, {field}": _predicted_savings(field) for field in _FIELDS},
        simulation=_stein_savings,
        control=Control(
            "The saving for real data is used for complex data.",
            lambda: {"MSE saved, complex": _predicted_savings("real")},
        ),
        trials=4000,
        quick_trials=100,
        axis=[f"x = {signal[0]:g}σ" for signal in _SIGNALS],
    ),
    Claim(
        name="sure-unbiased",
        title="SURE is unbiased",
        statement="At a fixed kernel P, Stein's two risk estimates have the true errors of x and "
        "of Ax as their means. Here G = AᴴA, R = G + σ²P⁻¹, and x̂ = R⁻¹Aᴴy.",
        formulas=[
            r"\mathrm{E}\left[\|G^{-1}A^H y - \hat x\|^2 + \sigma^2\,\mathrm{tr}(2R^{-1} - G^{-1})"
            r"\right] = \mathrm{E}\|\hat x - x\|^2",
            r"\mathrm{E}\left[\|y - A\hat x\|^2 + 2\sigma^2\,\mathrm{tr}(R^{-1}G)\right]"
            r" - n\sigma^2 = \mathrm{E}\|A(\hat x - x)\|^2",
        ],
        hypotheses="x is fixed, the noise is white with a known variance, and P does not depend "
        "on y. The first needs independent columns.",
        experiment=f"A is one complex 16 by {_M} matrix, x decays geometrically, and P is a TC "
        f"kernel at the scales 0.05, 0.5 and 5. A trial averages over {_DRAWS} draws of the noise.",
        basis="proved",
        theory=_risks,
        simulation=_sure,
        control=Control(
            "The term for the degrees of freedom is left out.", simulation=_misfit_alone
        ),
        trials=1000,
        quick_trials=40,
        axis=[f"scale {scale:g}" for scale in _SCALES],
    ),
]
