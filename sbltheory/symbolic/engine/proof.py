"""The steps of a derivation, each checked as it is written down."""

import re
import textwrap
from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import sympy
from numpy.typing import ArrayLike

from ...fields import Array, Field
from .gaussian import Gaussians
from .notation import compute, to_latex, to_text
from .ratio import Ratio
from .unknowns import Shape, inv

Kind = Literal["given", "assumed", "proved", "refuted"]
_LONGEST_SHOWN = 6  # terms of a difference
_MARKUP, _BACKSLASHED = re.compile(r"[*_\[\]]"), r"\\\g<0>"


class ProofError(ArithmeticError):
    """A difference that should vanish does not, or the reverse."""


@dataclass(frozen=True)
class Step:
    """A sentence and an equation. An ``"assumed"`` step is a limit, which algebra cannot check."""

    kind: Kind
    sentence: str
    text: str
    latex: str

    @property
    def caption(self) -> str:
        mark = "form refuted" if self.kind == "refuted" else self.kind
        return self.sentence if self.kind == "given" else f"{self.sentence} [{mark}]"


class Proof:
    """A derivation: its ``steps``, and the ``results`` that were derived, by name."""

    def __init__(self, field: Field, **shapes: Shape) -> None:
        self.title, self.field = "Derivation", field
        self.algebra = algebra = Gaussians(field, shapes)
        self.steps: list[Step] = []
        self.results: dict[str, Any] = {}
        self.refuted: dict[str, Any] = {}
        self._names = algebra.arrays | {
            "kappa": algebra.kappa,
            "adjoint": algebra.adjoint,
            "abs2": lambda z: np.sum(z * algebra.conj(z)),
            "Re": lambda z: (z + algebra.conj(z)) / 2,
            "diag": np.diag,
            "outer": lambda z: np.outer(z, algebra.conj(z)),
            "inv": inv,
            "sum": np.sum,
            "tr": np.trace,
            "I": np.eye(2, dtype=object),
        }

    def symbols(self, names: str) -> list[Any]:
        return [self._names[name] for name in names.split()]

    def compute(self, formula: str) -> Any:
        return compute(formula, self._names)

    def bind(self, **values: Any) -> None:
        """Name values that a sentence explains, for use in formulas."""
        self._names |= values

    def let(self, sentence: str, *, kind: Kind = "given", **formulas: str) -> Any:
        """Define names in order, and return the last value."""
        for name, formula in formulas.items():
            value = self._names[name] = self.compute(formula)
        self._write(kind, sentence, formulas)
        return value

    def prove(self, sentence: str, name: str, derived: Any, formula: str) -> None:
        """Show that a derived value equals a closed form, and keep it as a result."""
        if difference := self._difference(derived, formula):
            raise ProofError(
                f"{name} is not {to_text(formula)}: {len(difference.numerator)} terms remain"
            )
        self.results[name] = self._names[name] = derived
        self._write("proved", sentence, {name: formula})

    def refute(self, sentence: str, name: str, formula: str) -> None:
        """Show that a result differs from a wrong form."""
        difference = self._difference(self.results[name], formula)
        if not difference:
            raise ProofError(f"{name} does equal {to_text(formula)}")
        self.refuted[name] = self.compute(formula)
        if len(difference.numerator) + sum(map(len, difference.factors)) <= _LONGEST_SHOWN:
            sentence += f" The difference is {to_text(str(difference.reduced().as_expr()))}."
        else:
            sentence += f" The difference keeps {len(difference.numerator)} terms."
        self._write("refuted", sentence, {name: formula})

    def _difference(self, derived: Any, formula: str) -> Ratio | None:
        """The first entry of the difference that is not zero."""
        stated = self.compute(formula)
        if np.shape(stated) != np.shape(derived):
            raise ProofError(f"{formula} has shape {np.shape(stated)}, not {np.shape(derived)}")
        return next(filter(None, np.ravel(derived - stated)), None)

    def _write(self, kind: Kind, sentence: str, formulas: dict[str, str]) -> None:
        plain, typeset = ("!=", r"\neq") if kind == "refuted" else ("=", "=")
        text = ",   ".join(f"{name} {plain} {to_text(f)}" for name, f in formulas.items())
        latex = r",\quad ".join(
            f"{to_latex(n)} {typeset} {to_latex(f)}" for n, f in formulas.items()
        )
        self.steps.append(Step(kind, sentence, text, latex))

    def _result(self, name: str, wrong: bool) -> Any:
        results = self.refuted if wrong else self.results
        if name not in results:
            kind = "wrong form" if wrong else "result"
            raise ValueError(f"no {kind} is named {name!r}; they are {', '.join(results)}")
        return results[name]

    def expression(self, name: str, *, wrong: bool = False) -> Any:
        """A result as a SymPy expression or matrix. ``Abar_12`` is the conjugate of ``A_12``."""
        entries = np.frompyfunc(Ratio.as_expr, 1, 1)(self._result(name, wrong))
        return sympy.Matrix(entries.tolist()) if np.ndim(entries) else entries

    def evaluate(self, name: str, /, *, wrong: bool = False, **values: ArrayLike) -> Array:
        """A result, or its refuted form, in double precision at given values of the symbols."""
        result, point = self._result(name, wrong), self.algebra.point(values)
        try:
            numbers = np.reshape([x.evaluate(point) for x in np.ravel(result)], np.shape(result))
        except (ZeroDivisionError, OverflowError):
            raise ValueError(f"{name} divides by zero or overflows at these values") from None
        if np.isnan(numbers).any():
            missing = ", ".join(symbol for symbol in self.algebra.shapes if symbol not in values)
            raise ValueError(f"{name} overflows or needs more values; not given: {missing}")
        return numbers if self.field == "complex" else numbers.real[()]

    @property
    def conventions(self) -> str:
        data = "circular complex, so κ = 1" if self.field == "complex" else "real, so κ = 1/2"
        return f"The data are {data}. A Gaussian has the log-density −κ (ln det C + eᴴ C⁻¹ e)."

    def __repr__(self) -> str:
        lines = [self.title, self.conventions]
        for number, step in enumerate(self.steps, 1):
            caption = textwrap.fill(f"{number:2}. {step.caption}", 92, subsequent_indent="    ")
            lines += ["", caption, f"      {step.text}"]
        counts = Counter(step.kind for step in self.steps if step.kind != "given")
        return "\n".join([*lines, "", ", ".join(f"{n} {kind}" for kind, n in counts.items())])

    def _repr_markdown_(self) -> str:
        items = [
            f"{number}. {_MARKUP.sub(_BACKSLASHED, step.caption)}\n\n    $$ {step.latex} $$"
            for number, step in enumerate(self.steps, 1)
        ]
        return "\n\n".join([f"**{self.title}.** {self.conventions}", *items])

    def latex(self) -> str:
        """A fragment for any LaTeX document; it needs no package."""
        items = [f"\\item {_escape(step.caption)}\n\\[ {step.latex} \\]" for step in self.steps]
        heading = rf"\paragraph{{{_escape(self.title)}.}} {_escape(self.conventions)}"
        return "\n".join([heading, r"\begin{enumerate}", *items, r"\end{enumerate}"])


_SIGNS = {"κ": r"\kappa", "θ": r"\theta", "τ": r"\tau", "μ": r"\mu", "ω": r"\omega"}
_SIGNS |= {"Σ": r"\Sigma", "−": "-", "ᴴ": "^H", "⁻¹": "^{-1}"}


def _escape(sentence: str) -> str:
    sentence = sentence.replace("_", r"\_").replace("^", r"\^{}")
    return re.sub("|".join(_SIGNS), lambda match: f"${_SIGNS[match[0]]}$", sentence)
