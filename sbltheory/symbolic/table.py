"""The derivations, by name."""

from collections.abc import Callable

from .. import checks
from ..fields import Field
from .derivations import evidence, information, kalman, messages, state_evolution
from .engine.proof import Proof

DERIVATIONS: dict[str, tuple[Callable[[Field], Proof], str]] = {
    "score": (evidence.score, "Scores of the SBL evidence, and the EM step"),
    "fisher": (information.fisher, "Score and Fisher information of any Gaussian model"),
    "sbl-fisher": (evidence.sbl_fisher, "Marginal and hybrid information on the variances of SBL"),
    "sandwich": (
        information.sandwich,
        "The sandwich: the scatter of maximum likelihood in a wrong model",
    ),
    "mean-field": (messages.mean_field, "The mean-field (SAVE) update, and what it gets wrong"),
    "bp": (messages.bp, "Gaussian belief propagation on the measurement graph"),
    "pairwise-bp": (
        messages.pairwise_bp,
        "Gaussian belief propagation between pairs of components",
    ),
    "state-evolution": (
        state_evolution.state_evolution,
        "Gaussian state evolution, and its equality with the LMMSE fixed point",
    ),
    "kalman": (kalman.kalman, "The Kalman information recursion, forwards and backwards"),
}


def derive(name: str, *, field: Field = "real") -> Proof:
    """Carry out one of ``DERIVATIONS``. A step that does not hold raises ``ProofError``.

    >>> derive("pairwise-bp").expression("P")
    -J_ij**2/K
    """
    checks.choice("field", field, ("real", "complex"))
    carry_out, title = DERIVATIONS[checks.choice("name", name, DERIVATIONS)]
    proof = carry_out(field)
    proof.title = title
    return proof
