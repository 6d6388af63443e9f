"""Verdicts, on claims whose truth is known in closed form."""

from dataclasses import replace

import numpy as np
import pytest

from sbltheory.validation import Claim, Control, check

# The mean square of `size` standard normals.
CHI_SQUARE = Claim(
    name="chi-square",
    statement="The mean square of standard normal numbers tends to 1.",
    hypotheses="They are independent.",
    basis="proved",
    theory=lambda size: 1.0,
    simulation=lambda size, rng: rng.chisquare(size) / size,
    control=Control("It tends to 2.", lambda size: 2.0),
    trials={25: 300, 1600: 300},
    rates={"value": 0.5},
)
EXACT = replace(
    CHI_SQUARE,
    theory=lambda: 5050.0,
    simulation=lambda: sum(range(101)),
    control=Control("The last term is left out.", lambda: 4950.0),
    trials=None,
    rates={},
)


def test_a_true_claim_is_confirmed_with_the_right_error_bar_and_rate():
    result = check(CHI_SQUARE)
    assert (result.verdict, result.control_rejected) == ("confirmed", True)
    for comparison in result.evidence.comparisons:
        assert comparison.stderr == pytest.approx(np.sqrt(2 / comparison.size / 300), rel=0.15)
    [rate] = result.evidence.rates
    assert rate.measured == pytest.approx(0.5, abs=4 * rate.stderr)
    assert rate.stderr == pytest.approx(np.sqrt((np.pi - 2) / 300) / np.log(64), rel=0.2)


@pytest.mark.parametrize("sign", [-1, 1])
def test_the_resolution_is_the_least_error_that_is_caught_in_both_directions(sign):
    claim = replace(CHI_SQUARE, rates={}, finite_size=lambda size: 10 / size)
    resolution = check(claim).resolution

    def verdict(error):
        return check(replace(claim, theory=lambda size: 1 + error)).verdict

    assert resolution < 0.05
    assert verdict(sign * resolution * 1.001) == "refuted"
    assert "confirmed" in (verdict(resolution * 0.999), verdict(-resolution * 0.999))


@pytest.mark.parametrize(
    ("change", "verdict", "reason"),
    [
        ({"theory": lambda size: 1.05}, "refuted", "at size 1600"),
        ({"rates": {"value": 1}}, "refuted", "exponent"),
        ({"simulation": lambda size, rng: np.nan}, "refuted", "not finite"),
        ({"simulation": lambda size, rng: np.inf}, "refuted", "not finite"),
        ({"trials": {25: 300, 1600: 1}}, "inconclusive", "Too few trials: 1"),
        ({"trials": {25: 29, 10**6: 29}}, "inconclusive", "Too few trials: 29"),
        ({"trials": {4: 40, 25: 40}}, "inconclusive", "could pass"),
        ({"trials": {1500: 50, 1600: 50}}, "inconclusive", "not seen to fall"),
        ({"finite_size": lambda size: 0.1}, "inconclusive", "could pass"),
        ({"control": Control("Too close.", lambda size: 1.0001)}, "inconclusive", "control"),
        ({"simulation": lambda size, rng: 0.0, "rates": {}}, "inconclusive", "never varied"),
    ],
)
def test_each_way_to_fail(change, verdict, reason):
    result = check(replace(CHI_SQUARE, **change))
    assert result.verdict == verdict
    assert reason in result.reason


def test_a_bias_passes_only_within_the_stated_finite_size_term():
    biased = replace(CHI_SQUARE, simulation=lambda size, rng: rng.chisquare(size + 8) / size)
    assert check(biased).verdict == "refuted"
    assert check(replace(biased, finite_size=lambda size: 8 / size)).verdict == "confirmed"
    assert check(replace(biased, finite_size=lambda size: {"value": 2 / size})).verdict == "refuted"


def test_a_precise_quantity_does_not_cover_for_a_vague_one():
    claim = replace(
        EXACT,
        theory=lambda: {"precise": 1, "vague": [1, 2]},
        simulation=lambda rng: {"precise": rng.normal(1, 0.01), "vague": rng.normal([1, 2], 3)},
        control=Control("Wrong.", lambda: {"precise": 2}),
        trials=100,
    )
    result = check(claim)
    assert result.verdict == "inconclusive"
    assert "'vague'" in result.reason


