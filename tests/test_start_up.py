"""Names are imported on first use, so any of them may come first."""

import subprocess
import sys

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
