"""The convex, reweighted and greedy methods: their accuracy untuned.

Run with one thread: ``OMP_NUM_THREADS=1 python benchmarks/sparse_methods.py``.
"""

import numpy as np

import sbltheory as sbl
from sbltheory.algorithms import solve

METHODS = [
    "spice",
    "lasso",
    "reweighted-l1",
    "basis-pursuit",
    "dantzig",
    "focuss",
    "matching-pursuit",
    "omp",
    "cosamp",
]
DRAWS = 20


def draw(n, m, k, seed=0, **options):
    model = sbl.Model(sbl.priors.Sparse(k), sbl.matrices.IID(n, m), snr_db=35, **options)
    return model.sample(seed=seed)


def error_db(estimate, x):
    return 20 * np.log10(np.linalg.norm(estimate - x) / np.linalg.norm(x) + 1e-17)


def accuracy():
    print(f"100 by 200, 10 non-zeros, 35 dB: median (worst) NMSE in dB over {DRAWS} draws")
    print(f"{'':<18}{'real':>16}{'complex':>16}{'4 snapshots':>16}  change with units")
    kinds = [{}, {"field": "complex"}, {"snapshots": 4}]
    problems = [[draw(100, 200, 10, seed, **kind) for seed in range(DRAWS)] for kind in kinds]
    for method in METHODS:
        errors = [[error_db(solve(d.A, d.y, method).mean, d.x) for d in ds] for ds in problems]
        cells = "".join(f"{np.median(row):>8.1f} ({max(row):.1f})" for row in errors)
        change = max(
            error_db(solve(a * d.A, c * d.y, method).mean * a / c, solve(d.A, d.y, method).mean)
            for d, *_ in problems
            for a, c in [(1e12, 1e-12), (1e-12, 1e12)]
        )
        print(f"{method:<18}{cells}  {10 ** (change / 20):.0e}", flush=True)


if __name__ == "__main__":
    accuracy()
