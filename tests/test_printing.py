"""Objects with large arrays print as one line; reports and proofs are typeset in a notebook."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

import sbltheory as sbl
from sbltheory import algorithms, matrices, priors, validation


def test_draws_and_prepared_matrices_print_their_shapes():
    draw = sbl.Model(priors.Gaussian(1), matrices.IID(20, 40), snr_db=10, snapshots=3).sample(0)
    assert repr(draw) == "Draw(A (20, 40), x (40, 3), y (20, 3))"
    assert repr(algorithms.PreparedMatrix(1j * draw.A)) == "PreparedMatrix(20 by 40, complex)"


def test_tracker_prints_its_step():
    tracker = algorithms.Tracker("kalman", prior=priors.Gaussian(1), correlation=0.5, noise_var=1)
    tracker.step([1], 1)
    assert repr(tracker) == "Tracker(kalman, lag 0, at step 1)"


def test_kronecker_results_print_one_number_per_factor():
    match = algorithms.match_factors([[[1], [1]]], [[[1], [0]]])
    assert repr(match) == "FactorMatch(mean squared sine by factor: 0.5)"
    model = sbl.Model(priors.Gaussian(1), matrices.KroneckerProduct([np.eye(2)] * 2), snr_db=10)
    assert repr(sbl.kronecker.coupling(model)) == "Coupling(largest inflation by factor: 1, 1)"
    assert repr(model.sample(0)) == "Draw(A (4, 4), x (4,), y (4,))"


def test_report_is_a_table_in_a_notebook_and_names_stay_text():
    (claim,) = validation.builtin_claims("trace-lemma")
    result = validation.check(claim, quick=True, workers=1)
    result = replace(result, claim=SimpleNamespace(name="<b>mine"))
    page = validation.Report([result], quick=True, seed=0)._repr_html_()
    assert "<td>&lt;b&gt;mine</td>" in page
    assert "<td>confirmed</td>" in page


def test_proof_is_typeset_in_a_notebook():
    proof = sbl.symbolic.derive("bp")
    text = proof._repr_markdown_()
    assert all(f"$$ {step.latex} $$" in text for step in proof.steps)
    assert r"\[proved\]" in text


def test_claim_prints_its_name_and_title():
    (claim,) = validation.builtin_claims("trace-lemma")
    assert repr(claim) == f"Claim(trace-lemma, proved: {claim.title})"
