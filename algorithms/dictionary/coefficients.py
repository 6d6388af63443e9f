"""Beliefs about the coefficients, given a dictionary: exact, mean-field, and by propagation.

``correlation`` holds one AR(1) coefficient per active atom, or is None for independent snapshots.
"""

from collections.abc import Callable

import numpy as np

from sbltheory.fields import Array, abs2, adjoint
from sbltheory.numerics.tensors import kron, kron_apply

from ..tracking.autoregression import Dynamics, stages_of
from ..tracking.exact.moments import log_density, moments
from .posterior import Posterior
from .state import Belief, Dictionary, Task

Inference = Callable[[Task, Dictionary, Array | None, Belief | None], Belief]


def exact(
    task: Task, dictionary: Dictionary, correlation: Array | None, last: Belief | None = None
) -> Belief:
    """The Gaussian posterior, or the Kalman smoother on the span of the active atoms."""
    if correlation is None:
        return Posterior(task, dictionary).belief
    noise, (n, T) = dictionary.noise_var, task.Y.shape
    # Doubts about the factors act as further measurements, all equal to 0.
    rows = dictionary.atoms
    if dictionary.doubts:
        values, axes = np.linalg.eigh(dictionary.gram() - adjoint(rows) @ rows)
        rows = np.vstack([rows, adjoint(axes * np.sqrt(np.maximum(values, 0)))])
    basis, design = np.linalg.qr(rows)
    inside = adjoint(basis[:n]) @ task.Y
    dynamics = Dynamics.stationary(correlation, dictionary.variances, noise)
    start = np.zeros((dictionary.size, 1), task.Y.dtype)
    found = moments(stages_of(dynamics, design, inside.T), start, None, covariances=True)
    assert found.covariance is not None
    assert found.lag_one is not None
    outside = abs2(task.Y - basis[:n] @ inside).sum() / noise
    outside += T * (n - len(design)) * np.log(noise * np.pi / task.kappa)
    evidence = log_density(found.whites, found.log_dets, task.field) - task.kappa * outside
    lagged = np.einsum("tii->i", found.lag_one)
    return Belief(found.mean[..., 0].T, found.variance.T, found.covariance.sum(0), lagged, evidence)


def mean_field(
    task: Task, dictionary: Dictionary, correlation: Array | None, last: Belief | None
) -> Belief:
    """One Gauss-Seidel sweep over the atoms; an atom's whole record is solved at once."""
    from scipy.linalg import solve_triangular, solveh_banded

    gram = dictionary.gram() / dictionary.noise_var
    pull = adjoint(dictionary.atoms) @ task.Y / dictionary.noise_var
    mean = np.zeros_like(pull) if last is None else last.mean.copy()
    own, p = gram.diagonal().real, dictionary.variances
    if correlation is None:
        gram = gram + np.diag(1 / p)
        mean += solve_triangular(gram, pull - gram @ mean, lower=True, check_finite=False)
    else:
        for s, f in enumerate(correlation):
            innovation = p[s] * (1 - abs(f) ** 2)
            bands = np.outer([1 + abs(f) ** 2, -f], np.ones(mean.shape[1])) / innovation
            bands[0, [0, -1]] = 1 / innovation
            bands[0] += own[s]
            mean[s] = solveh_banded(bands, pull[s] - gram[s] @ mean + own[s] * mean[s], lower=True)
    return _separate(task, mean, p, correlation, own[:, None])


def propagation(
    task: Task, dictionary: Dictionary, correlation: Array | None, last: Belief | None
) -> Belief:
    """Belief propagation between measurements and atoms, with its large-system variances.

    Its mean is the exact one wherever it converges, and it often does not on these coherent
    atoms. So the mean is solved for directly, and only the variances are propagated.
    """
    belief = exact(task, dictionary, correlation)
    mean, energies = belief.mean, abs2(dictionary.atoms)
    belief = last or belief
    for _ in range(2):
        variance = belief.variance[:, :1] if correlation is None else belief.variance
        precision = energies.T @ (1 / (dictionary.noise_var + energies @ variance))
        belief = _separate(task, mean, dictionary.variances, correlation, precision)
    # BP's belief about A x is tighter than the atoms' separate variances would make it.
    return belief._replace(absorbed=float((precision * belief.variance).sum()))


def _separate(
    task: Task, mean: Array, p: Array, correlation: Array | None, precision: Array
) -> Belief:
    """The belief when each atom is seen alone, with this precision at each step."""
    if correlation is None:
        single = 1 / (precision + 1 / p[:, None])
        spread = np.diag(task.snapshots * single[:, 0])
        return Belief(mean, np.broadcast_to(single, mean.shape), spread)
    kept, precision = abs2(correlation), np.broadcast_to(precision, mean.shape).T
    innovation, variance, ahead = p * (1 - kept), np.empty(precision.shape), p
    for t, seen in enumerate(precision):
        variance[t] = 1 / (seen + 1 / ahead)
        ahead = kept * variance[t] + innovation
    lagged = np.zeros_like(correlation)
    for t in range(len(variance) - 2, -1, -1):
        share = variance[t] / (kept * variance[t] + innovation)
        lagged += correlation * share * variance[t + 1]
        variance[t] = share * (innovation + kept * share * variance[t + 1])
    return Belief(mean, variance.T, np.diag(variance.sum(axis=0)), lagged)


def least_squares(
    task: Task, dictionary: Dictionary, correlation: Array | None, last: Belief | None
) -> Belief:
    """The shortest coefficients that fit best, with no prior and no spread, for all atoms."""
    inverses = [np.linalg.pinv(factor) for factor in dictionary.factors]
    mean = kron_apply(inverses, task.Y)
    gains = kron([abs2(inverse).sum(axis=1) for inverse in inverses])
    variance = np.broadcast_to(dictionary.noise_var * gains[:, None], mean.shape)
    return Belief(mean, variance, np.zeros((len(mean), len(mean))))
