"""The named parameters of a dynamic model, and the changes of them that the data cannot show."""

from functools import cached_property
from typing import Any

import numpy as np

from ... import checks
from ...dynamic.model import DynamicModel
from ...errors import AssumptionError
from ...fields import Array, abs2, normal
from .. import outer_products
from ..factor import SAFETY, Form, nonzero, norms
from ..setting import Setting
from .formulas import lag_slopes

# Correlations that agree to this many decimals are one.
_DECIMALS = 12
_CHUNK_ENTRIES = 1_000_000


class Parameters:
    """A model with its matrices and support drawn.

    The formulas use the active components alone, kind by kind; ``jacobian`` leads from those
    parameters to the named ones.
    """

    def __init__(
        self, model: DynamicModel, steps: int | None, seed: int, *, innovation: bool, shared: bool
    ) -> None:
        f, m = model.correlation, model.m
        if model.autocorrelation or abs(f).max() > 1 - 1e-15:
            raise AssumptionError(
                "the information on the dynamics is for AR(1) processes with correlations below 1 "
                "in magnitude; bounds.gaussian_information takes any covariance"
            )
        if shared and (f != f[0]).any():
            raise ValueError("shared_correlation needs a model with one correlation for all")
        self.model, self.steps, self.seed = model, model.check_steps(steps), seed
        self.setting = Setting.of(model.static, seed)
        variances = np.broadcast_to(self.setting.variances, m)
        self.active = np.flatnonzero(variances)
        if not self.active.size:
            raise ValueError(f"the support drawn with seed {seed} is empty; give another seed")
        self.f, self.p = f[self.active], variances[self.active]
        self.kinds = 3 if model.field == "complex" else 2
        self.notes = [n for n in self.setting.notes if not (model.steps and "matrix" in n)]
        if len(self.active) < m:
            self.notes.append(
                f"Zero variances ({m - len(self.active)}) are held known: on the boundary no "
                "bound applies."
            )

        count = 1 if shared else m
        power, share = ("innovation_var", 1 - abs2(f)) if innovation else ("variances", np.ones(m))
        parts = {"": f.real} if self.kinds == 2 else {".real": f.real, ".imag": f.imag}
        self.names = [f"{power}[{i}]" for i in range(m)] + ["noise_var"]
        self.names += [f"correlation[{i}]{part}" for part in parts for i in range(count)]
        correlations = [part[:count] for part in parts.values()]
        self.values = np.concatenate([variances * share, [model.noise_var], *correlations])
        self.is_held = np.append(variances == 0, np.zeros(len(self.names) - m, bool))

        k, active = len(self.active), self.active
        checks.dense_size("the information", (len(self.names),) * 2)
        self.jacobian = np.zeros((self.kinds * k + 1, len(self.names)))
        self.jacobian[np.arange(k), active], self.jacobian[-1, m] = 1 / share[active], 1
        for kind, part in enumerate(parts.values()):
            places = m + 1 + kind * count + active % count
            self.jacobian[(kind + 1) * k + np.arange(k), places] = 1
            if innovation:
                self.jacobian[np.arange(k), places] = 2 * self.p * (part / share)[active]

    def matrices(self, steps: int) -> Array:
        """The active columns: 2-D if they are constant."""
        if self.model.is_constant:
            return self.setting.given[:, self.active]
        return self.model.sample_matrices(np.random.default_rng(self.seed), steps)[..., self.active]

    @cached_property
    def groups(self) -> list[Array]:
        """The active components, by equal correlation."""
        label = np.unique(self.f.round(_DECIMALS), return_inverse=True)[1]
        return [np.flatnonzero(label == group) for group in range(label.max() + 1)]

    def structure(self, tolerance: float) -> Form:
        """A form on the named parameters whose null space leaves every covariance of y as it is."""
        if self.model.is_constant and (self.steps is None or self.steps > 2 * len(self.groups)):
            root = self._by_groups(tolerance)
        else:
            # Enough steps of a family for every product of two columns to show.
            root = self._by_lags(self.steps or 8 + 8 * len(self.f) // self.model.n, tolerance)
        return Form(root @ self.jacobian, True, tolerance / SAFETY)

    def endless_gram(self) -> Form:
        """For a constant matrix, the products of the parameters' effects on all lags.

        Unlike :meth:`structure` it feels how close two correlations are, but may lose the rank.
        """
        A, f, p = self.matrices(1), self.f, self.p
        z = np.outer(f, f.conj())
        across, within = (
            np.outer(p, f.conj()) / (1 - z) ** 2,
            np.outer(p, p) * (1 + z) / (1 - z) ** 3,
        )
        turns = [1, 1j][: self.kinds - 1]
        sums = np.block(
            [
                [(1 + z) / (1 - z), *(2 * (b * across).T for b in turns)],
                *([2 * a * across, *(2 * a * np.conj(b) * within for b in turns)] for a in turns),
            ]
        ).real
        static = outer_products.gram(A, np.ones(len(A)))
        gram = np.pad(sums * np.tile(static[:-1, :-1], (self.kinds,) * 2), (0, 1))
        places = np.append(np.arange(len(f)), -1)
        gram[-1, places] = gram[places, -1] = static[-1]
        return Form(self.jacobian.T @ gram @ self.jacobian)

    def _by_groups(self, tolerance: float) -> Array:
        """The sequences fᵏ and k fᵏ⁻¹ of distinct poles are independent, so groups do not mix."""
        A, k = self.matrices(1), len(self.f)
        root = np.zeros((self.kinds * k + 1,) * 2)
        root[-1, -1] = np.sqrt(len(A))
        for group in self.groups:
            is_white = not self.f[group[0]].round(_DECIMALS)
            form = outer_products.structure(A[:, group], is_white, tolerance)
            upper: Any = (
                np.linalg.qr(form.values, mode="r")
                if form.is_root
                else np.linalg.cholesky(form.values).T
            )
            places = np.append(group, -1) if is_white else group
            root[places] = 0
            root[np.ix_(places[: len(upper)], places)] = upper
            for kind in range(1, self.kinds):
                rows, columns = kind * k + group[: len(upper)], kind * k + group
                root[np.ix_(rows, columns)] = upper[: len(group), : len(group)] * self.p[group]
        return root

    def _by_lags(self, steps: int, tolerance: float) -> Array:
        """Random readings ``Σ_t gᴴ Cov(y_{t+k}, y_t) h``, lag by lag until nothing is missing."""
        n, k, rng = self.model.n, len(self.f), np.random.default_rng(0)
        # A family repeats itself in law, so a short record shows all that a long one does.
        steps = steps if self.model.steps else min(steps, 8 + 8 * k)
        A = np.broadcast_to(self.matrices(steps), (steps, n, k))
        root: Any = np.zeros((0, self.kinds * k + 1))
        # Later lags are lost to rounding beside the earlier ones.
        reach, work = 3 + 80 / -np.log(max(abs(self.f).max(), 1e-300)), 0.0
        for lag in range(int(min(steps, reach))):
            rows = np.zeros((2 * k + 8, root.shape[1]), complex)
            effects = np.zeros((len(rows), k), complex)
            work += 4.0 * (steps - lag) * len(rows) * n * (k + 200) + 8.0 * len(rows) ** 3
            checks.work(f"the verdict on {steps:,} steps of {k:,} components", work, "give fewer")
            chunks = 1 + (steps - lag) * len(rows) * (n + k) // _CHUNK_ENTRIES
            for t in np.array_split(np.arange(steps - lag), min(chunks, steps - lag)):
                g, h = normal(rng, (2, len(t), len(rows), n), self.model.field)
                effects += ((g @ A[t + lag]) * (h @ A[t]).conj()).sum(axis=0)
                rows[:, -1] += 0 if lag else np.sum(g * h.conj(), axis=(0, 2))
            slopes = lag_slopes(self.f, self.p, np.array([lag]), self.kinds)[..., 0]
            rows[:, :-1] = np.tile(effects, self.kinds) * slopes.ravel()
            root = np.linalg.qr(np.vstack([root, rows.real, rows.imag]), mode="r")
            if lag >= 2 and not lag & (lag - 1) and len(root) == root.shape[1]:
                levels = np.linalg.svd(root / nonzero(norms(root.T)), compute_uv=False)
                if levels[-1] > max(1e-4, 100 * tolerance):
                    break
        return root
