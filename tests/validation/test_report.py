import base64
import re
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

from sbltheory.validation import Claim, Control, validate

TRUE = Claim(
    name="true",
    statement="A uniform draw has mean 1/2.",
    hypotheses="It is uniform on [0, 1].",
    formulas=r"\int_0^1 u\,du = \frac{1}{2}",
    basis="proved",
    theory=lambda size: 0.5,
    simulation=lambda size, rng: rng.random(size).mean(),
    control=Control("The mean is 1.", lambda size: 1.0),
    trials={10: 200, 1000: 200},
    rates={"value": 0.5},
)
FALSE = replace(TRUE, name="false", theory=lambda size: 0.6)
BROKEN = replace(TRUE, name="broken", theory=lambda size: 1 / 0)
DIVERGED = replace(TRUE, name="diverged", simulation=lambda size, rng: float("inf"))


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_every_verdict_reaches_every_file():
    report = validate([TRUE, FALSE, BROKEN, DIVERGED], out="new/folder", seed=7)
    assert not report.passed
    table = pd.read_csv("new/folder/results.csv")
    assert table.iloc[:, :3].to_dict("list") == {
        "claim": ["true", "false", "broken", "diverged"],
        "verdict": ["confirmed", "refuted", "inconclusive", "refuted"],
        "control_rejected": [True, True, False, True],
    }
    assert "ZeroDivisionError" in table.reason[2]
    values = pd.read_csv("new/folder/values.csv").query("claim == 'false'")
    assert values[["size", "theory"]].to_numpy().tolist() == [[10, 0.6], [1000, 0.6]]

    page = Page("new/folder/index.html")
    markdown = Path("new/folder/report.md").read_text(encoding="utf-8")
    for text in (page.text, markdown):
        assert "1 confirmed, 2 refuted, 1 inconclusive" in text
        assert re.search(r"Full run, seed 7\. sbltheory \d.*numpy \d", text)
    assert all(link.startswith(("#", "data:")) for link in page.links)
    images = [link.split(",")[1] for link in page.links if link.startswith("data:image")]
    assert len(images) == 4 + 3  # formulas and figures
    assert all(ElementTree.fromstring(base64.b64decode(i)).tag.endswith("svg") for i in images)
    figures = re.findall(r"\]\((figures/.*)\)", markdown)
    assert len(figures) == 3
    assert all(Path("new/folder", figure).is_file() for figure in figures)


def test_users_text_stays_text():
    text = "<b id='x'>$5 & $\\6</b> | *a* [b](c) 信"
    claim = Claim(
        name="text",
        title=text,
        statement=f"{text}\n# {text}",
        hypotheses=text,
        experiment=text,
        formulas=[r"\nosuchcommand <script>"],
        axis=text,
        basis="heuristic",
        theory=lambda: {text: [1, 2]},
        simulation=lambda: {text: [1, 2]},
        control=Control(text, lambda: {text: [2, 1]}),
    )
    with pytest.warns(UserWarning, match="cannot draw the formula"):
        validate(claim, out=".")
    page = Page("index.html")
    assert page.text.count(text) == 8
    assert r"\nosuchcommand <script>" in page.text
    assert "script" not in page.tags
    assert text in ElementTree.parse("figures/text.svg").getroot().itertext()
    markdown = Path("report.md").read_text(encoding="utf-8")
    assert markdown.count(r"\<b id='x'\>\$5 \& \$\\6\</b\> \| \*a\* \[b\](c) 信") == 7


def test_the_page_opens_with_what_is_not_confirmed():
    validate([TRUE, FALSE, BROKEN], out=".")
    assert re.search(r"Not confirmed:\s+false,\s+broken\s+Gap is", Page("index.html").text)
    validate(TRUE, out=".")
    assert "Not confirmed" not in Page("index.html").text


def test_named_entries_label_the_figure():
    exact = {"trials": None, "rates": {}, "control": Control("Reversed.", lambda: [2, 1])}
    values = {"theory": lambda: [1, 2], "simulation": lambda: [1, 2]}
    validate(replace(TRUE, axis=["left", "right"], **exact, **values), out=".")
    assert {"left", "right"} <= set(ElementTree.parse("figures/true.svg").getroot().itertext())


def test_the_files_are_the_same_on_every_run():
    def files(out):
        validate(TRUE, out=out)
        return {path.name: path.read_bytes() for path in Path(out).rglob("*.*")}

    assert files("first") == files("second")


@pytest.mark.parametrize("step", ["matplotlib.figure.Figure.savefig", "pathlib.Path.write_text"])
def test_an_interrupt_leaves_the_earlier_report_whole(step, monkeypatch):
    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    validate(TRUE, out=".")
    earlier = files()
    monkeypatch.setattr(step, interrupt)
    with pytest.raises(KeyboardInterrupt):
        validate(FALSE, out=".")
    assert files() == earlier


def test_results_do_not_depend_on_the_workers():
    claims = [replace(TRUE, name=f"claim-{k}") for k in range(5)]
    alone = validate(claims, quick=True, workers=1).values
    assert validate(claims, quick=True, workers=2).values.equals(alone)
    assert validate(claims[0], quick=True, workers=2).values.equals(alone[:2])


@pytest.mark.parametrize(
    ("claims", "options", "message"),
    [
        ([], {}, "empty"),
        ([3], {}, "Claim objects and names"),
        ([TRUE, replace(FALSE, name="true")], {}, "2 claims are named 'true'"),
        ("no-such", {}, "no claim is named 'no-such'"),
        (TRUE, {"seed": -1}, "seed must be"),
        (TRUE, {"workers": 0}, "workers must be"),
    ],
)
def test_bad_arguments(claims, options, message):
    with pytest.raises(ValueError, match=message):
        validate(claims, **options)


def test_an_unusable_folder_is_found_before_the_run():
    Path("taken").write_text("mine")
    finished = []
    with pytest.raises(FileExistsError):
        validate(TRUE, out="taken", on_result=finished.append)
    assert not finished
