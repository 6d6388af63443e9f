import numpy as np

import sbltheory as sbl
from sbltheory import cli, priors
from sbltheory.validation import simulate
from tests.oracles import gaussian_matrix, rotated_matrix

FRAGILE = sbl.Model(
    priors.Sparse(8), rotated_matrix(np.random.default_rng(0), 100, 200, 1e6), snr_db=30
)


def test_points_are_marked_where_failed_draws_set_the_mean():
    table = simulate(FRAGILE, ["vamp", "lmmse"], snr_db=[0, 30], trials=80, workers=1)
    assert table.fragile.tolist() == [False, True, False, False]
    gaps = table.simulated_nmse_db - table.nmse_db
    assert (gaps[table.fragile] > 5).all()
    assert (abs(gaps[~table.fragile]) < 1.5).all()


def test_the_mark_is_printed(capsys):
    assert repr(sbl.predict(FRAGILE)).endswith("fragile: failed draws may raise the mean")
    np.save("A.npy", FRAGILE.matrix.array)
    assert cli.main(["curve", "--matrix", "A.npy", "--nonzeros", "8", "--snr-db", "30"]) == 0
    assert "At fragile points" in capsys.readouterr().err


def test_rare_failures_count_when_they_cost_much():
    A = np.random.default_rng(1).standard_normal((100, 200))
    model = sbl.Model(priors.BernoulliGaussian(0.2), A, snr_db=60)
    row = simulate(model, trials=1000, workers=1).iloc[0]
    assert row.fragile
    assert row.simulated_mse > 10 * row.mse > row.simulated_median


def test_nothing_is_marked_far_from_a_threshold():
    model = sbl.Model(
        priors.Sparse(20), gaussian_matrix(np.random.default_rng(0), 100, 200), snr_db=0
    )
    assert "fragile" not in sbl.curve(model, snr_db=range(-10, 90, 5))
    assert sbl.predict(model).fragile is False
