"""``auto`` and ``fast-sbl`` beside scikit-learn and fastrvm, as medians over fresh draws.

Usage: python benchmarks/estimators.py [DATA_FOLDER] [--draws N] [--peer-draws N] [--only PART ...]
The folder holds meg_leadfield.npz and uwb_cir_apartment.npz; without it those rows are left out.
"""

import argparse
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.fft
from scipy.sparse.linalg import LinearOperator
from sklearn.linear_model import ARDRegression, OrthogonalMatchingPursuitCV
from threadpoolctl import threadpool_limits
from timing import report

import sbltheory as sbl
from sbltheory.algorithms import Estimate, solve
from sbltheory.fields import Array, Field, abs2, normal

Rng = np.random.Generator
# Errors over the reported variance that a Gaussian law exceeds 5% of the time.
_BAR_95 = {"real": 3.841, "complex": 2.996}


class Draw(NamedTuple):
    A: Any
    x: Array
    y: Array
    noise_var: float

    def error_db(self, mean: Array) -> float:
        return 10 * np.log10(abs2(mean - self.x).sum() / abs2(self.x).sum())


def observe(rng: Rng, A: Any, x: Array, snr_db: float) -> Draw:
    clean = A @ x
    noise_var = abs2(clean).mean() / 10 ** (snr_db / 10)
    noise = normal(rng, clean.shape, "complex" if np.iscomplexobj(clean) else "real")
    return Draw(A, x, clean + np.sqrt(noise_var) * noise, noise_var)


def sparse(rng: Rng, m: int, k: int, law: str = "Gaussian", field: Field = "real") -> Array:
    values = normal(rng, (k,), field)
    sizes = {
        "Gaussian": abs(values),
        "Laplace": rng.exponential(size=k),
        "near-constant": 1 + 0.1 * rng.standard_normal(k),
    }
    return rng.permutation(np.append(values / abs(values) * sizes[law], np.zeros(m - k)))


def iid(
    rng: Rng, k: int = 100, snr_db: float = 30, law: str = "Gaussian", field: Field = "real"
) -> Draw:
    A = normal(rng, (500, 1000), field) / np.sqrt(500)
    return observe(rng, A, sparse(rng, 1000, k, law, field), snr_db)


def ill_conditioned(rng: Rng) -> Draw:
    A = sbl.matrices.Spectrum(np.geomspace(1, 1e-3, 500), 1000).sample(rng, "real")
    return observe(rng, A, sparse(rng, 1000, 100), 30)


def four_sources(rng: Rng, lead_field: Array) -> Draw:
    return observe(rng, lead_field, sparse(rng, lead_field.shape[1], 4), 30)


def subcarriers(rng: Rng, responses: Array) -> Draw:
    A = sbl.matrices.PartialDFT(96, 256).sample(rng, "complex")
    return observe(rng, A, rng.choice(responses), 20)


