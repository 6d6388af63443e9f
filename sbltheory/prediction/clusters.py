"""Importance sampling of supports that hold nearly parallel columns.

At high SNR such a support has an error many decades above the rest. It may turn up once in
thousands of draws and still set the mean, so half of all draws get one planted.
"""

import itertools

import numpy as np

from .. import checks
from ..fields import Array, abs2, adjoint

_NEIGHBOURS = 4
_BLOCK_ENTRIES = 2**21
_PLANTED_SHARE = 0.5


class Clusters:
    """Each column with every subset of its most coherent neighbours, scored by its excess error."""

    def __init__(self, scaled: Array, variances: Array, noise_var: Array, rate: float) -> None:
        """``scaled`` is the whitened matrix with the prior's deviations in its columns."""
        self.m = scaled.shape[1]
        neighbours = _nearest(scaled, min(_NEIGHBOURS, self.m - 1))
        own = np.arange(self.m)[:, None]
        groups = np.hstack([own, neighbours])
        columns = scaled.T[groups]
        grams = columns.conj() @ columns.swapaxes(1, 2)
        levels = np.unique(np.quantile(noise_var, [0, 0.5, 1], method="lower"))[:, None, None]

        members, scores = [own.repeat(groups.shape[1], axis=1)], [np.zeros((len(levels), self.m))]
        for size in range(1, groups.shape[1]):
            for others in itertools.combinations(range(1, groups.shape[1]), size):
                chosen = [0, *others]
                gram, powers = grams[:, chosen][:, :, chosen], variances[groups[:, chosen]]
                eigenvalues, vectors = np.linalg.eigh(gram)
                loadings = np.einsum("ci,cij->cj", powers, abs2(vectors))
                together = loadings * levels / (levels + np.maximum(eigenvalues, 0))
                alone = powers * levels / (levels + gram.diagonal(axis1=1, axis2=2).real)
                scores.append(np.maximum((together - alone).sum(axis=2), 0))
                # Short clusters are padded with their own column.
                members.append(groups[:, chosen + [0] * (groups.shape[1] - len(chosen))])
        self.members = np.stack(members, axis=1)
        self.sizes = 1 + np.count_nonzero(self.members != own[..., None], axis=2)
        # Every noise level gets an equal say.
        by_level = np.stack(scores, axis=2)
        expected = np.sum(by_level * rate**self.sizes, axis=(1, 2), keepdims=True)
        self.scores = np.sum(by_level / np.where(expected > 0, expected, 1), axis=0)

    def sample(self, rng: np.random.Generator, k: int) -> tuple[Array, float]:
        """A support of size k, and the ratio of its uniform probability to the one used here."""
        taken = np.arange(self.members.shape[2])
        inclusion = np.cumprod(np.maximum(k - taken, 0) / np.maximum(self.m - taken, 1))
        cumulative = np.cumsum(self.scores * inclusion[self.sizes - 1])
        expected, order = cumulative[-1], rng.permutation(self.m)
        if not expected:
            return order[:k], 1.0
        if rng.random() < _PLANTED_SHARE:
            chosen = np.searchsorted(cumulative, rng.random() * expected, side="right")
            planted = np.unique(self.members.reshape(len(cumulative), -1)[chosen])
            order = np.append(planted, order[~np.isin(order, planted)])
        support, is_active = order[:k], np.zeros(self.m, bool)
        is_active[support] = True
        score = self.scores[support][is_active[self.members[support]].all(axis=2)].sum()
        return support, 1 / (1 - _PLANTED_SHARE + _PLANTED_SHARE * score / expected)


def _nearest(matrix: Array, count: int) -> Array:
    """For each column, the ``count`` others that are most nearly parallel to it."""
    n, m = matrix.shape
    # Sorting costs as much as some hundreds of rows.
    checks.work(f"comparing {m} columns", 1.0 * m * m * (n + 500), "predict for an i.i.d. family")
    norms = np.linalg.norm(matrix, axis=0)
    unit, blocks = matrix / np.where(norms > 0, norms, 1), []
    for own in np.array_split(np.arange(m), min(m, m * m // _BLOCK_ENTRIES + 1)):
        coherence = abs2(adjoint(unit[:, own]) @ unit)
        coherence[np.arange(len(own)), own] = -1
        blocks.append(np.argpartition(-coherence, count, axis=1)[:, :count])
    return np.concatenate(blocks)
