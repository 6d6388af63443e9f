"""Damped Fisher scoring of the marginal likelihood over factors, variances and noise together.

EM crawls along changes of the factors that the coefficients can absorb, by a share of about
1/SNR per step. Scoring takes them in a few steps. Its parameters are the entries of the learned
factors, column by column (then their imaginary parts), and the relative changes of the variances
and of the noise.
"""

from dataclasses import replace

import numpy as np

from sbltheory.fields import Array, abs2, adjoint
from sbltheory.numerics.tensors import contract_others

from .posterior import Posterior
from .state import Dictionary, Task

_TRIES = 8


def gradient(posterior: Posterior) -> Array:
    """Of the log-evidence, divided by κT."""
    task, dictionary = posterior.task, posterior.dictionary
    T, noise, covariance = task.snapshots, dictionary.noise_var, posterior.covariance
    pull = posterior.residual @ adjoint(posterior.mean) / T - dictionary.atoms @ covariance
    slopes = [
        (contract_others(pull, dictionary.parts, k) @ dictionary.members(k)).T.ravel()
        for k in task.free
    ]
    entries = 2 / noise * np.concatenate([np.zeros(0), *slopes])
    resolved = 1 - covariance.diagonal().real / dictionary.variances
    return np.r_[
        entries.real,
        entries.imag if task.field == "complex" else [],
        posterior.energies / (T * dictionary.variances) - resolved,
        posterior.misfit / (T * noise) - len(task.Y) + resolved.sum(),
    ]


def curvature(posterior: Posterior) -> Array:
    """The Fisher information divided by κT, from Gram matrices alone."""
    task, dictionary = posterior.task, posterior.dictionary
    size, noise = dictionary.size, dictionary.noise_var
    remaining = posterior.covariance / dictionary.variances
    resolved = np.eye(size) - remaining
    levels = np.empty((size + 1, size + 1))
    levels[:-1, :-1] = (resolved * resolved.T).real
    levels[-1, :-1] = levels[:-1, -1] = (resolved * remaining.T).sum(axis=1).real
    levels[-1, -1] = len(task.Y) - size + (remaining * remaining.T).sum().real
    if not task.free:
        return levels

    # [s, n, r]: the inner product of atom r with the derivative of atom s in entry n of its part.
    overlaps = np.concatenate(
        [dictionary.gram(k).T[:, None] * dictionary.parts[k].conj() for k in task.free], axis=1
    )
    filtered = overlaps @ (posterior.covariance.T / noise)
    hermitian, symmetric = _between_factors(posterior, overlaps, filtered)
    with_noise = (filtered * remaining[:, None]).sum(axis=2, keepdims=True)
    cross = _by_column(posterior, np.concatenate([filtered * resolved[:, None], with_noise], 2))
    entries = (hermitian + symmetric).real
    if task.field == "complex":
        mixed = -(hermitian + symmetric).imag
        entries = np.block([[entries, mixed], [mixed.T, (hermitian - symmetric).real]])
        cross = np.vstack([cross.real, -cross.imag])
    return np.block([[2 * entries, 2 * cross], [2 * cross.T, levels]])


def _rows(task: Task) -> dict[int, slice]:
    ends = np.cumsum([task.sizes[k] for k in task.free])
    return {k: slice(end - task.sizes[k], end) for k, end in zip(task.free, ends, strict=True)}


def _by_column(posterior: Posterior, per_atom: Array) -> Array:
    """Sum (atom, entry, ·) over the atoms that share a column, giving (parameter, ·)."""
    size, _, width = per_atom.shape
    sums = [
        posterior.dictionary.members(k).T @ per_atom[:, rows].reshape(size, -1)
        for k, rows in _rows(posterior.task).items()
    ]
    return np.vstack([block.reshape(-1, width) for block in sums])


