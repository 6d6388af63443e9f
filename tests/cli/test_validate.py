from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from sbltheory import equivalents
from sbltheory.cli import main
from sbltheory.validation import builtin_checks


@pytest.fixture
def run(capsys):
    def run(*arguments):
        exit_code = main(["validate", *arguments])
        return SimpleNamespace(exit_code=exit_code, output="".join(capsys.readouterr()))

    return run


def test_a_confirmed_claim_gives_a_report_and_status_0(run):
    result = run("--quick", "trace-*", "--out", "report", "--seed", "3", "--workers", "1")
    assert result.exit_code == 0, result.output
    assert "1 confirmed, 0 refuted, 0 inconclusive" in result.output
    assert "Quick run, seed 3" in Path("report/index.html").read_text(encoding="utf-8")
    [row] = pd.read_csv("report/results.csv").itertuples()
    assert (row.claim, row.verdict, row.control_rejected) == ("trace-lemma", "confirmed", True)


def test_an_error_planted_in_the_library_gives_status_1(run, monkeypatch):
    right = equivalents.quadratic_form

    def wrong(*arguments, **options):
        mean, variance = right(*arguments, **options)
        return 1.05 * mean, variance

    monkeypatch.setattr(equivalents, "quadratic_form", wrong)
    result = run("--quick", "trace-lemma")
    assert result.exit_code == 1
    assert "0 confirmed, 1 refuted" in result.output
    assert "'mean'" in result.output
    assert not list(Path().iterdir())


def test_list_names_every_claim(run):
    result = run("--list")
    assert result.exit_code == 0
    listed = [line.split()[0] for line in result.output.splitlines()]
    assert listed == [claim.name for claim in builtin_checks()]


def test_an_unknown_name_gives_status_2_and_writes_nothing(run):
    result = run("trace-lema", "--out", "report")
    assert result.exit_code == 2
    assert "no claim is named 'trace-lema'; did you mean trace-lemma" in result.output
    assert not Path("report").exists()


def test_a_report_on_an_own_model(run):
    np.save("A.npy", np.tri(30))
    assert run("--matrix", "A.npy", "--quick", "--out", "own").exit_code == 0
    assert pd.read_csv("own/results.csv")[["claim", "verdict"]].values.tolist() == [
        ["lmmse", "confirmed"]
    ]
    assert run("--rate", "0.1").exit_code == 2
