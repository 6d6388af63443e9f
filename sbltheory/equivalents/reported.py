"""The variances that belief propagation and mean field report, right or wrong.

Both converge, if they do, to the LMMSE mean, so their actual error is the LMMSE one.
"""

import numpy as np

from .. import checks
from ..errors import AssumptionError, ConvergenceError
from ..fields import Array
from ..matrices import IID, Fixed, Matrix, VarianceProfile
from ..model import Model
from .families import require_linear, solve_equivalent

_TOLERANCE = 1e-10
_DOMINATED = 0.01
_MAX_SWEEPS = 5000
_JUMP_INTERVAL = 30


def mean_field_variances(model: Model) -> Array:
    """``1 / J_ii``: never above the true variances, and equal only for orthogonal columns."""
    _require_factor_graph(model, "mean field")
    prior = model.prior.covariance.diagonal
    seen = prior * model.matrix.column_energies(1 / model.noise_shape.diagonal)
    total = model.noise_var + seen
    remaining = np.divide(model.noise_var, total, out=np.ones_like(total), where=total > 0)
    return np.broadcast_to(prior * remaining, model.m)


def bp_variances(model: Model) -> Array:
    """The variances of Gaussian BP on the measurement graph, which depend on ``|A_ki|²`` alone.

    For a given array this runs BP's own recursion. For a family it is the limit, which equals
    the LMMSE variances if the entries are independent and can be far off if they are not.
    """
    _require_factor_graph(model, "BP")
    profile = model.matrix.entry_variances()
    if isinstance(model.matrix, Fixed):
        noise = model.noise_var * model.noise_shape.diagonal[..., None]
        prior = model.prior.covariance.diagonal
        return prior * settled_bp(profile * prior, noise)[0]
    independent: Matrix = IID(model.n, model.m)
    if profile.ndim:
        checks.dense_size("the variance profile", (model.n, model.m))
        independent = VarianceProfile(np.broadcast_to(profile, (model.n, model.m)))
    points = np.array([model.noise_var]), np.array([model.n])
    solution = solve_equivalent(model.replace(matrix=independent), *points, None)
    assert solution is not None
    return solution.per_component(0)


def _require_factor_graph(model: Model, name: str) -> None:
    require_linear(model, name)
    if not (model.prior.covariance.is_diagonal and model.noise_shape.is_diagonal):
        raise AssumptionError(
            f"{name} needs independent components and independent noise, but this model has a "
            'full covariance; "lmmse" applies'
        )


def settled_bp(energies: Array, noise: Array | float) -> tuple[Array, Array]:
    """BP's variances and outgoing messages for a unit prior, where ``energies`` is ``|A|²``."""
    noise = np.maximum(noise, 1e-100 * energies.max() or 1.0)
    outgoing, variances, previous = np.ones_like(energies), np.ones(energies.shape[1]), np.inf
    shrink = 1.0
    for sweep in range(1, _MAX_SWEEPS):
        _, precisions, following = bp_variance_sweep(energies, outgoing, 1.0, noise)
        updated = 1 / (1 + precisions)
        change, variances = np.abs(updated / variances - 1).max(), updated
        # Changes shrink geometrically, so this bounds all that are still to come.
        if change < 1e-15 or change < _TOLERANCE * min(1 - change / previous, shrink):
            return variances, following
        if sweep % _JUMP_INTERVAL == 0:
            if previous - change > 1e-14:
                shrink = 1 - change / previous
            # With one slow mode left, as for n = m at high SNR, add up its remaining steps.
            if shrink < 0.1:
                following = outgoing * (following / outgoing) ** min(1 / shrink, 1 / change)
        outgoing, previous = following, change
    raise ConvergenceError(f"BP's variances did not settle in {_MAX_SWEEPS} sweeps; lower the SNR")


def bp_variance_sweep(
    energies: Array, outgoing: Array, prior: Array | float, noise: Array | float
) -> tuple[Array, Array, Array]:
    """One sweep from the (n, m) variances that the components send to the measurements.

    Returns the precision of each residual without one component, the precision that each
    component receives in all, and the next outgoing variances.
    """
    weights = 1 / (noise + sum_of_others(energies * outgoing))
    precisions = energies * weights
    outgoing = prior / (1 + prior * sum_of_others(precisions, axis=0))
    return weights, precisions.sum(axis=0), outgoing


def sum_of_others(terms: Array, axis: int = -1) -> Array:
    """For each entry, the sum of the others along an axis, free of cancellation."""
    terms = terms.swapaxes(axis, -1)
    totals, largest = terms.sum(axis=-1), np.abs(terms).max(axis=-1)
    with np.errstate(invalid="ignore"):
        others = totals[..., None] - terms
        is_dominated = ~(np.abs(np.abs(totals) - largest) > _DOMINATED * largest)
    # Where one term is nearly the whole sum, add up the rest from either side.
    lines = terms[is_dominated]
    sums = np.zeros_like(lines)
    np.cumsum(lines[:, :-1], axis=1, out=sums[:, 1:])
    sums[:, :-1] += np.cumsum(lines[:, :0:-1], axis=1)[:, ::-1]
    others[is_dominated] = sums
    return others.swapaxes(axis, -1)
