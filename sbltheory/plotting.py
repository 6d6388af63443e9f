"""Plots of the tables that ``curve`` and ``simulate`` return."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from . import checks

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

AXIS_LABELS = {
    "snr_db": "SNR (dB)",
    "noise_var": "noise variance",
    "n": "measurements n",
    "rate": "share of non-zeros",
    "snapshots": "snapshots",
}


def plot(table: "DataFrame", *, ax: "Axes | None" = None, x: str | None = None) -> "Axes":
    """Draw NMSE against a swept column: lines for theory, points for simulation.

    Error bars and bands span two standard errors each way. In a grid, ``x`` names the column on
    the axis (by default the one with most values), and the others get a line each.

    >>> import sbltheory as sbl
    >>> model = sbl.Model(sbl.priors.Gaussian(1), sbl.matrices.IID(200, 100), snr_db=0)
    >>> plot(sbl.curve(model, snr_db=[0, 10, 20])).get_xlabel()
    'SNR (dB)'
    """
    swept = [name for name in getattr(table, "columns", []) if name in AXIS_LABELS]
    if not swept or not {"method", "mse", "nmse_db", "kind"} <= set(table.columns):
        raise ValueError("table must come from curve or simulate, with all its columns")
    x = checks.choice("x", x or max(swept, key=lambda name: table[name].nunique()), swept)
    others = [name for name in swept if name != x and table[name].nunique() > 1]
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]

    handles, labels = [], []
    for index, (key, rows) in enumerate(table.groupby(["method", *others], sort=False)):
        settings = [f"{name} = {value:g}" for name, value in zip(others, key[1:], strict=True)]
        label = ", ".join([str(key[0]), *settings])
        for handle, source in _draw(ax, rows.sort_values(x), x, f"C{index}"):
            handles.append(handle)
            labels.append(f"{label} ({source})")
    # Users' method names are text, not mathtext.
    for text in ax.legend(handles, labels, fontsize="small").get_texts():
        text.set_parse_math(False)
    if x == "noise_var" and (table[x] > 0).all():
        ax.set_xscale("log")
    ax.set(xlabel=AXIS_LABELS[x], ylabel="NMSE (dB)")
    ax.set_title(
        textwrap.fill(table.attrs.get("title", ""), 80), fontsize="small", parse_math=False
    )
    ax.grid(alpha=0.3)
    return ax


def _draw(ax: "Axes", rows: "DataFrame", x: str, colour: str) -> list[tuple[Any, str]]:
    """One method's line and points, each with the word for the legend."""
    drawn: list[tuple[Any, str]] = []
    theory = rows[rows["kind"] != "none"]
    if len(theory):
        marker = "_" if len(theory) == 1 else ""
        (line,) = ax.plot(theory[x], theory["nmse_db"], color=colour, marker=marker, markersize=20)
        drawn.append((line, "/".join(theory["kind"].unique())))
        if "stderr" in theory:
            below, above = _two_stderr_db(theory["mse"], theory["stderr"])
            low, high = theory["nmse_db"] - below, theory["nmse_db"] + above
            ax.fill_between(theory[x], low, high, color=colour, alpha=0.2, linewidth=0)
        # Exact recovery lies at minus infinity; an arrow on the axis keeps it visible.
        exact = theory[x][theory["mse"] == 0]
        if len(exact):
            edge = ax.get_xaxis_transform()
            ax.plot(exact, np.full(len(exact), 0.02), "v", color=colour, transform=edge)
    if "simulated_mse" in rows:
        rows = rows[np.isfinite(rows["simulated_nmse_db"])]
        bars = _two_stderr_db(rows["simulated_mse"], rows["simulated_stderr"])
        points = ax.errorbar(
            rows[x], rows["simulated_nmse_db"], bars, fmt="o", color=colour, mfc="none", capsize=2
        )
        drawn.append((points, "simulated"))
    return drawn


def _two_stderr_db(mse: Any, stderr: Any) -> tuple[Any, Any]:
    spread = (2 * stderr / mse).fillna(0)
    return -10 * np.log10(1 - spread.clip(upper=0.9)), 10 * np.log10(1 + spread)
