"""Run the timing benchmarks in turn, each on one thread, and give each one's peak memory.

Usage: python benchmarks/everything.py [NAME ...]    (needs the `benchmarks` extra)
"""

import os
import subprocess
import sys
import time
from pathlib import Path

NAMES = (
    "curves state_evolution learning estimators sbl_methods sparse_methods bounds dynamic "
    "tracking kronecker"
)

if __name__ == "__main__":
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    failures = 0
    for name in sys.argv[1:] or NAMES.split():
        print(f"\n== {name}", flush=True)
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, Path(__file__).with_name(f"{name}.py")], env=environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        print(f"{time.perf_counter() - start:.0f} s, peak {megabytes:.0f} MB with the peers")
        failures += bool(status)
    sys.exit(failures)
