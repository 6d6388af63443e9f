"""Learning curves: the time of a prediction, and its distance from simulation.

python benchmarks/learning.py [TRIALS [FIGURE]]
"""

import sys
import time
import warnings

import numpy as np
from timing import best_time

import sbltheory as sbl
from sbltheory import algorithms, matrices, priors

M, ITERATIONS = 400, 30
IID = matrices.IID(M // 2, M)
SPREAD = matrices.Spectrum(np.sqrt(np.geomspace(8, 0.08, M // 2)), M)

# Name: method, matrix, field, noise variance, whether that is learned.
CASES = {
    "EM": ("em-sbl", IID, "real", 1e-2, False),
    "EM, noise learned": ("em-sbl", IID, "real", 1e-2, True),
    "EM, complex, spread": ("em-sbl", SPREAD, "complex", 1e-2, False),
    "MacKay, complex": ("mackay-sbl", IID, "complex", 1e-2, False),
    "MacKay, spread, noise learned": ("mackay-sbl", SPREAD, "real", 1e-2, True),
    "GVAMP": ("gvamp", IID, "real", 1e-2, False),
    "MacKay, noise 1e-4": ("mackay-sbl", IID, "real", 1e-4, False),
}


def simulate(model: sbl.Model, method: str, learns: bool, trials: int) -> np.ndarray:
    """The mse of each trial at each iteration."""
    known = {"noise_var": None if learns else model.noise_var}
    plain = {"max_iter": ITERATIONS, "tol": 0, "damping": 1.0, "keep_history": True}
    prior = model.prior if method == "gvamp" else None
    errors = []
    for seed in range(trials):
        draw = model.sample(seed)
        history = algorithms.solve(draw.A, draw.y, method, prior=prior, **known, **plain).history
        mse = np.mean(np.abs(np.array(history) - draw.x) ** 2, axis=1)
        errors.append(np.pad(mse, (0, ITERATIONS - len(mse)), "edge"))
    return np.array(errors)


def draw_figure(curves: dict[str, tuple[np.ndarray, np.ndarray]], path: str) -> None:
    from matplotlib.figure import Figure

    axes = Figure(figsize=(7.2, 4.6), layout="constrained").subplots()
    iterations = np.arange(1, ITERATIONS + 1)
    for name, (theory, simulated) in list(curves.items())[:-1]:
        (line,) = axes.plot(iterations, 10 * np.log10(theory), label=name)
        axes.plot(iterations, 10 * np.log10(simulated), "o", ms=3.5, color=line.get_color())
    axes.set(xlabel="iteration", ylabel="mse (dB)", title="Predicted (lines) and simulated (dots)")
    axes.grid(alpha=0.3)
    axes.figure.legend(loc="outside lower center", ncols=3, frameon=False)
    axes.figure.savefig(path, dpi=110)


def main(trials: int = 50, figure: str | None = None) -> None:
    warnings.simplefilter("ignore", sbl.ConvergenceWarning)
    print(f"{'':<30} predicted  stderr   {trials} trials   largest gap")
    curves = {}
    for name, (method, matrix, field, noise_var, learns) in CASES.items():
        model = sbl.Model(priors.Sparse(M // 10), matrix, noise_var=noise_var, field=field)
        options = {"iterations": ITERATIONS, "learn": "noise_var" if learns else None}
        theory = sbl.predict(model, method, **options)
        seconds = best_time(lambda: sbl.predict(model, method, **options), 1)  # noqa: B023
        start = time.perf_counter()
        errors = simulate(model, method, learns, trials)
        simulated, peer_seconds = errors.mean(axis=0), time.perf_counter() - start
        curves[name] = theory.history, simulated
        gaps = 10 * np.log10(simulated / theory.history)
        worst = np.abs(gaps).argmax()
        noise = 4.343 * errors[:, worst].std() / np.sqrt(trials) / simulated[worst]
        stderr = 4.343 * (theory.history_stderr / theory.history).max()
        print(
            f"{name:<30} {seconds:7.2f} s  {stderr:.2f} dB {peer_seconds:8.1f} s   "
            f"{gaps[worst]:+.2f} ± {noise:.2f} dB at {worst + 1}; last {gaps[-1]:+.2f}",
            flush=True,
        )
    if figure:
        draw_figure(curves, figure)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]), *sys.argv[2:3])