def _between_factors(posterior: Posterior, overlaps: Array, filtered: Array) -> tuple[Array, Array]:
    """``tr(Dᴴ W D' P Aᴴ W A P)`` and ``tr(P Aᴴ W D P Aᴴ W D')`` for derivatives D, D' of A."""
    dictionary, rows = posterior.dictionary, _rows(posterior.task)
    size, noise, parts = dictionary.size, dictionary.noise_var, dictionary.parts
    explained = (np.diag(dictionary.variances) - posterior.covariance).T / noise
    conjugates, swapped = overlaps.conj(), np.ascontiguousarray(filtered.transpose(2, 1, 0))
    hermitian, symmetric = [], []
    for mode, own in rows.items():
        length = len(parts[mode])
        weights = {k: explained * dictionary.gram(k, mode) for k in rows}
        for column in range(dictionary.counts[mode]):
            users = np.flatnonzero(dictionary.index[mode] == column)
            theirs = filtered[users, own]
            pushed = explained[:, users] @ theirs.reshape(len(users), length * size)
            block = -conjugates @ pushed.reshape(size, length, size).transpose(0, 2, 1)
            for k, other in rows.items():
                if k == mode:
                    block[:, own] += weights[k][:, users].sum(1)[:, None, None] * np.eye(length)
                else:
                    mixed = weights[k][:, users] @ parts[k][:, users].T
                    block[:, other] += mixed[:, :, None] * adjoint(parts[mode])[:, None]
            hermitian.append(block)
            symmetric.append(
                filtered[:, :, users] @ swapped[:, own][:, :, users].transpose(0, 2, 1)
            )
    first, second = (_by_column(posterior, np.concatenate(b, 2)) for b in (hermitian, symmetric))
    return first, second


def _moved(task: Task, dictionary: Dictionary, step: Array) -> Dictionary:
    entries, levels = np.split(step, [-dictionary.size - 1])
    if task.field == "complex":
        entries = entries[: len(entries) // 2] + 1j * entries[len(entries) // 2 :]
    factors = list(dictionary.factors)
    for k in task.free:
        change, entries = np.split(entries, [factors[k].size])
        factors[k] = factors[k] + change.reshape(factors[k].shape[::-1]).T
    ratios = np.maximum(1 + levels, 0.1)
    noise = task.noise(dictionary.noise_var * ratios[-1])
    moved = replace(dictionary, factors=factors, variances=dictionary.variances * ratios[:-1])
    return replace(moved, noise_var=noise).normalised()[0]


def _hold_lengths(matrix: Array, task: Task, dictionary: Dictionary) -> None:
    """Penalise steps along a column itself, whose length and phase the variances make idle."""
    total, start = sum(dictionary.factors[k].size for k in task.free), 0
    along = np.zeros((total, total), task.Y.dtype)
    for column in (column for k in task.free for column in dictionary.factors[k].T):
        places = slice(start, start := start + len(column))
        along[places, places] = 1e3 * column[:, None] * column.conj()
    if task.field == "complex":
        along = np.block([[along.real, -along.imag], [along.imag, along.real]])
    matrix[: len(along), : len(along)] += along


def scoring_step(posterior: Posterior, damping: float) -> tuple[Posterior, float]:
    """A step that does not lower the evidence, and the damping for the next."""
    from scipy.linalg import cho_factor, cho_solve

    task, dictionary = posterior.task, posterior.dictionary
    slope, matrix = gradient(posterior), curvature(posterior)
    _hold_lengths(matrix, task, dictionary)
    if task.noise(0) >= dictionary.noise_var and (slope[-1] < 0 or task.noise_var is not None):
        matrix[-1, :-1] = matrix[:-1, -1] = slope[-1] = 0
    for _ in range(_TRIES):
        try:
            factor = cho_factor(matrix + damping * np.eye(len(slope)), check_finite=False)
            step = cho_solve(factor, slope, check_finite=False)
            moved = Posterior(task, _moved(task, dictionary, step))
        except np.linalg.LinAlgError:
            damping *= 10
            continue
        rise = (moved.log_evidence - posterior.log_evidence) / (task.kappa * task.snapshots)
        if rise >= 0:
            expected = (slope @ step + damping * abs2(step).sum()) / 2
            return moved, max(damping / 5, 1e-5) if rise > expected / 2 else damping * 2
        damping = max(8 * damping, 0.05)
    return posterior, damping
