"""Message passing with a wrong prior or noise level, and the LASSO."""

import itertools
from dataclasses import replace

import numpy as np

from ..equivalents.families import require_linear
from ..errors import AssumptionError
from ..fields import abs2
from ..matrices import Fixed
from ..priors import SoftThreshold
from ..state_evolution import mismatch
from ..state_evolution.channel import prior_channel
from ..state_evolution.linear_steps import RowStep
from ..state_evolution.mismatch import MismatchedChannel, MismatchedStep, Variances
from ..state_evolution.recursion import fixed_point
from .generic_step import generic_step
from .request import Errors, Kind, Request


def mismatched_message_passing(request: Request, *, is_amp: bool) -> Errors:
    """State evolution with the estimator's own variances carried beside the actual ones."""
    model, assumed = request.model, request.assumed
    assert assumed is not None
    assert request.assumed_noise_var is not None
    require_linear(model, "mismatched state evolution")
    if not is_componentwise(request):
        raise AssumptionError(
            "mismatched state evolution needs independent components and the true shape of the "
            'noise; "lmmse" applies'
        )
    if request.target is not None and isinstance(model.matrix, Fixed):
        raise AssumptionError(
            'with a mismatch, the error of a target on a given matrix is known only for "lmmse"'
        )
    if request.target is not None and (model.prior.unit_mean or assumed.prior.unit_mean):
        raise AssumptionError(
            "with a wrong prior of non-zero mean the errors share a bias, so the error of a target "
            'is known only for "lmmse"'
        )
    generic = generic_step(request, request.assumed_noise_var, for_amp=is_amp)
    if generic.tested:
        generic.tested.check_mean(model.prior)
        generic.tested.check_mean(assumed.prior)
    gain = 1 if generic.tested else model.matrix.column_covariance.diagonal.mean()
    step = MismatchedStep(generic.step, request.noise_var / gain)
    channel = MismatchedChannel(model.prior, assumed.prior, model.field, model.snapshots)
    if generic.tested and not model.prior.covariance.is_flat:
        matched = prior_channel(model.prior, model.field, model.snapshots)
        w = fixed_point(matched, replace(generic.step, noise_var=request.noise_var))
        generic.tested.check_profile(matched, w, request.noise_var)
    if request.iterations is None:
        # The LASSO is no iteration of its own, and AMP's recursion is the cheaper way to its end.
        is_amp |= request.penalty is not None and isinstance(generic.step, RowStep)
        return mismatched_errors(
            request, channel, [mismatch.fixed_point(channel, step, is_amp)], generic.kind
        )
    noises = itertools.islice(mismatch.trajectory(channel, step, is_amp), request.iterations)
    return mismatched_errors(request, channel, list(noises), generic.kind)


def lasso(request: Request) -> Errors:
    """The minimiser of ``‖y − A x‖² / 2 + penalty Σ ‖x_i‖``, as VAMP's fixed point."""
    if request.penalty is None:
        raise AssumptionError('"lasso" is predicted for a given penalty; pass penalty=')
    model = request.model
    assumed = model.replace(prior=SoftThreshold(request.penalty))
    unit_noise = np.ones_like(request.noise_var)
    errors = mismatched_message_passing(
        replace(request, assumed=assumed, assumed_noise_var=unit_noise), is_amp=False
    )
    return replace(errors, reported_mse=None)


def is_componentwise(request: Request, rtol: float = 1e-12) -> bool:
    """Whether both priors are independent per component, and the noise has its true shape."""
    model, assumed = request.model, request.assumed or request.model
    shapes = model.noise_shape, assumed.noise_shape
    same_shape = all(shape.is_flat for shape in shapes) or (
        shapes[0].values.shape == shapes[1].values.shape
        and np.allclose(shapes[0].values, shapes[1].values, rtol=rtol, atol=0)
    )
    return (
        same_shape and model.prior.covariance.is_diagonal and assumed.prior.covariance.is_diagonal
    )


def mismatched_errors(
    request: Request, channel: MismatchedChannel, noises: list[Variances], kind: Kind
) -> Errors:
    """The errors at the last of ``noises``, with the others as its history."""
    model, target = request.model, request.target
    loadings = None if target is None else abs2(target)

    def entries(noise: Variances) -> np.ndarray:
        errors = np.broadcast_to(channel.per_component(noise), (2, len(noise.actual), model.m))
        return errors if loadings is None else errors @ loadings.T

    means = [
        channel.errors(noise) if target is None else entries(noise).mean(axis=2) for noise in noises
    ]
    actual, reported = np.swapaxes(means, 0, 1)
    per_component = entries(noises[-1])[0, 0] if request.detailed else None
    history = actual if request.iterations else None
    return Errors(actual[-1], kind, per_component, reported_mse=reported[-1], history=history)
