"""The exact posterior of one support, and the cost of every support that is one move away."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sbltheory.fields import Array, abs2, adjoint

from ..gram import GramRows

# Two columns this close to parallel differ by little more than rounding.
_PARALLEL = 1e-10


@dataclass(frozen=True, eq=False)
class SupportModel:
    """``y = B u + v``, where u is 0 off its support and ``N(0, noise_var / ridge)`` on it."""

    B: Array
    y: Array
    kappa: float
    energies: Array
    size_costs: Array
    """Minus the log prior of one support of each size; inf for sizes that are ruled out."""
    ridge: float
    noise_var: float | None
    """None takes the most likely value for each support."""
    gram: GramRows

    def cost(self, misfit: Array, log_det: Array, size: int) -> Array:
        """``−ln p(y, support)`` from ``yᴴ C⁻¹ y`` and ``ln det C``, C in units of the noise."""
        count = self.y.size
        if self.noise_var is None:
            fit = count * (1 + np.log(misfit * (np.pi / self.kappa / count)))
        else:
            fit = misfit / self.noise_var + count * np.log(self.noise_var * np.pi / self.kappa)
        return self.kappa * (fit + self.y.shape[1] * log_det) + self.size_costs[size]


class Support:
    """``mean`` and ``spread`` (variances in units of the noise) are those of ``indices``."""

    def __init__(self, model: SupportModel, indices: Array) -> None:
        self.model, self.indices, self.size = model, indices, len(indices)
        columns, self._gram = model.B[:, indices], model.gram[indices]
        factor = np.linalg.cholesky(self._gram[:, indices] + model.ridge * np.eye(self.size))
        self._whitener = np.linalg.inv(factor)
        self.spread = abs2(self._whitener).sum(axis=0)
        self.mean = adjoint(self._whitener) @ (self._whitener @ (adjoint(columns) @ model.y))
        self._residual = model.y - columns @ self.mean
        self._misfit = abs2(self._residual).sum() + model.ridge * abs2(self.mean).sum()
        self._log_det = np.log(abs2(factor.diagonal()) / model.ridge).sum()
        self.cost = float(model.cost(self._misfit, self._log_det, self.size))
        self.noise_var = model.noise_var or self._misfit / model.y.size

    @cached_property
    def _explained(self) -> Array:
        return self._whitener @ self._gram

    @cached_property
    def outside(self) -> tuple[Array, Array]:
        """``b_iᴴ C⁻¹ y`` and ``b_iᴴ C⁻¹ b_i + ridge``; if added, i has their ratio as its mean."""
        model = self.model
        left_over = np.maximum(model.energies - abs2(self._explained).sum(axis=0), 0)
        return adjoint(adjoint(self._residual) @ model.B), left_over + model.ridge

    @cached_property
    def _without_each(self) -> tuple[Array, Array]:
        misfit = self._misfit + abs2(self.mean).sum(axis=1) / self.spread
        return misfit, self._log_det + np.log(self.model.ridge * self.spread)

    def _costs_of_adding(
        self, misfit: Array, log_det: Array, match: Array, precision: Array, size: int
    ) -> Array:
        # Rounding must not turn a perfect fit into a negative misfit.
        left = np.maximum(misfit - match / precision, np.finfo(float).eps * misfit)
        costs = self.model.cost(left, log_det + np.log(precision / self.model.ridge), size)
        costs[..., self.indices] = np.inf
        return costs

    @cached_property
    def flip_costs(self) -> Array:
        """After adding or dropping each component, (m,)."""
        match, precision = self.outside
        costs = self._costs_of_adding(
            self._misfit, self._log_det, abs2(match).sum(axis=1), precision, self.size + 1
        )
        costs[self.indices] = self.model.cost(*self._without_each, self.size - 1)
        return costs

    @cached_property
    def swap_costs(self) -> Array:
        """After replacing each member by each component, (size, m)."""
        match, precision = self.outside
        weights = adjoint(self._whitener) @ self._explained
        shifts, overlap = self.mean / self.spread[:, None], abs2(weights)
        matches = abs2(match).sum(axis=1) + overlap * abs2(shifts).sum(axis=1, keepdims=True)
        matches += 2 * (weights * (shifts.conj() @ match.T)).real
        misfit, log_det = self._without_each
        precisions = precision + overlap / self.spread[:, None]
        return self._costs_of_adding(
            misfit[:, None], log_det[:, None], matches, precisions, self.size
        )

    def best_pair(self, pool: Array) -> Array:
        """The two components of ``pool`` that together lower the misfit most."""
        pool = np.setdiff1d(pool, self.indices)
        match, precision = (values[pool] for values in self.outside)
        columns, explained = self.model.B[:, pool], self._explained[:, pool]
        overlaps = adjoint(columns) @ columns - adjoint(explained) @ explained
        alone, products = (
            np.outer(abs2(match).sum(axis=1), precision),
            np.outer(precision, precision),
        )
        together = alone + alone.T - 2 * (overlaps * (match.conj() @ match.T)).real
        gains = together / np.maximum(products - abs2(overlaps), _PARALLEL * products)
        np.fill_diagonal(gains, -np.inf)
        return pool[list(divmod(int(gains.argmax()), len(pool)))]

    @property
    def move_costs(self) -> Array:
        """The flips, then the swaps."""
        return np.concatenate([self.flip_costs, self.swap_costs.ravel()])

    def shrink(self) -> None:
        """Free what only ``move_costs`` needed, so that a walk can remember many supports."""
        del self.swap_costs, self._explained, self._gram, self._whitener

    def after(self, move: int) -> Array:
        """The indices after that entry of ``move_costs``."""
        member, component = divmod(move, len(self.flip_costs))
        indices = np.delete(self.indices, member - 1) if member else self.indices
        others = indices[indices != component]
        return others if len(others) < len(indices) else np.sort(np.append(indices, component))
