"""LMMSE on the true support: a lower bound for every estimator of a sparse signal."""

from functools import partial

import numpy as np

from ..covariance import Covariance
from ..equivalents.families import linear_step, require_linear
from ..errors import AssumptionError
from ..fields import Array, abs2
from ..matrices import Fixed
from ..posterior import GaussianPosterior
from ..priors import BernoulliGaussian, Gaussian
from ..state_evolution.channel import GaussianChannel
from ..state_evolution.linear_steps import UNIT_GAINS, IIDStep
from ..state_evolution.recursion import fixed_point
from .averaging import average, over_supports
from .clusters import Clusters
from .lmmse import lmmse
from .request import Errors, Request
from .scalar_errors import scalar_errors


def oracle(request: Request) -> Errors:
    """The limit for a right-invariant family; otherwise exact errors, averaged over supports."""
    model, prior = request.model, request.model.prior
    require_linear(model, "the oracle")
    if isinstance(prior, Gaussian):
        return lmmse(request)
    if not isinstance(prior, BernoulliGaussian):
        raise AssumptionError(
            f'"oracle" needs Gaussian values on the support, which {prior!r} does not have; '
            '"lmmse" and "vamp" apply'
        )
    step = linear_step(model, request.noise_var, request.n)
    columns = model.matrix.column_covariance
    if step is not None and columns.is_flat:
        channel = GaussianChannel(prior.variances, prior.rate)
        w = fixed_point(channel, step.scaled(columns.diagonal.mean()))
        return scalar_errors(request, channel, w, "limit")

    size_law = prior.support_size_law(model.m)
    if isinstance(model.matrix, Fixed):
        errors_on = partial(_errors_on, request, model.noise_shape.whiten(model.matrix.array))
        sizes = 1 + np.flatnonzero(size_law[1:])
        if exact := over_supports(errors_on, model.m, sizes, size_law[sizes]):
            return exact
    return _sampled(request, size_law, prior.rate)


def _errors_on(request: Request, A: Array, support: Array) -> Array:
    """Errors (points, entries) for one support of the whitened matrix."""
    model, target = request.model, request.target
    prior = Covariance(np.broadcast_to(model.prior.variances, model.m)[support])
    posterior = GaussianPosterior(A[:, support], prior)
    if target is not None:
        return posterior.variances(request.noise_var, target[:, support])
    errors = np.zeros((len(request.noise_var), model.m))
    errors[:, support] = posterior.variances(request.noise_var)
    return errors


def _sampled(request: Request, size_law: Array, rate: float) -> Errors:
    model, target = request.model, request.target

    def whitened(rng: np.random.Generator) -> Array:
        return model.noise_shape.whiten(model.sample_matrix(rng))

    first = whitened(np.random.default_rng(request.seed))
    # The control is the error that each component would have if it were the only one.
    variances = np.broadcast_to(model.prior.variances, model.m)
    energies = variances * abs2(first).sum(axis=0)
    noise_var = np.maximum(request.noise_var, 1e-60 * energies.mean() or 1.0)[:, None]
    alone = variances * noise_var / (noise_var + energies)
    loadings = None if target is None else abs2(target).T
    proposal = size_proposal(size_law, model.n, noise_var[:, 0] / (energies.mean() or 1.0))
    clusters = Clusters(first * np.sqrt(variances), variances, noise_var, rate)

    def sample(rng: np.random.Generator) -> tuple[Array, Array]:
        size = rng.choice(len(proposal), p=proposal)
        support, weight = clusters.sample(rng, size)
        A = first if isinstance(model.matrix, Fixed) else whitened(rng)
        if loadings is None:
            control = alone * np.bincount(support, minlength=model.m)
        else:
            control = alone[:, support] @ loadings[support]
        weight *= size_law[size] / proposal[size]
        return weight * _errors_on(request, A, support), weight * control

    typical = float(proposal @ np.arange(len(proposal)))
    work = 4 * model.n * typical * min(model.n, typical)
    if not isinstance(model.matrix, Fixed):
        work += 100 * model.n * model.m
    control_mean = rate * (alone if loadings is None else alone @ loadings)
    return average(request, sample, control_mean, least=64, work=work)


def size_proposal(size_law: Array, n: int, relative_noise: Array) -> Array:
    """Draw support sizes in proportion to their share of the error on an i.i.d. matrix.

    At high SNR, rare supports with more than n members can set the mean; plain sampling would
    miss them and report a small standard error.
    """
    sizes = 1 + np.flatnonzero(size_law[1:])
    w = IIDStep(relative_noise[:, None], UNIT_GAINS, n / sizes).vamp(np.ones(()))
    shares = size_law[sizes] * sizes * np.vstack([w / (1 + w), np.ones(len(sizes))])
    shares = shares / shares.sum(axis=1, keepdims=True)
    proposal = np.zeros_like(size_law)
    proposal[sizes] = shares.max(axis=0)
    return proposal / proposal.sum()
