from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io

from sbltheory.cli import main
from tests.oracles import dft_rows, gaussian_matrix, posterior_covariance


def run(arguments):
    return main(["curve", *arguments.split()])


@pytest.fixture
def files():
    A = gaussian_matrix(np.random.default_rng(0), 4, 3, "complex")
    scipy.io.savemat("A.mat", {"A": A, "B": np.ones((2, 3))})
    Path("pdp.csv").write_text("0\n-1.5\n-3.2\n")
    Path("nan.csv").write_text("1,2\nnan,3\n")
    return A


def test_own_files_to_table_csv_and_plot(files, capsys):
    assert (
        run(
            "--matrix A.mat:A --profile-db pdp.csv --snr-db -10:10:10 "
            "--trials 20 --out mse.csv --plot mse.png"
        )
        == 0
    )
    table, prior = pd.read_csv("mse.csv"), np.diag(10 ** np.array([0, -0.15, -0.32]))
    assert table.snr_db.tolist() == [-10, 0, 10]
    noise_var = np.trace(files @ prior @ files.conj().T).real / 40
    expected = np.trace(posterior_covariance(files, prior, noise_var * np.eye(4))).real / 3
    assert table.mse[2] == pytest.approx(expected, rel=1e-12)
    assert "simulated_stderr" in table
    assert "complex" in capsys.readouterr().out
    assert Path("mse.png").read_bytes().startswith(b"\x89PNG")


def test_sweeping_measurements_at_a_fixed_noise():
    assert (
        run("--matrix iid:100x1000 --rate 0.2 --noise-var 2e-3 --n 400:500:100 --out mse.csv") == 0
    )
    table = pd.read_csv("mse.csv")
    assert table.n.tolist() == [400, 500]
    assert table.mse[1] == pytest.approx(0.0013685277135117118, rel=1e-10)


def test_a_refused_matrix_gets_both_bounds_and_the_reason(capsys):
    np.save("A.npy", dft_rows(np.arange(64), 128))
    assert run("--matrix A.npy --nonzeros 4 --snr-db 20 --out mse.csv") == 0
    assert pd.read_csv("mse.csv").method.tolist() == ["oracle", "lmmse"]
    assert "state evolution does not apply" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--matrix missing.npy", "--matrix: missing.npy: no such file"),
        ("--matrix A.mat", "--matrix: A.mat"),
        ("--matrix nan.csv", "--matrix nan.csv must be finite"),
        ("--matrix iid:5", "NAME:ROWSxCOLUMNS"),
        ("--matrix A.mat:A --profile pdp.csv", "for decibels use --profile-db"),
        ("--matrix iid:4x5 --profile-db A.mat:B", "one row or column"),
        ("--matrix A.mat:A --n 2,3", "n cannot be varied"),
        ("--matrix iid:4x5 --snr-db 0:5:40", "START:STOP:STEP"),
        ("--matrix iid:4x5 --snr-db ten", "--snr-db"),
        ("--matrix iid:4x5 --rate 0.1 --method omp", "add --trials"),
        ("--matrix iid:4x5 --rate 0.1 --nonzeros 2", "cannot be used together"),
        ("--matrix iid:4x5 --out nowhere/mse.csv", "does not exist"),
        ("--matrix iid:4x3 --profile-db pdp.csv --out pdp.csv", "also an input"),
        ("--matrix A.mat:A --rate 0.5 --method vamp", "does not apply"),
    ],
)
def test_bad_input_is_one_line_with_status_2(files, capsys, arguments, message):
    assert run(arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def first_row(arguments):
    assert run(f"{arguments} --out mse.csv") == 0
    return pd.read_csv("mse.csv").iloc[0]


def test_named_laws_and_a_mismatch():
    one_bit = first_row("--matrix iid:2000x1000 --output sign --noise-var 0")
    assert one_bit.mse == pytest.approx(0.2717018260292881, rel=1e-10)
    linear = first_row("--matrix iid:100x100 --prior qam:4 --assumed-prior gaussian --noise-var 1")
    assert linear.mse == pytest.approx((5**0.5 - 1) / 2)
    hopeful = first_row("--matrix iid:50x100 --rate 0.1 --assumed-noise-db -10 --snr-db 10,20")
    assert hopeful.reported_mse < hopeful.mse / 2


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("require --matrix iid:5x1000 --rate 0.1 --noise-var 0 --nmse-db -100", "n = 208 (real)"),
        ("threshold --rate 0.1", "amp     0.20755908"),
    ],
)
def test_design_commands(capsys, command, line):
    assert main(command.split()) == 0
    assert line in capsys.readouterr().out.splitlines()
