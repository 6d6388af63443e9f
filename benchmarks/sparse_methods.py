"""The convex, reweighted and greedy methods: their accuracy untuned, and speed beside scikit-learn.

Run with one thread: ``OMP_NUM_THREADS=1 python benchmarks/sparse_methods.py``.
"""

import numpy as np
from sklearn import linear_model
from timing import best_time, report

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


def race(name, A, y, method, peer, **options):
    """Time both, and print how far apart the two answers are."""
    ours, theirs = solve(A, y, method, **options).mean, peer.fit(A, y).coef_.T
    report(
        f"{name} (differ by {error_db(ours, theirs):.0f} dB)",
        best_time(lambda: solve(A, y, method, **options), 3),
        type(peer).__name__,
        best_time(lambda: peer.fit(A, y), 3),
    )


def speed(n, m, k):
    plain, many = draw(n, m, k), draw(n, m, k, snapshots=8)
    A, y = plain.A / np.linalg.norm(plain.A, axis=0), plain.y
    coherent = A + 0.95 * np.roll(A, 1, axis=1) + 0.9 * np.roll(A, 2, axis=1)
    size, common = f"{n} by {m}", {"fit_intercept": False}
    exact = {"tol": 1e-10, "max_iter": 100_000, **common}
    peer = linear_model.OrthogonalMatchingPursuit(n_nonzero_coefs=k, **common)
    race(f"omp, k given, {size}", A, y, "omp", peer, sparsity=k)
    race(f"omp, untold, {size}", A, y, "omp", linear_model.OrthogonalMatchingPursuitCV(**common))
    for name, matrix, data, share in [
        ("lasso", A, y, 0.01),
        ("lasso, small penalty", A, y, 0.001),
        ("lasso, coherent", coherent, coherent @ plain.x + y - plain.A @ plain.x, 0.01),
    ]:
        penalty = share * np.abs(matrix.T @ data).max()
        peer = linear_model.Lasso(alpha=penalty / n, **exact)
        race(f"{name}, {size}", matrix, data, "lasso", peer, penalty=penalty)
    penalty = 0.01 * np.linalg.norm(many.A.T @ many.y, axis=1).max()
    peer = linear_model.MultiTaskLasso(alpha=penalty / n, **exact)
    race(f"lasso, 8 snapshots, {size}", many.A, many.y, "lasso", peer, penalty=penalty)
    race(f"lasso, untold, {size}", A, y, "lasso", linear_model.LassoCV(**common))


def main():
    accuracy()
    for size in [(100, 200, 10), (500, 1000, 100), (1000, 4000, 100)]:
        speed(*size)


if __name__ == "__main__":
    main()
