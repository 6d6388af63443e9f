import numpy as np
import pytest

import sbltheory as sbl
from sbltheory import matrices, priors
from sbltheory.algorithms import solve
from sbltheory.validation import simulate

A, UNIT = np.ones((2, 3)), priors.Gaussian(1)
MODEL = sbl.Model(UNIT, A, noise_var=1)
HUGE = sbl.Model(UNIT, matrices.IID(10**6, 10**6), snr_db=0)

CASES = {
    r"variances must not be negative, got -2 at index \[1\]": lambda: priors.Gaussian([1, -2]),
    "variances must be finite": lambda: priors.BernoulliGaussian(0.1, [1, np.nan]),
    "variances must be real": lambda: priors.Gaussian([1j]),
    "variances must not be all zero": lambda: priors.Gaussian([0, 0]),
    "pass a matrix as covariance=": lambda: priors.Gaussian(np.eye(2)),
    "covariance must be symmetric": lambda: priors.Gaussian(covariance=[[1, 0.5], [0, 1]]),
    "covariance must be positive semi-definite": lambda: priors.Gaussian(
        covariance=[[1, 2], [2, 1]]
    ),
    "rate must be above 0 and at most 1": lambda: priors.BernoulliGaussian(10),
    "k must be a whole number": lambda: priors.Sparse(0.1),
    "k = 4 non-zeros, but the matrix has 3": lambda: sbl.Model(priors.Sparse(4), A, snr_db=0),
    "prior has 2 variances, but the matrix has 3": lambda: sbl.Model(
        priors.Gaussian([1, 1]), A, snr_db=0
    ),
    "prior must come from": lambda: sbl.Model([1, 1, 1], A, snr_db=0),
    "largest entry of matrix must lie within": lambda: sbl.Model(UNIT, -1e200 * A, snr_db=0),
    "largest entry of A must lie within": lambda: solve(1e-200j * A, [1, 2]),
    "largest variance must lie within": lambda: sbl.Model(priors.Gaussian(1e-200), A, snr_db=0),
    "non-zero column must lie within": lambda: sbl.identify(MODEL.replace(matrix=1e80 * A)),
    "matrix must be 2-D": lambda: sbl.Model(UNIT, [1, 2], snr_db=0),
    "matrix must be finite": lambda: sbl.Model(UNIT, A * np.inf, snr_db=0),
    "matrix must be numeric": lambda: sbl.Model(UNIT, "A.mat", snr_db=0),
    "exactly one of noise_var, snr_db and noise_cov; got none": lambda: sbl.Model(UNIT, A),
    "noise_var must not be negative": lambda: sbl.Model(UNIT, A, noise_var=-1),
    "noise_cov has shape": lambda: sbl.Model(UNIT, A, noise_cov=np.eye(3)),
    "noise_cov must be positive definite": lambda: sbl.Model(UNIT, A, noise_cov=np.ones((2, 2))),
    "snr_db has no meaning": lambda: sbl.Model(UNIT, 0 * A, snr_db=0),
    "but matrix is complex": lambda: sbl.Model(UNIT, 1j * A, snr_db=0, field="real"),
    "n must be at most m": lambda: matrices.PartialDFT(5, 4),
    "singular_values has 3 entries": lambda: matrices.Spectrum([1, 1, 1], 2),
    "method must be one of": lambda: sbl.predict(MODEL, "mmse"),
    "target has shape .* transpose would fit": lambda: sbl.predict(MODEL, target=A.T),
    "iterations is for": lambda: sbl.predict(MODEL, "lmmse", iterations=3),
    "n cannot be varied": lambda: sbl.curve(MODEL, n=[1, 2]),
    "rate can be varied only": lambda: sbl.curve(MODEL, rate=[0.1]),
    "snr is not an option": lambda: sbl.curve(MODEL, snr=[1]),
    "snr_db is empty": lambda: sbl.curve(MODEL, snr_db=[]),
    "either snr_db or noise_var": lambda: sbl.curve(MODEL, snr_db=[1], noise_var=[1]),
    "y has shape": lambda: solve(A, [1, 2, 3], "lmmse", prior=UNIT, noise_var=1),
    "y must be finite": lambda: solve(A, [1, np.nan], "lmmse", prior=UNIT, noise_var=1),
    "support holds index 3": lambda: solve(
        A, [1, 2], "oracle", prior=UNIT, noise_var=1, support=[3]
    ),
    "trials must be a whole number": lambda: simulate(MODEL, trials=0),
    "over the limit": HUGE.sample,
}


@pytest.mark.parametrize("message", CASES)
def test_one_line_names_the_argument_and_the_cause(message):
    with pytest.raises(ValueError, match=message) as caught:
        CASES[message]()
    assert "\n" not in str(caught.value)


def test_a_model_keeps_its_own_copy_of_the_inputs():
    matrix, variances = np.eye(2), np.ones(2)
    model = sbl.Model(priors.Gaussian(variances), matrix, noise_var=1)
    matrix[:], variances[:] = 0, 7
    assert sbl.predict(model).mse == pytest.approx(0.5)
