"""Run a claim's theory, simulation and control, and set them side by side."""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ..trials import run_trials
from .claim import Claim, Values
from .statistics import Array, Comparison, Rate, fit_rate, mean_with_margin

Key = tuple[str, int | None]  # quantity and size
Table = dict[Key, Array]


@dataclass(frozen=True, eq=False)
class Evidence:
    comparisons: list[Comparison] = field(default_factory=list)
    controls: list[Comparison] = field(default_factory=list)
    rates: list[Rate] = field(default_factory=list)


def gather(
    claim: Claim, *, quick: bool, seed: int, workers: int | None, progress: bool | None
) -> Evidence:
    plan = claim.plan(quick=quick)
    sizes = [size for size, _ in plan]

    def simulate(simulation: Values) -> Table:
        table: Table = {}
        for size, trials in plan:
            trial = simulation if size is None else partial(simulation, size)
            if claim.is_sampled:
                stream = (seed, zlib.crc32(claim.name.encode()), size or 0)
                outcomes = run_trials(
                    trial, trials, seed=stream, workers=workers, progress=progress, label=claim.name
                )
            else:
                outcomes = [trial()]
            table |= _stack(outcomes, size, "simulation")
        return table

    # The theories come first, so that a slip in one shows before the long part.
    theory = _evaluate(claim.theory, sizes, "theory")
    _require_known(claim.rates, theory, "rates")
    bias = {key: _finite_size_term(claim, key, theory) for key in theory}
    control = claim.control
    wrong_theory = _evaluate(control.theory, sizes, "control") if control.theory else theory
    samples = simulate(claim.simulation)
    wrong_samples = simulate(control.simulation) if control.simulation else samples
    if samples.keys() != theory.keys():
        raise ValueError(f"theory gives {_names(theory)}, but simulation gives {_names(samples)}")
    wrong = wrong_theory if control.theory else wrong_samples
    _require_known(_names(wrong), theory, "control")

    tests = sum(values.size for values in theory.values()) + len(claim.rates)

    def compare(key: Key, predicted: Array, drawn: Array) -> Comparison:
        if drawn.shape[1] != predicted.size:
            raise ValueError(
                f"{key[0]!r} has {predicted.size} entries in theory and {drawn.shape[1]} in "
                "simulation"
            )
        estimate = mean_with_margin(drawn, tests)
        allowance = bias[key] + claim.rtol
        return Comparison(*key, len(drawn), predicted, *estimate, allowance, claim.relation)

    comparisons = [compare(key, theory[key], samples[key]) for key in theory]
    controls = [compare(key, wrong_theory[key], wrong_samples[key]) for key in wrong]
    rates = [
        fit_rate(
            [comparison for comparison in comparisons if comparison.quantity == quantity],
            [samples[quantity, size] for size in sizes],
            exponent,
            tests,
        )
        for quantity, exponent in claim.rates.items()
        if all(np.isfinite(samples[quantity, size]).all() for size in sizes)
    ]
    return Evidence(comparisons, controls, rates)


def _evaluate(theory: Values, sizes: list[int | None], source: str) -> Table:
    table: Table = {}
    for size in sizes:
        table |= _stack([theory() if size is None else theory(size)], size, source)
    for (quantity, _), values in table.items():
        if not np.isfinite(values).all():
            raise ValueError(f"{source} gives a value of {quantity!r} that is not finite")
    return {key: values[0] for key, values in table.items()}


def _stack(outcomes: list[Any], size: int | None, source: str) -> Table:
    """Turn what the trials returned into one (trials, entries) array per quantity."""
    named = [one if isinstance(one, Mapping) else {"value": one} for one in outcomes]
    if not named[0] or any(one.keys() != named[0].keys() for one in named):
        raise ValueError(f"{source} must return the same quantities every time, and at least one")
    table: Table = {}
    for quantity in named[0]:
        values = np.array([one[quantity] for one in named])
        if values.dtype.kind not in "biuf" or not values.size:
            raise ValueError(
                f"{source} must give real numbers for {quantity!r}, got {named[0][quantity]!r:.60}"
            )
        table[str(quantity), size] = values.astype(float).reshape(len(named), -1)
    return table


def _names(table: Table) -> list[str]:
    return sorted({quantity for quantity, _ in table})


def _require_known(quantities: Iterable[str], theory: Table, source: str) -> None:
    if unknown := sorted(set(quantities) - set(_names(theory))):
        raise ValueError(f"{source} names {unknown}, but theory gives {_names(theory)}")


def _finite_size_term(claim: Claim, key: Key, theory: Table) -> float:
    quantity, size = key
    bias = claim.finite_size(size) if claim.finite_size and size else 0.0
    if isinstance(bias, Mapping):
        _require_known(bias, theory, "finite_size")
        bias = bias.get(quantity, 0.0)
    if not 0 <= bias < np.inf:
        raise ValueError(f"finite_size must be finite and not negative, got {bias} at size {size}")
    return bias
