"""The LMMSE estimator of an assumed model, applied to data from the true one."""

from dataclasses import replace

import numpy as np

from ..equivalents.families import linear_step
from ..equivalents.independent_rows import IndependentRowsSolution
from ..fields import Array, abs2, adjoint
from ..matrices import Fixed, PartialDFT
from ..matrices.independent_rows import IndependentRows
from ..model import Model
from ..numerics.svd import thin_svd
from ..posterior import GaussianPosterior
from ..priors import Gaussian
from ..state_evolution.channel import GaussianChannel
from ..state_evolution.mismatch import MismatchedChannel, MismatchedStep, linear_fixed_point
from ..state_evolution.recursion import fixed_point
from .averaging import average
from .mismatch import is_componentwise, mismatched_errors
from .request import Errors, Request


def mismatched_lmmse(request: Request, assumed: Model, assumed_noise_var: Array) -> Errors:
    """Exact for a given matrix; for a family, its equivalent or else an average over draws."""
    model, matrix = request.model, request.model.matrix
    if isinstance(matrix, Fixed):
        variances = _exact(request, assumed, assumed_noise_var, matrix.array)
        return Errors(variances.mean(axis=1), "exact", variances[0])

    priors, noises = (model.prior, assumed.prior), (model.noise_shape, assumed.noise_shape)
    # A wrong mean shifts all components together, which the equivalents do not describe.
    is_centred = not np.any(model.prior.mean - assumed.prior.mean)
    is_diagonal = all(C.is_diagonal for C in (*noises, *(prior.covariance for prior in priors)))
    if (
        is_centred
        and is_diagonal
        and isinstance(matrix, IndependentRows)
        and matrix.is_self_averaging
    ):
        solution = IndependentRowsSolution(
            matrix, assumed.prior.covariance, noises[1], assumed_noise_var, request.target
        )
        variances = np.array(
            [
                solution.mismatched(
                    point, model.prior.covariance.diagonal, level * noises[0].diagonal
                )
                for point, level in enumerate(request.noise_var)
            ]
        )
        return Errors(variances.mean(axis=1), "limit", variances[0])

    step = linear_step(assumed, assumed_noise_var, request.n)
    is_separable = is_centred and is_componentwise(request) and matrix.column_covariance.is_flat
    if step is not None and is_separable and not isinstance(matrix, PartialDFT):
        gain, believed = matrix.column_covariance.diagonal.mean(), assumed.prior.covariance.diagonal
        step = step.scaled(gain)
        true = Gaussian(model.prior.covariance.diagonal)
        channel = MismatchedChannel(true, Gaussian(believed), model.field, 1)
        # Exact recovery is the limit of a small w.
        w = np.maximum(fixed_point(GaussianChannel(believed), step), 1e-60 * believed.max())
        step = replace(step, noise_var=np.maximum(step.noise_var, 1e-70 * believed.max()))
        noise = linear_fixed_point(channel, MismatchedStep(step, request.noise_var / gain), w)
        return mismatched_errors(request, channel, [noise], "limit")

    def sample(rng: np.random.Generator) -> tuple[Array, Array]:
        return _exact(request, assumed, assumed_noise_var, model.sample_matrix(rng)), np.ones(())

    work = model.m * model.n * min(model.n, model.m) * (8.0 + len(request.noise_var))
    return average(request, sample, np.ones(()), least=16, work=work)


def _exact(request: Request, assumed: Model, assumed_noise_var: Array, A: Array) -> Array:
    """Errors (points, entries): the part of x that the estimator misses, plus its noise."""
    model, target = request.model, request.target
    whitened = assumed.noise_shape.whiten(A)
    left, values, right = GaussianPosterior(whitened, assumed.prior.covariance).svd
    truth = GaussianPosterior(whitened, model.prior.covariance)

    def read(columns: Array) -> Array:
        return columns if target is None else target @ columns

    # x is its part along the axes that A sees, a shift of the mean, and a rest that is missed.
    axes = model.prior.covariance.colour(adjoint(truth.svd.right[truth.svd.values > 0]))
    shift = np.broadcast_to(model.prior.mean - assumed.prior.mean, model.m)
    signal, missed = np.column_stack([axes, shift]), truth.variances(np.zeros(1), target)[0]
    wanted, seen = read(signal), adjoint(left) @ (whitened @ signal)
    readout = read(assumed.prior.covariance.colour(adjoint(right)))
    noise = None
    if not (model.noise_shape.is_flat and assumed.noise_shape.is_flat):
        shape = assumed.noise_shape
        filters = shape.from_axes(left / np.sqrt(shape.eigenvalues)[..., None])
        # Only the covariance of the filtered noise matters, and this root of it is square.
        root = thin_svd(model.noise_shape.after(adjoint(filters)))
        noise = root.left * root.values
    errors = []
    for true_level, level in zip(request.noise_var, assumed_noise_var, strict=True):
        gain = readout * np.divide(
            values, values**2 + level, out=np.zeros_like(values), where=values > 0
        )
        passed = gain if noise is None else gain @ noise
        errors.append(
            abs2(wanted - gain @ seen).sum(axis=1) + true_level * abs2(passed).sum(axis=1)
        )
    return missed + np.array(errors)
