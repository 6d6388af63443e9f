"""A Haar matrix that is drawn only in the directions in which it has been used.

The right singular vectors of A map the components of x to the modes of AᴴA. After t steps that
map is known on a subspace of dimension 2t, held as one orthonormal basis on each side. It sends a
vector outside the subspace to a fresh Gaussian one of the same length.

On each side a step acts as ``message = passed * input + offset``, and each side's message is the
other's input. That is linear in all but the lengths of the two new directions, so one small linear
system and one quadratic solve it, with no inner iteration.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...errors import ConvergenceError
from ...fields import Array

# A new direction shorter than this share of its message is rounding error.
_ROUNDING = 1e-10


@dataclass(frozen=True, eq=False)
class Action:
    """What a step does on one side. Vectors have the shape (coordinates, points)."""

    passed: Array
    """One number per point, with a weighted mean of zero."""
    offset: Array
    normal: Array
    """A Gaussian vector, which gives the input its new direction."""


class Rotation:
    """The map between weighted samples of components and of modes, for up to ``steps`` steps."""

    def __init__(self, components: tuple[int, Array], modes: tuple[int, Array], steps: int) -> None:
        """Each side is given by its number of coordinates and its weights."""
        self._sides = _Side(*components, steps), _Side(*modes, steps)

    def solve(self, on_components: Action, on_modes: Action) -> tuple[Array, Array]:
        """The inputs of both sides."""
        components, modes = self._sides
        forth, forth_fixed, forth_fresh = components.begin(on_components)
        back, back_fixed, _ = modes.begin(on_modes)
        # Rows: the fixed part, and the part per unit length of the components' new direction.
        sources = np.array([forth_fixed, forth_fresh])
        returned = sources @ back
        returned[0] += back_fixed
        received = np.linalg.solve(np.eye(len(back)) - back @ forth, returned.T).T

        inputs = received @ components.basis
        inputs[1] += components.fresh
        parts = components.new_parts(inputs)
        mode_inputs = np.vstack([(received @ forth + sources) @ modes.basis, modes.fresh])
        mode_parts = modes.new_parts(mode_inputs)
        mix = _lengths(parts @ parts.T, mode_parts @ mode_parts.T)

        components.extend(mix[:2] @ parts, modes)
        modes.extend(mix @ mode_parts, components)
        return components.unweighted(mix[:2] @ inputs), modes.unweighted(mix @ mode_inputs)


class _Side:
    """Vectors are stored flat and times the root of their weight: a mean is a dot product."""

    def __init__(self, coordinates: int, weights: Array, steps: int) -> None:
        self._roots, self._shape = np.sqrt(weights), (coordinates, len(weights))
        self._vectors = np.empty((2 * steps, coordinates * len(weights)))
        self._scaled = np.empty_like(self._vectors)
        self._size = 0

    @property
    def basis(self) -> Array:
        return self._vectors[: self._size]

    def begin(self, action: Action) -> tuple[Array, Array, Array]:
        """The message on the basis: per coordinate of the input, for none, and for ``fresh``."""
        self._passed = np.broadcast_to(action.passed, self._shape).ravel()
        self._offset = (action.offset * self._roots).ravel()
        # Most of a Gaussian vector is outside the basis, so one round is enough.
        fresh = self._outside((action.normal * self._roots).ravel())
        self.fresh = fresh / np.linalg.norm(fresh)
        # As a symmetric product this, the main cost, takes half the work.
        top = action.passed.max()
        scaled = np.multiply(self.basis, np.sqrt(top - self._passed), self._scaled[: self._size])
        per_coordinate = top * np.eye(self._size) - scaled @ scaled.T
        return per_coordinate, self.basis @ self._offset, self.basis @ (self._passed * self.fresh)

    def new_parts(self, inputs: Array) -> Array:
        """What is new in the messages for these inputs; only the first has the offset."""
        messages = self._passed * inputs
        messages[0] += self._offset
        self._negligible = _ROUNDING * np.linalg.norm(messages[0])
        parts = self._outside(messages)
        return parts - np.outer(parts @ self.fresh, self.fresh)

    def extend(self, new_part: Array, other: "_Side") -> None:
        """Record that the rotation takes ``new_part`` to the other side's fresh direction."""
        new_part = self._outside(new_part)
        length = np.linalg.norm(new_part)
        if length > self._negligible:
            for side, vector in (self, new_part / length), (other, other.fresh):
                side._vectors[side._size] = vector
                side._size += 1

    def unweighted(self, vector: Array) -> Array:
        return vector.reshape(self._shape) / self._roots

    def _outside(self, vectors: Array) -> Array:
        return vectors - (vectors @ self.basis.T) @ self.basis


def _lengths(components: Array, modes: Array) -> Array:
    """``(1, a, b)``, where b is the length of the components' new part and a that of the modes'.

    The arguments are the Gram matrices of the parts. The modes are integrated exactly, so the part
    that b multiplies is orthogonal to their others.
    """
    form = modes[:2, :2] + modes[2, 2] * components
    slack = 1 - form[1, 1]
    if not (slack > 0 and np.isfinite(form).all()):
        raise ConvergenceError("the sample is too small for the few components that carry weight")
    a = (form[0, 1] + math.sqrt(form[0, 1] ** 2 + slack * form[0, 0])) / slack
    mix = np.array([1, a])
    return np.array([1, a, math.sqrt(max(mix @ components @ mix, 0))])
