"""One figure per claim: a panel for each quantity, and one for the rates."""

import textwrap
import warnings

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from ..claims import ClaimResult
from ..claims.statistics import Array, Comparison, Rate
from .svg import plain_style, to_svg

_THEORY, _SIMULATION, _CONTROL = "#0072b2", "#111111", "#d55e00"
_RATE_COLOURS = ("#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_COLUMNS = 3
_THEORY_NAMES = {"equal": "theory", "at least": "lower bound", "at most": "upper bound"}
STYLE: dict[str, object] = {
    "svg.fonttype": "none",
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "text.parse_math": False,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 5),
    "lines.markersize": 3.5,
    "legend.frameon": False,
}


def draw_claim(result: ClaimResult) -> str | None:
    """The claim's figure as SVG text, or None if it has no evidence."""
    evidence = result.evidence
    quantities = list(dict.fromkeys(c.quantity for c in evidence.comparisons))
    if not quantities:
        return None
    panels = len(quantities) + bool(evidence.rates)
    columns = 2 if panels == 4 else min(panels, _COLUMNS)
    rows = -(-panels // columns)
    width, height = min(4.4 * columns, 9.6), 2.9 * rows + 0.35
    with plain_style(STYLE), warnings.catch_warnings():
        # The browser sets the text, in fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=(width, height))
        # Fixed margins: a layout engine would draw everything twice.
        margins = (0.7 / width, 0.5 / height, 1 - 0.15 / width, 1 - 0.75 / height)
        figure.subplots_adjust(*margins, wspace=0.3, hspace=0.5)
        axes = [figure.add_subplot(rows, columns, k + 1) for k in range(panels)]
        for panel, quantity in zip(axes, quantities, strict=False):
            _draw_quantity(panel, result, quantity)
        if evidence.rates:
            _draw_rates(axes[-1], evidence.rates)
        theory = _THEORY_NAMES[result.claim.relation]
        keys = [
            Line2D([], [], color=_THEORY, label=f"{theory}, tolerance"),
            Line2D([], [], color=_SIMULATION, marker="o", ls="", label="simulated ± 2 s.e."),
            Line2D([], [], color=_CONTROL, marker="x", ls="--", label="control"),
        ]
        figure.legend(handles=keys, loc="upper center", ncols=3, columnspacing=1)
        return to_svg(figure)


def _draw_quantity(axes: Axes, result: ClaimResult, quantity: str) -> None:
    """A number is drawn against the size; a vector against its entries, at the largest size."""
    shown = [c for c in result.evidence.comparisons if c.quantity == quantity]
    controls = [c for c in result.evidence.controls if c.quantity == quantity]
    last = shown[-1]
    title = quantity
    axis = result.claim.axis
    label, names = (axis, []) if isinstance(axis, str) else ("entry", list(axis))
    has_names = len(names) == last.theory.size > 1
    if len(shown) > 1 and all(c.theory.size == 1 for c in shown):
        x = np.array([c.size for c in shown], dtype=float)
        size_axis(axes, x)
    else:
        shown, controls = [last], controls[-1:]
        x = np.arange(1.0, last.theory.size + 1)
        title += f", size {last.size}" if last.size else ""
        if has_names:
            _name_entries(axes, names)
        elif x.size > 1:
            axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
            axes.set_xlabel(label)
        else:
            axes.set_xticks([])
    axes.set_title(textwrap.fill(title, 38, max_lines=2), y=1)

    theory, tolerance = _joined(shown, "theory"), _joined(shown, "tolerance")
    simulated = _joined(shown, "simulated")
    span, (low, level, high) = x, (theory + k * tolerance for k in (-1, 0, 1))
    is_apart = has_names or x.size == 1
    if is_apart:
        # Separate cases are short level lines, with a gap after each.
        span = np.add.outer(x, [-0.35, 0.35, np.nan]).ravel()
        low, level, high = np.repeat([low, level, high], 3, axis=1)
    # A bound has a tolerance only on the side that would break it.
    low = level if result.claim.relation == "at most" else low
    high = level if result.claim.relation == "at least" else high
    axes.fill_between(span, low, high, color=_THEORY, alpha=0.2, lw=0)
    axes.plot(span, level, color=_THEORY)
    if controls:
        wrong = _joined(controls, "theory" if result.claim.control.theory else "simulated")
        style = "x" if is_apart else "x--"
        axes.plot(x, wrong, style, color=_CONTROL, lw=1, ms=5, markevery=max(1, x.size // 12))
    errors = np.nan_to_num(2 * _joined(shown, "stderr"), posinf=0)
    axes.errorbar(x, simulated, errors, fmt="o", color=_SIMULATION, elinewidth=1, zorder=3)
    if theory.min() > 0 and theory.max() > 10 * theory.min() and simulated.min() > 0:
        _log_axis(axes)
    bottom, top = axes.get_ylim()
    if top - bottom < 1e-5 * abs(top):  # The ticks would spell out rounding errors.
        axes.set_ylim(top - 0.05 * abs(top), top + 0.05 * abs(top))


def _name_entries(axes: Axes, names: list[str]) -> None:
    letters = int(13 * axes.bbox.width / axes.figure.dpi / len(names))
    labels = [textwrap.fill(name, max(letters, 1), break_long_words=False) for name in names]
    axes.set_xticks(range(1, len(names) + 1), labels, fontsize=8)


def _draw_rates(axes: Axes, rates: list[Rate]) -> None:
    for k, rate in enumerate(rates):
        colour = _RATE_COLOURS[k % len(_RATE_COLOURS)]
        claimed = rate.distances[0] * (rate.sizes / rate.sizes[0]) ** -rate.claimed
        axes.plot(rate.sizes, claimed, color=colour, lw=1)
        label = textwrap.shorten(rate.quantity, 30, placeholder="…")
        axes.plot(rate.sizes, rate.distances, "o", color=colour, label=label)
    size_axis(axes, rates[0].sizes)
    _log_axis(axes)
    bottom, top = axes.get_ylim()
    axes.set_ylim(bottom, top * (top / bottom) ** (0.11 * len(rates)))  # room for the legend
    axes.set_title("relative distance of one trial\n(lines: claimed rate)", y=1)
    axes.legend(loc="upper right", fontsize=8, handletextpad=0, borderaxespad=0, labelspacing=0.2)


def _joined(comparisons: list[Comparison], attribute: str) -> Array:
    values = np.concatenate([getattr(comparison, attribute) for comparison in comparisons])
    return np.where(np.isfinite(values), values, np.nan)


def size_axis(axes: Axes, sizes: Array) -> None:
    axes.set_xscale("log")
    axes.set_xticks(sizes, [f"{size:g}" for size in sizes])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel("size")


def _log_axis(axes: Axes) -> None:
    axes.set_yscale("log")
    bottom, top = axes.get_ylim()
    ticks = (1, 1.5, 2, 3, 5, 7) if top < 6 * bottom else (1, 2, 5) if top < 300 * bottom else (1,)
    axes.yaxis.set_major_locator(LogLocator(subs=ticks))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.3g}"))
    axes.yaxis.set_minor_locator(NullLocator())
