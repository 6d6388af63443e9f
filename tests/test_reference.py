"""The manual's reference is complete and current, and its links lead somewhere."""

import inspect
import re
from pathlib import Path

import pytest

import sbltheory as sbl
from sbltheory import algorithms, cli, validation

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def exported(module):
    return {name: getattr(module, name) for name in module.__all__}


MODULES = {"sbl": sbl, "algorithms": algorithms, "validation": validation}
MODULES |= {
    name: value
    for name, value in (exported(sbl) | exported(validation)).items()
    if inspect.ismodule(value)
}


def call_form(function):
    signature = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    text = str(signature.replace(parameters=bare, return_annotation=signature.empty))
    return text.replace("'", '"').replace("<factory>", "{}")


def rows(heading):
    """The call form and the purpose of each name under a heading that ends this way."""
    text = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    (section,) = [part for part in text.split("\n## ") if part.split("\n")[0].endswith(heading)]
    found = re.findall(r"^\| `(\w+)(.*?)` \| (.+) \|$", section, re.MULTILINE)
    return {name: (form, purpose) for name, form, purpose in found}


@pytest.mark.parametrize("name", MODULES)
def test_every_public_name_is_listed_with_its_call_form(name):
    public = {k: v for k, v in exported(MODULES[name]).items() if not inspect.ismodule(v)}
    if name == "algorithms":
        public["SBLRegressor"] = algorithms.SBLRegressor
    listed = rows(f"`{name}`")
    assert listed.keys() == public.keys()
    for key, (form, _) in listed.items():
        if form or inspect.isfunction(public[key]):
            assert form == call_form(public[key]), key


@pytest.mark.parametrize("table", ["METHODS", "TRACKERS", "DICTIONARY_METHODS"])
def test_every_method_is_listed(table):
    _, purpose = rows("`algorithms`")[table]
    assert set(re.findall("`(.+?)`", purpose.split(":")[1])) == set(getattr(algorithms, table))


def test_every_command_is_listed():
    assert rows("Commands").keys() == cli.sbltheory.commands.keys()


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_figures_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub("`.*?`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor:
            headings = re.findall("^#+ (.+)", prose(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link
