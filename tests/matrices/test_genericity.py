import numpy as np
import pytest
from scipy.fft import dct

import sbltheory as sbl
from sbltheory import priors
from tests.oracles import dft_rows, gaussian_matrix, rotated_matrix


def repeated_column(A):
    A[:, 3] = -2 * A[:, 17]
    return A


GENERIC = {
    "iid": gaussian_matrix,
    "complex": lambda rng, n, m: gaussian_matrix(rng, n, m, "complex"),
    "signs": lambda rng, n, m: rng.choice([-1, 1], (n, m)),
    "non-zero mean": lambda rng, n, m: 1 + rng.standard_normal((n, m)),
    "random DFT rows": lambda rng, n, m: dft_rows(rng.permutation(m)[:n], m),
    "random DCT rows": lambda rng, n, m: dct(np.eye(m), norm="ortho", axis=0)[
        rng.permutation(m)[:n]
    ],
    "condition 1e3": lambda rng, n, m: rotated_matrix(rng, n, m, 1e3),
    "condition 1e6": lambda rng, n, m: rotated_matrix(rng, n, m, 1e6),
}
STRUCTURED = {
    "adjacent DFT rows": lambda rng: dft_rows(np.arange(192), 256),
    "fine angle grid": lambda rng: np.exp(
        1j * np.pi * np.outer(np.arange(100), np.sin(np.linspace(-1.5, 1.5, 400)))
    ),
    "slightly fine grid": lambda rng: dft_rows(rng.permutation(256)[:160], 320),
    "repeated column": lambda rng: repeated_column(gaussian_matrix(rng, 256, 512)),
    "repeated column, very wide": lambda rng: repeated_column(gaussian_matrix(rng, 50, 2000)),
    "repeated column, otherwise orthogonal": lambda rng: repeated_column(
        rotated_matrix(rng, 256, 256, 1)
    ),
    "unequal norms": lambda rng: gaussian_matrix(rng, 128, 256) * np.geomspace(1, 10, 256),
    "unequal norms under a large mean": lambda rng: (
        gaussian_matrix(rng, 128, 256) * np.geomspace(1, 10, 256) + 10
    ),
    "a zero column, very wide": lambda rng: gaussian_matrix(rng, 100, 1000) * (np.arange(1000) > 0),
    "few rows": lambda rng: gaussian_matrix(rng, 10, 20),
    "zero": lambda rng: np.zeros((60, 80)),
}


def sparse_model(A, variances=1.0):
    return sbl.Model(priors.BernoulliGaussian(0.05, variances), A, noise_var=1e-4)


@pytest.mark.parametrize("name", GENERIC)
@pytest.mark.parametrize("shape", [(100, 128), (100, 400), (100, 30), (200, 256)])
def test_generic_matrices_pass(name, shape):
    for seed in range(3):
        A = GENERIC[name](np.random.default_rng(seed), *shape)
        assert sbl.predict(sparse_model(A)).kind == "heuristic"


@pytest.mark.parametrize("name", STRUCTURED)
def test_structured_matrices_are_refused_but_keep_their_bounds(name):
    model = sparse_model(STRUCTURED[name](np.random.default_rng(0)))
    with pytest.raises(sbl.AssumptionError, match=r'"oracle".*"lmmse"'):
        sbl.predict(model)
    assert (
        0
        < sbl.predict(model, "oracle", samples=20).mse
        <= sbl.predict(model, "lmmse").mse * (1 + 1e-12)
    )


def test_the_lead_field_is_refused(shared):
    with pytest.raises(sbl.AssumptionError):
        sbl.predict(sparse_model(sbl.load(shared / "data/meg_leadfield.npz", "lead_field")))


def test_a_profile_that_lines_up_with_the_matrix_is_refused():
    rng = np.random.default_rng(0)
    A, variances = (
        dft_rows(rng.permutation(512)[:128], 512),
        np.where(np.arange(512) < 110, 1, 1e-9),
    )
    model = sbl.Model(priors.BernoulliGaussian(0.9, variances), A, snr_db=50)
    with pytest.raises(sbl.AssumptionError, match="power profile"):
        sbl.predict(model)
    shuffled = priors.BernoulliGaussian(0.9, rng.permutation(variances))
    assert sbl.predict(model.replace(prior=shuffled)).kind == "heuristic"


def test_amp_is_refused_where_only_vamp_applies():
    rng = np.random.default_rng(0)
    A = gaussian_matrix(rng, 200, 400)
    amp, vamp = (sbl.predict(sparse_model(7 * A), method).mse for method in ("amp", "vamp"))
    assert amp == pytest.approx(vamp, rel=0.01)
    for other in (
        A + 0.01,
        rotated_matrix(rng, 200, 400, 100),
        sbl.matrices.RowOrthogonal(200, 400),
    ):
        with pytest.raises(sbl.AssumptionError, match='"vamp" applies'):
            sbl.predict(sparse_model(other), "amp")
