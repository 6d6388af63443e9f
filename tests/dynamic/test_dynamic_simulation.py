import numpy as np
import pandas as pd
import pytest

import sbltheory as sbl
from sbltheory import matrices, priors, validation
from sbltheory.cli.curve import curve
from sbltheory.cli.design import require
from sbltheory.cli.identify import identify
from tests.dynamic import stacked


def agree(table):
    spread = np.hypot(table.simulated_stderr, table.get("stderr", 0))
    return bool((abs(table.simulated_mse - table.mse) < 4.5 * spread).all())


@pytest.mark.parametrize(
    "process",
    [[0.9j, 0.5], sbl.Jakes(0.1), sbl.Autocorrelation(lambda k: np.exp(1j * k - k**2 / 9))],
)
def test_samples_have_the_stated_covariance(process):
    prior = priors.Gaussian(covariance=[[1, 0.2j], [-0.2j, 1]])
    model = sbl.DynamicModel(prior, np.eye(2), correlation=process, noise_var=1)
    rng = np.random.default_rng(0)
    x = np.array([model.sample_signal(rng, 4).ravel() for _ in range(3000)])
    assert abs(x.T @ x.conj() / 3000 - stacked.signal_covariance(model, 4)).max() < 4.5 / 3000**0.5


def test_jakes_sinusoids_are_exact():
    process = sbl.Jakes(0.3)
    root = process.root(500)
    assert root @ root[0] == pytest.approx(process.at(np.arange(500)), abs=1e-12)


@pytest.mark.parametrize("field", ["real", "complex"])
def test_trackers_meet_their_theory(field):
    model = sbl.DynamicModel(
        priors.Sparse(3),
        matrices.IID(3, 6),
        correlation=0.8,
        snr_db=10,
        matrix_correlation=0.5,
        field=field,
    )
    methods = ["kalman", "oracle-kalman", "diagonal-kalman"]
    assert agree(
        validation.simulate(
            model, methods, trials=60, steps=[4, 6], lag=[-1, 2], samples=60, workers=1
        )
    )


def test_steady_state_mismatch_and_static_methods():
    A = np.random.default_rng(0).normal(size=(2, 3))
    model = sbl.DynamicModel(priors.Gaussian(1), A, correlation=sbl.Jakes(0.05), snr_db=10)
    assumed = model.replace(correlation=0.9, snr_db=5)
    assert agree(
        validation.simulate(
            model, "kalman", assumed=assumed, lag=[-2, 0, None], trials=20, workers=1
        )
    )
    assert agree(
        validation.simulate(model, ["kalman", "lmmse"], steps=5, lag=None, trials=60, workers=1)
    )


def test_own_functions_and_learners():
    A = np.random.default_rng(0).normal(size=(12, 2, 2))
    model = sbl.DynamicModel(priors.Gaussian(1), A, correlation=0.9, noise_var=1e-12)

    def invert(A, Y):
        return np.linalg.solve(A, Y[..., None])[..., 0]

    def broken(A, Y, lag):
        return np.nan * Y

    table = validation.simulate(model, [invert, broken, "dar-sbl", "ekf"], trials=2, workers=1)
    assert table.simulated_mse[0] < 1e-8
    assert list(table.failures) == [0, 2, 0, 0]
    assert set(table.kind) == {"none"}
    with pytest.raises(ValueError, match="must take it"):
        validation.simulate(model, invert, lag=1, trials=1)
    assert validation.simulate(model, "kalman", lag=-2, trials=2).failures[0] == 0


def run(command, line):
    command.main(line.split(), standalone_mode=False)


def test_command_line(capsys):
    A = np.random.default_rng(0).normal(size=(5, 2, 3))
    np.save("A.npy", A[0])
    np.save("record.npy", A)
    np.save("f.npy", [0.9, 0.5j, 0.1])
    model = sbl.DynamicModel(priors.Gaussian(1), A[0], correlation=0.9, snr_db=10)
    expected = {
        "A.npy --correlation 0.9 --lag -1:1:1,full --plot a.png": sbl.curve(
            model, lag=[-1, 0, 1, None]
        ),
        "A.npy --correlation 0.5,0.9 --steps 3 --lag 1": sbl.curve(
            model, correlation=[0.5, 0.9], steps=3, lag=1
        ),
        "record.npy --correlation f.npy --trials 2": sbl.curve(
            sbl.DynamicModel(model.prior, A, correlation=np.load("f.npy"), snr_db=10)
        ),
        "A.npy --doppler 0.05 --assumed-correlation 0.9": sbl.curve(
            model.replace(correlation=sbl.Jakes(0.05)), assumed=model
        ),
    }
    for line, table in expected.items():
        run(curve, f"--snr-db 10 --out t.csv --matrix {line}")
        assert pd.read_csv("t.csv").mse.to_numpy() == pytest.approx(table.mse.to_numpy())
    capsys.readouterr()
    run(
        require,
        "--matrix iid:50x100 --correlation 0.9 --matrix-correlation 0 --snr-db 30 --nmse-db -10",
    )
    assert "n = " in capsys.readouterr().out
    run(identify, "--matrix A.npy --correlation 0.7")
    assert "Identifiable: all 7" in capsys.readouterr().out
    with pytest.raises(ValueError, match="need --correlation"):
        run(curve, "--matrix A.npy --lag 1")
