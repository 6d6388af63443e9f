import subprocess
import sys

import numpy as np
import pytest
import sympy

from sbltheory.cli.derive import derive as command
from sbltheory.symbolic import DERIVATIONS, ProofError, derive
from sbltheory.symbolic.engine.gaussian import Gaussians
from validation.report.svg import draw_formula


@pytest.mark.parametrize("name", DERIVATIONS)
def test_both_fields_take_the_same_steps_and_can_be_typeset(name):
    real, complex_ = derive(name), derive(name, field="complex")
    assert [step.latex for step in real.steps] == [step.latex for step in complex_.steps]
    assert {"proved", "refuted"} <= {step.kind for step in real.steps}
    assert draw_formula(r"\quad ".join(step.latex for step in real.steps))
    assert complex_.latex().isascii()


@pytest.mark.parametrize("name", sorted(set(DERIVATIONS) - {"pairwise-bp"}))
def test_a_wrong_density_breaks_the_proof(name, monkeypatch):
    exponent = Gaussians.exponent
    monkeypatch.setattr(Gaussians, "exponent", lambda *given: 2 * exponent(*given))
    with pytest.raises(ProofError):
        derive(name)


def test_counterexamples_worked_by_hand():
    point = {"a": 2, "b": [0, 0], "V": [1, 1], "s": 1}
    assert [derive("bp").evaluate("S", wrong=w, **point) for w in (False, True)] == [4, 0.25]
    blind = {"A": np.zeros((2, 2)), "f": [0.5**0.5] * 2, "q": [0.5] * 2, "J": np.eye(2), "s": 1}
    assert derive("kalman").evaluate("J_next", **blind) == pytest.approx(np.eye(2))
    assert derive("kalman").evaluate("J_next", wrong=True, **blind) == pytest.approx(3 * np.eye(2))


def test_expressions_are_plain_sympy():
    p_1, p_2, s, n, tau = sympy.symbols("p_1 p_2 s n tau")
    step = derive("state-evolution").expression("tau_next").subs({p_1: 1, p_2: 1, s: 1, n: 2})
    assert (sympy.sqrt(5) - 1) / 2 in sympy.solve(step - tau)
    assert derive("kalman").expression("B").shape == (2, 2)


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("Q", {}, "no result"),
        ("P", {"K": 1}, "not given: .*J_ij"),
        ("P", {"k": 1}, "no symbol"),
        ("P", {"K": [1, 2]}, "shape"),
        ("P", {"K": np.nan}, "finite"),
        ("P", {"K": 1, "J_ij": 1j}, "is real"),
        ("P", {"K": 0, "J_ij": 1}, "divides by zero"),
    ],
)
def test_bad_values_are_named(name, values, message):
    with pytest.raises(ValueError, match=message):
        derive("pairwise-bp").evaluate(name, **values)


def test_the_command(capsys):
    def run(*arguments):
        command.main(arguments, standalone_mode=False)
        return capsys.readouterr().out

    assert [line.split()[0] for line in run().splitlines()] == list(DERIVATIONS)
    assert "S = abs2(a) / c" in run("bp")
    assert r"\kappa$ = 1." in run("bp", "--latex", "--field", "complex")
    with pytest.raises(ValueError, match="kalman"):
        run("kalmann")


def test_sympy_is_loaded_on_first_use():
    modules = "sbltheory.cli.derive, validation.claims.symbolic.recursions"
    code = f"import sys, {modules}; sys.exit('sympy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
