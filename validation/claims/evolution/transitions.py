"""The replica formula, thresholds of exact recovery, and the design answers built on them."""

import functools

import numpy as np

import sbltheory as sbl
from sbltheory import matrices, priors
from sbltheory.fields import Array, abs2

from ...quiet import solve_quietly
from ..claim import Claim, Control
from ..static.draws import iid
from .cases import Case

_BINARY = priors.Binary()
_NOISE_VAR = 0.6
_SIGNALS = 24
_RATE = 0.2
_SPARSE = priors.BernoulliGaussian(_RATE)


def _replica(m: int, prior: priors.Prior = _BINARY) -> dict[str, float]:
    best = sbl.landscape(sbl.Model(prior, matrices.IID(m, m), noise_var=_NOISE_VAR)).optimal
    return {"mutual information": best.free_energy, "least mse": best.mse}


def _enumerated(m: int, rng: np.random.Generator) -> dict[str, float]:
    """The exact posterior over all sign vectors, for a few signals through one matrix."""
    words = 1.0 - 2 * (np.arange(2**m)[:, None] >> np.arange(m) & 1)
    received = words @ iid(rng, m, m, "real").T
    sent = rng.integers(2**m, size=_SIGNALS)
    y = received[sent] + np.sqrt(_NOISE_VAR) * rng.standard_normal((_SIGNALS, m))
    logs = (y @ received.T - abs2(received).sum(axis=1) / 2) / _NOISE_VAR
    posterior = np.exp(logs - logs.max(axis=1, keepdims=True))
    posterior /= posterior.sum(axis=1, keepdims=True)
    surprise = -np.log(posterior[np.arange(_SIGNALS), sent]).mean()
    return {
        "mutual information": np.log(2) - surprise / m,
        "least mse": float(np.mean(1 - (posterior @ words) ** 2)),
    }


