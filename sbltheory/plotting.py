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
    "correlation": "correlation from step to step",
    "matrix_correlation": "correlation of the matrix from step to step",
    "steps": "steps",
    "lag": "lag (steps)",
}
_MOST_LINES = 10
_LOWEST_DB = -80


def plot(table: "DataFrame", *, ax: "Axes | None" = None, x: str | None = None) -> "Axes":
    """Draw NMSE against a swept column: lines for theory, points for simulation.

    Error bars and bands span two standard errors each way. In a grid, ``x`` names the column on
    the axis (by default the one with most values), and the others get a line each. A grid that
    would need more than ten lines is drawn by :func:`plot_phase_diagram`.

    >>> import sbltheory as sbl
    >>> model = sbl.Model(sbl.priors.Gaussian(1), sbl.matrices.IID(200, 100), snr_db=0)
    >>> plot(sbl.curve(model, snr_db=[0, 10, 20])).get_xlabel()
    'SNR (dB)'
    """
    swept = _swept_columns(table)
    varying = [name for name in swept if table[name].nunique() > 1]
    if len(varying) == 2 and min(table[name].nunique() for name in varying) > _MOST_LINES:
        return plot_phase_diagram(table, ax=ax, x=x)
    x = checks.choice("x", x or max(swept, key=lambda name: table[name].nunique()), swept)
    others = [name for name in varying if name != x]
    ax = ax or _new_axes()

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
    ax.set(xlabel=AXIS_LABELS[x], xscale=_scale(table, x), ylabel="NMSE (dB)")
    ax.grid(alpha=0.3)
    return _titled(ax, table)


def plot_phase_diagram(
    table: "DataFrame", *, ax: "Axes | None" = None, x: str | None = None
) -> "Axes":
    """Colour a grid from ``curve`` by the NMSE of its first method.

    If the table also holds ``"optimal"``, the hard phase is hatched: where that is 1 dB better.
    """
    varying = [name for name in _swept_columns(table) if table[name].nunique() > 1]
    if len(varying) != 2:
        raise ValueError(f"table must sweep exactly two quantities, but it sweeps {len(varying)}")
    x = checks.choice("x", x or varying[0], varying)
    (y,) = set(varying) - {x}
    finite = table["nmse_db"][np.isfinite(table["nmse_db"])]
    # Exact recovery takes the colour of the lowest error.
    floor = max(finite.min(), _LOWEST_DB) if len(finite) == len(table) else _LOWEST_DB
    grids = {
        method: rows.drop_duplicates(varying)
        .pivot(index=y, columns=x, values="nmse_db")
        .clip(floor)
        for method, rows in table.groupby("method", sort=False)
    }
    method, shown = next(iter(grids.items()))
    ax = ax or _new_axes()
    mesh = ax.pcolormesh(shown.columns, shown.index, shown, shading="nearest", rasterized=True)
    bar = ax.figure.colorbar(
        mesh, ax=ax, extend="min" if table["nmse_db"].min() < floor else "neither"
    )
    bar.set_label(f"NMSE of {method} (dB)", parse_math=False)
    if "optimal" in grids and (is_hard := shown - grids["optimal"] > 1).any(axis=None):
        hard = ax.contourf(
            shown.columns, shown.index, is_hard, [0.5, 1.5], colors="none", hatches=["xxx"]
        )
        ax.legend(hard.legend_elements()[0], ["hard phase"], fontsize="small", loc="lower right")
    ax.set(
        xlabel=AXIS_LABELS[x],
        ylabel=AXIS_LABELS[y],
        xscale=_scale(table, x),
        yscale=_scale(table, y),
    )
    return _titled(ax, table)


def _swept_columns(table: "DataFrame") -> list[str]:
    swept = [name for name in getattr(table, "columns", []) if name in AXIS_LABELS]
    if not swept or not {"method", "mse", "nmse_db", "kind"} <= set(table.columns):
        raise ValueError("table must come from curve or simulate, with all its columns")
    return swept


def _new_axes() -> "Axes":
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1]


def _scale(table: "DataFrame", name: str) -> str:
    return "log" if name == "noise_var" and (table[name] > 0).all() else "linear"


def _titled(ax: "Axes", table: "DataFrame") -> "Axes":
    ax.set_title(
        textwrap.fill(table.attrs.get("title", ""), 80), fontsize="small", parse_math=False
    )
    return ax


def _draw(ax: "Axes", rows: "DataFrame", x: str, colour: str) -> list[tuple[Any, str]]:
    """One method's line and points, each with the word for the legend."""
    drawn: list[tuple[Any, str]] = []
    # The steady state and full smoothing lie at infinity, and are drawn as levels.
    endless, rows = rows[np.isinf(rows[x])], rows[np.isfinite(rows[x])]
    for level in endless["nmse_db"].dropna():
        drawn.append((ax.axhline(level, color=colour, linestyle=":"), f"{x} → ∞"))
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
    if "simulated_mse" in rows and rows["simulated_mse"].notna().any():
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
