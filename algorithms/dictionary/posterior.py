"""The exact posterior of independent snapshots, and the atoms worth adding or dropping."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from sbltheory import checks
from sbltheory.fields import Array, abs2, adjoint
from sbltheory.numerics.tensors import kron, kron_apply_adjoint

from .state import Belief, Dictionary, Task


class Posterior:
    """From one Cholesky factor of the size of the active set, which is all that a step can afford.

    With C the covariance of a snapshot, ``C⁻¹ = (I − basis basisᴴ) / noise_var``.
    """

    def __init__(self, task: Task, dictionary: Dictionary) -> None:
        self.task, self.dictionary = task, dictionary
        p, noise = dictionary.variances, dictionary.noise_var
        gains = np.sqrt(p / noise)
        lower = np.linalg.cholesky(dictionary.gram() * np.outer(gains, gains) + np.eye(len(p)))
        self._root = _inverse_of_lower(lower) * gains
        self.mean = adjoint(self._root) @ (self._root @ (adjoint(dictionary.atoms) @ task.Y))
        self.residual = task.Y - dictionary.atoms @ self.mean
        self.misfit = float(np.vdot(self.residual, self.residual).real)
        self.energies = abs2(self.mean).sum(axis=1)
        log_det = 2 * np.log(lower.diagonal().real).sum()
        log_det += len(task.Y) * math.log(noise * math.pi / task.kappa)
        quadratic = self.misfit / noise + (self.energies / p).sum()
        self.log_evidence = -task.kappa * float(task.snapshots * log_det + quadratic)

    @cached_property
    def covariance(self) -> Array:
        return self.dictionary.noise_var * adjoint(self._root) @ self._root

    @cached_property
    def basis(self) -> Array:
        return self.dictionary.atoms @ adjoint(self._root)

    @property
    def belief(self) -> Belief:
        variance = np.broadcast_to(self.covariance.diagonal().real[:, None], self.mean.shape)
        spread = self.task.snapshots * self.covariance
        return Belief(self.mean, variance, spread, None, self.log_evidence)

    @cached_property
    def score(self) -> float:
        """What the search climbs."""
        return self.log_evidence - penalty(self.task, self.dictionary)


def _inverse_of_lower(lower: Array) -> Array:
    from scipy.linalg import get_lapack_funcs

    return get_lapack_funcs("trtri", [lower])(lower, lower=True)[0] if lower.size else lower


def atom_price(task: Task) -> float:
    """In nats: about what the best of all idle atoms gains by chance."""
    return 1 + math.log(math.prod(task.limits))


def column_price(task: Task, mode: int) -> float:
    """In nats: the Bayesian information criterion for a direction."""
    return task.kappa * (task.sizes[mode] - 1) * math.log(task.snapshots + 7)


def penalty(task: Task, dictionary: Dictionary) -> float:
    """The price of all the atoms and learned columns in use."""
    columns = sum(column_price(task, k) * len(set(dictionary.index[k])) for k in task.free)
    return atom_price(task) * dictionary.size + columns


def gain(task: Task, ratio: Array) -> Array:
    """In nats, from a new atom along which the data have ``ratio`` times the modelled power."""
    ratio = np.maximum(ratio, 1)
    return task.kappa * task.snapshots * (ratio - 1 - np.log(ratio))


def with_more_atoms(posterior: Posterior, most: int) -> Posterior:
    """Add the best idle atom of the product, at its best variance, while that pays its price."""
    task, dictionary = posterior.task, posterior.dictionary
    factors, noise = dictionary.factors, dictionary.noise_var
    if not all(dictionary.counts):
        return posterior
    checks.dense_size(
        "all atoms by the active ones", (math.prod(dictionary.counts), dictionary.size)
    )
    grams = [adjoint(factor) @ factor for factor in factors]
    loadings = kron_apply_adjoint(factors, posterior.basis)
    matches = kron_apply_adjoint(factors, posterior.residual)
    novelty = 1 - abs2(loadings).sum(axis=1)
    is_idle = np.ones(len(novelty), bool)
    is_idle[dictionary.places] = False
    found, variances, price = [], [], atom_price(task)
    for _ in range(most):
        is_idle &= novelty > 1e-13
        powers = abs2(matches).sum(axis=1) / (task.snapshots * noise)
        ratios = np.divide(powers, novelty, out=np.zeros_like(powers), where=is_idle)
        best = ratios.argmax()
        if gain(task, ratios[best]) <= price:
            break
        index = np.unravel_index(best, dictionary.counts)
        found.append(index)
        variances.append(noise * (ratios[best] - 1) / novelty[best])
        overlap = kron([gram[:, i] for gram, i in zip(grams, index, strict=True)])
        weight = math.sqrt((1 - 1 / ratios[best]) / novelty[best])
        loading = weight * (overlap - loadings @ loadings[best].conj())
        matches -= np.outer(loading, weight * matches[best])
        novelty -= abs2(loading)
        loadings = np.column_stack([loadings, loading])
        is_idle[best] = False
    if not found:
        return posterior
    return Posterior(task, dictionary.adding(np.transpose(found), np.array(variances)))


def with_fewer_atoms(posterior: Posterior) -> Posterior:
    """Drop the least useful atom while, even at its best variance, it does not pay its price."""
    task, dictionary = posterior.task, posterior.dictionary
    mean, covariance = posterior.mean, posterior.covariance
    kept, price = np.arange(dictionary.size), atom_price(task)
    while len(kept):
        spread = covariance.diagonal().real
        resolved = np.maximum(1 - spread / dictionary.variances[kept], 1e-15)
        ratios = abs2(mean).sum(axis=1) / (task.snapshots * spread * resolved)
        worst = ratios.argmin()
        if gain(task, ratios[worst]) > price:
            break
        rest = np.arange(len(kept)) != worst
        regression = covariance[rest, worst] / spread[worst]
        mean = mean[rest] - np.outer(regression, mean[worst])
        covariance = covariance[rest][:, rest] - np.outer(regression, covariance[worst, rest])
        kept = kept[rest]
    return posterior if len(kept) == dictionary.size else Posterior(task, dictionary.keeping(kept))


def with_mackay_step(posterior: Posterior) -> Posterior:
    """One fixed-point update of the variances and the noise."""
    task, dictionary = posterior.task, posterior.dictionary
    resolved = np.maximum(1 - posterior.covariance.diagonal().real / dictionary.variances, 1e-15)
    spare = max(len(task.Y) - resolved.sum(), 1e-9)
    noise = task.noise(posterior.misfit / (task.snapshots * spare))
    variances = np.maximum(posterior.energies / (task.snapshots * resolved), 1e-6 * noise)
    return Posterior(task, replace(dictionary, variances=variances, noise_var=noise))
