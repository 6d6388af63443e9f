"""Fixtures shared by the tests and by the examples in docstrings and the manual."""

from pathlib import Path

import matplotlib
import pytest
import scipy.linalg  # noqa: F401  (loads the BLAS that is limited below)
from threadpoolctl import threadpool_limits

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def _scratch_directory(tmp_path, monkeypatch):
    """Examples may write files; keep them out of the checkout."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True, scope="session")
def _one_thread():
    """Test processes run side by side, and BLAS threads would only fight over the cores."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def shared():
    """The optional folder of reference values and measured data beside the checkout."""
    folder = Path(__file__).resolve().parent.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the reference data folder is absent")
    return folder
