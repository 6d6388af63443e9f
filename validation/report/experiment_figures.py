"""One figure per experiment: simulated points with the theory as lines, in decibels."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..experiments import ExperimentResult
from ..experiments.experiment import Panel, db
from .figures import STYLE, size_axis
from .svg import plain_style, to_svg

_COLOURS = ("#111111", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_MARKERS = "osD^vP<"


def draw_experiment(result: ExperimentResult) -> str | None:
    """The experiment's figure as SVG text, or None if it could not be run."""
    panels = result.outcome.panels
    if not panels:
        return None
    labels = dict.fromkeys(label for panel in panels for label in panel.curves)
    styles: dict[str, dict] = {
        label: {"color": colour, "marker": marker, "mfc": "none", "ms": 5}
        for label, colour, marker in zip(labels, _COLOURS, _MARKERS, strict=False)
    }
    width, height = 9.6 if len(panels) > 1 else 7.2, 4.3
    with plain_style(STYLE):
        figure = Figure(figsize=(width, height))
        figure.subplots_adjust(0.75 / width, 0.12, 1 - 0.15 / width, 0.8, wspace=0.22)
        for axes, panel in zip(
            figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
        ):
            _draw_panel(axes, panel, styles)
        keys = [Line2D([], [], ls="", label=label, **style) for label, style in styles.items()]
        keys.append(Line2D([], [], color="#777777", label="theory"))
        keys.append(Line2D([], [], color="#777777", ls=":", label="no theory"))
        figure.legend(handles=keys, loc="upper center", ncols=-(-len(keys) // 2), columnspacing=1)
        return to_svg(figure)


def _draw_panel(axes: Axes, panel: Panel, styles: dict[str, dict]) -> None:
    x = np.asarray(panel.x)
    for label, curve in panel.curves.items():
        errors, joined = 2 * curve.stderr_db, ":" * (curve.theory is None)
        axes.errorbar(x, db(curve.mean), errors, ls=joined, lw=1, elinewidth=0.7, **styles[label])
        if curve.theory is not None:
            axes.plot(x, db(curve.theory), color=styles[label]["color"], lw=1.3)
    if panel.log_x:
        size_axis(axes, x)
    axes.set(xlabel=panel.x_label, ylabel=panel.y_label)
    axes.set_title(panel.title, y=1)
    axes.grid(color="#eeeeee")
