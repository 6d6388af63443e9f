"""What is timed, and what it is set against."""

import subprocess
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

# A child's peak counts the memory of the process that started it, so a small one does that.
_PRINT_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Peer(NamedTuple):
    name: str
    run: Callable[[], Any]
    same_job: bool = True
    """Otherwise nothing else does the job, and this only sets a scale."""


class Job(NamedTuple):
    name: str
    """The public name, then the method or the case."""
    run: Callable[[], Any]
    peer: Peer
    rtol: float = 0
    """If given, the two results must agree to this."""
    is_signed: bool = False
    """Whether entries may be near zero, so that ``rtol`` is relative to the largest."""


class Command:
    """A run of Python with these arguments."""

    def __init__(self, *arguments: str) -> None:
        self.line = [sys.executable, *arguments]

    def __call__(self) -> None:
        subprocess.run(self.line, check=True, capture_output=True)

    def peak_bytes(self) -> int:
        peak = int(subprocess.check_output([sys.executable, "-c", _PRINT_PEAK, *self.line]))
        return peak if sys.platform == "darwin" else 1024 * peak
