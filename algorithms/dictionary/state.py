"""What every dictionary learner works on: the data, and a dictionary with its active atoms."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sbltheory.fields import KAPPA, Array, Field, abs2, adjoint
from sbltheory.numerics.tensors import khatri_rao, narrow_root

# The data have unit power. Below this noise, rounding would take over the Gram matrices.
LEAST_NOISE = 1e-10


@dataclass(frozen=True, eq=False)
class Task:
    """Data of unit mean power, one column per snapshot, and what is held fixed."""

    Y: Array
    snapshots: int
    """The number of snapshots; Y may be a narrower root of their scatter matrix."""
    sizes: tuple[int, ...]
    limits: tuple[int, ...]
    known: Sequence[Array | None]
    """Factors with unit columns, or None where they are learned."""
    field: Field
    noise_var: float | None = None
    least_noise: float = LEAST_NOISE

    @property
    def kappa(self) -> float:
        return KAPPA[self.field]

    @property
    def free(self) -> list[int]:
        """The modes whose factors are learned."""
        return [k for k, factor in enumerate(self.known) if factor is None]

    def noise(self, learned: float) -> float:
        """The noise variance to go on with."""
        return max(learned if self.noise_var is None else self.noise_var, self.least_noise)

    def relaxed(self) -> "Task":
        """With a given noise as a floor only. Held there, a rough fit would call for every atom."""
        return replace(self, noise_var=None, least_noise=self.noise(0))

    @cached_property
    def principal(self) -> tuple[Array, Array]:
        """The axes of the sample covariance and its eigenvalues, largest first."""
        axes, values, _ = np.linalg.svd(self.Y, full_matrices=False)
        return axes, values**2 / self.snapshots

    def compressed(self) -> "Task":
        """The same likelihood for independent snapshots, with at most n columns."""
        if self.Y.shape[1] <= len(self.Y):
            return self
        return replace(self, Y=narrow_root(self.Y))


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Factors with unit columns. Atom s is the product of the columns ``index[:, s]``."""

    factors: Sequence[Array]
    index: Array
    variances: Array
    noise_var: float
    doubts: Mapping[int, Array] = field(default_factory=dict)
    """For variational methods, by mode: ``E[AᴴA] − E[A]ᴴE[A]``, which the Gram matrices include."""

    @classmethod
    def empty(cls, factors: Sequence[Array], noise_var: float) -> "Dictionary":
        return cls(factors, np.zeros((len(factors), 0), int), np.zeros(0), noise_var)

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(factor.shape[1] for factor in self.factors)

    @property
    def size(self) -> int:
        return len(self.variances)

    @cached_property
    def places(self) -> Array:
        """Of the active atoms among all the columns of the product."""
        return np.ravel_multi_index(tuple(self.index), self.counts) if self.size else self.index[0]

    @cached_property
    def parts(self) -> list[Array]:
        """Each factor with one column per active atom."""
        return [factor[:, index] for factor, index in zip(self.factors, self.index, strict=True)]

    @cached_property
    def atoms(self) -> Array:
        return khatri_rao(self.parts, self.size)

    @cached_property
    def grams(self) -> list[Array]:
        whole = (adjoint(A) @ A + self.doubts.get(k, 0) for k, A in enumerate(self.factors))
        return [gram[index][:, index] for gram, index in zip(whole, self.index, strict=True)]

    def gram(self, *skipped: int) -> Array:
        """Inner products of the active atoms, leaving out some modes."""
        kept = (gram for k, gram in enumerate(self.grams) if k not in skipped)
        return math.prod(kept, start=np.ones((self.size, self.size)))

    def members(self, mode: int) -> Array:
        """1 where an atom (row) uses a column of this factor."""
        return np.eye(self.counts[mode])[self.index[mode]]

    def keeping(self, kept: Array) -> "Dictionary":
        return replace(self, index=self.index[:, kept], variances=self.variances[kept])

    def adding(self, index: Array, variances: Array) -> "Dictionary":
        index, variances = np.hstack([self.index, index]), np.append(self.variances, variances)
        return replace(self, index=index, variances=variances)

    def with_factor(self, mode: int, factor: Array) -> "Dictionary":
        return replace(self, factors=[*self.factors[:mode], factor, *self.factors[mode + 1 :]])

    def widened(self, mode: int, columns: Array) -> "Dictionary":
        return self.with_factor(mode, np.hstack([self.factors[mode], columns]))

    def padded(self, spare: Sequence[Array]) -> "Dictionary":
        """Filled up with columns of ``spare``, to as many as that has."""
        pairs = zip(self.factors, spare, strict=True)
        return replace(self, factors=[np.hstack([A, B[:, A.shape[1] :]]) for A, B in pairs])

    def compacted(self, modes: Sequence[int]) -> "Dictionary":
        """Without the columns of these modes that no atom uses."""
        factors, index = list(self.factors), self.index.copy()
        for k in modes:
            used, index[k] = np.unique(index[k], return_inverse=True)
            factors[k] = factors[k][:, used]
        return replace(self, factors=factors, index=index)

    def normalised(self) -> tuple["Dictionary", Array]:
        """The same law with unit columns, and the scale that each coefficient takes on."""
        scales = np.ones(self.size)
        lengths = [np.linalg.norm(factor, axis=0) for factor in self.factors]
        for length, index in zip(lengths, self.index, strict=True):
            length[length == 0] = 1
            scales = scales * length[index]
        factors = [factor / length for factor, length in zip(self.factors, lengths, strict=True)]
        doubts = {k: d / np.outer(lengths[k], lengths[k]) for k, d in self.doubts.items()}
        variances = self.variances * scales**2
        return replace(self, factors=factors, variances=variances, doubts=doubts), scales


def unit_columns(matrix: Array) -> Array:
    """A zero column stays zero."""
    lengths = np.sqrt(abs2(matrix).sum(axis=0))
    return matrix / np.where(lengths > 0, lengths, 1)


class Belief(NamedTuple):
    """About the active coefficients. ``mean`` and ``variance`` are (atom, snapshot)."""

    mean: Array
    variance: Array
    spread: Array
    """The covariance, summed over the snapshots."""
    lagged: Array | None = None
    """The covariance of each coefficient with its value one step earlier, summed likewise."""
    log_evidence: float | None = None
    absorbed: float | None = None
    """The summed variance of A x over the noise's, where ``spread`` does not give it."""
