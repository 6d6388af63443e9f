"""What a posterior that is factored over blocks reports, against what is so."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import checks
from ..errors import AssumptionError, ConvergenceError
from ..fields import KAPPA, Array, Field, adjoint
from ..model import Model, choose_field
from .factor import nonzero
from .fisher import Information
from .precision import EPS, vouch
from .signal import posterior_precision

_MOST_SWEEPS = 5000


@dataclass(frozen=True, eq=False, repr=False)
class Factored:
    """One entry per block in ``blocks``, ``reported``, ``actual`` and ``inflation``."""

    blocks: list[list[int]]
    reported: list[Array]
    """The covariance that the method reports."""
    actual: list[Array]
    """The covariance of its error, which is the exact posterior's: the means are right."""
    inflation: Array
    """The largest ratio of actual to reported variance over directions in the block."""
    kl: float
    """From the mean-field posterior on these blocks to the exact one, in nats."""
    method: str
    field: Field

    def _diagonal(self, matrices: list[Array]) -> Array:
        values = np.concatenate([matrix.diagonal().real for matrix in matrices])
        return values[np.argsort(np.concatenate(self.blocks))]

    @property
    def reported_variances(self) -> Array:
        """One per parameter, in their own order."""
        return self._diagonal(self.reported)

    @property
    def actual_variances(self) -> Array:
        """One per parameter, in their own order."""
        return self._diagonal(self.actual)

    def __repr__(self) -> str:
        return (
            f"{self.method} on {len(self.blocks)} blocks of at most {max(map(len, self.blocks))}: "
            f"inflation up to {self.inflation.max():.4g}, mean-field KL {self.kl:.4g}; {self.field}"
        )


class Precision:
    """A posterior's precision scaled to a unit diagonal, with its inverse."""

    def __init__(self, source: Any, field: Field | None, seed: int) -> None:
        from scipy.linalg import cho_solve

        self.information = source if isinstance(source, Information) else None
        if isinstance(source, Model):
            source, own_field = posterior_precision(source, seed)
            field = field or own_field
        elif self.information:
            if source.is_known.any() or len(source.constraints):
                raise AssumptionError("known or constrained parameters have no joint density")
            source = source.matrix.astype(float)
        matrix = checks.array("precision", source, [2])
        if matrix.shape[0] != matrix.shape[1]:
            raise ValueError(f"precision must be square, got shape {matrix.shape}")
        self.field = choose_field(field, precision=np.iscomplexobj(matrix))
        self.scale = np.sqrt(nonzero(matrix.diagonal().real))
        self.matrix = matrix / np.outer(self.scale, self.scale)
        if abs(self.matrix - adjoint(self.matrix)).max() > 1e-6:
            raise ValueError("precision must be symmetric (Hermitian if complex)")
        try:
            lower = np.linalg.cholesky(self.matrix)
        except np.linalg.LinAlgError:
            raise ValueError(
                "precision must be positive definite; identify explains why not"
            ) from None
        self.log_det = 2 * float(np.log(lower.diagonal().real).sum())
        self.inverse: Array = cho_solve((lower, True), np.eye(len(lower)))
        error = 4 * EPS * np.linalg.norm(self.inverse)
        vouch(float(error), "the actual covariance", "the precision is nearly singular")

    def inflation(self, block: Any, reported_precision: Array | None = None) -> float:
        """The largest ratio of actual to reported variance; by default mean field reports."""
        index = np.ix_(block, block)
        own = self.matrix[index] if reported_precision is None else reported_precision
        lower = np.linalg.cholesky(own)
        return float(np.linalg.eigvalsh(adjoint(lower) @ self.inverse[index] @ lower)[-1])

    def factored(self, blocks: list[list[int]], method: str) -> Factored:
        """Compare one method on one partition with the exact posterior."""
        indices = [np.ix_(block, block) for block in blocks]
        own = [self.matrix[index] for index in indices]
        believed = own if method == "mean-field" else _propagate(self.matrix, blocks)
        units = [np.outer(self.scale[block], self.scale[block]) for block in blocks]
        gap = sum(np.linalg.slogdet(part)[1] for part in own) - self.log_det
        return Factored(
            blocks=blocks,
            reported=[np.linalg.inv(x) / unit for x, unit in zip(believed, units, strict=True)],
            actual=[self.inverse[index] / unit for index, unit in zip(indices, units, strict=True)],
            inflation=np.array(list(map(self.inflation, blocks, believed))),
            kl=KAPPA[self.field] * max(float(gap), 0.0),
            method=method,
            field=self.field,
        )


def factored(
    precision: Any,
    blocks: Iterable[Any] | None = None,
    method: str = "mean-field",
    *,
    field: Field | None = None,
    seed: int = 0,
) -> Factored:
    """The reported and the actual covariance when a Gaussian posterior is split into blocks.

    Parameters
    ----------
    precision
        The posterior's precision matrix, an :class:`Information`, or a model, for its x.
    blocks
        Lists of indices, or of names for an ``Information``. Parameters that are in none are
        blocks of their own.
    method
        ``"mean-field"``, or ``"bp"`` for belief propagation between pairs of blocks.

    Examples
    --------
    >>> result = factored([[1, 0.9], [0.9, 1]])
    >>> result.reported_variances, result.actual_variances.round(2)
    (array([1., 1.]), array([5.26, 5.26]))
    """
    method = checks.choice("method", method, ("mean-field", "bp"))
    posterior = Precision(precision, field, seed)
    count = len(posterior.matrix)

    def places(block: Any) -> list[int]:
        if posterior.information:
            return list(posterior.information.indices(block).tolist())
        return list(np.atleast_1d(checks.counts("blocks", block, [0, 1], least=0)).tolist())

    chosen = [places(block) for block in (() if blocks is None else blocks)]
    used = [index for block in chosen for index in block]
    if len(set(used)) < len(used) or max(used, default=0) >= count or not all(chosen):
        raise ValueError(f"blocks must not be empty or overlap, and hold indices below {count}")
    rest = sorted(set(range(count)) - set(used))
    return posterior.factored([*chosen, *([index] for index in rest)], method)


def _propagate(matrix: Array, blocks: list[list[int]]) -> list[Array]:
    """The precisions at Gaussian BP's fixed point, with blocks padded to one size."""
    count, size = len(blocks), max(map(len, blocks))
    checks.dense_size("the messages", (4, count * size, count * size))
    index = np.array([block + [-1] * (size - len(block)) for block in blocks])
    links = np.pad(matrix, (0, 1))[index[:, None, :, None], index[None, :, None, :]]
    every = np.arange(count)
    own = links[every, every] + (index < 0)[:, None] * np.eye(size)
    links[every, every] = 0
    back = links.swapaxes(0, 1)
    # messages[a, b] is what block b takes from the precision of block a.
    messages, beliefs = np.zeros_like(links), own
    for _ in range(_MOST_SWEEPS):
        cavities = beliefs[None] + messages.swapaxes(0, 1)
        messages = links * back / cavities if size == 1 else links @ np.linalg.solve(cavities, back)
        beliefs, before = own - messages.sum(axis=1), beliefs
        least = np.linalg.eigvalsh(beliefs)[:, 0]
        if not (least > 0).all():
            break
        if (abs(beliefs - before).max(axis=(1, 2)) <= np.maximum(1e-13 * least, 4 * EPS)).all():
            return [x[: len(block), : len(block)] for x, block in zip(beliefs, blocks, strict=True)]
    raise ConvergenceError(
        "belief propagation between these blocks has no stable variances; merge blocks, or see "
        "equivalents.bp_variances for BP on the measurement graph"
    )
