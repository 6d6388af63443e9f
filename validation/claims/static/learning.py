"""The state evolution with memory follows SBL as it learns, and GVAMP."""

from functools import cache
from typing import Any

import numpy as np

import sbltheory as sbl
from sbltheory import matrices, priors
from sbltheory.fields import Array, Field, abs2, normal

from ...quiet import solve_quietly
from ..claim import Claim, Control
from .draws import iid, right_invariant

_RATE = 1 / 8
_NOISE_VAR = 0.02
_ASSUMED_NOISE_VAR = 0.005
_ITERATIONS = 20
# The theory depends on the size only through n / m.
_THEORY_SIZE = 1024
_SAMPLES = 8192
# Three standard errors of the theory, which is sampled itself.
_THEORY_ERROR = 0.01
_EXPERIMENT = (
    "One component in eight is Gaussian with unit variance and the rest are zero; the magnitudes "
    f"are evenly spaced quantiles of that law, for less scatter. σ² = {_NOISE_VAR}, and the "
    f"size is m. The theory is sampled, for which {_THEORY_ERROR:.0%} is allowed."
)
_HYPOTHESES = (
    "The right singular vectors of A are Haar distributed, as for i.i.d. Gaussian entries. The "
    "components of x are independent. Each iteration computes the exact posterior and updates all "
    "components at once, undamped. The ratio n/m and the number of iterations are fixed as m grows."
)
_CHANNEL = (
    r"r_t = x + w_t \left( \varphi_t + \sum_{s<t} G_{ts} (x - \hat{x}_s) \right), \qquad "
    r"\hat{x}_t = b_t r_t, \qquad b_t = \frac{p_t}{p_t + w_t}"
)


