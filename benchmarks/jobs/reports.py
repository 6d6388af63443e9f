"""Simulation, claims, derivations, factor graphs, plots and files."""

import io
from functools import partial

import numpy as np
import pandas as pd
import scipy.io
from matplotlib.figure import Figure

import sbltheory as sbl
from sbltheory import files, matrices, priors, symbolic, validation
from sbltheory.validation import factor_graph

from . import plain
from .job import Job, Peer
from .predictions import B

SNR_DB = np.arange(0, 41, 5)


def simulation(rng, trials, n, m):
    def trial(rng):
        A, x = rng.standard_normal((n, m)) / np.sqrt(n), rng.standard_normal(m)
        gram, noise = A @ A.T, rng.standard_normal(n)
        return [
            np.mean((A.T @ np.linalg.solve(gram + v * np.eye(n), A @ x + v**0.5 * noise) - x) ** 2)
            for v in m / n * 10 ** (-SNR_DB / 10)
        ]

    loop = Peer("a loop", lambda: [trial(rng) for _ in range(trials)])
    scale = loop._replace(same_job=False)
    model = sbl.Model(priors.Gaussian(1), matrices.IID(n, m), snr_db=0)
    simulate = partial(validation.simulate, snr_db=SNR_DB, trials=trials, workers=1)
    yield Job("validation.simulate lmmse, 9 SNRs", partial(simulate, model), loop)
    spiky = model.replace(prior=priors.BernoulliGaussian(0.1))
    yield Job("validation.simulate amp, 9 SNRs", partial(simulate, spiky), scale)
    run = partial(validation.run_trials, trial, trials, workers=1)
    yield Job("validation.run_trials", run, loop)

    def on_dask():
        from distributed import Client

        with (
            Client(processes=False, dashboard_address=None) as client,
            validation.on_cluster(client),
        ):
            validation.run_trials(trial, trials)

    yield Job("validation.on_cluster with its start", on_dask, scale)
    claims = partial(validation.model_claims, model, snr_db=SNR_DB, trials=trials)
    yield Job("validation.model_claims", claims, scale)
    yield Job("validation.check own model", lambda: validation.check(claims()[0], workers=1), scale)


def claims(rng, count):
    names = [claim.name for claim in validation.builtin_claims()][:count]
    for function in validation.builtin_claims, validation.builtin_checks:
        yield Job(f"validation.{function.__name__}", partial(function, *names), B)
    run = partial(validation.validate, names, out="report", quick=True, workers=1)
    yield Job("validation.validate quick, with pages", run, B)


def derivations(rng, parts):
    def derive_all():
        return [symbolic.derive(name, field=field) for name in symbolic.DERIVATIONS]

    field = "real" if parts == 1 else "complex"
    yield Job(f"symbolic.derive all, {field}", derive_all, B)


def factor_graphs(rng, n, m):
    A, y = rng.standard_normal((n, m)) / np.sqrt(n), rng.standard_normal(n)
    x = [factor_graph.Gaussian() for _ in range(m)]
    factors = [factor_graph.Linear({one: 1}, noise=1) for one in x]
    factors += [
        factor_graph.Linear(dict(zip(x, row, strict=True)), value, noise=1)
        for row, value in zip(A, y, strict=True)
    ]
    run = partial(factor_graph.fixed_point, factors, damping=0.5)
    point, peer = run(), Peer("one Gaussian posterior", partial(plain.lmmse, A, y, 1), False)
    yield Job("factor_graph.fixed_point", run, peer)
    run = partial(factor_graph.free_energy, factors, point.beliefs, point.joints)
    yield Job("factor_graph.free_energy", run, peer)


def plots(rng, points):
    def png(draw):
        figure = Figure()
        draw(ax=figure.subplots())
        figure.savefig(io.BytesIO())

    model = sbl.Model(priors.BernoulliGaussian(0.1), matrices.IID(500, 1000), snr_db=30)
    line = sbl.curve(model, snr_db=np.linspace(0, 40, points))
    grid = sbl.curve(model, snr_db=np.linspace(0, 40, points), n=range(100, 1000, 50))
    peer = Peer("Matplotlib", partial(png, lambda ax: ax.plot(line.snr_db, line.nmse_db)))
    yield Job("sbl.plot", partial(png, partial(sbl.plot, line)), peer)
    image = grid.nmse_db.to_numpy().reshape(points, -1)
    peer = Peer("Matplotlib", partial(png, lambda ax: ax.figure.colorbar(ax.pcolormesh(image))))
    yield Job("sbl.plot_phase_diagram", partial(png, partial(sbl.plot_phase_diagram, grid)), peer)


def reading_and_writing(rng, n, m):
    A = rng.standard_normal((n, m))
    np.save("A.npy", A)
    np.savetxt("A.csv", A, delimiter=",")
    scipy.io.savemat("A.mat", {"A": A})
    for path, peer in {
        "A.npy": Peer("numpy.load", partial(np.load, "A.npy")),
        "A.csv": Peer("numpy.loadtxt", partial(np.loadtxt, "A.csv", delimiter=",")),
        "A.mat": Peer("loadmat", lambda: scipy.io.loadmat("A.mat")["A"]),
    }.items():
        yield Job(f"sbl.load {path}", partial(sbl.load, path), peer, 1e-15)
    table = pd.DataFrame(A.reshape(-1, 10), columns=list("abcdefghij"))
    peer = Peer("to_csv", partial(table.to_csv, "table.csv", index=False))
    yield Job("files.write_csv", partial(files.write_csv, table, "table.csv"), peer)

    def replace():
        with files.replacing("B.npy") as temporary, temporary.open("wb") as file:
            np.save(file, A)

    yield Job("files.replacing", replace, Peer("numpy.save", partial(np.save, "B.npy", A)))


GROUPS = {
    simulation: [(100, 50, 100), (20, 500, 1000)],
    claims: [(1,), (10,)],
    derivations: [(1,), (2,)],
    factor_graphs: [(4, 6), (16, 24)],
    plots: [(20,), (200,)],
    reading_and_writing: [(50, 100), (500, 1000)],
}
