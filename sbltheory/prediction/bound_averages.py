"""The mean of a bound over supports and matrices, which rare ones can set or make infinite."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .. import checks
from ..errors import AssumptionError
from ..fields import Array, abs2
from ..matrices import Fixed
from ..priors import BernoulliGaussian
from .averaging import average, over_supports
from .clusters import Clusters
from .request import Errors, Request

# A Bernoulli support has some chance of any size; sizes this rare do not make the bound infinite.
_NEGLIGIBLE = 1e-12
# Clusters are scored by their error at this noise level, which is all but that of least squares.
_NO_NOISE = 1e-14
_UNSETTLED = 0.1

# From a matrix and the indices of a support, the bounds (points, entries).
Bound = Callable[[Array, Array], Array]


def size_law(request: Request) -> Array:
    """The probability of each size of the support, which is full unless the prior is sparse."""
    prior, m = request.model.prior, request.model.m
    checks.dense_size("the law of the support's size", (m, 10))
    if isinstance(prior, BernoulliGaussian):
        return prior.support_size_law(m)
    return (np.arange(m + 1) == m).astype(float)


def likely_sizes(law: Array) -> tuple[Array, Array]:
    """The sizes that count, and their probabilities."""
    sizes = np.flatnonzero((law > 0) & (np.cumsum(law[::-1])[::-1] > _NEGLIGIBLE))
    return sizes, law[sizes] / law[sizes].sum()


def mean_bound(
    request: Request,
    bound: Bound,
    law: Array,
    possible: Array,
    *,
    alone: Callable[[Array], Array] | None,
    least: int,
    work: float,
) -> Errors:
    """Over uniform supports whose size has this law, less the columns that are not ``possible``.

    ``alone`` maps the columns' energies to what each adds to the bound if it is the only one,
    shape (points, m). It guides the sampling, and may be rough.
    """
    model, m = request.model, request.model.m
    sizes, chances = likely_sizes(law)
    is_fixed = isinstance(model.matrix, Fixed)
    first = model.sample_matrix(np.random.default_rng(request.seed))

    def on(A: Array, support: Array) -> Array:
        return bound(A, support[possible[support]])

    if is_fixed and (exact := over_supports(partial(on, first), m, sizes, chances)):
        return exact

    white = model.noise_shape.whiten(first)
    energies = abs2(white).sum(axis=0) * possible
    divisor = np.where(energies > 0, energies, np.inf)
    shares, clusters = np.zeros((1, m)), None
    mean_size = float(chances @ sizes)
    if is_fixed:
        shares = shares if alone is None else alone(divisor) * possible
        powers = shares.mean(axis=0) if shares.any() else np.ones(m)
        clusters = Clusters(white / np.sqrt(divisor), powers, np.array([_NO_NOISE]), mean_size / m)
    # A weak column can set the mean as well; as a control, its share is counted exactly.
    base = 0.0 if shares.any(axis=1).all() else 1.0

    def finite(A: Array, support: Array) -> Array:
        bounds = on(A, support)
        if np.isinf(bounds).any():
            raise _Unbounded(bounds)
        return bounds

    def sample(rng: np.random.Generator) -> tuple[Array, Array]:
        size = rng.choice(sizes, p=chances)
        if clusters is None:
            return finite(model.sample_matrix(rng), rng.permutation(m)[:size]), np.ones(())
        support, weight = clusters.sample(rng, size)
        control = base + shares[:, support].sum(axis=1, keepdims=True)
        return weight * finite(first, support), weight * control

    try:
        # Sampling would miss the largest supports and the zero columns.
        finite(first, np.lexsort([energies, ~possible])[: sizes[-1]])
        control_mean = base + mean_size * shares.mean(axis=1, keepdims=True)
        result = average(request, sample, control_mean, least=least, work=work)
    except _Unbounded as unbounded:
        bounds = unbounded.args[0]
        return Errors(
            np.full(len(bounds), np.inf), "average", np.where(np.isinf(bounds[0]), np.inf, np.nan)
        )
    assert result.stderr is not None
    if request.samples is None and (result.stderr > _UNSETTLED * result.mse).any():
        raise AssumptionError(
            "rare supports or matrices set the mean of this bound, so that sampling leaves a "
            f"standard error over {_UNSETTLED:.0%}; give samples= for an estimate that may be far "
            'too low, or use "hybrid-crb"'
        )
    return result


class _Unbounded(Exception):
    """Ends the sampling."""