def test_an_exact_claim_is_held_to_rounding():
    assert check(EXACT).verdict == "confirmed"
    nearly = replace(EXACT, theory=lambda: 5050.0001)
    assert check(nearly).verdict == "refuted"
    assert check(replace(nearly, rtol=1e-6)).verdict == "confirmed"


@pytest.mark.parametrize(
    ("relation", "bound", "verdict"),
    [
        ("at most", 6000, "confirmed"),
        ("at most", 5000, "refuted"),
        ("at least", 5000, "confirmed"),
        ("at least", 6000, "refuted"),
    ],
)
def test_bounds_are_one_sided(relation, bound, verdict):
    control = Control("Wrong side.", lambda: 0 if relation == "at most" else 1e6)
    claim = replace(EXACT, relation=relation, theory=lambda: bound, control=control)
    assert check(claim).verdict == verdict


def test_a_control_may_be_a_wrong_simulation():
    wrong = Control("Absolute values.", simulation=lambda size, rng: abs(rng.normal(size=9)).mean())
    assert check(replace(CHI_SQUARE, control=wrong)).control_rejected
    same = Control("No different.", simulation=CHI_SQUARE.simulation)
    assert not check(replace(CHI_SQUARE, control=same)).control_rejected


@pytest.mark.parametrize("unit", [1e-200, -1e200])
def test_units_do_not_matter(unit):
    scaled = replace(
        CHI_SQUARE,
        theory=lambda size: unit,
        simulation=lambda size, rng: unit * CHI_SQUARE.simulation(size, rng),
    )
    assert check(scaled).gap_ratio == pytest.approx(check(CHI_SQUARE).gap_ratio)


def test_skewed_quantities_keep_the_false_alarm_rate():
    # 2000 entries share one chance in 2000; Student's t alone rejects in most of these runs.
    claim = replace(
        EXACT,
        theory=lambda: np.ones(2000),
        simulation=lambda rng: rng.chisquare(4, 2000) / 4,
        control=Control("Wrong.", lambda: np.full(2000, 9)),
        trials=100,
    )
    assert all(check(claim, seed=seed).verdict != "refuted" for seed in range(20))


def test_the_seed_and_the_name_fix_the_draws():
    first = check(CHI_SQUARE, seed=1).gap_ratio
    assert check(CHI_SQUARE, seed=1).gap_ratio == first
    assert check(CHI_SQUARE, seed=2).gap_ratio != first
    assert check(replace(CHI_SQUARE, name="other"), seed=1).gap_ratio != first


def test_a_quick_run_takes_a_share_of_the_trials():
    claim = replace(CHI_SQUARE, trials={40: 10, 10: 2000, 20: 100})
    assert claim.plan(quick=True) == [(10, 100), (20, 30), (40, 10)]
    assert replace(claim, quick_trials={4: 50, 8: 40}).plan(quick=True) == [(4, 50), (8, 40)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "../up"}, "name must be"),
        ({"basis": "obvious"}, "basis must be"),
        ({"relation": "<"}, "relation must be"),
        ({"control": None}, "control must be"),
        ({"rtol": np.nan}, "rtol must be"),
        ({"trials": {25: 0, 50: 40}}, "positive integers"),
        ({"trials": {25: 40}}, "two sizes"),
        ({"quick_trials": 40}, "same form"),
        ({"rates": {"value": -0.5}}, "positive exponents"),
        ({"rates": {"typo": 1}}, "rates names"),
        ({"finite_size": lambda size: np.nan}, "finite_size must be"),
        ({"finite_size": lambda size: {"typo": 0.1}}, "finite_size names"),
        ({"theory": lambda size: [1, 1]}, "2 entries in theory and 1 in simulation"),
        ({"theory": lambda size: np.nan}, "not finite"),
        ({"control": Control("NaN.", lambda size: np.nan)}, "not finite"),
        ({"control": Control("Typo.", lambda size: {"typo": 2})}, "control names"),
        ({"simulation": lambda size, rng: {"typo": 1}}, "simulation gives"),
        ({"simulation": lambda size, rng: 1j}, "real numbers"),
        ({"simulation": lambda size, rng: None}, "real numbers"),
    ],
)
def test_a_malformed_claim_is_named_as_such(change, message):
    with pytest.raises(ValueError, match=message):
        check(replace(CHI_SQUARE, **change))
