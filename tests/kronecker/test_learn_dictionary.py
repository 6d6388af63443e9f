import numpy as np
import pytest
from scipy.stats import multivariate_normal

from algorithms.dictionary import DICTIONARY_METHODS, learn_dictionary, match_factors, search
from sbltheory import Model, matrices, priors
from sbltheory.errors import ConvergenceWarning
from sbltheory.kronecker import column_bounds
from tests.kronecker.problems import error_db, genie_db, problem

FIELDS = ["real", "complex"]
SMALL = (5, 6), (2, 3), 4


def column_errors(found, case):
    true = [A[:, used] for A, used in zip(case.factors, case.used, strict=True)]
    return np.concatenate(match_factors(found.factors, true).errors)


def test_auto_finds_the_support_at_the_reference_size():
    case = problem((4, 8, 8), (4, 5, 10), 30)
    found = learn_dictionary(case.Y, case.atoms)
    assert error_db(found.signal, case.signal) < genie_db(case) + 0.5
    A, prior = matrices.KroneckerProduct(case.factors), priors.Gaussian(case.p)
    bounds = column_bounds(Model(prior, A, noise_var=case.noise_var, snapshots=100))
    assert (
        column_errors(found, case) < 12 * np.concatenate(bounds)[np.concatenate(case.used)]
    ).all()
    assert np.count_nonzero(found.prior_variances) == 30
    assert found.noise_var == pytest.approx(case.noise_var, rel=0.03)


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("method", DICTIONARY_METHODS)
def test_every_method_denoises_and_its_parts_agree(field, method):
    case = problem(*SMALL, field)
    found = learn_dictionary(case.Y, case.atoms, method)
    assert (found.status, found.field) == ("converged", field)
    assert error_db(found.signal, case.signal) < genie_db(case) + (3 if method == "als" else 1)
    assert np.allclose(
        (found.matrix @ found.mean.reshape(100, -1).T).T, found.signal.reshape(100, -1)
    )


def test_evidence_is_the_density_of_the_learned_model():
    case = problem(*SMALL)
    found = learn_dictionary(40 * case.Y, case.atoms)
    A = found.matrix.array
    C = A * found.prior_variances.ravel() @ A.T + found.noise_var * np.eye(30)
    wanted = multivariate_normal(cov=C).logpdf(40 * case.Y.reshape(100, -1)).sum()
    assert found.log_evidence == pytest.approx(wanted)


@pytest.mark.parametrize("units", [1e-90, 1e90])
def test_results_do_not_depend_on_units(units):
    case = problem(*SMALL)
    plain, scaled = (learn_dictionary(case.Y * unit, case.atoms) for unit in (1, units))
    assert np.allclose(scaled.signal / units, plain.signal, atol=1e-6)


@pytest.mark.parametrize("method", ["auto", "em-ks"])
@pytest.mark.parametrize("held", [[0], [0, 1]])
def test_known_factors_and_noise_stay_as_given(method, held):
    case = problem(*SMALL, "complex")
    known = [
        A * np.arange(1, 1 + A.shape[1]) if k in held else None for k, A in enumerate(case.factors)
    ]
    found = learn_dictionary(case.Y, case.atoms, method, known=known, noise_var=case.noise_var)
    assert all(np.array_equal(found.factors[k], known[k]) for k in held)
    assert found.noise_var == pytest.approx(case.noise_var)
    assert (
        error_db(found.mean.reshape(100, -1) @ found.matrix.array.T, case.signal)
        < genie_db(case) + 1
    )


@pytest.mark.parametrize(
    ("rows", "atoms", "active", "options"),
    [
        ((8,), (3,), 3, {}),
        ((3, 4, 3, 4), (2, 2, 3, 2), 7, {}),
        ((1, 6, 5), (1, 3, 2), 4, {}),
        ((5, 6), (2, 3), 6, {"T": 400}),
        ((3, 6, 6), (5, 3, 3), 10, {"snr_db": 60}),
    ],
)
def test_auto_on_other_shapes(rows, atoms, active, options):
    case = problem(rows, atoms, active, **options)
    found = learn_dictionary(case.Y, atoms)
    assert error_db(found.signal, case.signal) < genie_db(case) + 1


def test_a_small_given_noise_does_not_mislead_the_search():
    case = problem((4, 6, 6), (3, 4, 5), 12, snr_db=50)
    found = learn_dictionary(case.Y, case.atoms, noise_var=case.noise_var)
    assert error_db(found.signal, case.signal) < genie_db(case) + 0.5
    assert found.iterations < 200


def test_spare_columns_stay_idle():
    case = problem((6, 6, 6), (3, 3, 3), 7, seed=1)
    found = learn_dictionary(case.Y, (5, 5, 5))
    assert [used.sum() for used in found.used] == [used.sum() for used in case.used]


