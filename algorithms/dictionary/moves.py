"""Changes to the set of columns, which no local step can make."""

from dataclasses import replace

import numpy as np

from sbltheory.fields import Array, abs2, adjoint
from sbltheory.numerics.tensors import contract_others, fibres, khatri_rao, kron_apply_adjoint

from .posterior import Posterior, column_price, gain, with_mackay_step, with_more_atoms
from .state import Dictionary, unit_columns


def seeded(posterior: Posterior, per_mode: int) -> Dictionary:
    """With the new columns that the data ask for most, not yet in use.

    Given its columns in the other modes, an atom's best column solves a generalised eigenproblem.
    That splits a column that serves two directions, and finds one that is missing.
    """
    task, dictionary = posterior.task, posterior.dictionary
    widened = dictionary
    for k in task.free if all(dictionary.counts) else ():
        factors = dictionary.with_factor(k, np.eye(task.sizes[k])).factors
        shape = [factor.shape[1] for factor in factors]
        data = fibres(kron_apply_adjoint(factors, posterior.residual), shape, k)
        basis = fibres(kron_apply_adjoint(factors, posterior.basis), shape, k)
        values, axes = np.linalg.eigh(np.eye(shape[k]) - basis @ _adjoints(basis))
        whiten = axes / np.sqrt(np.maximum(values, 1e-13))[:, None]
        white = _adjoints(whiten) @ data
        powers, directions = np.linalg.eigh(white @ _adjoints(white))
        gains = gain(task, powers[:, -1] / (task.snapshots * dictionary.noise_var))
        columns = unit_columns((whiten @ directions[..., -1:])[..., 0].T)
        for _ in range(per_mode):
            best = gains.argmax()
            if gains[best] < column_price(task, k) / 2:
                break
            widened = widened.widened(k, columns[:, [best]])
            gains[abs2(adjoint(columns) @ columns[:, best]) > 0.9] = 0
    for k, column in zip(task.free, _strongest_atom(posterior), strict=False):
        widened = widened.widened(k, column)
    return widened


def _adjoints(matrices: Array) -> Array:
    return matrices.conj().transpose(0, 2, 1)


def _strongest_atom(posterior: Posterior) -> list[Array]:
    """The learned columns of a rank-one tensor in the residual, if that is more than noise."""
    task, residual = posterior.task, posterior.residual
    leading = residual[:, [abs2(residual).sum(axis=0).argmax()]]
    for _ in range(5):
        leading = unit_columns(residual @ (adjoint(residual) @ leading))
    parts = []
    for k, n in enumerate(task.sizes):
        unfolded = fibres(leading, task.sizes, k).reshape(-1, n).T
        parts.append(np.linalg.eigh(unfolded @ adjoint(unfolded))[1][:, -1:])
    for _ in range(5):
        atom = khatri_rao(parts, 1)
        pulled = residual @ (adjoint(residual) @ atom)
        for k, known in enumerate(task.known):
            parts[k] = unit_columns(contract_others(pulled, parts, k))
            if known is not None:
                parts[k] = known[:, [abs2(adjoint(known) @ parts[k]).argmax()]]
    power = abs2(adjoint(residual) @ khatri_rao(parts, 1)).sum() / task.snapshots
    price = sum(column_price(task, k) for k in task.free)
    is_signal = gain(task, power / posterior.dictionary.noise_var) > price / 2
    return [parts[k] for k in task.free] if is_signal else []


def without_column(posterior: Posterior, mode: int, column: int) -> Posterior:
    """With the atoms of one column replaced by the best atoms of the others."""
    task, dictionary = posterior.task, posterior.dictionary
    users = dictionary.index[mode] == column
    rest = dictionary.keeping(~users).compacted([mode])
    refilled = with_more_atoms(Posterior(task, rest), int(users.sum()) + 1)
    return with_mackay_step(refilled)


def merged(posterior: Posterior, mode: int, kept: int, gone: int) -> Posterior:
    """With one column, at the weighted mean of the two, serving the atoms of both."""
    task, dictionary = posterior.task, posterior.dictionary
    factor, index = dictionary.factors[mode].copy(), dictionary.index.copy()
    pair = [kept, gone]
    powers = (dictionary.variances @ dictionary.members(mode))[pair]
    factor[:, kept] = np.linalg.svd(factor[:, pair] * np.sqrt(powers), full_matrices=False)[0][:, 0]
    index[mode, index[mode] == gone] = kept
    index, same = np.unique(index, axis=1, return_inverse=True)
    variances = np.bincount(same.ravel(), dictionary.variances)
    joined = replace(dictionary.with_factor(mode, factor), index=index, variances=variances)
    return with_mackay_step(Posterior(task, joined.compacted([mode])))
