"""State evolution follows AMP and VAMP, iteration by iteration, under unequal priors."""

from functools import partial

import numpy as np

import sbltheory as sbl
from sbltheory import algorithms, matrices, priors
from sbltheory.fields import Array, Field, abs2, normal

from ...quiet import quietly
from ..claim import Claim, Control
from .draws import iid, right_invariant

_RATE = 1 / 4
_NOISE_VAR = 0.04
_SHOWN = 6
# Within 0.1% of the fixed point. Later on, undamped AMP oscillates in a rare finite draw.
_SETTLED = 10
# VAMP's signals share the SVD, which is most of a trial's cost.
_SIGNALS = {"amp": 3, "vamp": 10}
_EXPERIMENT = (
    "The prior is Bernoulli-Gaussian with rate 1/4 and active variances that fall from 1 to 0.1; "
    f"σ² = {_NOISE_VAR} and n = m/2. A trial draws A and a few signals with their noise. Every "
    "fourth component is active, from a random offset, which gives the prior's law with less "
    f"scatter. The algorithm runs {_SETTLED} undamped iterations; the last stands for the fixed "
    "point. The size is m."
)


def _variances(m: int) -> Array:
    return np.geomspace(1, 0.1, m)


def _singular_values(m: int) -> Array:
    return np.sqrt(np.geomspace(8, 0.08, m // 2))


def _model(m: int, family: matrices.Matrix, field: Field) -> sbl.Model:
    prior = priors.BernoulliGaussian(_RATE, _variances(m))
    return sbl.Model(prior, family, noise_var=_NOISE_VAR, field=field)


def _evolve(method: str, model: sbl.Model) -> dict[str, float | Array]:
    history = sbl.predict(model, method, iterations=_SHOWN).history
    return {"mse": np.asarray(history), "fixed point": sbl.predict(model, method).mse}


def _run(method: str, A: Array, rng: np.random.Generator) -> dict[str, float | Array]:
    n, m = A.shape
    field: Field = "complex" if np.iscomplexobj(A) else "real"
    prior, matrix = priors.BernoulliGaussian(_RATE, _variances(m)), algorithms.PreparedMatrix(A)
    solve = partial(algorithms.solve, prior=prior, noise_var=_NOISE_VAR, keep_history=True)
    errors = np.zeros(_SETTLED)
    for _ in range(_SIGNALS[method]):
        active = (rng.random() + _RATE * np.arange(m)) % 1 < _RATE
        x = active * np.sqrt(_variances(m)) * normal(rng, (m,), field)
        y = A @ x + np.sqrt(_NOISE_VAR) * normal(rng, (n,), field)
        with quietly():
            history = solve(matrix, y, method, max_iter=_SETTLED, tol=0, damping=1.0).history
        # A run that has stopped keeps its last estimate.
        run = abs2(np.array(history) - x).mean(axis=1)
        errors += np.pad(run, (0, _SETTLED - len(run)), mode="edge") / _SIGNALS[method]
    return {"mse": errors[:_SHOWN], "fixed point": errors[-1]}


def _amp_theory(m: int) -> dict[str, float | Array]:
    return _evolve("amp", _model(m, matrices.IID(m // 2, m), "complex"))


def _pooled_prior(m: int) -> dict[str, float | Array]:
    pooled = priors.BernoulliGaussian(_RATE, _variances(m).mean())
    return _evolve("amp", _model(m, matrices.IID(m // 2, m), "complex").replace(prior=pooled))


def _vamp_theory(m: int) -> dict[str, float | Array]:
    return _evolve("vamp", _model(m, matrices.Spectrum(_singular_values(m), m), "real"))


CLAIMS = [
    Claim(
        name="amp-state-evolution",
        title="State evolution of AMP, with a prior for each component",
        statement="At each iteration, AMP's denoiser sees x in Gaussian noise of one variance w. "
        "So its mse follows the scalar recursion below, where mmseᵢ(w) is the least error of "
        "component i in such noise. One run approaches it at the rate 1/√m.",
        formulas=[
            r"w_1 = \sigma^2 + \frac{1}{n}\sum_i \mathrm{E}|x_i|^2, \qquad "
            r"\mathrm{mse}_t = \frac{1}{m}\sum_i \mathrm{mmse}_i(w_t), \qquad "
            r"w_{t+1} = \sigma^2 + \frac{m}{n}\,\mathrm{mse}_t"
        ],
        hypotheses="A is n by m with i.i.d. Gaussian entries of variance 1/n. The components of x "
        "are independent, and AMP knows their priors and the noise variance σ². The ratio n/m and "
        "the number of iterations are fixed as m grows.",
        experiment=f"Complex data. {_EXPERIMENT} A bias of 8/m is allowed.",
        basis="proved",
        theory=_amp_theory,
        simulation=lambda m, rng: _run("amp", iid(rng, m // 2, m, "complex"), rng),
        control=Control("Every component is given the mean of the variances.", _pooled_prior),
        trials={64: 500, 192: 400, 576: 500},
        quick_trials={24: 60, 256: 70},
        finite_size=lambda m: 8 / m,
        rates={"mse": 0.5},
        axis="iteration",
    ),
    Claim(
        name="vamp-state-evolution",
        title="State evolution of VAMP, with a prior for each component",
        statement="VAMP's linear step turns an error variance g into Gaussian noise of variance w, "
        "and its denoiser turns w into the next g, starting from the mean power of x. The λⱼ are "
        "all m eigenvalues of AᴴA/σ², ⟨·⟩ is a mean over m entries, and mmseᵢ(w) is the least "
        "error of component i in such noise. One run approaches this at the rate 1/√m.",
        formulas=[
            r"\frac{1}{w_t} = \left\langle \frac{1}{\lambda + 1/g_t} \right\rangle^{-1}"
            r" - \frac{1}{g_t}, \qquad \mathrm{mse}_t = \langle \mathrm{mmse}(w_t) \rangle, \qquad "
            r"\frac{1}{g_{t+1}} = \frac{1}{\mathrm{mse}_t} - \frac{1}{w_t}"
        ],
        hypotheses="The right singular vectors of A are Haar distributed, and its singular values "
        "are bounded. The components of x are independent, and VAMP knows their priors and the "
        "noise variance σ². The ratio n/m and the number of iterations are fixed as m grows.",
        experiment=f"Real data, with non-zero λⱼ over two decades. {_EXPERIMENT} A bias of "
        "5/m is allowed.",
        basis="proved",
        theory=_vamp_theory,
        simulation=lambda m, rng: _run(
            "vamp", right_invariant(rng, _singular_values(m), m, "real"), rng
        ),
        control=Control(
            "The spectrum is ignored: A is taken to be i.i.d.",
            lambda m: _evolve("vamp", _model(m, matrices.IID(m // 2, m), "real")),
        ),
        trials={56: 300, 168: 300, 504: 500},
        quick_trials={12: 40, 192: 40},
        finite_size=lambda m: 5 / m,
        rates={"mse": 0.5},
        axis="iteration",
    ),
]
