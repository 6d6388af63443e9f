"""Mean field on any partition has the exact mean, and reports too small a covariance."""

from functools import cache

import numpy as np

from sbltheory import Model, bounds, matrices, priors
from sbltheory.fields import Array

from ..claim import Claim, Control

_DRAWS, _NOISE_VAR = 100, 0.2
_PARTITIONS = {"singles": [[i] for i in range(8)], "blocks": [[0, 1, 2, 3], [4, 5, 6], [7]]}


@cache
def _matrix() -> Array:
    return matrices.IID(6, 8).sample(np.random.default_rng(0), "real")


def _theory(error: str = "actual_variances") -> dict[str, Array]:
    model, values = Model(priors.Gaussian(1), _matrix(), noise_var=_NOISE_VAR), {}
    for name, blocks in _PARTITIONS.items():
        result = bounds.factored(model, blocks)
        values[f"error, {name}"] = getattr(result, error)
        values[f"reported, {name}"] = result.reported_variances
    return values


def _simulation(rng: np.random.Generator) -> dict[str, Array]:
    A, x, values = _matrix(), rng.standard_normal((8, _DRAWS)), {}
    y = A @ x + np.sqrt(_NOISE_VAR) * rng.standard_normal((6, _DRAWS))
    for name, blocks in _PARTITIONS.items():
        # Each block's belief is the posterior of a model that holds that block alone.
        parts = [A[:, block] for block in blocks]
        gains = [np.linalg.solve(a @ a.T + _NOISE_VAR * np.eye(6), a).T for a in parts]
        mean, residual = np.zeros_like(x), y
        for _ in range(40):
            for block, a, gain in zip(blocks, parts, gains, strict=True):
                residual = residual + a @ mean[block]
                mean[block] = gain @ residual
                residual = residual - a @ mean[block]
        values[f"error, {name}"] = np.mean((mean - x) ** 2, axis=1)
        explained = [(gain @ a).diagonal() for a, gain in zip(parts, gains, strict=True)]
        values[f"reported, {name}"] = 1 - np.concatenate(explained)
    return values


CLAIMS = [
    Claim(
        name="factored-posterior",
        title="What a factored posterior gets wrong",
        statement="Mean field over blocks converges to the exact posterior mean, so its error is "
        "the same for every partition. The covariance that it reports is smaller, and is no bound.",
        formulas=[r"\mathrm{reported} = (J_{bb})^{-1} \leq (J^{-1})_{bb} = \mathrm{actual}"],
        hypotheses="The posterior is Gaussian with a positive definite precision J.",
        experiment="A is one 6 by 8 matrix, and the noise variance is 0.2. A trial runs 40 sweeps "
        f"of mean field on {_DRAWS} draws, for single components and for blocks of 4, 3 and 1.",
        basis="proved",
        theory=_theory,
        simulation=_simulation,
        control=Control(
            "The reported covariance is taken for the error.", lambda: _theory("reported_variances")
        ),
        trials=400,
        quick_trials=30,
        axis="component",
    )
]
