import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io

from sbltheory.algorithms import solve
from sbltheory.cli.solve import solve as command
from tests.oracles import gaussian_matrix


def run(arguments):
    command.main(arguments.split(), standalone_mode=False)


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    A = gaussian_matrix(rng, 70, 100, "complex")
    y = A[:, [3, 40]] @ [2, -1j] + 0.01 * gaussian_matrix(rng, 70, 1, "complex")[:, 0]
    scipy.io.savemat("A.mat", {"A": A})
    scipy.io.savemat("y.mat", {"y": y})
    return A, y


def test_matlab_files_to_estimate_progress_and_plot(problem, capsys):
    run("A.mat y.mat --out x.npz --plot x.png --progress")
    expected, saved, printed = solve(*problem), np.load("x.npz"), capsys.readouterr()
    np.testing.assert_allclose(saved["mean"], expected.mean, atol=1e-12)
    np.testing.assert_allclose(saved["variance"], expected.variance)
    assert (saved["route"], saved["status"]) == ("vamp", "converged")
    assert "auto by vamp: converged" in printed.out
    assert re.search(r"auto: [1-9]\d* iterations", printed.err)
    assert Path("x.png").read_bytes().startswith(b"\x89PNG")


def test_text_files_with_snapshots_and_a_profile():
    Path("A.csv").write_text("1,1,0\n0,1,1\n")
    Path("y.csv").write_text("1,2\n2,4\n")
    Path("p.csv").write_text("1\n1\n1\n")
    run("A.csv y.csv --profile p.csv --noise-var 1 --out x.csv --plot x.svg")
    table = pd.read_csv("x.csv").query("snapshot == 1")
    np.testing.assert_allclose(table["mean"], np.array([1, 6, 5]) / 4)
    np.testing.assert_allclose(table["variance"], np.array([5, 4, 5]) / 8)


def test_oracle_takes_its_support_as_a_mask():
    Path("A.csv").write_text("1,1,0\n0,1,1\n")
    for name, text in {
        "y": "1\n2\n",
        "p": "1\n1\n1\n",
        "mask": "0\n1\n0\n",
        "index": "2\n",
    }.items():
        Path(f"{name}.csv").write_text(text)
    told = "A.csv y.csv --method oracle --profile p.csv --noise-var 1"
    run(f"{told} --support mask.csv --out x.csv")
    np.testing.assert_allclose(pd.read_csv("x.csv")["mean"], [0, 1, 0])
    with pytest.raises(ValueError, match="not indices"):
        run(f"{told} --support index.csv")


def test_an_early_stop_is_reported(problem, capsys):
    run("A.mat y.mat --max-iter 2")
    assert capsys.readouterr().err == 'sbltheory: warning: auto stopped with "max_iter"\n'


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("y.mat A.mat", "but A has 1 rows"),
        ("A.mat missing.mat", "y: missing.mat"),
        ("A.mat y.mat --method vamp", "must be given"),
        ("A.mat y.mat --rate 0.1", "--rate needs --profile"),
        ("A.mat x.npz:y --out x.npz", "also an input"),
    ],
)
def test_bad_input_names_its_cause(problem, arguments, message):
    with pytest.raises(ValueError, match=message):
        run(arguments)
