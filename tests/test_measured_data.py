"""The main job on real inputs. These tests need the optional data folder."""

import json

import numpy as np
import pytest

import sbltheory as sbl
from sbltheory import priors
from sbltheory.algorithms import solve
from sbltheory.validation import simulate
from tests.oracles import dft_rows, gaussian_matrix, posterior_covariance


@pytest.mark.parametrize("letter", "ABCDE")
def test_tdl_channel_error_on_all_subcarriers(shared, letter):
    table = json.loads((shared / f"data/tr38901/TDL-{letter}.json").read_text())
    powers = 10 ** (np.array(table["powers"]) / 10)
    response = np.exp(-2j * np.pi * 30e3 * 300e-9 * np.outer(np.arange(288), table["delays"]))
    model = sbl.Model(priors.Gaussian(powers), response[::12], snr_db=25)
    covariance = posterior_covariance(response[::12], np.diag(powers), model.noise_var * np.eye(24))
    expected = np.trace(response @ covariance @ response.conj().T).real / 288
    assert sbl.predict(model, target=response).mse == pytest.approx(expected, rel=1e-8)


def test_lead_field_bounds_agree_with_simulation(shared):
    A = sbl.load(shared / "data/meg_leadfield.npz", "lead_field")
    table = simulate(
        sbl.Model(priors.Sparse(4), A, snr_db=10), ["oracle", "lmmse"], trials=300, workers=1
    )
    assert (
        abs(table.mse - table.simulated_mse) < 3.5 * np.hypot(table.stderr, table.simulated_stderr)
    ).all()


def uwb_gap_db(recordings, position, rows, snr_db):
    """Measured minus predicted error: a profile from the first half of the frames, on the rest."""
    frames = recordings[f"iq_{position}"] @ [1, 1j]
    delays = np.round(recordings[f"first_path_{position}"]).astype(int)
    frames = np.array([np.roll(frame, -delay) for frame, delay in zip(frames, delays, strict=True)])
    earlier, later = np.array_split(frames, 2)
    rng = np.random.default_rng(rows)
    A = dft_rows(rng.permutation(256)[:rows], 256)
    model = sbl.Model(priors.Gaussian(np.mean(abs(earlier) ** 2, axis=0)), A, snr_db=snr_db)
    noise = np.sqrt(model.noise_var * rows) * gaussian_matrix(rng, rows, len(later), "complex")
    estimate = solve(A, A @ later.T + noise, "lmmse", prior=model.prior, noise_var=model.noise_var)
    return 10 * np.log10(np.mean(abs(estimate.mean - later.T) ** 2) / sbl.predict(model).mse)


@pytest.mark.parametrize("position", [1, 6, 14])
def test_a_uwb_profile_predicts_the_error_on_other_frames(shared, position):
    recordings = np.load(shared / "data/uwb_cir_apartment.npz")
    gaps = [
        uwb_gap_db(recordings, position, rows, snr)
        for rows in (64, 96, 128)
        for snr in (0, 10, 20, 30)
    ]
    assert np.abs(gaps).max() < 2
