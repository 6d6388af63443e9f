"""Dictionary learning on fresh draws: errors, recovery and time, beside a genie and TensorLy.

Usage: python benchmarks/kronecker.py [problems per case] [first seed] [method[/start] ...]
"""

import sys
import time
from functools import partial

import numpy as np
import pandas as pd

import sbltheory as sbl
from sbltheory import algorithms, matrices, priors
from sbltheory.fields import normal
from sbltheory.kronecker import column_bounds

SNAPSHOTS, SNR_DB = 100, 20
CASES = [((4, 8, 8), (4, 5, 10), 30), ((10, 12), (6, 8), 14)]
# A column counts as recovered within this multiple of its Cramér-Rao bound.
BOUND_MULTIPLE = 12
# And as close below this squared sine, whatever its bound.
CLOSE = 0.01


def decibels(value):
    return 10 * np.log10(value)


def draw_model(rng, rows, atoms, active, field):
    factors = [normal(rng, shape, field) for shape in zip(rows, atoms, strict=True)]
    matrix = matrices.KroneckerProduct([A / np.linalg.norm(A, axis=0) for A in factors])
    variances = np.zeros(matrix.m)
    variances[rng.choice(matrix.m, active, replace=False)] = np.exp(-2 * np.arange(active) / active)
    return sbl.Model(priors.Gaussian(variances), matrix, snr_db=SNR_DB, snapshots=SNAPSHOTS)


def tucker(Y, atoms):
    """TensorLy's higher-order orthogonal iteration, with time left uncompressed."""
    from tensorly.decomposition import partial_tucker
    from tensorly.tenalg import multi_mode_dot

    modes = list(range(1, Y.ndim))
    ranks = [min(n, m) for n, m in zip(Y.shape[1:], atoms, strict=True)]
    (core, factors), _ = partial_tucker(Y, ranks, modes=modes)
    return multi_mode_dot(core, factors, modes=modes), factors


def learned(Y, atoms, method):
    name, _, start = method.partition("/")
    found = algorithms.learn_dictionary(Y, atoms, name, start=start or "auto")
    return found.signal, found.factors


def trial(seed, rows, atoms, active, field, methods):
    """One row per method. Only the columns that some atom uses are scored."""
    rng = np.random.default_rng([seed, len(rows), field == "complex"])
    model = draw_model(rng, rows, atoms, active, field)
    draw = model.sample(rng)
    clean, Y = (draw.A @ draw.x).T, draw.y.T.reshape(-1, *rows)
    told = algorithms.solve(draw.A, draw.y, "lmmse", prior=model.prior, noise_var=model.noise_var)
    genie = np.sum(abs((draw.A @ told.mean).T - clean) ** 2)
    used = [np.unique(index) for index in np.nonzero(model.prior.variances.reshape(atoms))]
    true = [A[:, kept] for A, kept in zip(model.matrix.factors, used, strict=True)]
    bounds = np.concatenate([b[kept] for b, kept in zip(column_bounds(model), used, strict=True)])
    jobs = {method: partial(learned, method=method) for method in methods} | {"tucker": tucker}
    for name, job in jobs.items():
        began = time.perf_counter()
        signal, factors = job(Y, atoms)
        seconds = time.perf_counter() - began
        error = np.sum(abs(signal.reshape(clean.shape) - clean) ** 2)
        sines = np.concatenate(algorithms.match_factors(factors, true).errors)
        is_within = (sines <= BOUND_MULTIPLE * bounds).all()
        yield {
            "case": f"{'x'.join(map(str, rows))} {field}",
            "method": name,
            "nmse_db": decibels(error / np.sum(abs(clean) ** 2)),
            "gap_db": decibels(error / genie),
            "median_db": decibels(np.median(sines)),
            "worst_db": decibels(sines.max()),
            "recovered": float(is_within) if np.isfinite(bounds).all() else np.nan,
            "close": np.mean(sines < CLOSE),
            "all_close": float(sines.max() < CLOSE),
            "worst_bound_db": decibels(bounds.max()),
            "seconds": seconds,
        }


def summary(rows):
    def share(flags):
        return f"{int(flags.dropna().sum())}/{flags.count()}"

    return (
        pd.DataFrame(rows)
        .groupby(["case", "method"], sort=False)
        .agg(
            nmse_db=("nmse_db", "mean"),
            gap_db=("gap_db", "mean"),
            worst_gap_db=("gap_db", "max"),
            median_column_db=("median_db", "median"),
            worst_column_db=("worst_db", "median"),
            worst_bound_db=("worst_bound_db", "median"),
            recovered=("recovered", share),
            close_columns=("close", "mean"),
            all_close=("all_close", share),
            seconds=("seconds", "median"),
            most_seconds=("seconds", "max"),
        )
        .round(3)
    )


def main(problems=3, first_seed=1000, *methods):
    methods = methods or (*algorithms.DICTIONARY_METHODS, "em-ks/algebraic", "em-ks/random")
    rows = [
        row
        for case in CASES
        for field in ("real", "complex")
        for seed in int(first_seed) + np.arange(int(problems))
        for row in trial(seed, *case, field, methods)
    ]
    print(summary(rows).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
