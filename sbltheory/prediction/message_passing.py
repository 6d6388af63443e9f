"""Matched message passing and the Bayes-optimal estimator, by state evolution."""

from dataclasses import replace

from ..errors import AssumptionError
from ..fields import Array
from ..matrices import Fixed
from ..priors import Gaussian
from ..state_evolution.channel import Channel, prior_channel
from ..state_evolution.linear_steps import IIDStep, RowStep
from ..state_evolution.output_step import OutputStep
from ..state_evolution.recursion import (
    all_fixed_points,
    amp_trajectory,
    fixed_point,
    vamp_trajectory,
)
from ..state_evolution.replica import optimal_fixed_points
from .fragility import is_fragile
from .generic_step import GenericStep, generic_step
from .lmmse import lmmse
from .mismatch import mismatched_message_passing
from .request import Errors, Kind, Request
from .scalar_errors import scalar_errors


def message_passing(request: Request, *, is_amp: bool) -> Errors:
    """(G)AMP or VAMP, for a right-invariant family or for a matrix that passes the test."""
    model = request.model
    # With a Gaussian prior every fixed point is the LMMSE mean, which is known more exactly.
    if _is_linear_gaussian(request) and request.iterations is None:
        # It has to get there, though, which only VAMP with equal variances does on any matrix.
        if is_amp or not (request.assumed or model).prior.covariance.is_flat:
            generic_step(request, request.noise_var, for_amp=is_amp)
        return lmmse(request)
    if request.assumed is not None:
        return mismatched_message_passing(request, is_amp=is_amp)

    generic = generic_step(request, request.noise_var, for_amp=is_amp)
    channel, step = prior_channel(model.prior, model.field, model.snapshots), generic.step
    if request.iterations is None:
        w = fixed_point(channel, step)
    elif model.given_output and model.given_output.hides_phase and not model.prior.unit_mean:
        raise AssumptionError(
            f"under {model.given_output!r} the iterations depend on how the symmetric start is "
            "broken, so only their end is predicted; leave out iterations"
        )
    elif is_amp:
        assert isinstance(step, RowStep | OutputStep)
        w = amp_trajectory(channel, step, request.iterations)
    else:
        w = vamp_trajectory(channel, step, request.iterations)
    errors = _errors(request, generic, channel, w)
    if generic.tested is None or model.given_output or isinstance(model.prior, Gaussian):
        return errors
    settled = fixed_point(channel, step) if request.iterations else w
    return replace(errors, fragile=is_fragile(channel, step, settled, request.n, model.m))


def optimal(request: Request) -> Errors:
    """The least possible error: the fixed point of least free energy."""
    model = request.model
    if _is_linear_gaussian(request):
        return lmmse(request)
    generic = generic_step(request, request.noise_var)
    channel = prior_channel(model.prior, model.field, model.snapshots)
    which, w, stable = all_fixed_points(channel, generic.step)
    best = optimal_fixed_points(channel, generic.step, which, w, stable)
    return _errors(request, replace(generic, kind=replica_kind(generic)), channel, w[best])


def replica_kind(generic: GenericStep) -> Kind:
    """The replica formula is a theorem for i.i.d. matrices, and a conjecture beyond."""
    inner = generic.step.inner if isinstance(generic.step, OutputStep) else generic.step
    return generic.kind if isinstance(inner, IIDStep) else "heuristic"


def _is_linear_gaussian(request: Request) -> bool:
    believed = request.assumed or request.model
    return isinstance(believed.prior, Gaussian) and request.model.given_output is None


def _errors(request: Request, generic: GenericStep, channel: Channel, w: Array) -> Errors:
    errors = scalar_errors(request, channel, w, generic.kind)
    step, tested = generic.step, generic.tested
    if tested is None:
        return errors
    settled = fixed_point(channel, step) if request.iterations else w
    noise_var = request.noise_var
    if isinstance(step, OutputStep):
        noise_var = step.equivalent_noise(step.settled_leak(channel, settled))
    tested.check_profile(channel, settled, noise_var)
    if request.target is None or not isinstance(request.model.matrix, Fixed):
        return errors
    if request.iterations:
        raise AssumptionError(
            "the error of a target is predicted for a given matrix only at the fixed point, "
            "because it depends on how the two are aligned; leave out iterations"
        )
    variances = tested.variances(channel, w, noise_var, request.target)
    return replace(errors, mse=variances.mean(axis=1), per_component=variances[0])
