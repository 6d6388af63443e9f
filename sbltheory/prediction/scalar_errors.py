"""From the effective noise of state evolution to errors on x or on a target."""

import numpy as np

from ..fields import Array, abs2
from ..state_evolution.channel import Channel
from .request import Errors, Kind, Request


def scalar_errors(request: Request, channel: Channel, w: Array, kind: Kind) -> Errors:
    """Errors when the components' errors are uncorrelated; w is (points,) or (iterations, points).

    That holds for any target that is independent of the matrix.
    """
    model, readout = request.model, request.target
    covariance = model.prior.covariance
    if not covariance.is_diagonal:
        readout = covariance.axes if readout is None else readout @ covariance.axes

    def components(noise: float) -> Array:
        return np.broadcast_to(channel.per_component(noise), model.m)

    if readout is None:
        mse = channel.mmse(w)
    else:
        loadings = abs2(readout)
        weights = loadings.mean(axis=0)
        mse = np.reshape([weights @ components(noise) for noise in w.flat], w.shape)
    per_component = None
    if request.detailed:
        per_component = components(w.flat[-1])
        if readout is not None:
            per_component = loadings @ per_component
    if w.ndim == 1:
        return Errors(mse, kind, per_component)
    return Errors(mse[-1], kind, per_component, history=mse)
