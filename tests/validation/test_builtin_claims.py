import pytest

from sbltheory.validation import builtin_claims, check
from validation.report.svg import draw_formula

CLAIMS = builtin_claims()


def test_names_are_unique():
    assert len({claim.name for claim in CLAIMS}) == len(CLAIMS)


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.name)
def test_the_claim_is_described_and_its_quick_run_confirms_it(claim):
    assert claim.title
    assert claim.experiment
    assert all(draw_formula(formula) for formula in claim.formulas)
    result = check(claim, quick=True, workers=1)
    assert result.verdict == "confirmed", result.reason