def _extrapolated_posterior(m: int, rng: np.random.Generator) -> dict[str, float]:
    large, small = _enumerated(m, rng), _enumerated(m // 2, rng)
    return {name: 2 * large[name] - small[name] for name in large}


def _sparse_draw(m: int, rng: np.random.Generator) -> tuple[Array, Array]:
    x = rng.standard_normal(m) * (rng.permutation(m) < _RATE * m)
    return rng.standard_normal((m, m)), x


def _fewest_rows_for_l1(m: int, rng: np.random.Generator) -> float:
    """The n / m from which basis pursuit returns x, by bisection on nested sets of rows."""
    from scipy.optimize import linprog

    A, x = _sparse_draw(m, rng)
    failing, enough = round(_RATE * m), m
    while enough - failing > 1:
        n = (failing + enough) // 2
        parts = linprog(np.ones(2 * m), A_eq=np.hstack([A[:n], -A[:n]]), b_eq=A[:n] @ x).x
        is_exact = np.abs(parts[:m] - parts[m:] - x).max() < 1e-6
        failing, enough = (failing, n) if is_exact else (n, enough)
    return (enough - 0.5) / m


def _fewest_rows_for_vamp(m: int, rng: np.random.Generator) -> float:
    A, x = _sparse_draw(m, rng)
    failing, enough = round(_RATE * m), round(0.6 * m)
    while enough - failing > max(m / 64, 1):
        n = (failing + enough) // 2
        mean = solve_quietly(
            A[:n], A[:n] @ x, "vamp", prior=_SPARSE, noise_var=0, max_iter=m, tol=1e-3
        ).mean
        failing, enough = (failing, n) if abs2(mean - x).mean() < 1e-4 else (n, enough)
    return (failing + enough) / (2 * m)


def _extrapolated_threshold(m: int, rng: np.random.Generator) -> float:
    """Passing the bottleneck in finite time takes extra rows, a share that falls as m^(-2/3)."""
    large, small, weight = (
        _fewest_rows_for_vamp(m, rng),
        _fewest_rows_for_vamp(m // 4, rng),
        4 ** (2 / 3),
    )
    return (weight * large - small) / (weight - 1)


def _design(m: int) -> sbl.Model:
    return sbl.Model(priors.Sparse(m // 2), matrices.IID(2 * m, m), snr_db=7)


def _errors_as_required(rng: np.random.Generator, models: dict[str, sbl.Model]) -> dict[str, float]:
    return {
        name: Case(model, "vamp").measured(rng) / model.power() for name, model in models.items()
    }


@functools.cache
def _required(m: int, method: str) -> dict[str, sbl.Model]:
    model = _design(m)
    n = int(sbl.require(model, nmse_db=-10, method=method))
    snr_db = sbl.require(model, nmse_db=-10, solve_for="snr_db", method=method)
    return {"n": model.replace(matrix=matrices.IID(n, m)), "SNR": model.replace(snr_db=snr_db)}


CLAIMS = [
    Claim(
        name="replica-formula",
        title="The replica formula gives the mutual information and the least possible error",
        statement="The mutual information per component is the least free energy among the fixed "
        "points of state evolution, and that fixed point's error is the least that any estimator "
        "can reach. I(w) is the information in one component under noise w, τ = w − σ², and κ is "
        "1/2 for real and 1 for complex data.",
        formulas=[
            r"\frac{I(x; y)}{m} \to \min_w \left[ I(w) + \kappa\,\frac{n}{m}\left("
            r"\ln\left(1 + \frac{\tau}{\sigma^2}\right) - \frac{\tau}{w}\right)\right]"
        ],
        hypotheses="A is i.i.d. Gaussian, the components are independent, and n/m is fixed.",
        experiment=f"x is ±1, n = m and σ² = {_NOISE_VAR}. A trial sums the exact "
        "posterior over all "
        "2ᵐ sign vectors. The sizes m and m/2 are extrapolated in 1/m, "
        "and a bias of 0.15/m is allowed.",
        basis="proved",
        theory=_replica,
        simulation=_extrapolated_posterior,
        control=Control(
            "The prior is taken to be Gaussian.", lambda m: _replica(m, priors.Gaussian())
        ),
        trials={12: 3000},
        quick_trials={10: 300},
        finite_size=lambda m: 0.15 / m,
    ),
    Claim(
        name="l1-threshold",
        title="The threshold of basis pursuit",
        statement="Basis pursuit recovers a vector with a share ρ of non-zeros once n/m "
        "exceeds the "
        "minimax risk of soft thresholding; z is standard normal.",
        formulas=[
            r"\frac{n}{m} > \min_\alpha \left[\rho\,(1 + \alpha^2) + (1 - \rho)\,"
            r"\mathrm{E}\,\max(|z| - \alpha, 0)^2\right]"
        ],
        hypotheses="A is real i.i.d. Gaussian, there is no noise, and m is large.",
        experiment=f"ρ = {_RATE}. A trial adds rows until a linear programme returns x, and gives "
        "that n/m. The size is m, and a bias of 1/m is allowed.",
        basis="proved",
        theory=lambda m: sbl.threshold(_SPARSE, "l1"),
        simulation=_fewest_rows_for_l1,
        control=Control(
            "The signs are taken to be known.",
            lambda m: sbl.threshold(priors.NonNegative(_RATE), "l1"),
        ),
        trials={80: 300},
        quick_trials={40: 40},
        finite_size=lambda m: 1 / m,
    ),
    Claim(
        name="message-passing-threshold",
        title="The threshold of message passing, and the hard phase below it",
        statement="Matched message passing recovers x without noise once state evolution has no "
        "fixed point left but zero. That takes more than the ρm measurements which determine x.",
        formulas=[r"\frac{n}{m} > \sup_w \frac{\mathrm{mmse}(w)}{w}"],
        hypotheses="A is i.i.d. Gaussian, the prior is known, and m is large.",
        experiment=f"A Bernoulli-Gaussian prior with ρ = {_RATE}. A trial bisects for the least "
        "n/m at which m iterations of VAMP return x, at the sizes m and m/4. A pilot run put that "
        "10%, 6% and 4% above the limit at m = 120, 240 and 480, so the two are extrapolated in "
        "m^(−2/3). A bias of 4/m is allowed.",
        basis="proved",
        theory=lambda m: sbl.threshold(_SPARSE),
        simulation=_extrapolated_threshold,
        control=Control(
            "Message passing is taken to be optimal.", lambda m: sbl.threshold(_SPARSE, "optimal")
        ),
        trials={400: 300},
        quick_trials={120: 48},
        finite_size=lambda m: 4 / m,
    ),
    Claim(
        name="required-measurements",
        title="The required n and SNR give the error that was asked for",
        statement="At the number of measurements or the SNR that sbl.require returns for −10 dB, "
        "the estimator's normalised error is 0.1.",
        hypotheses="Those of VAMP's state evolution.",
        experiment="VAMP, run to convergence, with half of the components active, at 7 dB "
        "SNR or at n = 2m. The size is m, and a bias of 3/m is allowed, which covers rounding n.",
        basis="proved",
        theory=lambda m: {"n": 0.1, "SNR": 0.1},
        simulation=lambda m, rng: _errors_as_required(rng, _required(m, "amp")),
        control=Control(
            "The requirement is worked out for the known-support oracle.",
            simulation=lambda m, rng: _errors_as_required(rng, _required(m, "oracle")),
        ),
        trials={200: 600},
        quick_trials={100: 90},
        finite_size=lambda m: 3 / m,
    ),
]
