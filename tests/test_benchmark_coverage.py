"""The benchmark has a job for every public function, method and command. Nothing is timed here."""

import inspect
from pathlib import Path

from sbltheory import algorithms, cli
from tests.test_reference import MODULES, exported


def test_everything_public_has_a_job(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).resolve().parent.parent / "benchmarks")
    from jobs import all_jobs

    words = [job.name.replace(",", "").split() for *_, job in all_jobs(0, sizes=slice(1))]
    functions = {
        f"{prefix}.{name}": value
        for prefix, module in MODULES.items()
        for name, value in exported(module).items()
        if inspect.isfunction(value)
    }
    timed = {functions.get(first) for first, *_ in words}
    assert [name for name, function in functions.items() if function not in timed] == []
    cases = {tuple(name[:2]) for name in words}
    for name, table in {
        "algorithms.solve": algorithms.METHODS,
        "algorithms.track": algorithms.TRACKERS,
        "algorithms.learn_dictionary": algorithms.DICTIONARY_METHODS,
        "sbltheory": cli.sbltheory.commands,
    }.items():
        assert {(name, key) for key in table} <= cases
