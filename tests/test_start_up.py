"""Imports: names load on first use, so any may come first, and the folders keep their order."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import sbltheory as sbl


def succeeds(code):
    return subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_import_and_help_load_no_numerical_library():
    assert succeeds(
        "import sys, sbltheory.cli; sbltheory.cli.main(['--help']); exit('numpy' in sys.modules)"
    )


@pytest.mark.parametrize(
    "name",
    ["DynamicModel", "bounds", "equivalents", "free_energy", "identify", "kronecker", "curve"],
)
def test_each_part_can_be_imported_first(name):
    assert succeeds(f"from sbltheory import {name}")


def test_unknown_names_are_attribute_errors():
    with pytest.raises(AttributeError, match="predikt"):
        sbl.predikt  # noqa: B018


def test_the_theory_imports_no_estimator_and_no_simulation():
    folder = Path(sbl.__file__).parent
    outer = re.compile(r"^\s*(from|import) .*\b(algorithms|validation)\b", re.MULTILINE)
    importers = {
        path.relative_to(folder).parts[0]
        for path in folder.rglob("*.py")
        if outer.search(path.read_text(encoding="utf-8"))
    }
    assert importers == {"cli", "algorithms.py", "validation.py"}
