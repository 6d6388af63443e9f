"""What must hold for every method in the tables, including those added later."""

import contextlib
import warnings

import numpy as np
import pytest

import sbltheory as sbl
from sbltheory import matrices, priors
from sbltheory.algorithms import METHODS, solve
from sbltheory.prediction.methods import PREDICTORS
from tests.oracles import gaussian_matrix

N, M = 56, 80
VARIANCES = np.geomspace(1, 0.2, M)
TRACKING = {name for name in PREDICTORS if "kalman" in name}
SAMPLED = {"em-sbl", "mackay-sbl", "gvamp"}
STATIC = sorted(PREDICTORS.keys() - TRACKING)
# These weigh each row of A on its own, so mixing the rows changes their variances.
ROW_WISE = {"bp-sbl", "gamp-sbl"}


def predicted(method, A, variances=VARIANCES, scale=1.0, snr_db=15.0, field=None):
    is_gaussian = method in ("bp", "save", "bayesian-crb", "unbiased-crb")
    prior = priors.Gaussian(variances) if is_gaussian else priors.BernoulliGaussian(0.15, variances)
    options = {"iterations": 3} if method in SAMPLED else {}
    if method == "lasso":
        options["penalty"] = 0.1 * scale
    model = sbl.Model(prior, A, snr_db=snr_db, field=field)
    return sbl.predict(model, method, samples=None if method in SAMPLED else 40, **options)


def unitary(rng, size, field):
    return np.linalg.qr(gaussian_matrix(rng, size, size, field))[0]


@pytest.mark.parametrize("method", STATIC)
def test_predictions_ignore_units_rotations_and_the_order_of_columns(method):
    rng = np.random.default_rng(0)
    A = gaussian_matrix(rng, 120 if "crb" in method else N, M, "complex")
    base, order = predicted(method, A), rng.permutation(M)
    for a, c in [(1e12, 1), (1, 1e-12)]:
        scaled = predicted(method, a * A, c**2 * VARIANCES, scale=a**2 * c)
        assert scaled.nmse_db == pytest.approx(base.nmse_db, abs=1e-5)
    for other in (
        predicted(method, unitary(rng, len(A), "complex") @ A),
        predicted(method, A[:, order], VARIANCES[order]),
    ):
        slack = (
            4 * np.hypot(base.stderr, other.stderr)
            + (2e-3 if method in ("amp", "gamp") else 1e-8) * base.mse
        )
        assert other.mse == pytest.approx(base.mse, abs=slack)


@pytest.mark.parametrize("method", ["lmmse", "bp", "save", "bayesian-crb", "unbiased-crb"])
def test_a_complex_gaussian_model_is_its_real_form(method):
    A = gaussian_matrix(np.random.default_rng(0), 100, M, "complex")
    stacked = np.block([[A.real, -A.imag], [A.imag, A.real]])
    assert 2 * predicted(method, stacked, np.tile(VARIANCES, 2) / 2).mse == pytest.approx(
        predicted(method, A).mse
    )


@pytest.mark.parametrize("matrix", [matrices.IID(N, M), matrices.RowOrthogonal(N, M)], ids=repr)
@pytest.mark.parametrize("field", ["real", "complex"])
def test_errors_keep_their_order_and_fall_from_minus_60_to_200_db(matrix, field):
    model = sbl.Model(priors.BernoulliGaussian(0.5, VARIANCES), matrix, snr_db=0, field=field)
    table = sbl.curve(model, ["oracle", "optimal", "vamp", "lmmse"], snr_db=np.arange(-60, 201, 10))
    errors = table.mse.to_numpy().reshape(4, -1)
    assert (errors[:-1] <= errors[1:] * (1 + 1e-9)).all()
    assert (errors[:, 1:] <= errors[:, :-1] * (1 + 1e-9)).all()


EXTREMES = {
    "one row": (np.ones((1, 3)), [1, 2, 3]),
    "one column": (np.ones((3, 1)), [2]),
    "one entry": ([[2.0]], [1]),
    "zero column and variance": ([[1.0, 0, 1], [0, 0, 2]], [1, 1, 0]),
    "family of one": (matrices.IID(1, 1), [1]),
}


@pytest.mark.parametrize("name", EXTREMES)
@pytest.mark.parametrize("method", sorted(set(STATIC) - SAMPLED))
def test_extreme_models_get_a_sane_error_or_a_reason(method, name):
    matrix, variances = EXTREMES[name]
    options = {"penalty": 0.1} if method == "lasso" else {}
    for prior in (priors.Gaussian(variances), priors.BernoulliGaussian(1, variances)):
        for noise in ({"noise_var": 0}, {"snr_db": -60}, {"snr_db": 200}):
            with contextlib.suppress(sbl.AssumptionError, sbl.ConvergenceError):
                prediction = sbl.predict(sbl.Model(prior, matrix, **noise), method, **options)
                assert (prediction.per_component >= 0).all()
                assert prediction.nmse_db <= 1e-9 or method in (
                    "lasso",
                    "unbiased-crb",
                    "oracle-crb",
                )


def estimated(method, A, y, support, scale=1.0):
    options = {}
    if METHODS[method].told == "prior and noise":
        options = {
            "prior": priors.Gaussian(0.1 * scale**2),
            "noise_var": 1e-3 * np.mean(abs(y) ** 2) + 1e-30,
        }
    if method == "oracle":
        options["support"] = support
    with warnings.catch_warnings(action="ignore", category=sbl.ConvergenceWarning):
        return solve(A, y, method, **options)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("field", ["real", "complex"])
def test_estimates_ignore_units_rotations_and_the_order_of_columns(method, field):
    draw = sbl.Model(priors.Sparse(4), matrices.IID(40, 60), snr_db=30, field=field).sample(1)
    rng, support = np.random.default_rng(0), draw.x != 0
    base, order, rotation = (
        estimated(method, draw.A, draw.y, support).mean,
        rng.permutation(60),
        unitary(rng, 40, field),
    )
    error = np.linalg.norm(base - draw.x)
    assert (
        np.linalg.norm(estimated(method, 1e12 * draw.A, draw.y, support, 1e-12).mean * 1e12 - base)
        < 1e-3 * error
    )
    # Iterations that visit the columns in turn may stop elsewhere, but not at another accuracy.
    assert (
        np.linalg.norm(
            estimated(method, draw.A[:, order], draw.y, support[order]).mean - base[order]
        )
        < 0.5 * error
    )
    rotated = estimated(method, rotation @ draw.A, rotation @ draw.y, support).mean
    assert np.linalg.norm(rotated - base) < (1 if method in ROW_WISE else 0.05) * error


@pytest.mark.parametrize("method", METHODS)
def test_extreme_data_give_a_finite_estimate(method):
    for A in (
        np.ones((1, 3)),
        np.ones((3, 1)),
        np.array([[2.0]]),
        np.array([[1.0, 0, 1], [0, 0, 2]]),
    ):
        for y in (np.zeros(len(A)), A.sum(axis=1)):
            estimate = estimated(method, A, y, [0])
            assert np.isfinite(estimate.mean).all()
            assert np.linalg.norm(A @ estimate.mean - y) <= np.linalg.norm(y) * (1 + 1e-9)
