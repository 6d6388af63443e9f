from dataclasses import replace
from pathlib import Path

import pytest

from sbltheory.validation import Claim, Control, validate

CLAIM = Claim(
    name="sum",
    statement="One and one make two.",
    hypotheses="None.",
    basis="proved",
    theory=lambda: 2,
    simulation=lambda: 1 + 1,
    control=Control("They make three.", lambda: 3),
    steps=lambda: [("Add <b>them</b>.", "1 + 1 = 2"), ("Stop.", "")],
)


def test_steps_are_shown_as_text_and_a_failure_loses_nothing():
    validate([CLAIM, replace(CLAIM, name="broken", steps=lambda: 1 / 0)], out="out")
    html, markdown = (Path("out", n).read_text("utf-8") for n in ("index.html", "report.md"))
    assert "<li>Add &lt;b&gt;them" in html
    assert '<img alt="1 + 1 = 2"' in html
    assert "**Step 1.** Add \\<b\\>them\\</b\\>.\n\n```math\n1 + 1 = 2\n```\n" in markdown
    assert "ZeroDivisionError" in html
    assert "ZeroDivisionError" in markdown


def test_steps_must_be_a_function():
    with pytest.raises(ValueError, match="steps"):
        replace(CLAIM, steps=["Add."])
