"""Fill the HTML and Markdown templates."""

import base64
import math
import operator
import platform
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from ..claims import Claim, coverage
from ..claims.statistics import FALSE_ALARM
from ..claims.verdict import FULL_RESOLUTION, QUICK_RESOLUTION
from ..trials import parallel_map
from .experiment_figures import draw_experiment
from .figures import draw_claim
from .svg import draw_formula

if TYPE_CHECKING:
    from .report import Report

_PACKAGES = ("sbltheory", "numpy", "scipy", "matplotlib")
_PARALLEL_FIGURES = 20


def render(report: "Report", workers: int | None = None) -> dict[str, str]:
    """The text of the pages and figures, by path within the report's folder."""
    steps = {result.claim.name: _steps(result.claim) for result in report.results}
    figures, formulas = _drawings(report, steps, workers)
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "data_uri": _data_uri,
        "draw_formula": lambda latex: formulas[latex] if latex in formulas else draw_formula(latex),
        "matching": _matching,
        "md": _escape_markdown,
        "one_line": _one_line,
        "number": _number,
        "percent": _percent,
    }
    versions = [f"{package} {version(package)}" for package in _PACKAGES]
    context = {
        "report": report,
        "figures": figures,
        "papers": coverage.PAPERS,
        "published": coverage.PUBLISHED,
        "subjects": coverage.SUBJECTS,
        "steps": steps,
        "versions": ", ".join([*versions, f"Python {platform.python_version()}"]),
        "false_alarm_odds": round(1 / FALSE_ALARM),
        "required_resolution": QUICK_RESOLUTION if report.quick else FULL_RESOLUTION,
    }
    files = {f"figures/{name}.svg": svg for name, svg in figures.items() if svg}
    for page in ("index.html", "report.md"):
        files[page] = environment.get_template(page).render(context)
    return files


def _drawings(
    report: "Report", steps: Mapping[str, list[tuple[str, str]]], workers: int | None
) -> tuple[dict[str, str | None], dict[str, str | None]]:
    """Figures by name, and the claims' formulas by their LaTeX; the workers share the drawing."""
    figures = {result.claim.name: partial(draw_claim, result) for result in report.results}
    figures |= {run.experiment.name: partial(draw_experiment, run) for run in report.experiments}
    lines = [latex for result in report.results for latex in result.claim.formulas]
    lines += [latex for pairs in steps.values() for _, latex in pairs if latex]
    formulas = {latex: partial(draw_formula, latex) for latex in lines}
    jobs: list[Any] = [*figures.values(), *formulas.values()]
    drawn = list(
        parallel_map(operator.call, jobs, workers if len(figures) >= _PARALLEL_FIGURES else 1)
    )
    return dict(zip(figures, drawn, strict=False)), dict(
        zip(formulas, drawn[len(figures) :], strict=True)
    )


def _steps(claim: Claim) -> list[tuple[str, str]]:
    """A derivation that fails is reported in its place, so that the other results are kept."""
    try:
        return [(sentence, latex) for sentence, latex in claim.steps()] if claim.steps else []
    except Exception as error:
        return [(f"It could not be carried out. {type(error).__name__}: {error}", "")]


def _matching(patterns: str, verdicts: Mapping[str, str]) -> list[tuple[str, str | None]]:
    """The names that were run, with their verdicts; a pattern that matches none stands alone."""
    return [
        (name, verdicts.get(name))
        for pattern in patterns.split()
        for name in [name for name in verdicts if fnmatchcase(name, pattern)] or [pattern]
    ]


def _data_uri(svg: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _escape_markdown(text: str) -> str:
    """Escape inline markup. The template never starts a line with this text."""
    return re.sub(r"[\\`*_\[\]<>|$&~#]", r"\\\g<0>", _one_line(text))


def _number(value: float, digits: int = 3) -> str:
    return "–" if math.isnan(value) else f"{float(f'{value:.{digits}g}'):.{max(digits, 6)}g}"


def _percent(value: float) -> str:
    return "–" if math.isnan(value) else f"{_number(100 * value, 2)}%"
