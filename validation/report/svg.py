"""Figures and formulas as SVG text that is the same on every run."""

import io
import warnings
from contextlib import AbstractContextManager

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import MathTextParser


def plain_style(settings: dict[str, object]) -> AbstractContextManager[None]:
    """Matplotlib's defaults with ``settings``, whatever the user has configured."""
    return matplotlib.style.context(["default", {"svg.hashsalt": "report", **settings}])


def to_svg(figure: Figure) -> str:
    buffer = io.StringIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()


def draw_formula(latex: str) -> str | None:
    """One line of LaTeX as outlines, which need no font; None if matplotlib cannot read it."""
    # Matplotlib sets \frac at the small size meant for running text.
    text = "$" + " ".join(latex.split()).replace(r"\frac", r"\dfrac") + "$"
    with plain_style({"mathtext.fontset": "cm", "savefig.transparent": True}):
        font = FontProperties(size=13)
        try:
            width, height, depth, *_ = MathTextParser("path").parse(text, dpi=72, prop=font)
        except ValueError:
            warnings.warn(f"cannot draw the formula {latex!r}; it is shown as typed", stacklevel=2)
            return None
        padding = 2
        width, height = width + 2 * padding, height + 2 * padding
        figure = Figure(figsize=(width / 72, height / 72))
        figure.text(padding / width, (depth + padding) / height, text, fontproperties=font)
        return to_svg(figure)
