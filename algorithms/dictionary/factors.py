"""The update of the factors and the noise, given a belief about the coefficients.

Given the other factors, the rows of factor k are independent, and each solves ``a Ψ = b``. The
methods differ in how they solve that, and in how much of ``Ψ⁻¹`` they keep as their doubt.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sbltheory.fields import Array, adjoint
from sbltheory.numerics.tensors import contract_others

from .state import Belief, Dictionary, Task

# From Ψ and B − AΨ, the change of A.
Solver = Callable[[Array, Array], Array]
# From Ψ, what stands for its inverse.
Doubt = Callable[[Array], Array]

# Keeps the columns that no atom uses where they are.
_RIDGE = 1e-10
_BP_SWEEPS = 40


def jointly(precision: Array, excess: Array) -> Array:
    return np.linalg.solve(precision.T, excess.T).T


def by_columns(precision: Array, excess: Array) -> Array:
    """One Gauss-Seidel sweep over the columns."""
    return jointly(np.triu(precision), excess)


def propagated(precision: Array, excess: Array) -> Array | None:
    """Gaussian belief propagation among the columns, or None if it does not settle."""
    scale = np.sqrt(precision.diagonal().real)
    links = precision / np.outer(scale, scale) - np.eye(len(scale))
    local = (excess / scale).T
    # [i, j]: the message from column i to column j.
    weights, pulls = np.zeros(links.shape), np.zeros((*links.shape, len(excess)), excess.dtype)
    for _ in range(_BP_SWEEPS):
        totals, sums = 1 + weights.sum(axis=0), local + pulls.sum(axis=0)
        cavities = totals[:, None] - weights.T
        if min(totals.min(), cavities.min()) <= 0:
            return None
        mean = sums / totals[:, None]
        if abs(mean + links.T @ mean - local).max() <= 1e-8 * abs(local).max():
            return mean.T / scale
        weights = -(abs(links) ** 2) / cavities
        pulls = -(links / cavities)[..., None] * (sums[:, None] - pulls.transpose(1, 0, 2))
    return None


def by_propagation(precision: Array, excess: Array) -> Array:
    """Belief propagation; where Ψ is too far from diagonal for it, the joint solve."""
    change = propagated(precision, excess)
    return jointly(precision, excess) if change is None else change


def diagonal_doubt(precision: Array) -> Array:
    return np.diag(1 / precision.diagonal().real)


def refitted(
    task: Task, dictionary: Dictionary, belief: Belief, solver: Solver, doubt: Doubt | None = None
) -> Dictionary:
    """Each learned factor in turn, then the noise. The columns are left unnormalised."""
    scatter, cross = belief.mean @ adjoint(belief.mean), task.Y @ adjoint(belief.mean)
    moment = scatter + belief.spread
    for k in task.free:
        members, factor, noise = dictionary.members(k), dictionary.factors[k], dictionary.noise_var
        precision = members.T @ (moment * dictionary.gram(k).T) @ members
        excess = contract_others(cross, dictionary.parts, k) @ members - factor @ precision
        n, identity = len(factor), np.eye(len(precision))
        ridge = _RIDGE * (precision.trace().real + noise) * identity
        dictionary = dictionary.with_factor(k, factor + solver(precision + ridge, excess))
        if doubt is not None:
            # The prior of a unit column bounds the doubt about one that is idle.
            unsure = (n - 1) * noise * doubt(precision + ridge + n * noise * identity)
            dictionary = replace(dictionary, doubts={**dictionary.doubts, k: unsure})
    residual, gram = task.Y - dictionary.atoms @ belief.mean, dictionary.gram()
    misfit = np.vdot(residual, residual)
    if belief.absorbed is None:
        misfit += np.vdot(gram, belief.spread)
    else:
        misfit += belief.absorbed * dictionary.noise_var
    if dictionary.doubts:
        misfit += np.vdot(gram - replace(dictionary, doubts={}).gram(), scatter)
    return replace(dictionary, noise_var=task.noise(misfit.real / (len(task.Y) * task.snapshots)))
