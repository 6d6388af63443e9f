"""What the symbolic claims share: both fields, fixed points of evaluation, and the steps shown."""

from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from sbltheory.fields import Array, Field

from ..claim import Claim, Control

if TYPE_CHECKING:
    from sbltheory.symbolic import Proof

Values = dict[str, Any]
# Evaluates a derived result by name, at given values of the symbols.
Formula = Callable[..., Array]

_FIELDS: tuple[Field, ...] = ("real", "complex")


def numbers(field: Field, seed: int, *shape: int) -> Array:
    """Fixed values with no structure, at which different formulas differ."""
    real, imaginary = np.random.default_rng(seed).standard_normal((2, *shape))
    return real if field == "real" else (real + 1j * imaginary) / np.sqrt(2)


@cache
def _proof(name: str, field: Field) -> "Proof":
    from sbltheory.symbolic import derive

    return derive(name, field=field)


def _steps(name: str) -> list[tuple[str, str]]:
    proof = _proof(name, "complex")
    opening = f"{proof.conventions} The same steps hold for real data, with κ = 1/2."
    return [(opening, ""), *((step.caption, step.latex) for step in proof.steps)]


def _in_both_fields(values: Callable[[Field], Values]) -> Values:
    """Quantities that can be complex are lists of arrays, and are compared part by part."""
    return {
        f"{quantity}, {field}": np.ravel(np.array(value, complex)).view(float)
        if field == "complex" and isinstance(value, list)
        else np.ravel(np.real(value))
        for field in _FIELDS
        for quantity, value in values(field).items()
    }


def derived_claim(
    name: str,
    *,
    derived: Callable[[Formula, Field], Values],
    library: Callable[[Field], Values],
    control: str,
    experiment: str,
    **description: Any,
) -> Claim:
    """The claim that ``library`` gives what ``derived`` computes from the derivation's results.

    The control is the same computation, with the refuted form in place of its result.
    """

    def theory(wrong: bool = False) -> Values:
        def values(field: Field) -> Values:
            proof = _proof(name, field)

            def formula(result: str, /, **point: Any) -> Array:
                return proof.evaluate(result, wrong=wrong and result in proof.refuted, **point)

            return derived(formula, field)

        return _in_both_fields(values)

    def wrong_theory() -> Values:
        right, wrong = theory(), theory(wrong=True)
        return {key: value for key, value in wrong.items() if (value != right[key]).any()}

    return Claim(
        name=f"derived-{name}",
        basis="proved",
        theory=theory,
        simulation=partial(_in_both_fields, library),
        control=Control(control, wrong_theory),
        steps=partial(_steps, name),
        experiment="The theory is the derived expression, evaluated for real and for complex data. "
        + experiment,
        **description,
    )
