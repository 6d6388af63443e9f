"""The free energy ``−ln p(y)`` of the Gaussian model, and its mean-field and Bethe values.

All are in nats, summed over the snapshots. With y left out they are means over y. The two
approximations have the exact means, so their gaps to the exact value do not depend on y.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from . import checks
from .equivalents.pairwise import pairwise_variance_sweep
from .equivalents.reported import bp_variance_sweep, settled_bp
from .errors import AssumptionError, ConvergenceError
from .fields import KAPPA, Array, abs2, adjoint
from .matrices import Fixed
from .model import Model, choose_field
from .posterior import GaussianPosterior
from .priors import Gaussian

__all__ = ["bethe", "exact", "mean_field"]

_TOLERANCE = 1e-12
_ROUNDING = 1e-14
_MAX_SWEEPS = 20_000


def exact(model: Model, y: ArrayLike | None = None) -> float:
    """``−ln p(y)``, for a model with a Gaussian prior and its own matrix.

    >>> model = Model(Gaussian(1), [[1, 1, 0], [0, 1, 1]], noise_var=1)
    >>> round(exact(model, [1, 2]), 6)
    3.565098
    """
    return _free_energy(model, y, None)


def mean_field(model: Model, y: ArrayLike | None = None) -> float:
    """The least variational free energy of a product of marginals; never below :func:`exact`."""
    return _free_energy(model, y, float(np.log1p(abs2(_unit_matrix(model)).sum(axis=0)).sum()))


def bethe(
    model: Model,
    y: ArrayLike | None = None,
    *,
    graph: Literal["measurement", "pairwise"] = "measurement",
) -> float:
    """The Bethe free energy at BP's fixed point. It is exact on a tree, and no bound otherwise.

    The ``"measurement"`` graph has a factor for each row of A, and the ``"pairwise"`` one for each
    pair of components; only the first always has a fixed point.
    """
    graphs = {"measurement": _measurement_log_det, "pairwise": _pairwise_log_det}
    log_det = graphs[checks.choice("graph", graph, graphs)](_unit_matrix(model))
    return _free_energy(model, y, log_det)


def _whitened(model: Model) -> Array:
    if not isinstance(model.matrix, Fixed):
        raise AssumptionError(
            "a free energy needs one matrix, not a family; use model.replace(matrix=draw.A)"
        )
    if not isinstance(model.prior, Gaussian) or model.output is not None or not model.noise_var:
        raise AssumptionError(
            "these free energies need a Gaussian prior, a linear output and noise_var above 0"
        )
    return model.noise_shape.whiten(model.matrix.array)


def _unit_matrix(model: Model) -> Array:
    """B with ``J = I + BᴴB``: the matrix in units where the prior and the noise are white."""
    A = _whitened(model)
    if not (model.prior.covariance.is_diagonal and model.noise_shape.is_diagonal):
        raise AssumptionError(
            "mean field and BP need independent components and independent noise, but this model "
            "has a full covariance; exact applies"
        )
    return model.prior.covariance.after(A) / np.sqrt(model.noise_var)


def _free_energy(model: Model, y: ArrayLike | None, log_det: float | None) -> float:
    """The exact value, with ``log_det`` in the place of ln det J if it is given."""
    posterior = GaussianPosterior(_whitened(model), model.prior.covariance)
    given = np.zeros((model.n, model.snapshots)) if y is None else y
    data = checks.measurements(given, model.n, "the matrix")
    choose_field(model.field, y=np.iscomplexobj(data))
    columns = model.noise_shape.whiten(data.reshape(model.n, -1))
    # The mean of yᴴC⁻¹y is n.
    added = model.noise_shape.log_det(model.n) + (model.n if y is None else 0)
    if log_det is not None:
        added += log_det - posterior.log_det_ratio(model.noise_var)
    log_evidence = posterior.log_evidence(columns, model.noise_var, model.field)
    return KAPPA[model.field] * columns.shape[1] * added - log_evidence


def _measurement_log_det(B: Array) -> float:
    """What stands in for ln det J at BP's fixed point."""
    energies = abs2(B)
    weights, received, outgoing = bp_variance_sweep(
        energies, settled_bp(energies, 1.0)[1], 1.0, 1.0
    )
    sent = energies * outgoing
    nodes = np.log1p(received).sum() + np.log1p(sent.sum(axis=1)).sum()
    return float(nodes - np.log1p(weights * sent).sum())


def _pairwise_log_det(B: Array) -> float:
    checks.dense_size("the messages of pairwise BP", (B.shape[1], B.shape[1]))
    energies, diagonal = abs2(adjoint(B) @ B), abs2(B).sum(axis=0)[:, None]
    np.fill_diagonal(energies, 0)
    messages, last, last_change = np.zeros_like(energies), np.zeros_like(diagonal), np.inf
    for _ in range(_MAX_SWEEPS):
        received, cavities, messages = pairwise_variance_sweep(energies, diagonal, messages, 1.0)
        shared = -messages * cavities.T
        # The precisions only fall, so a belief that is no density never becomes one again.
        if received.min() <= -1 or shared.max() >= 1:
            raise AssumptionError(
                'pairwise BP has no fixed point for this model; graph="measurement" always has one'
            )
        change = float(np.abs(last / (1 + received) - 1).max())
        # Changes shrink geometrically, so this bounds all that are still to come.
        if change < _ROUNDING or change < _TOLERANCE * (1 - change / last_change):
            return float(np.log1p(received).sum() - np.log1p(-shared).sum() / 2)
        last, last_change = 1 + received, change
    raise ConvergenceError(f"BP's variances did not settle in {_MAX_SWEEPS} sweeps; lower the SNR")
