"""Tracking, in theory and on data, beside SciPy's Riccati solver and statsmodels."""

from functools import partial

import numpy as np

import sbltheory as sbl
from sbltheory import algorithms, bounds, matrices, priors

from . import plain
from .job import Job, Peer

SNR_DB = np.linspace(0, 40, 20)
_TOLD = ("kalman", "diagonal-kalman")


def model_of(rng, shape, variances=None):
    m = shape[-1]
    prior = priors.Gaussian(np.geomspace(1, 0.01, m) if variances is None else variances)
    A = rng.standard_normal(shape) / np.sqrt(shape[-2])
    return sbl.DynamicModel(prior, A, correlation=rng.uniform(0.9, 0.99, m), snr_db=20)


def describe(system, A, p, noise_var, f):
    system["design"] = A if A.ndim == 2 else np.moveaxis(A, 0, -1)
    system["obs_cov"], system["selection"] = noise_var * np.eye(A.shape[-2]), np.eye(len(p))
    system["transition"], system["state_cov"] = np.diag(f), np.diag(p * (1 - f**2))
    system.initialize_known(np.zeros(len(p)), np.diag(p))


def statsmodels(model, Y):
    """Set to compute and keep no more than states and their covariances."""
    from statsmodels.tsa.statespace import kalman_smoother as sm

    kept = sm.SMOOTHER_STATE | sm.SMOOTHER_STATE_COV
    system = sm.KalmanSmoother(model.n, model.m, smoother_output=kept)
    system.bind(np.ascontiguousarray(Y))
    describe(system, model.matrix.array, model.prior.variances, model.noise_var, model.correlation)
    return system


def likelihood_model(model, Y):
    from statsmodels.tsa.statespace.mlemodel import MLEModel

    class Record(MLEModel):
        def update(self, params, **options):
            p, noise_var, f = np.split(super().update(params, **options), [model.m, model.m + 1])
            describe(self.ssm, model.matrix.array, p, noise_var, f)

    return Record(Y, k_states=model.m)


def steady_state(rng, n, m):
    model = model_of(rng, (n, m))
    A, p = model.matrix.array, model.prior.variances

    def errors(model):
        return sbl.curve(model, snr_db=SNR_DB).mse

    for words, f in {"one correlation": np.full(m, 0.95), "unequal": model.correlation}.items():
        peer = Peer("solve_discrete_are", partial(plain.riccati_errors, A, p, f, SNR_DB))
        run = partial(errors, model.replace(correlation=f))
        yield Job(f"sbl.curve kalman, 20 SNRs, {words}", run, peer, 1e-5)
    scale = peer._replace(same_job=False)
    family = model.replace(matrix=matrices.IID(n, m), correlation=0.95)
    for share in 0, 1:
        run = partial(errors, family.replace(matrix_correlation=share))
        yield Job(f"sbl.curve kalman, IID, correlation {share}", run, scale)
    for name, run in {
        "sbl.predict kalman, IID, correlation 0.9": partial(
            sbl.predict, family.replace(matrix_correlation=0.9)
        ),
        "sbl.predict kalman, Jakes": partial(
            sbl.predict, model.replace(correlation=sbl.Jakes(0.01))
        ),
        "bounds.recursive_information": partial(bounds.recursive_information, model),
        "bounds.information Whittle": partial(bounds.information, model),
        "sbl.identify dynamic": lambda: sbl.identify(model).explain(),
    }.items():
        yield Job(name, run, scale)


def smoothing(rng, steps, n, m):
    for words, shape in {"constant": (n, m), "fresh": (steps, n, m)}.items():
        yield from _smoothers(model_of(rng, shape), steps, words)


