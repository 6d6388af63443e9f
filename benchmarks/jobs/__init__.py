"""The jobs that everything.py times. Each module lists its groups in ``GROUPS``."""

from collections.abc import Iterator

import numpy as np

from . import commands, dynamics, estimation, information, predictions, reports
from .job import Command, Job

__all__ = ["Command", "Job", "all_jobs"]


def all_jobs(seed: int, sizes: slice = slice(None)) -> Iterator[tuple[str, str, Job]]:
    """Each job, with the name of its group and its size. Some write to the current folder."""
    for module in predictions, dynamics, information, estimation, reports, commands:
        for group, group_sizes in module.GROUPS.items():
            for size in group_sizes[sizes]:
                name = f"{module.__name__.removeprefix('jobs.')}.{group.__name__}"
                for job in group(np.random.default_rng(seed), *size):
                    yield name, " x ".join(map(str, size)), job