def transform(rng: Rng, m: int, condition: float) -> Draw:
    """Half the rows of a DCT with random signs, with singular values in geometric steps."""
    rows, signs = rng.permutation(m)[: m // 2], rng.choice([-1.0, 1.0], m)
    gains = np.geomspace(1, 1 / condition, m // 2)
    A = LinearOperator(
        (m // 2, m),
        lambda x: gains * scipy.fft.dct(signs * x, norm="ortho")[rows],
        lambda z: signs * scipy.fft.idct(np.bincount(rows, gains * z, m), norm="ortho"),
        dtype=float,
    )
    return observe(rng, A, sparse(rng, m, m // 10), 30)


def draws(problem: Callable[[Rng], Draw], count: int) -> Iterator[Draw]:
    return (problem(np.random.default_rng([1, seed])) for seed in range(count))


def oracle(draw: Draw) -> Array:
    """LMMSE, told the support, the power of the non-zeros and the noise."""
    support, mean = draw.x != 0, np.zeros_like(draw.x)
    B, ridge = draw.A[:, support], draw.noise_var / abs2(draw.x[support]).mean()
    gram = B.conj().T @ B + ridge * np.eye(B.shape[1])
    mean[support] = np.linalg.solve(gram, B.conj().T @ draw.y)
    return mean


def scikit_learn(estimator: type, draw: Draw) -> Array:
    """With A and y at unit scale; complex data as real and imaginary parts."""
    A, y, is_complex = draw.A, draw.y, np.iscomplexobj(draw.y)
    if is_complex:
        A, y = np.block([[A.real, -A.imag], [A.imag, A.real]]), np.append(y.real, y.imag)
    gain, level = np.sqrt(abs2(A).sum(axis=0).mean()), y.std()
    with warnings.catch_warnings(action="ignore"):
        mean = estimator(fit_intercept=False).fit(A / gain, y / level).coef_ * level / gain
    return np.array([1, 1j]) @ mean.reshape(2, -1) if is_complex else mean


def fastrvm(draw: Draw, **options: Any) -> tuple[Array, Array]:
    """Its mean and prior variances, with the limit on iterations that its RVR class uses."""
    from fastrvm._sparsebayes_bindings import SparseBayes

    result = SparseBayes(iterations=10_000, **options).inference(draw.A, draw.y)
    mean, variances = np.zeros((2, len(draw.x)))
    kept = result["relevant_idx"]
    mean[kept], variances[kept] = result["mean"], 1 / result["alpha"]
    return mean, variances


PEERS: dict[str, Callable[[Draw], Array]] = {
    "ARDRegression": partial(scikit_learn, ARDRegression),
    "OMPCV": partial(scikit_learn, OrthogonalMatchingPursuitCV),
    "fastrvm": lambda draw: fastrvm(draw)[0],
}


def timed(job: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return job(*arguments, **options), time.perf_counter() - start


def error_bars(draw: Draw, estimate: Estimate) -> list[float]:
    """Squared error over reported variance; 95% coverage of all components and of the non-zeros."""
    errors = abs2(estimate.mean - draw.x)
    is_covered = errors <= _BAR_95[estimate.field] * estimate.variance
    ratio = errors.sum() / estimate.variance.sum()
    return [ratio, is_covered.mean(), is_covered[draw.x != 0].mean()]


def accuracy(name: str, problem: Callable[[Rng], Draw], count: int) -> None:
    rows, failures = [], 0
    for draw in draws(problem, count):
        estimate = solve(draw.A, draw.y)
        error = draw.error_db(estimate.mean)
        gap = error - draw.error_db(oracle(draw)) if (draw.x == 0).mean() > 0.5 else np.nan
        rows.append([error, gap, *error_bars(draw, estimate)])
        failures += estimate.status != "converged"
    (error, gap, ratio, *_), (*_, everything, active) = np.median(rows, 0), np.mean(rows, 0)
    print(
        f"{name:<42} {error:6.1f} dB (worst {max(rows)[0]:5.1f}), oracle {gap:+5.2f} dB, "
        f"error/variance {ratio:.2f}, coverage {everything:.1%} (non-zeros {active:.1%}), "
        f"{failures} failed",
        flush=True,
    )


def race(name: str, problem: Callable[[Rng], Draw], count: int, peers: list[str]) -> None:
    methods = {"auto": lambda draw: solve(draw.A, draw.y).mean} | {p: PEERS[p] for p in peers}
    results: dict[str, list[tuple[float, float]]] = {method: [] for method in methods}
    for draw in draws(problem, count):
        for method, estimator in methods.items():
            mean, seconds = timed(estimator, draw)
            results[method].append((draw.error_db(mean), seconds))
    error, seconds = np.median(results["auto"], axis=0)
    for peer in peers:
        peer_error, peer_seconds = np.median(results[peer], axis=0)
        report(f"{name}: {error:.1f} dB", seconds, f"{peer}, {peer_error:.1f} dB", peer_seconds)


def race_fast_sbl(count: int) -> None:
    rows = []
    for draw in draws(iid, count):
        told = partial(solve, draw.A, draw.y, noise_var=draw.noise_var)
        estimate, seconds = timed(told, "fast-sbl")
        noise = {"fixed_noise": True, "noise_std": np.sqrt(draw.noise_var)}
        (_, variances), peer_seconds = timed(fastrvm, draw, **noise)
        peer_evidence = told("lmmse", prior=sbl.priors.Gaussian(variances)).log_evidence
        rows.append([seconds, peer_seconds, estimate.log_evidence - peer_evidence])
    seconds, peer_seconds, lead = np.median(rows, axis=0)
    least = min(row[2] for row in rows)
    name = f"fast-sbl, log evidence {lead:+.2f} (worst {least:+.2f})"
    report(name, seconds, "fastrvm", peer_seconds)


def operators(m: int = 2**17) -> None:
    for condition in (1, 10, 1000):
        (draw,) = draws(partial(transform, m=m, condition=condition), 1)
        estimate, seconds = timed(solve, draw.A, draw.y)
        tracemalloc.start()
        solve(draw.A, draw.y)
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        family = sbl.matrices.Spectrum(np.geomspace(1, 1 / condition, m // 2), m)
        limit = sbl.predict(sbl.Model(sbl.priors.Sparse(m // 10), family, snr_db=30), "vamp")
        error = f"{draw.error_db(estimate.mean):.1f} dB (limit {limit.nmse_db:.1f})"
        report(f"operator, condition {condition}: {error}, {peak:.0f} MB", seconds)


def measured_problems(folder: Path | None) -> dict[str, Callable[[Rng], Draw]]:
    if folder is None:
        return {}
    lead_field = sbl.load(folder / "meg_leadfield.npz", "lead_field")
    uwb = np.load(folder / "uwb_cir_apartment.npz")
    responses = np.concatenate([uwb[f"iq_{place}"] @ [1, 1j] for place in (1, 6, 14)])
    return {
        "MEG, 4 sources": partial(four_sources, lead_field=lead_field),
        "UWB, 96 subcarriers": partial(subcarriers, responses=responses),
    }


def main() -> None:
    parts = ["iid", "hard", "peers", "fast-sbl", "operators"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--draws", type=int, default=7)
    parser.add_argument("--peer-draws", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    hard = {"condition 1000": ill_conditioned, **measured_problems(options.folder)}
    solve(*iid(np.random.default_rng(0))[::2])  # imports happen on first use

    if "iid" in options.only:
        for field in ("real", "complex"):
            for law in ("Gaussian", "Laplace", "near-constant"):
                for k, snr_db in ((100, 30), (50, 30), (100, 40), (50, 40)):
                    problem = partial(iid, k=k, snr_db=snr_db, law=law, field=field)
                    accuracy(f"{field}, {law}, k={k}, {snr_db} dB", problem, options.draws)
    if "hard" in options.only:
        for name, problem in hard.items():
            accuracy(name, problem, options.draws)
    if "peers" in options.only:
        race("i.i.d. 500 by 1000", iid, options.peer_draws, list(PEERS))
        for name, problem in hard.items():
            if not name.startswith("MEG"):  # its yardstick is the oracle
                race(name, problem, options.peer_draws, ["ARDRegression"])
    if "fast-sbl" in options.only:
        race_fast_sbl(options.draws)
    if "operators" in options.only:
        operators()


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
