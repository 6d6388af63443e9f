"""Dictionary learners against the Cramér-Rao bound, and against a genie."""

from functools import cache

import numpy as np

from sbltheory import Model, matrices, predict, priors
from sbltheory.algorithms import learn_dictionary, match_factors
from sbltheory.fields import Array, abs2, normal
from sbltheory.kronecker import column_bounds

from ..claim import Claim, Control

_BAYESIAN = ["auto", "em-ks", "joint-vb", "saved-ks", "bp-ks"]
_QUICK_SNAPSHOTS = 100


def _tensors(model: Model, y: Array) -> Array:
    assert isinstance(model.matrix, matrices.KroneckerProduct)
    return y.T.reshape(-1, *model.matrix.rows)


@cache
def _ring(snapshots: int) -> tuple[Model, list[Array], Array]:
    """Six atoms of nine, so that no slice lies within another; and each column's bound."""
    rng = np.random.default_rng(0)
    factors = [normal(rng, (10, 3), "complex") for _ in range(2)]
    prior = priors.Gaussian([1, 0.6, 0, 0, 0.9, 0.5, 0.7, 0, 0.8])
    model = Model(prior, matrices.KroneckerProduct(factors), snr_db=3, snapshots=snapshots)
    return model, factors, np.concatenate(column_bounds(model))


def _bound_methods(snapshots: int) -> list[str]:
    return _BAYESIAN[:1] if snapshots == _QUICK_SNAPSHOTS else _BAYESIAN[:3]


def _efficiency(snapshots: int, rng: np.random.Generator) -> dict[str, float]:
    model, factors, bounds = _ring(snapshots)
    Y, ratios = _tensors(model, model.sample(rng).y), {}
    for method in _bound_methods(snapshots):
        found = learn_dictionary(Y, (3, 3), method, start=factors, starts=1)
        ratios[method] = np.mean(
            np.concatenate(match_factors(found.factors, factors).errors) / bounds
        )
    return ratios


_ROWS, _ATOMS, _ACTIVE = (4, 8, 8), (4, 5, 10), 30
_ALLOWED_DB = 1


@cache
def _reference(seed: int) -> tuple[Model, Array, float]:
    """A problem, its training data, and the genie's error per measurement."""
    rng = np.random.default_rng(seed)
    factors = [normal(rng, shape, "real") for shape in zip(_ROWS, _ATOMS, strict=True)]
    matrix = matrices.KroneckerProduct([A / np.linalg.norm(A, axis=0) for A in factors])
    variances = np.zeros(matrix.m)
    variances[rng.choice(matrix.m, _ACTIVE, replace=False)] = np.exp(-np.arange(_ACTIVE) / 15)
    model = Model(priors.Gaussian(variances), matrix, snr_db=20, snapshots=100)
    return model, _tensors(model, model.sample(rng).y), predict(model, target=matrix.array).mse


@cache
def _denoiser(seed: int, method: str) -> Array:
    """The matrix that a learned model applies to new data."""
    found = learn_dictionary(_reference(seed)[1], _ATOMS, method)
    A = found.matrix.array
    if method == "als":
        return A @ np.linalg.pinv(A, rtol=1e-10)
    signal = A * found.prior_variances.ravel() @ A.T
    return np.linalg.solve(signal + found.noise_var * np.eye(len(A)), signal)


def _compared(problems: int) -> list[str]:
    return _BAYESIAN[:1] if problems == 1 else _BAYESIAN


def _losses(problems: int, rng: np.random.Generator, methods: list[str]) -> Array:
    """Errors on new snapshots, over the genie's."""
    losses = np.zeros(len(methods))
    for seed in range(problems):
        model, _, genie = _reference(seed)
        draw = model.sample(rng)
        clean = draw.A @ draw.x
        losses += [abs2(_denoiser(seed, name) @ draw.y - clean).mean() / genie for name in methods]
    return losses / problems


def _comparison(problems: int, rng: np.random.Generator) -> dict[str, Array]:
    *losses, als = _losses(problems, rng, [*_compared(problems), "als"])
    return {"error over the genie's": np.array(losses), "auto over als": losses[0] / als}


CLAIMS = [
    Claim(
        name="kronecker-crb",
        title="Learned factors attain their Cramér-Rao bound",
        statement="The mean squared sine between a learned column and the true one is no more "
        "than the marginal Cramér-Rao bound, for auto, em-ks and joint-vb. Nothing is claimed "
        "for saved-ks and bp-ks, which leave out the posterior correlations of x.",
        formulas=[r"E \sin^2 \angle(\hat a, a) \to \mathrm{tr}(\Pi_a^\perp J^{-1}) / \|a\|^2"],
        hypotheses="The snapshots are many, and the method is in the basin of the truth. No slice "
        "of the support lies within another, so that the alternating methods converge quickly.",
        experiment="Two complex 10 by 3 factors, 6 active atoms, 3 dB. Each method starts at the "
        "true factors; the value is the mean over the columns of error over bound. The size is the "
        "number of snapshots T, and the allowance is 4/T. A quick run tries auto alone.",
        basis="heuristic",
        theory=lambda snapshots: dict.fromkeys(_bound_methods(snapshots), 1.0),
        simulation=_efficiency,
        control=Control(
            "The bound is halved, as if each complex entry were one real number.",
            lambda snapshots: dict.fromkeys(_bound_methods(snapshots), 0.5),
        ),
        relation="at most",
        trials={400: 150},
        quick_trials={_QUICK_SNAPSHOTS: 70},
        finite_size=lambda snapshots: 4 / snapshots,
    ),
    Claim(
        name="kronecker-methods",
        title="Dictionary learners beside a genie",
        statement="A dictionary learned from 100 snapshots denoises new ones nearly as well as the "
        "true factors and variances do: auto, em-ks, joint-vb, saved-ks and bp-ks are within "
        "1 dB. ALS, which finds only spans, is 3 dB or more behind auto.",
        hypotheses="Tensors are 4 by 8 by 8, with 200 atoms of which 30 are active, at 20 dB.",
        experiment="Each method learns once on each problem, from its default start, which "
        "for the Bayesian methods is one climb of auto. The size is "
        "the number of problems. A trial denoises 100 new snapshots of each. The genie's error is "
        "that of predict. A quick run tries auto and ALS alone.",
        basis="heuristic",
        theory=lambda problems: {
            "error over the genie's": [10 ** (_ALLOWED_DB / 10)] * len(_compared(problems)),
            "auto over als": 0.5,
        },
        simulation=_comparison,
        control=Control(
            "ALS takes the place of each method.",
            simulation=lambda problems, rng: {
                "error over the genie's": _losses(problems, rng, ["als"]).repeat(
                    len(_compared(problems))
                )
            },
        ),
        relation="at most",
        trials={2: 30},
        quick_trials={1: 30},
        axis=("auto", "em-ks", "joint-vb", "saved-ks", "bp-ks"),
    ),
]
