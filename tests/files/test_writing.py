import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sbltheory.files import load, replacing, write_csv


def test_result_has_ordinary_permissions(tmp_path):
    with replacing("out.npz") as temporary:
        assert (temporary.parent, temporary.suffix) == (tmp_path.resolve(), ".npz")
        np.savez(temporary, x=[1.0])
    assert load("out.npz").tolist() == [1]
    assert [path.name for path in tmp_path.iterdir()] == ["out.npz"]
    Path("plain").touch()
    assert Path("out.npz").stat().st_mode == Path("plain").stat().st_mode


def test_interruption_leaves_earlier_output(tmp_path):
    def interrupted():
        with replacing("out.csv") as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt

    Path("out.csv").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_links_and_permissions_survive():
    Path("real.csv").touch(mode=0o600)
    Path("link.csv").symlink_to("real.csv")
    with replacing("link.csv") as temporary:
        temporary.write_text("new")
    assert Path("real.csv").read_text() == "new"
    assert Path("real.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("path", "cause"), [(".", "folder"), ("no/a.csv", "cannot be written")])
def test_bad_destination(path, cause):
    with pytest.raises(ValueError, match=cause), replacing(path):
        pytest.fail("the block must not run")


def test_csv_keeps_digits_and_text():
    names = ["=1+1", "+a", "-b", "@c", "\t=d", "a\r=e", "plain, µ"]
    values = -np.random.default_rng(0).lognormal(sigma=30, size=7)
    table = pd.DataFrame({"=name": names, "value": values, "count": range(7)})
    before = table.copy()
    write_csv(table, "out.csv")
    with open("out.csv", newline="", encoding="utf-8") as stream:
        header, *rows = csv.reader(stream)
    assert header == ["'=name", "value", "count"]
    assert [row[0] for row in rows] == ["'" + name for name in names[:5]] + names[5:]
    assert [float(row[1]) for row in rows] == values.tolist()
    assert [row[2] for row in rows] == list("0123456")
    pd.testing.assert_frame_equal(table, before)
