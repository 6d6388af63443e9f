"""The entry point of dictionary learning."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sbltheory import checks
from sbltheory.errors import ConvergenceWarning
from sbltheory.fields import Array, Field, abs2
from sbltheory.model import choose_field
from sbltheory.numerics.tensors import kron

from . import inputs
from .alternation import SCHEMES, Outcome, Stage, alternate
from .coefficients import exact
from .dynamic import tracked
from .posterior import Posterior, with_fewer_atoms
from .result import LearnedDictionary
from .search import Search, populated
from .starts import covariance_factors, principal_factors, random_factors, subspace_factors
from .state import Dictionary, Task, unit_columns

DICTIONARY_METHODS = ("auto", *SCHEMES)
# Annealing from this share of the power keeps what the algebraic start found, and mends the rest.
_WARM_NOISE = 0.25
_CLIMB_STEPS = 200


def learn_dictionary(
    Y: ArrayLike,
    atoms: Sequence[int],
    method: str = "auto",
    *,
    known: Sequence[ArrayLike | None] | None = None,
    noise_var: float | None = None,
    correlation: complex | None = 0,
    start: str | Sequence[ArrayLike | None] = "auto",
    starts: int = 6,
    max_iter: int = 3000,
    field: Field | None = None,
    seed: int = 0,
) -> LearnedDictionary:
    """Learn the factors and sparse coefficients of ``y_t = (A_1 ⊗ ... ⊗ A_K) x_t + v_t``.

    The snapshots share one set of active atoms, each with its own variance.

    Parameters
    ----------
    Y, atoms
        Y is (T, n1, ..., nK), and factor k has ``atoms[k]`` columns. ``"auto"`` leaves idle the
        columns that it does not need, so too many do little harm.
    method
        One of ``DICTIONARY_METHODS``.
    known
        For each mode, a factor to hold fixed, or None.
    noise_var
        Held fixed if given.
    correlation
        Of the coefficients from one snapshot to the next: 0 for independent snapshots, a number
        for AR(1) ones, or None to learn one for each atom.
    start
        ``"algebraic"``, ``"random"``, or a list of factors with None where there is no guess.
        With ``"auto"``, the Bayesian methods begin where one climb of the method ``"auto"`` ends.
    starts
        The most that ``"auto"`` tries. It stops once two reach the same best optimum, and begins
        none once the first ones have taken long.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> a, b = np.array([0.6, 0.8]), np.array([1.0, 2.0, 2.0]) / 3
    >>> Y = rng.normal(size=(50, 1, 1)) * np.outer(a, b) + rng.normal(0, 1e-3, (50, 2, 3))
    >>> [factor.ravel().round(2) for factor in learn_dictionary(Y, (1, 1)).factors]
    [array([0.6, 0.8]), array([0.33, 0.67, 0.67])]
    """
    checks.choice("method", method, DICTIONARY_METHODS)
    data, limits = inputs.tensors(Y, atoms)
    T, sizes = len(data), data.shape[1:]
    held = inputs.factor_list("known", known, sizes, limits)
    is_named = isinstance(start, str) and checks.choice(
        "start", start, ["auto", "algebraic", "random"]
    )
    guesses = inputs.factor_list("start", None if is_named else start, sizes, limits)
    f = inputs.correlation_of(correlation, T)
    if method == "als" and f != 0:
        raise ValueError('"als" has no prior, so it takes no correlation')
    if method != "auto":
        count = math.prod(limits)
        checks.dense_size(f'for "{method}", the product', (max(data[0].size, 8 * count), count))
        checks.work(
            f'a hundred steps of "{method}" on all {count:,} atoms',
            100.0 * count**2 * (T if method == "als" else count * (1 if f == 0 else T)),
            'use fewer atoms, or "auto", which works on the active ones',
        )
    field = choose_field(
        field,
        Y=np.iscomplexobj(data),
        known=any(np.iscomplexobj(factor) for factor in held if factor is not None),
        start=any(np.iscomplexobj(factor) for factor in guesses if factor is not None),
        correlation=isinstance(f, complex),
    )
    starts, max_iter = checks.count("starts", starts), checks.count("max_iter", max_iter)
    rng, dtype = np.random.default_rng(checks.seed(seed)), complex if field == "complex" else float

    def units(factors: list[Array | None]) -> list[Array | None]:
        return [None if A is None else unit_columns(A.astype(dtype)) for A in factors]

    peak = abs(data).max()
    scale = float(peak * np.sqrt(abs2(data / peak).mean()))
    if noise_var is not None:
        noise_var = float(checks.non_negative("noise_var", noise_var, [0])) / scale**2
    columns = np.ascontiguousarray(data.reshape(T, -1).T / scale, dtype)
    task = Task(columns, T, sizes, limits, units(held), field, noise_var)

    first = None
    if is_named not in ("auto", "algebraic"):
        drawn = random_factors(task, rng)
        chosen = zip(drawn, units(guesses), held, strict=True)
        first = [A if guess is None or fixed is not None else guess for A, guess, fixed in chosen]
    if method == "auto":
        static = partial(_searched, rng=rng, max_iter=max_iter, starts=starts, first=first)
    else:
        options: dict[str, Any] = {"first": first, "start": is_named or "given"}
        static = partial(_alternated, method=method, rng=rng, max_iter=max_iter, **options)
    scheme = SCHEMES.get(method, SCHEMES["em-ks"])
    outcome = static(task) if f == 0 else tracked(task, scheme, static, f, max_iter)
    if outcome.status != "converged":
        message = (
            f'{method} stopped with status "{outcome.status}" after {outcome.iterations} steps'
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return _result(task, outcome, method, held, scale, rng)


def _searched(
    task: Task, rng: np.random.Generator, max_iter: int, starts: int, first: list[Array] | None
) -> Outcome:
    search = Search(task.relaxed().compressed(), rng, max_iter)
    best, status = search.run(starts, first)
    dictionary = replace(best.dictionary, noise_var=task.noise(best.dictionary.noise_var))
    if task.noise_var is not None:
        search.task = task.compressed()
        dictionary = search.settled(Posterior(search.task, dictionary)).dictionary
    return Outcome(Stage(dictionary, Posterior(task, dictionary).belief), status, search.steps)


def _alternated(
    task: Task,
    method: str,
    rng: np.random.Generator,
    max_iter: int,
    first: list[Array] | None,
    start: str,
) -> Outcome:
    """With every atom of the product in play."""
    index = np.indices(task.limits).reshape(len(task.limits), -1)
    count, scheme, relaxed = index.shape[1], SCHEMES[method], task.relaxed().compressed()
    if start == "random" or method == "als":
        factors = first or principal_factors(task, rng)
        dictionary = Dictionary(factors, index, np.full(count, len(task.Y) / count), 1.0)
        return alternate(task, scheme, dictionary, max_iter, floor=float(method != "als"))
    if start == "auto":
        best = Search(relaxed, rng, _CLIMB_STEPS).run(1)[0]
    else:
        guesses = [first] if first else [subspace_factors(task, rng), covariance_factors(task, rng)]
        best = max((populated(relaxed, factors) for factors in guesses), key=lambda fit: fit.score)
    sparse = best.dictionary.padded(random_factors(task, rng))
    variances = np.full(count, sparse.noise_var * (1e-4 if start == "auto" else 1))
    variances[sparse.places] = sparse.variances
    dictionary = replace(sparse, index=index, variances=variances)
    return alternate(task, scheme, dictionary, max_iter, floor=_WARM_NOISE * (start == "algebraic"))


def _result(
    task: Task,
    outcome: Outcome,
    method: str,
    held: list[Array | None],
    scale: float,
    rng: np.random.Generator,
) -> LearnedDictionary:
    """In the user's units, on the whole grid of atoms."""
    dictionary, belief, correlation, _ = outcome.stage
    dictionary = replace(dictionary, doubts={}).padded(random_factors(task, rng))
    active, evidence = dictionary, None
    if method == "als":
        # The fit takes in the noise within its span, so the residual shows only the rest.
        n, rank = len(task.Y), math.prod(map(np.linalg.matrix_rank, dictionary.factors))
        left = dictionary.noise_var * n / (n - rank) if rank < n else math.nan
        noise = task.noise(left)
        belief = belief._replace(variance=belief.variance * (noise / dictionary.noise_var))
        dictionary = replace(dictionary, noise_var=noise)
    else:
        evidence = exact(task, dictionary, correlation).log_evidence
        assert evidence is not None
        evidence -= 2 * task.kappa * task.Y.size * math.log(scale)
        if method != "auto" and correlation is None:
            active = with_fewer_atoms(Posterior(task, dictionary)).dictionary
    factors, stretches = [], []
    for unit, fixed in zip(dictionary.factors, held, strict=True):
        peaks = unit[abs(unit).argmax(axis=0), np.arange(unit.shape[1])]
        stretches.append(np.sign(peaks).conj() if fixed is None else np.linalg.norm(fixed, axis=0))
        factors.append(unit * stretches[-1] if fixed is None else fixed.copy())
    gains = scale / kron(stretches)[dictionary.places]

    def on_grid(values: Array) -> Array:
        grid: Any = np.zeros((*values.shape[:-1], math.prod(task.limits)), values.dtype)
        grid[..., dictionary.places] = values
        return grid.reshape(*values.shape[:-1], *task.limits)

    return LearnedDictionary(
        factors=factors,
        used=[
            np.isin(np.arange(m), index) for m, index in zip(task.limits, active.index, strict=True)
        ],
        mean=on_grid(gains * belief.mean.T),
        variance=on_grid(abs2(gains) * belief.variance.T),
        signal=scale * (dictionary.atoms @ belief.mean).T.reshape(-1, *task.sizes),
        prior_variances=on_grid(abs2(gains) * dictionary.variances),
        correlation=on_grid(np.zeros(dictionary.size) if correlation is None else correlation),
        noise_var=scale**2 * dictionary.noise_var,
        log_evidence=evidence,
        method=method,
        field=task.field,
        status=outcome.status,
        iterations=outcome.iterations,
    )
