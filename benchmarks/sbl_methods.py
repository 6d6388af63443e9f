"""Accuracy and time of the known-prior and learned estimators, with default options.

Run as ``python -m benchmarks.sbl_methods [draws]``.
"""

import sys
import time

import numpy as np

import sbltheory as sbl
from sbltheory import matrices, priors
from sbltheory.algorithms import METHODS, solve

KNOWN = ["save", "bp", "amp", "gamp", "svd-gamp", "utamp", "vamp", "gvamp"]
LEARNED = [name for name in METHODS if name.endswith("-sbl")]


def distance(estimate: np.ndarray, reference: np.ndarray) -> float:
    return float(np.linalg.norm(estimate - reference) / np.linalg.norm(reference))


def draws(prior: priors.Prior, snr_db: float, count: int) -> list:
    """Half of them real and half complex, all 100 by 200."""
    models = [
        sbl.Model(prior, matrices.IID(100, 200), snr_db=snr_db, field=field)
        for field in ("real", "complex")
    ]
    return [(models[seed % 2], models[seed % 2].sample(seed)) for seed in range(count)]


def measure(method: str, cases: list, is_told: bool) -> None:
    """One row: the error against LMMSE if the method is told the model, and else against x."""
    rows = []
    for model, draw in cases:
        told = {"prior": model.prior, "noise_var": model.noise_var} if is_told else {}
        start = time.perf_counter()
        estimate = solve(draw.A, draw.y, method, **told)
        seconds = time.perf_counter() - start
        reference = solve(draw.A, draw.y, "lmmse", **told).mean if is_told else draw.x
        error_db = 20 * np.log10(distance(estimate.mean, reference))
        noise_db = 10 * np.log10(estimate.noise_var / model.noise_var)
        rows.append(
            (error_db, noise_db, estimate.iterations, seconds, estimate.status != "converged")
        )
    error_db, noise_db, iterations, seconds, failed = np.array(rows).T

    # The last draw again, in other units.
    plain, drift = estimate.mean, 0.0
    for a, b in [(1e12, 1), (1e-12, 1), (1, 1e12), (1, 1e-12)]:
        scaled = {"prior": priors.Gaussian((b / a) ** 2), "noise_var": b**2 * model.noise_var}
        estimate = solve(a * draw.A, b * draw.y, method, **(scaled if is_told else {}))
        drift = max(drift, distance(estimate.mean * a / b, plain))
    print(
        f"{method:<13} {np.median(error_db):>9.1f} {error_db.max():>9.1f} "
        f"{np.abs(noise_db).max():>9.1f} {np.median(iterations):>10.0f} {failed.sum():>7.0f} "
        f"{drift:>9.0e} {1e3 * np.median(seconds):>8.1f}",
        flush=True,
    )


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 30
    print("method        median dB  worst dB  noise dB iterations  failed  rescaled       ms")
    print("Gaussian prior at 30 dB, told: distance from the LMMSE mean")
    for method in KNOWN:
        measure(method, draws(priors.Gaussian(1), 30, count), is_told=True)
    print("10 non-zeros at 35 dB, told nothing: distance from x")
    for method in LEARNED:
        measure(method, draws(priors.Sparse(10), 35, count), is_told=False)


if __name__ == "__main__":
    main()
