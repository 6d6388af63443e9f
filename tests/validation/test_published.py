import pkgutil
from dataclasses import replace
from fnmatch import filter as matching
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sbltheory import equivalents
from sbltheory.validation import validate
from validation import claims
from validation.claims.coverage import PUBLISHED, SUBJECTS
from validation.corrections import builtin_corrections
from validation.corrections.correction import Values
from validation.experiments import builtin_experiments
from validation.experiments.experiment import Curve, Finding, Outcome, Panel, Run, follows_theory
from validation.report.svg import draw_formula

CORRECTIONS, EXPERIMENTS = builtin_corrections(), builtin_experiments()


def test_the_coverage_tables_name_only_what_exists():
    modules = pkgutil.walk_packages(claims.__path__, "validation.claims.")
    names = [c.name for m in modules for c in getattr(import_module(m.name), "CLAIMS", [])]
    patterns = " ".join([*(entry.claims for entry in PUBLISHED), *SUBJECTS.values()]).split()
    assert [pattern for pattern in patterns if not matching(names, pattern)] == []
    named = {name for entry in PUBLISHED for name in entry.corrections.split()}
    assert named <= {correction.name for correction in CORRECTIONS}


@pytest.mark.parametrize("correction", CORRECTIONS, ids=lambda correction: correction.name)
def test_the_counter_example_holds(correction):
    result = correction.run()
    assert result.verdict == "confirmed", result.values
    assert draw_formula(correction.published.formula)
    assert draw_formula(correction.right.formula)


@pytest.mark.parametrize(
    ("values", "relation", "verdict"),
    [
        ((2, 1.05, 1), "equal", "refuted"),
        ((2, np.nan, 1), "equal", "refuted"),
        ((2, np.inf, 1), "equal", "refuted"),
        ((1, 1, 1), "equal", "inconclusive"),
        ((np.nan, 1, 1), "equal", "inconclusive"),
        ((0, 1, 1), "at least", "inconclusive"),
        ((2, 1, 1), "at least", "confirmed"),
    ],
)
def test_a_correction_can_fail(values, relation, verdict):
    correction = replace(CORRECTIONS[0], values=lambda: Values(*values), relation=relation)
    assert correction.run().verdict == verdict


def test_an_error_planted_in_the_library_refutes_a_correction(monkeypatch):
    right = equivalents.iid
    monkeypatch.setattr(equivalents, "iid", lambda p, n, noise: right(p, n, 1.1 * noise))
    report = validate("correction-equivalent-scaling")
    assert report.verdicts == {"correction-equivalent-scaling": "refuted"}
    assert not report.passed


@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda experiment: experiment.name)
def test_the_quick_experiment_bears_out_its_findings(experiment):
    result = experiment.run(Run(quick=True, seed=0, workers=1))
    assert result.verdict == "confirmed", result.reason
    for panel in result.outcome.panels:
        assert all(np.isfinite(curve.mean).all() for curve in panel.curves.values())
    assert any(curve.theory is not None for curve in result.outcome.panels[0].curves.values())


def test_a_wrong_theory_is_not_followed():
    trials = 1 + 0.1 * np.random.default_rng(0).standard_normal((100, 3))
    assert follows_theory(Curve(trials, np.ones(3)), bias_db=0)
    assert not follows_theory(Curve(trials, np.array([1, 1, 1.1])), bias_db=0.1)


def test_both_sections_reach_every_file_and_failures_show():
    curves = {"a": Curve(np.array([[1.0, 2], [3, 4]]), np.array([2, 3.5]))}
    outcome = Outcome("s", [Panel("p", "x", "y", [1, 2], curves)], [Finding("<b>no</b>", False)])
    doubtful = replace(EXPERIMENTS[0], name="doubtful", outcome=lambda run: outcome)
    broken = replace(EXPERIMENTS[0], name="broken", outcome=lambda run: 1 / 0)
    crashed = replace(CORRECTIONS[0], name="crashed", values=lambda: 1 / 0)
    report = validate(["correction-message-*", crashed, doubtful, broken], out=".")
    assert repr(report) == "1 confirmed, 0 refuted, 3 inconclusive"
    values = pd.read_csv("corrections.csv").iloc[0]
    assert values[["published", "library", "direct"]].tolist() == pytest.approx([0.8, 0.2, 0.2])
    points = pd.read_csv("experiments.csv")[["x", "theory", "simulated", "stderr"]]
    assert points.to_numpy().tolist() == [[1, 2, 2, 1], [2, 3.5, 3, 1]]
    assert pd.read_csv("results.csv").empty
    assert Path("figures/doubtful.svg").is_file()
    for page in ("index.html", "report.md"):
        text = Path(page).read_text(encoding="utf-8")
        assert text.count("ZeroDivisionError") == 2
        assert "<b>no" not in text
        assert "D. Slock" in text


def test_a_complete_run_links_each_published_result_to_its_claims():
    replace(validate("trace-lemma", quick=True), is_complete=True).write(".")
    assert "| [trace-lemma](#trace-lemma) | none |" in Path("report.md").read_text(encoding="utf-8")
    page = Path("index.html").read_text(encoding="utf-8")
    assert 'href="#trace-lemma">trace-lemma</a>' in page
    assert "haar-equivalent (not run)" in page