def test_em_steps_stand_in_for_scoring_on_large_problems(monkeypatch):
    monkeypatch.setattr(search, "_MOST_SCORING_WORK", 0)
    case = problem((6, 6, 6), (3, 3, 3), 7)
    assert error_db(learn_dictionary(case.Y, case.atoms).signal, case.signal) < genie_db(case) + 1


def test_data_without_noise_are_fitted_and_noise_alone_is_not():
    case = problem(*SMALL, snr_db=400, T=20)
    assert error_db(learn_dictionary(case.Y, case.atoms).signal, case.signal) < -100
    noise = np.random.default_rng(0).normal(size=(50, 5, 6))
    for correlation in 0, None:
        assert not learn_dictionary(noise, (2, 3), correlation=correlation).signal.any()


def test_one_snapshot_is_enough_for_a_few_atoms():
    case = problem((8, 8, 8), (2, 2, 2), 2, T=1)
    assert (
        error_db(learn_dictionary(case.Y, case.atoms).signal, case.signal)
        < error_db(case.Y, case.signal) - 9
    )


@pytest.mark.parametrize("method", DICTIONARY_METHODS[:-1])
def test_tracking_learns_the_rotation_and_beats_a_static_genie(method):
    f = 0.98 * np.exp(0.4j)
    case = problem(*SMALL, "complex", T=60, snr_db=5, f=f)
    found = learn_dictionary(case.Y, case.atoms, method, correlation=None)
    assert error_db(found.signal, case.signal) < genie_db(case) - 1
    assert abs(found.correlation.ravel()[found.prior_variances.argmax()] - f) < 0.05


def test_running_out_of_steps_is_reported():
    for method in "auto", "em-ks":
        with pytest.warns(ConvergenceWarning):
            assert (
                learn_dictionary(
                    problem(*SMALL).Y, (2, 3), method, start="random", max_iter=2
                ).status
                == "max_iter"
            )


def test_matching_undoes_order_and_scale():
    true = problem((5, 6), (4, 3), 1, "complex").factors
    match = match_factors([true[0][:, [2, 0, 3, 1]] * [2j, -1, 3, 0.1], true[1][:, 1:]], true)
    assert [order.tolist() for order in match.order] == [[1, 3, 0, 2], [-1, 0, 1]]
    assert np.allclose(match.factors[0], true[0])
    assert np.allclose(match.errors[1], [1, 0, 0])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"Y": np.ones((5, 6))}, r"Y\[None\]"),
        ({"Y": np.zeros((2, 5, 6))}, "all zero"),
        ({"Y": np.full((2, 5, 6), np.nan)}, "finite"),
        ({"atoms": (2, 0)}, "atoms"),
        ({"atoms": (10**5, 10**5)}, "over the limit"),
        ({"method": "svd"}, "method"),
        ({"known": [np.ones((2, 5)), None]}, "transpose"),
        ({"known": [None]}, "2 entries"),
        ({"start": "good"}, "start"),
        ({"correlation": 1}, "below 1"),
        ({"correlation": None, "method": "als"}, "no prior"),
        ({"correlation": 0.5j, "field": "real"}, "complex"),
    ],
)
def test_bad_input_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        learn_dictionary(**({"Y": np.ones((2, 5, 6)), "atoms": (2, 3)} | changes))


@pytest.mark.parametrize(("method", "correlation"), [("bp-ks", 0), ("bp-ks", None), ("als", 0)])
def test_the_noise_is_not_biased_where_the_atoms_fill_much_of_the_space(method, correlation):
    rng = np.random.default_rng(0)
    A = np.linalg.qr(rng.normal(size=(8, 3)))[0]
    Y = rng.normal(size=(200, 3)) * [3, 2, 1] @ A.T + 0.1 * rng.normal(size=(200, 8))
    found = learn_dictionary(Y, (3,), method, correlation=correlation)
    assert found.noise_var == pytest.approx(0.01, rel=0.12)
    assert match_factors(found.matrix, found.factors).errors[0].max() < 1e-20


def test_als_reports_no_noise_where_its_atoms_span_everything():
    Y = np.random.default_rng(0).standard_normal((20, 2, 3))
    found = learn_dictionary(Y, (2, 3), "als")
    assert np.isnan(found.noise_var)
    assert np.isnan(found.variance).all()
    assert learn_dictionary(Y, (2, 3), "als", noise_var=0.5).noise_var == pytest.approx(0.5)


@pytest.mark.parametrize(("atoms", "correlation"), [((60, 60), 0), ((30, 30), 0.5)])
def test_too_many_atoms_for_a_dense_method_are_refused(atoms, correlation):
    with pytest.raises(ValueError, match="fewer atoms"):
        learn_dictionary(np.ones((100, 2, 2)), atoms, "em-ks", correlation=correlation)