def _singular_values(m: int) -> Array:
    return np.sqrt(np.geomspace(8, 0.08, m // 2))


def _model(is_iid: bool, field: Field, ratio: float = 0.5) -> sbl.Model:
    m = _THEORY_SIZE
    family = (
        matrices.IID(int(ratio * m), m) if is_iid else matrices.Spectrum(_singular_values(m), m)
    )
    return sbl.Model(priors.BernoulliGaussian(_RATE), family, noise_var=_NOISE_VAR, field=field)


def _curve(model: sbl.Model, method: str, iterations: int = _ITERATIONS, **options: Any) -> Array:
    prediction = sbl.predict(model, method, iterations=iterations, samples=_SAMPLES, **options)
    return np.asarray(prediction.history)


def _observe(A: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """x and y. A is right-invariant, so the places, signs and phases of x do not matter."""
    from scipy.special import ndtri

    (n, m), count = A.shape, int(_RATE * A.shape[1])
    field: Field = "complex" if np.iscomplexobj(A) else "real"
    tails = (np.arange(count) + 0.5) / count
    x = np.pad(-ndtri(tails / 2) if field == "real" else np.sqrt(-np.log(tails)), (0, m - count))
    x *= np.sqrt(count / (x @ x))
    return x, A @ x + np.sqrt(_NOISE_VAR) * normal(rng, (n,), field)


def _run(
    A: Array, rng: np.random.Generator, method: str, iterations: int = _ITERATIONS, **options: Any
) -> dict[str, Any]:
    x, y = _observe(A, rng)
    estimate = solve_quietly(
        A, y, method, max_iter=iterations, tol=0, damping=1.0, keep_history=True, **options
    )
    mse = abs2(np.array(estimate.history) - x).mean(axis=1)
    return {
        "mse": np.pad(mse, (0, iterations - len(mse)), "edge"),
        "reported": estimate.variance.mean(),
    }


def _rotated(m: int, rng: np.random.Generator, field: Field) -> Array:
    return right_invariant(rng, _singular_values(m), m, field)


@cache
def _em_theory() -> dict[str, Any]:
    model = _model(True, "complex")
    prediction = sbl.predict(model, "em-sbl", iterations=_ITERATIONS, samples=_SAMPLES // 2)
    return {"mse": prediction.history, "reported": prediction.reported_mse}


@cache
def _mackay_theory(assumed_noise_var: float) -> dict[str, Array]:
    model = _model(False, "complex")
    assumed = model.replace(prior=priors.Gaussian(1), noise_var=assumed_noise_var)
    return {"mse": _curve(model, "mackay-sbl", 6, assumed=assumed)}


def _mackay_run(m: int, rng: np.random.Generator) -> dict[str, Array]:
    start = {"prior": priors.Gaussian(1), "noise_var": _ASSUMED_NOISE_VAR, "learn": "prior"}
    return {"mse": _run(_rotated(m, rng, "complex"), rng, "mackay-sbl", 6, **start)["mse"]}


_RULES = ("em-sbl", "mackay-sbl")


@cache
def _noise_theory(is_iid: bool) -> dict[str, Array]:
    model = _model(is_iid, "complex")
    return {method: _curve(model, method, 6, learn="noise_var") for method in _RULES}


def _noise_run(m: int, rng: np.random.Generator) -> dict[str, Array]:
    A = _rotated(m, rng, "complex")
    return {method: _run(A, rng, method, 6)["mse"] for method in _RULES}


@cache
def _converged_theory(method: str) -> dict[str, float]:
    return {"mse": sbl.predict(_model(True, "complex", ratio=1), method).mse}


def _converged_run(m: int, rng: np.random.Generator) -> dict[str, float]:
    A = iid(rng, m, m, "complex")
    x, y = _observe(A, rng)
    mean = solve_quietly(A, y, "fast-sbl", noise_var=_NOISE_VAR).mean
    return {"mse": abs2(mean - x).mean()}


@cache
def _gvamp_theory(is_iid: bool) -> dict[str, Array]:
    return {"mse": _curve(_model(is_iid, "complex"), "gvamp", 5)}


def _gvamp_run(m: int, rng: np.random.Generator) -> dict[str, Array]:
    known = {"prior": priors.BernoulliGaussian(_RATE), "noise_var": _NOISE_VAR}
    return {"mse": _run(_rotated(m, rng, "complex"), rng, "gvamp", 5, **known)["mse"]}


CLAIMS = [
    Claim(
        name="em-sbl-learning-curve",
        title="The error of EM-SBL at each iteration",
        statement="While SBL learns its variances p, each component sees x through a scalar "
        "channel with memory: a Gaussian sequence φ, plus a linear response G to its own earlier "
        "errors. Following that channel gives the error at each iteration, and the posterior "
        "variance that SBL reports, which is a different number.",
        formulas=[_CHANNEL, r"p_{t+1} = |\hat{x}_t|^2 + b_t w_t"],
        hypotheses=f"{_HYPOTHESES} The noise variance is known.",
        experiment=f"Complex i.i.d. A with n = m/2. {_EXPERIMENT} A bias of 3/m is allowed.",
        basis="heuristic",
        theory=lambda m: _em_theory(),
        simulation=lambda m, rng: _run(
            iid(rng, m // 2, m, "complex"), rng, "em-sbl", noise_var=_NOISE_VAR
        ),
        control=Control(
            "SBL's posterior variance is taken to be its error.",
            lambda m: {"reported": _em_theory()["mse"][-1]},
        ),
        trials={64: 60, 224: 480},
        quick_trials={80: 60},
        finite_size=lambda m: 3 / m,
        rtol=_THEORY_ERROR,
        axis="iteration",
    ),
    Claim(
        name="mackay-sbl-learning-curve",
        title="The error of MacKay's rule at each iteration, with a wrong noise level",
        statement="The same channel with memory follows MacKay's rule, for any spectrum of A, "
        "and when the noise variance that SBL holds is not the true one.",
        formulas=[_CHANNEL, r"p_{t+1} = b_t |r_t|^2"],
        hypotheses=_HYPOTHESES,
        experiment="Complex data; n = m/2, with eigenvalues over two decades. SBL starts at p = 1 "
        f"and holds a noise of {_ASSUMED_NOISE_VAR}. {_EXPERIMENT} A bias of 3/m is allowed.",
        basis="heuristic",
        theory=lambda m: _mackay_theory(_ASSUMED_NOISE_VAR),
        simulation=_mackay_run,
        control=Control("SBL is taken to know the noise.", lambda m: _mackay_theory(_NOISE_VAR)),
        trials={64: 400, 224: 500},
        quick_trials={96: 80},
        finite_size=lambda m: 3 / m,
        rtol=_THEORY_ERROR,
        axis="iteration",
    ),
    Claim(
        name="sbl-learned-noise",
        title="The error of SBL while it also learns the noise",
        statement="In a large system the residual R = ‖y − A x̂‖²/m and the mean ⟨b⟩ are fixed by "
        "the state evolution, and so is each new noise variance s, under EM's rule (left) and "
        "MacKay's (right). The predicted error then holds at each iteration.",
        formulas=[
            r"s_{t+1} = \frac{R_t + s_t \langle b_t \rangle}{n/m}, \qquad "
            r"s_{t+1} = \frac{R_t}{n/m - \langle b_t \rangle}"
        ],
        hypotheses=f"{_HYPOTHESES} The noise starts at a tenth of the power of y.",
        experiment="Complex data; n = m/2, with eigenvalues over two decades. "
        f"{_EXPERIMENT} A bias of 3/m is allowed.",
        basis="heuristic",
        theory=lambda m: _noise_theory(False),
        simulation=_noise_run,
        control=Control("A is taken to be i.i.d.", lambda m: _noise_theory(True)),
        trials={64: 200, 224: 400},
        quick_trials={96: 45},
        finite_size=lambda m: 3 / m,
        rtol=_THEORY_ERROR,
        axis="iteration",
    ),
    Claim(
        name="sbl-converged-error",
        title="The error of SBL at a maximum of the evidence",
        statement="At a stationary point each variance is (|r|² − w)₊. The cavity estimate r is "
        "not Gaussian, but z is x plus Gaussian noise of variance ω. With D the mean slope of the "
        "estimate in z, three scalar equations give the error.",
        formulas=[
            r"z = r \left( 1 + \frac{\tilde{w} - w}{|r|^2} \right), \qquad \hat{x} = b\,r, \qquad "
            r"b = \left( 1 - \frac{w}{|r|^2} \right)_+",
            r"w = \sigma^2 + \frac{m}{n} w\,\mathrm{E}\,b, \qquad "
            r"\tilde{w} = \sigma^2 + \frac{m}{n} \tilde{w} D, \qquad "
            r"\omega = \sigma^2 + \frac{m}{n} \mathrm{E}|\hat{x} - x|^2",
        ],
        hypotheses="A has i.i.d. Gaussian entries of variance 1/n, the components of x are "
        "independent, and the noise variance σ² is known. The solution has w̃ < 2w and is stable.",
        experiment="Complex data with n = m. The evidence is maximised one variance at a time. "
        f"{_EXPERIMENT} A bias of 1/m is allowed.",
        basis="heuristic",
        theory=lambda m: _converged_theory("mackay-sbl"),
        simulation=_converged_run,
        control=Control("SBL is taken to find the support.", lambda m: _converged_theory("oracle")),
        trials={48: 400, 128: 1500},
        quick_trials={64: 150},
        finite_size=lambda m: 1 / m,
        rtol=_THEORY_ERROR,
    ),
    Claim(
        name="gvamp-state-evolution",
        title="State evolution of GVAMP",
        statement="GVAMP gives each component a Gaussian of its own, with mean μ and variance p, "
        "which depends on that component's data. So it follows the channel with memory, not the "
        "scalar recursion of VAMP. Here η and ν are the posterior mean and variance "
        "under the prior.",
        formulas=[
            r"\hat{x}_t = \mu_t + b_t (r_t - \mu_t), \qquad "
            r"\frac{1}{p_{t+1}} = \frac{1}{\nu(r_t)} - \frac{1}{w_t}, \qquad "
            r"\mu_{t+1} = \eta(r_t) + \frac{p_{t+1}}{w_t} (\eta(r_t) - r_t)"
        ],
        hypotheses=f"{_HYPOTHESES} The prior and the noise are known, and ν is capped at w/1.001.",
        experiment="Complex data; n = m/2, with eigenvalues over two decades. "
        f"{_EXPERIMENT} A bias of 3/m is allowed.",
        basis="heuristic",
        theory=lambda m: _gvamp_theory(False),
        simulation=_gvamp_run,
        control=Control("A is taken to be i.i.d.", lambda m: _gvamp_theory(True)),
        trials={64: 200, 320: 600},
        quick_trials={128: 90},
        finite_size=lambda m: 3 / m,
        rtol=_THEORY_ERROR,
        axis="iteration",
    ),
]
