"""The unknown entries of the factors, and the derivatives of the active atoms in them."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from .. import checks
from ..bounds.outer_products import TOLERANCE
from ..bounds.setting import Setting
from ..fields import Array, abs2, normal
from ..matrices import KroneckerProduct
from ..model import Model
from ..numerics.tensors import khatri_rao

# A first entry below this share of its column's largest cannot fix the column's scale.
_NEGLIGIBLE = 1e-6


class Layout:
    """A model, and which of its parts are unknown.

    Entries are ordered by factor, row and column; for complex data, each factor's real parts come
    before its imaginary parts.
    """

    def __init__(
        self, model: Model, unknown: Any, scale: str, seed: int, tolerance: float | None = None
    ) -> None:
        self.tolerance = TOLERANCE if tolerance is None else checks.number("tolerance", tolerance)
        if not 0 < self.tolerance < 0.1:
            raise ValueError(f"tolerance must be above 0 and below 0.1, got {tolerance:g}")
        self.rng = np.random.default_rng(checks.seed(seed))
        self.setting, self.model, self.seed = Setting.of(model, seed), model, seed
        if not isinstance(model.matrix, KroneckerProduct):
            raise ValueError(
                f"only a matrices.KroneckerProduct has factors, and this matrix is {model.matrix!r}"
                "; KroneckerProduct([A]) makes one matrix its own factor"
            )
        self.matrix, self.factors = model.matrix, model.matrix.factors
        self.holds_scale = checks.choice("scale", scale, ["first-row", "free"]) == "first-row"
        single = [f"factors[{k}]" for k in range(len(self.factors))]
        options = ["factors", *single, "variances", "noise_var", "x"]
        names = np.ravel(np.array(unknown, object))
        self.unknown = {checks.choice("unknown", name, options) for name in names}
        self.modes = [k for k, name in enumerate(single) if self.unknown & {name, "factors"}]
        if not self.modes:
            raise ValueError(f'unknown must name "factors" or one of {", ".join(single)}')
        self.is_conditional = "x" in self.unknown
        if self.is_conditional and self.unknown & {"variances", "noise_var"}:
            raise ValueError('with "x" unknown, the factors are the only other parameters')
        for k, factor in enumerate(self.factors):
            if not factor.any(axis=0).all():
                raise ValueError(f"factors[{k}] has a zero column; remove it")
        self.units = (1, 1j) if model.field == "complex" else (1,)

    @cached_property
    def variances(self) -> Array:
        """As a tensor."""
        return np.broadcast_to(self.setting.variances, self.model.m).reshape(self.matrix.columns)

    def signal(self, x: Any) -> Array:
        """The given coefficients as (m, snapshots), or else a draw of them."""
        model = self.model
        if x is None:
            shape = (model.m, model.snapshots)
            checks.dense_size("x", shape)
            return np.sqrt(self.variances).reshape(-1, 1) * normal(self.rng, shape, model.field)
        values = checks.array("x", x, [1, 2], real=model.field == "real")
        if len(values) != model.m or not values.any():
            raise ValueError(f"x must have {model.m} rows and not be all zero, got {values.shape}")
        return values.reshape(model.m, -1)

    def anchors(self, mode: int) -> Array:
        """For each column, the row of the entry that fixes its scale."""
        sizes = abs2(self.factors[mode])
        return np.where(sizes[0] > _NEGLIGIBLE**2 * sizes.max(axis=0), 0, sizes.argmax(axis=0))

    def entries(self) -> tuple[list[str], Array, Array]:
        """The names and values of the real parameters, and which are held to fix the scale."""
        names, values, held = [], [], []
        for k in self.modes:
            factor = self.factors[k]
            is_anchor = np.arange(len(factor))[:, None] == self.anchors(k)
            for unit, part in zip(self.units, ["real", "imag"], strict=False):
                suffix = f".{part}" if len(self.units) > 1 else ""
                names += [f"factors[{k}][{n},{i}]{suffix}" for n, i in np.ndindex(factor.shape)]
                values.append((factor / unit).real.ravel())
                held.append(is_anchor.ravel() & self.holds_scale)
        return names, np.concatenate(values), np.concatenate(held)

    def derivatives(self, active: Array, weights: Array) -> Iterator[Array]:
        """For each parameter, ``∂A[:, active] @ weights`` where the noise is white."""
        index = np.unravel_index(active, self.matrix.columns)
        for k in self.modes:
            n, m = self.factors[k].shape
            for unit, row, column in ((u, *e) for u in self.units for e in np.ndindex(n, m)):
                users = np.flatnonzero(index[k] == column)
                parts = [A[:, i[users]] for A, i in zip(self.factors, index, strict=True)]
                parts[k] = unit * np.outer(np.arange(n) == row, np.ones(len(users)))
                yield self.model.noise_shape.whiten(khatri_rao(parts, len(users))) @ weights[users]
