import numpy as np
import pytest

import sbltheory as sbl
from sbltheory import bounds, matrices, priors


def model_of(A, correlation=0.9, **others):
    return sbl.DynamicModel(priors.Gaussian(1), A, correlation=correlation, noise_var=1, **others)


def test_oversized_predictions_are_refused():
    wide, tall = np.ones((2, 30_000)), np.ones((30_000, 2))
    for model, method in (
        (model_of(wide, np.linspace(0, 0.9, 30_000)), "kalman"),
        (model_of(wide), "diagonal-kalman"),
        (model_of(tall), "diagonal-kalman"),
    ):
        with pytest.raises(ValueError, match="30,000"):
            sbl.predict(model, method)
    with pytest.raises(ValueError, match="ask for fewer"):
        sbl.predict(model_of([[0.1]], 0.99), "diagonal-kalman", steps=50_000, lag=None)


def test_oversized_informations_are_refused():
    fresh = model_of(matrices.IID(10, 20), matrix_correlation=0)
    with pytest.raises(ValueError, match="too much work"):
        bounds.information(fresh, steps=10**6)
    with pytest.raises(ValueError, match="Whittle"):
        bounds.information(model_of(np.ones((1000, 1000))))


def test_rows_without_signal_add_only_information_on_the_noise():
    one, many = model_of([[3.0]]), model_of(np.full((90_000, 1), 0.01))
    expected = bounds.information(one).matrix + np.diag([0, 89_999 / 2, 0])
    np.testing.assert_allclose(bounds.information(many).matrix, expected, rtol=1e-7)
    assert sbl.identify(many).identifiable
