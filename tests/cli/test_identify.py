import numpy as np
import pandas as pd
import pytest

from sbltheory.cli.identify import identify


def run(line):
    identify.main(line.split(), standalone_mode=False)


def test_verdict_and_table(capsys):
    np.save("A.npy", np.eye(3))
    run("--matrix A.npy")
    assert "tight frame" in capsys.readouterr().out
    run("--matrix A.npy --unknown variances --noise-var 1 --accuracy 0.2 --out rows.csv")
    assert "needs 200 snapshots" in capsys.readouterr().out
    assert list(pd.read_csv("rows.csv").snapshots) == [200] * 3


@pytest.mark.parametrize("sparsity", ["--nonzeros 2", "--rate 0.02"])
def test_a_sparse_draw_from_a_family(capsys, sparsity):
    run(f"--matrix iid:6x40 {sparsity} --unknown variances")
    assert "Identifiable: all 40" in capsys.readouterr().out


@pytest.mark.parametrize("options", ["--accuracy 0", "--unknown gain", "--snr-db 1 --noise-var 1"])
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=r"accuracy|gain|together"):
        run(f"--matrix iid:3x4 {options}")
