import errno
from pathlib import Path

import click
import numpy as np
import pytest

from sbltheory.cli import sbltheory


@pytest.mark.parametrize(
    "line", ["curve --matrix A.npy", "identify --matrix A.npy", "solve A.npy y.npy"]
)
def test_a_closed_pipe_loses_no_file(line, monkeypatch):
    def closed(*arguments, **options):
        raise OSError(errno.EPIPE, "Broken pipe")

    np.save("A.npy", np.tri(4))
    np.save("y.npy", np.arange(4))
    monkeypatch.setattr(click, "echo", closed)
    context = sbltheory.make_context("sbltheory", [*line.split(), "--out", "out.csv"])
    with pytest.raises(BrokenPipeError):
        sbltheory.invoke(context)
    assert len(Path("out.csv").read_text().splitlines()) > 4
