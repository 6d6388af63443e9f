"""Static predictions: curves, thresholds, equivalents and free energies."""

import itertools
from functools import partial

import numpy as np

import sbltheory as sbl
from sbltheory import equivalents, free_energy, matrices, outputs, priors

from . import plain
from .job import Job, Peer

SNR_DB = np.arange(41)
B = Peer("B", plain.baseline, same_job=False)
_JITTER = (1 + 1e-13 * k for k in itertools.count())


def sparse(rate, variances=1.0):
    """A prior of its own for every run, so that nothing computed for one serves the next."""
    return priors.BernoulliGaussian(rate * next(_JITTER), variances)


def state_evolution(rng, points):
    def rows_curve():
        family = matrices.IID(plain.COLUMNS, plain.COLUMNS)
        model = sbl.Model(sparse(plain.RATE), family, noise_var=plain.NOISE_VAR)
        return sbl.curve(model, n=rows)

    rows = plain.sampling_rows(points)
    by_hand = plain.baseline if points == 50 else partial(plain.amp_curve, points)
    yield Job("sbl.curve amp", rows_curve, Peer("quadrature in a loop", by_hand), 1e-8)


def other_laws(rng, points):
    def against_rows(make_prior, **options):
        return sbl.curve(sbl.Model(make_prior(), matrices.IID(1, 1000), **options), n=rows)

    def mismatched(believed):
        model = sbl.Model(sparse(rate), matrices.IID(500, 1000), snr_db=0)
        levels = np.linspace(0, 40, points // 2)
        return sbl.curve(model, assumed=model.replace(prior=believed), snr_db=levels)

    rows, rate = np.linspace(300, 3000, points).round(), rng.uniform(0.1, 0.2)
    few, many = partial(sparse, rate), partial(sparse, 4 * rate)
    phase = {"noise_var": 0, "output": outputs.Magnitude()}
    for name, prior, options in [
        ("one bit", few, {"noise_var": 0, "output": outputs.Sign()}),
        ("4 bits", few, {"snr_db": 30, "output": outputs.Quantiser(4)}),
        ("outliers", few, {"snr_db": 30, "output": outputs.Outliers(0.05, 1)}),
        ("phase retrieval", many, phase),
        ("phase retrieval, complex", many, phase | {"field": "complex"}),
        ("Laplace", priors.Laplace, {"snr_db": 20}),
        ("Student-t", partial(priors.StudentT, 3), {"snr_db": 20}),
        ("non-negative", partial(priors.NonNegative, rate), {"snr_db": 20}),
        ("8-PSK", partial(priors.PSK, 8), {"snr_db": 20}),
        ("64-QAM", partial(priors.QAM, 64), {"snr_db": 20}),
    ]:
        yield Job(f"sbl.curve {name}", partial(against_rows, prior, **options), B)
    yield Job("sbl.curve wrong rate, half the points", lambda: mismatched(sparse(0.3)), B)
    yield Job("sbl.curve wrong law, half the points", lambda: mismatched(priors.Laplace(0.1)), B)


def phase_diagram(rng, rates, rows):
    def grid(method):
        model = sbl.Model(sparse(0.1), matrices.IID(1, 1000), snr_db=50)
        shares = np.linspace(0.01, 0.99, rates) * next(_JITTER)
        return sbl.curve(model, method, rate=shares, n=np.linspace(10, 1000, rows).round())

    for method in "amp", "optimal":
        yield Job(f"sbl.curve {method}, phase diagram", partial(grid, method), B)


def distinct_variances(rng, m):
    variances, rate = rng.lognormal(0, 2, m), rng.uniform(0.05, 0.15)

    def model():
        return sbl.Model(sparse(rate, variances), matrices.IID(m // 2, m), snr_db=30)

    yield Job("sbl.predict amp, distinct variances", lambda: sbl.predict(model()), B)
    yield Job("sbl.landscape", lambda: sbl.landscape(model()), B)
    yield Job("sbl.require n", lambda: sbl.require(model(), nmse_db=-25), B)
    yield Job(
        "sbl.require snr_db", lambda: sbl.require(model(), nmse_db=-25, solve_for="snr_db"), B
    )


def thresholds(rng, count):
    rates = rng.uniform(0.05, 0.6, count)
    for method in "amp", "l1":
        yield Job(
            f"sbl.threshold {method}",
            lambda method=method: [sbl.threshold(sparse(rate), method) for rate in rates],
            B,
        )


def own_matrix(rng, n, m):
    A, variances = rng.standard_normal((n, m)), np.geomspace(1, 0.01, m)
    each_point = Peer(
        "a Cholesky solve per point", partial(plain.lmmse_errors, A, variances, SNR_DB)
    )

    def errors(prior, method):
        return sbl.curve(sbl.Model(prior, A, snr_db=0), method, snr_db=SNR_DB)

    exact = partial(errors, priors.Gaussian(variances), "lmmse")
    yield Job("sbl.curve lmmse, 41 SNRs, own matrix", exact, each_point, 1e-8)
    general = partial(plain.lmmse_errors, A, variances, SNR_DB, by_cholesky=False)
    yield Job(
        "sbl.curve lmmse, the same", exact, Peer("numpy.linalg.solve per point", general), 1e-8
    )
    flat = Peer(each_point.name, partial(plain.lmmse_errors, A, np.ones(m), SNR_DB))
    yield Job(
        "sbl.curve lmmse, equal variances", partial(errors, priors.Gaussian(1), "lmmse"), flat, 1e-8
    )
    for method in "vamp", "oracle":
        run = partial(errors, priors.BernoulliGaussian(0.1), method)
        yield Job(f"sbl.curve {method}, own matrix", run, each_point._replace(same_job=False))


def families(rng, n, m):
    A, p = rng.standard_normal((n, m)) / np.sqrt(n), np.geomspace(1, 0.01, m)
    profile, singular_values = rng.random((n, m)), rng.uniform(0.1, 1, n)
    rows, columns = (0.5 ** abs(np.subtract.outer(range(k), range(k))) for k in (n, m))
    one_draw = Peer("one draw, a solve per point", partial(plain.lmmse_errors, A, p, SNR_DB))

    def errors(family, *arguments):
        return sbl.curve(sbl.Model(priors.Gaussian(p), family(*arguments), snr_db=0), snr_db=SNR_DB)

    for family, *arguments in (
        (matrices.IID, n, m),
        (matrices.VarianceProfile, profile),
        (matrices.Correlated, rows, columns),
        (matrices.Spectrum, singular_values, m),
        (matrices.PartialDFT, n, m),
    ):
        name = f"sbl.curve lmmse, 41 SNRs, {family.__name__}"
        yield Job(name, partial(errors, family, *arguments), one_draw)

    model = sbl.Model(priors.Gaussian(p), matrices.IID(n, m), snr_db=20)
    solve = Peer("one draw, one solve", partial(plain.lmmse_errors, A, p, SNR_DB[20:21]))
    for function, arguments in {
        equivalents.equivalent: [model],
        equivalents.iid: [p, n, 0.01],
        equivalents.variance_profile: [p, profile, 0.01],
        equivalents.kronecker: [p, rows, columns, 0.01],
        equivalents.right_invariant: [p, singular_values, 0.01],
        equivalents.bp_variances: [model],
        equivalents.mean_field_variances: [model],
        equivalents.quadratic_form: [columns],
    }.items():
        yield Job(f"equivalents.{function.__name__}", partial(function, *arguments), solve)
    draw = Peer("standard_normal", partial(rng.standard_normal, (n, m)))
    yield Job("sbl.Model sample", model.sample, draw)


def row_covariances(rng, n, m):
    roots, p = rng.standard_normal((n, m, m)) / m, np.geomspace(1, 0.01, m)

    def hundred_draws():
        draws = np.einsum("nij,dnj->dni", roots, rng.standard_normal((100, n, m)), optimize=True)
        return [plain.lmmse_errors(A, p, SNR_DB[20:21]) for A in draws]

    run = partial(equivalents.general, p, roots @ roots.mT, 0.01)
    yield Job("equivalents.general", run, Peer("100 draws", hundred_draws))


def learning_curves(rng, iterations):
    model = sbl.Model(priors.Sparse(40), matrices.IID(200, 400), snr_db=rng.uniform(10, 20))
    draw = model.sample()

    def simulate():
        for _ in range(50 * iterations):
            plain.lmmse(draw.A, draw.y, model.noise_var)

    peer = Peer("the solves of 50 draws", simulate)
    for method in "em-sbl", "mackay-sbl", "gvamp":
        run = partial(sbl.predict, model, method, iterations=iterations)
        yield Job(f"sbl.predict {method}, by iteration", run, peer)


def free_energies(rng, n, m):
    A, y = rng.standard_normal((n, m)) / np.sqrt(n), rng.standard_normal(n)
    model = sbl.Model(priors.Gaussian(1), A, noise_var=0.5)
    peer = Peer("slogdet and solve", lambda: -plain.log_density(y, A @ A.T + 0.5 * np.eye(n)))
    yield Job("free_energy.exact", partial(free_energy.exact, model, y), peer, 1e-9)
    for function in free_energy.mean_field, free_energy.bethe:
        name = f"free_energy.{function.__name__}"
        yield Job(name, partial(function, model, y), peer._replace(same_job=False))


GROUPS = {
    state_evolution: [(50,), (500,)],
    other_laws: [(20,), (200,)],
    phase_diagram: [(30, 30), (100, 100)],
    distinct_variances: [(10**5,), (10**6,)],
    thresholds: [(3,), (30,)],
    own_matrix: [(60, 135), (400, 900), (1200, 3000)],
    families: [(50, 100), (500, 1000)],
    row_covariances: [(15, 30), (100, 200)],
    learning_curves: [(6,), (30,)],
    free_energies: [(50, 100), (500, 1000)],
}
