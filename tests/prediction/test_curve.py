import numpy as np
import pytest

import sbltheory as sbl
from sbltheory import matrices, priors
from tests.oracles import gaussian_matrix

PROFILE = np.geomspace(1, 0.1, 120)
SPARSE = priors.BernoulliGaussian(0.1, PROFILE)
OWN = gaussian_matrix(np.random.default_rng(0), 60, 120)


@pytest.mark.parametrize("family", [matrices.IID, matrices.RowOrthogonal])
@pytest.mark.parametrize("noise", [{"snr_db": 20}, {"noise_var": 0.01}])
def test_a_grid_holds_the_given_noise_and_equals_single_predictions(family, noise):
    table = sbl.curve(
        sbl.Model(SPARSE, family(60, 120), **noise), ["vamp", "lmmse"], n=[90, 30], rate=[0.3, 0.1]
    )
    assert list(table.columns) == ["n", "rate", "method", "mse", "nmse_db", "kind"]
    assert len(table) == 8
    for row in table.itertuples():
        model = sbl.Model(priors.BernoulliGaussian(row.rate, PROFILE), family(row.n, 120), **noise)
        single = sbl.predict(model, row.method)
        assert (row.mse, row.nmse_db) == pytest.approx((single.mse, single.nmse_db), rel=1e-10)


@pytest.mark.parametrize(
    "matrix",
    [matrices.IID(60, 120), matrices.Spectrum(PROFILE[:60], 120), OWN],
    ids=["iid", "haar", "own"],
)
@pytest.mark.parametrize("field", ["real", "complex"])
def test_errors_fall_with_snr_and_lie_between_the_bounds(matrix, field):
    model = sbl.Model(SPARSE, matrix, snr_db=0, field=field)
    table = sbl.curve(
        model, ["oracle", "vamp", "lmmse"], snr_db=np.arange(-60, 201, 20), samples=50
    )
    oracle, vamp, lmmse = table.mse.to_numpy().reshape(3, -1)
    assert (np.diff(vamp) < 0).all()
    assert (oracle < 1.05 * vamp).all()
    assert (vamp < 1.02 * lmmse).all()
    assert table.nmse_db.iloc[0] == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("method", ["lmmse", "oracle", "amp", "vamp"])
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_units_change_nothing(method, scale):
    def nmse_db(matrix_scale, signal_scale):
        prior = priors.BernoulliGaussian(0.1, PROFILE * signal_scale**2)
        return sbl.predict(
            sbl.Model(prior, OWN * matrix_scale, snr_db=25), method, samples=10
        ).nmse_db

    assert [nmse_db(scale, 1), nmse_db(1, scale)] == pytest.approx([nmse_db(1, 1)] * 2, rel=1e-9)


def test_a_scaled_family_equals_a_scaled_noise():
    scaled = matrices.Correlated(np.full(60, 2.0), np.full(120, 3.0))
    for method in ("amp", "oracle", "lmmse"):
        actual = sbl.predict(sbl.Model(SPARSE, scaled, noise_var=0.06), method).mse
        assert actual == pytest.approx(
            sbl.predict(sbl.Model(SPARSE, matrices.IID(60, 120), noise_var=0.01), method).mse
        )


def test_an_snr_sweep_scales_coloured_noise():
    noise = np.linspace(0.1, 1, 60)
    model = sbl.Model(priors.Gaussian(PROFILE), OWN, noise_cov=noise)
    expected = sbl.predict(sbl.Model(priors.Gaussian(PROFILE), OWN, noise_cov=noise / 10)).mse
    assert sbl.curve(model, snr_db=[model.snr_db + 10]).mse[0] == pytest.approx(expected)


def test_more_snapshots_bring_message_passing_down_to_the_oracle():
    model = sbl.Model(priors.Sparse(12), matrices.IID(60, 120), snr_db=15)
    mse = sbl.curve(model, snapshots=[1, 4, 64]).mse
    assert mse[0] > 1.2 * mse[1]
    assert mse[2] == pytest.approx(sbl.predict(model, "oracle").mse, rel=1e-6)


def test_plot_draws_the_table_and_keeps_names_as_text():
    table = sbl.curve(
        sbl.Model(SPARSE, matrices.IID(60, 120), snr_db=0), snr_db=[20, 0, 10], n=[30, 60]
    )
    table["method"] = r"_mine $\bad$"
    ax = sbl.plot(table)
    ax.figure.canvas.draw()
    assert ax.get_legend().get_texts()[1].get_text() == r"_mine $\bad$, n = 60 (limit)"
    expected = table[table.n == 60].sort_values("snr_db")
    np.testing.assert_array_equal(ax.lines[1].get_xydata(), expected[["snr_db", "nmse_db"]])