def _smoothers(model, steps, words):
    A, p, f = model.matrix.array, model.prior.variances, model.correlation
    Y = model.sample(steps=steps).y
    told = {"prior": model.prior, "correlation": f, "noise_var": model.noise_var, "lag": None}
    general = algorithms.StateSpace(
        transition=np.diag(f),
        process_cov=p * (1 - f**2),
        observation=A,
        noise_cov=model.noise_var,
        initial_cov=p,
    )

    def peer_errors():
        return np.einsum("iit->t", statsmodels(model, Y).smooth().smoothed_state_cov) / model.m

    def predicted():
        return sbl.predict(model, steps=steps, lag=None).history

    yield Job(f"sbl.predict smoother, {words}", predicted, Peer("statsmodels", peer_errors), 1e-5)
    peer = Peer("statsmodels", lambda: statsmodels(model, Y).smooth().smoothed_state.T)
    for name, run in {
        "track kalman,": lambda: algorithms.track(A, Y, "kalman", **told).mean,
        "kalman": lambda: algorithms.kalman(general, Y, lag=None).mean,
    }.items():
        yield Job(f"algorithms.{name} smoother, {words}", run, peer, 1e-5, is_signed=True)


def trackers(rng, steps, n, m):
    model = model_of(rng, (steps, n, m), rng.permutation(np.arange(m) < n) * 1.0)
    A, Y = model.matrix.array, model.sample(steps=steps).y
    told = {"prior": model.prior, "correlation": model.correlation, "noise_var": model.noise_var}
    peer = Peer("statsmodels' filter, told", lambda: statsmodels(model, Y).filter())
    for method in algorithms.TRACKERS:
        is_told = method in _TOLD
        given = told if is_told else {}
        if method.endswith("ekf"):  # these learn only the correlation
            given = told | {"correlation": None}
        run = partial(algorithms.track, A, Y, method, **given)
        yield Job(f"algorithms.track {method}", run, peer._replace(same_job=is_told))

    def step_by_step():
        tracker = algorithms.Tracker("kalman", **told)
        return [tracker.step(*pair) for pair in zip(A, Y, strict=True)]

    yield Job("algorithms.Tracker kalman", step_by_step, peer)


def many_states(rng, steps, n, m):
    model = model_of(rng, (n, m), np.ones(m))
    A, Y = model.matrix.array, model.sample(steps=steps).y
    told = {"prior": model.prior, "correlation": model.correlation, "noise_var": model.noise_var}
    peer = Peer("statsmodels' filter", lambda: statsmodels(model, Y).filter())
    for method in "diagonal-kalman", "dar-sbl":
        yield Job(
            f"algorithms.track {method}, told",
            partial(algorithms.track, A, Y, method, **told),
            peer,
        )


def fitting(rng, steps):
    def moving(theta):
        return algorithms.StateSpace(
            transition=[[1, 1], [0, 1]],
            process_cov=[0, theta[0]],
            observation=[1, 0],
            noise_cov=theta[1],
            initial_cov=np.inf,
        )

    def trend():
        from statsmodels.tsa.statespace.structural import UnobservedComponents

        return UnobservedComponents(positions, "smooth trend", use_exact_diffuse=True)

    positions = (0.1 * rng.standard_normal(steps)).cumsum().cumsum() + rng.standard_normal(steps)
    peer = Peer("statsmodels", lambda: trend().fit([5, 1], disp=False).params[::-1])

    def fit():
        return algorithms.fit_state_space(moving, positions, [1, 5]).theta

    yield Job("algorithms.fit_state_space", fit, peer, 1e-2)
    peer = Peer("statsmodels, observed", lambda: trend().observed_information_matrix([1, 0.01]))
    run = partial(algorithms.state_space_information, moving, [0.01, 1], steps=steps)
    yield Job("algorithms.state_space_information", run, peer)

    model = model_of(rng, (4, 8))
    Y = model.sample(steps=steps).y
    theta = np.concatenate([model.prior.variances, [model.noise_var], model.correlation])

    def observed():
        return likelihood_model(model, Y).observed_information_matrix(
            theta, approx_complex_step=False
        )

    run = partial(bounds.information, model, steps=steps)
    yield Job("bounds.information exact, 4 by 8", run, Peer("statsmodels, observed", observed))


GROUPS = {
    steady_state: [(4, 8), (32, 64)],
    smoothing: [(2000, 2, 4), (500, 32, 64)],
    trackers: [(100, 4, 12), (300, 12, 60)],
    many_states: [(100, 16, 128), (100, 64, 512), (100, 256, 512)],
    fitting: [(100,), (1000,)],
}
