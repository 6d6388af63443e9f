"""AMP and VAMP with a matched prior, by state evolution."""

from dataclasses import replace
from typing import Literal

from ..equivalents.families import linear_step
from ..errors import AssumptionError
from ..fields import Array
from ..matrices import IID, Correlated, Fixed, PartialDFT
from ..priors import Gaussian
from ..state_evolution.channel import Channel, prior_channel
from ..state_evolution.linear_steps import LinearStep, RowStep
from ..state_evolution.recursion import amp_trajectory, fixed_point, vamp_trajectory
from .lmmse import lmmse
from .request import Errors, Kind, Request
from .scalar_errors import scalar_errors
from .tested_matrix import TestedMatrix

Algorithm = Literal["amp", "vamp"]


def message_passing(request: Request, algorithm: Algorithm) -> Errors:
    """State evolution for a right-invariant family, or for a matrix that passes the test."""
    model, matrix = request.model, request.model.matrix
    # With a Gaussian prior every fixed point is the LMMSE mean, which is known more exactly.
    ends_at_lmmse = isinstance(model.prior, Gaussian) and request.iterations is None
    if ends_at_lmmse and algorithm == "vamp":
        return lmmse(request)

    step = linear_step(model, request.noise_var, request.n)
    tested = None
    if step is None or not matrix.column_covariance.is_flat:
        tested = TestedMatrix(model, request.seed)
        step = (
            tested.amp_step(request.noise_var)
            if algorithm == "amp"
            else tested.vamp_step(request.noise_var)
        )
    elif algorithm == "amp" and not _has_independent_entries(request):
        raise AssumptionError(
            f'"amp" needs independent entries, which {matrix!r} does not have; "vamp" applies'
        )
    else:
        step = step.scaled(matrix.column_covariance.diagonal.mean())
    if ends_at_lmmse:
        return lmmse(request)

    channel = prior_channel(model.prior, model.field, model.snapshots)
    w = _effective_noise(channel, step, algorithm, request.iterations)
    kind: Kind = "heuristic" if tested or isinstance(matrix, PartialDFT) else "limit"
    errors = scalar_errors(request, channel, w, kind)
    if tested is None:
        return errors
    tested.check_profile(
        channel, fixed_point(channel, step) if request.iterations else w, request.noise_var
    )
    if request.target is None or not isinstance(matrix, Fixed):
        return errors
    if request.iterations:
        raise AssumptionError(
            "the error of a target is predicted for a given matrix only at the fixed point, "
            "because it depends on how the two are aligned; leave out iterations"
        )
    variances = tested.variances(channel, w, request.noise_var, request.target)
    return replace(errors, mse=variances.mean(axis=1), per_component=variances[0])


def _has_independent_entries(request: Request) -> bool:
    """After whitening, which `solve` does along the axes of the noise."""
    matrix, noise = request.model.matrix, request.model.noise_shape
    if isinstance(matrix, Correlated):
        rows = matrix.row_covariance
        return rows.is_flat or (rows.is_diagonal and noise.is_diagonal)
    return isinstance(matrix, IID)


def _effective_noise(
    channel: Channel, step: LinearStep, algorithm: Algorithm, iterations: int | None
) -> Array:
    if iterations is None:
        return fixed_point(channel, step)
    if algorithm == "vamp":
        return vamp_trajectory(channel, step, iterations)
    assert isinstance(step, RowStep)
    return amp_trajectory(channel, step, iterations)
