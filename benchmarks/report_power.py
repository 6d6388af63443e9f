"""How often the report cries wolf, and whether it catches an error of 5%.

Usage: python benchmarks/report_power.py alarms [FIRST_SEED [SEEDS]]
       python benchmarks/report_power.py planted [REPORT_FOLDER]

A planted error changes only the theory, so the simulations of a finished full run are reused.
"""

import dataclasses
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

import sbltheory as sbl
from sbltheory import bounds, equivalents, free_energy, hyperparameters
from sbltheory.prediction.methods import PREDICTORS
from sbltheory.validation import Claim, builtin_claims, validate

FUNCTIONS = [
    equivalents.equivalent,
    equivalents.quadratic_form,
    equivalents.bp_variances,
    equivalents.mean_field_variances,
    sbl.landscape,
    sbl.threshold,
    free_energy.exact,
    free_energy.mean_field,
    free_energy.bethe,
    hyperparameters.limit,
    hyperparameters.risk,
    hyperparameters.james_stein_mse,
    bounds.mismatched,
    bounds.factored,
    bounds.curve,
]
METHODS = [
    "lmmse",
    "amp",
    "gamp",
    "vamp",
    "lasso",
    "em-sbl",
    "mackay-sbl",
    "gvamp",
    "kalman",
    "diagonal-kalman",
]


def inflated(value: Any) -> Any:
    """A result with every real number in it 5% too large."""
    if isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype.kind in "fc"):
        return 1.05 * value
    if dataclasses.is_dataclass(value):
        fields = {
            f.name: inflated(getattr(value, f.name)) for f in dataclasses.fields(value) if f.init
        }
        return dataclasses.replace(value, **fields)
    if isinstance(value, dict):
        return {name: inflated(part) for name, part in value.items()}
    if isinstance(value, pd.DataFrame):
        return value.assign(mse=1.05 * value.mse)
    return type(value)(map(inflated, value)) if type(value) in (tuple, list) else value


@contextmanager
def intercepted(change: Callable[[str, Any], Any]) -> Iterator[None]:
    """Pass the result of each main function through ``change(name, result)``."""

    def wrapped(name: str, function: Any) -> Any:
        return function and (lambda *args, **options: change(name, function(*args, **options)))

    modules = [m for name, m in sys.modules.items() if name.startswith(("sbltheory", "validation"))]
    for module in modules:
        # Some claims remember their theory.
        for value in vars(module).values() if "claims" in module.__name__ else ():
            getattr(value, "cache_clear", lambda: None)()
    with ExitStack() as stack:
        for function in FUNCTIONS:
            name = f"{function.__module__.split('.')[1]}.{function.__name__}"
            for module in modules:
                for alias in [key for key, value in vars(module).items() if value is function]:
                    stack.enter_context(mock.patch.object(module, alias, wrapped(name, function)))
        for method in METHODS:
            entry, name = PREDICTORS[method], f"predict {method}"
            planted = dataclasses.replace(
                entry, errors=wrapped(name, entry.errors), tracks=wrapped(name, entry.tracks)
            )
            stack.enter_context(mock.patch.dict(PREDICTORS, {method: planted}))
        for method in ("crb", "crb_of"):
            original = getattr(bounds.Information, method)
            stack.enter_context(
                mock.patch.object(
                    bounds.Information, method, wrapped(f"Information.{method}", original)
                )
            )
        yield


def is_refuted(claim: Claim, values: pd.DataFrame) -> bool:
    """Whether the claim's theory, as it now stands, misses its stored simulation."""
    for size, _ in claim.plan():
        theory = claim.theory() if size is None else claim.theory(size)
        for quantity, predicted in (
            theory if isinstance(theory, Mapping) else {"value": theory}
        ).items():
            rows = values[(values.claim == claim.name) & (values.quantity == quantity)]
            rows = rows if size is None else rows[rows["size"] == size]
            # The part of a tolerance that is relative to the theory grows with it.
            if (
                len(rows)
                and (abs(rows.simulated - np.ravel(predicted)) > 1.05 * rows.tolerance).any()
            ):
                return True
    return False


def planted(folder: str = "reports") -> None:
    values = pd.read_csv(f"{folder}/values.csv")
    users: dict[str, list[Claim]] = {}
    for claim in builtin_claims():
        if claim.relation == "equal":
            called = set()
            with intercepted(lambda name, result, called=called: called.add(name) or result):
                assert not is_refuted(claim, values), f"{claim.name} fails with nothing planted"
            for name in called:
                users.setdefault(name, []).append(claim)
    print(f"{len(users)} of {len(FUNCTIONS) + len(METHODS) + 2} functions give a claim its theory")
    for name, claims in sorted(users.items()):
        with intercepted(
            lambda called, result, name=name: inflated(result) if called == name else result
        ):
            catcher = next((claim.name for claim in claims if is_refuted(claim, values)), None)
        print(f"{name:36} {f'caught by {catcher}' if catcher else 'MISSED'}", flush=True)


def alarms(first: str = "1", seeds: str = "20") -> None:
    for seed in range(int(first), int(first) + int(seeds)):
        doubts = []
        report = validate(quick=True, seed=seed, on_result=doubts.append)
        reasons = [f"\n  {r.verdict}: {r}" for r in doubts if r.verdict != "confirmed"]
        print(f"seed {seed}: {report}", *(reason[:200] for reason in reasons), flush=True)


if __name__ == "__main__":
    {"alarms": alarms, "planted": planted}[sys.argv[1]](*sys.argv[2:])
