"""The entry point of the static estimators, and their table."""

import inspect
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sbltheory import checks
from sbltheory.errors import ConvergenceWarning
from sbltheory.fields import Array, Field
from sbltheory.model import choose_field
from sbltheory.outputs import Output
from sbltheory.priors import Prior

from . import automatic, known_prior, learned, nonlinear, sparse
from .estimate import Estimate
from .known_prior.lmmse import lmmse
from .loop import Schedule
from .prepared import PreparedMatrix
from .problem import Problem

METHODS = automatic.METHODS | known_prior.METHODS | learned.METHODS | sparse.METHODS


def solve(
    A: Any,
    y: ArrayLike,
    method: str = "auto",
    *,
    prior: Prior | None = None,
    noise_var: float | None = None,
    noise_cov: ArrayLike | None = None,
    output: Output | None = None,
    support: ArrayLike | None = None,
    learn: str | Iterable[str] | None = None,
    field: Field | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    damping: float | None = None,
    keep_history: bool = False,
    **options: Any,
) -> Estimate:
    """Estimate x from ``y = A x + v``. What is passed is held fixed, and the rest is learned.

    Parameters
    ----------
    A
        An array, a SciPy sparse matrix, a SciPy or PyLops operator, or a ``PreparedMatrix``.
    y
        Shape (n,), or (n, snapshots) for columns that share a support.
    method
        One of ``METHODS``. ``"auto"`` suits any matrix, and names its choice in ``route``.
    noise_cov
        In place of ``noise_var``: the noise covariance, or its diagonal.
    output
        The g of ``y = g(A x + v)``, from ``sbltheory.outputs``.
    support
        For ``"oracle"``: the indices of the non-zeros, or a boolean mask.
    learn
        ``"prior"``, ``"noise_var"`` or both: learn these although they were passed.
    max_iter, tol
        Iteration stops when a step moves the mean by less than ``tol`` times the smaller of its
        norm and its standard deviation, unless the method has a rule of its own. Any other stop
        warns, and shows in ``status``.
    damping
        The share of each step that is taken. By default 1, and less once the steps oscillate.
    options
        Those of the method.

    Examples
    --------
    >>> from sbltheory.priors import Gaussian
    >>> A = [[1, 1, 0], [0, 1, 1]]
    >>> solve(A, [1, 2], prior=Gaussian(1), noise_var=1).mean.round(3)
    array([0.125, 0.75 , 0.625])
    >>> A = np.random.default_rng(0).standard_normal((100, 200))
    >>> np.flatnonzero(abs(solve(A, A[:, 3] - 2 * A[:, 70]).mean) > 1e-9)
    array([ 3, 70])
    """
    if isinstance(A, PreparedMatrix) and noise_cov is not None:
        raise ValueError("noise_cov belongs in PreparedMatrix(A, noise_cov=...) when A is prepared")
    if noise_cov is not None and noise_var is not None:
        raise ValueError("give either noise_var or noise_cov, not both")
    matrix = A if isinstance(A, PreparedMatrix) else PreparedMatrix(A, noise_cov=noise_cov)
    data = checks.measurements(y, matrix.n)
    if prior is not None and not isinstance(prior, Prior):
        raise ValueError(f"prior must come from sbltheory.priors, got {type(prior).__name__}")
    if output is not None and not isinstance(output, Output):
        raise ValueError(f"output must come from sbltheory.outputs, got {type(output).__name__}")
    noise_var = matrix.noise_var if noise_var is None else noise_var
    table = METHODS if output is None else nonlinear.METHODS
    entry = table[checks.choice("method", method, table)]
    given = {"prior": prior, "noise_var": noise_var}
    missing = {name for name, value in given.items() if value is None}
    if missing and entry.told == "prior and noise":
        hint = '; "auto" learns it' if output is None else " with an output"
        raise ValueError(f'{min(missing)} must be given for "{method}"{hint}')
    asked = {learn} if isinstance(learn, str) else set(learn or ())
    for name in asked - entry.learns:
        raise ValueError(f'learn names {name!r}, which "{method}" cannot learn')
    for name in options.keys() - list(inspect.signature(entry.run).parameters)[2:]:
        raise ValueError(f'{name} is not an option of "{method}"')
    if support is not None and method != "oracle":
        raise ValueError(f'support is used only by "oracle", not by "{method}"')

    problem = Problem(
        matrix,
        matrix.noise_shape.whiten(data.reshape(matrix.n, -1)),
        None if prior is None else prior.for_size(matrix.m),
        None if noise_var is None else float(checks.non_negative("noise_var", noise_var, [0])),
        choose_field(
            field,
            A=matrix.is_complex,
            y=np.iscomplexobj(data),
            prior=prior is not None and prior.is_complex,
        ),
        None if support is None else _support_mask(support, matrix.m),
        frozenset(missing | asked),
        output,
    )
    schedule = Schedule(
        entry.max_iter if max_iter is None else checks.count("max_iter", max_iter),
        entry.tol if tol is None else float(checks.non_negative("tol", tol, [0])),
        None if damping is None else checks.fraction("damping", damping),
        keep_history,
    )
    # A matrix of zeros leaves the prior as it is; message passing would divide by zero.
    is_blind = entry.told == "prior and noise" and support is None and matrix.is_zero
    fit = lmmse(problem, schedule) if is_blind else entry.run(problem, schedule, **options)
    if fit.status != "converged":
        message = f'{method} stopped with status "{fit.status}" at iteration {fit.iterations}'
        warnings.warn(
            f"{message}: {fit.cause}" if fit.cause else message, ConvergenceWarning, stacklevel=2
        )

    def like_y(columns: Array) -> Array:
        full = np.broadcast_to(columns, fit.mean.shape)
        return np.array(full if data.ndim == 2 else full[:, 0])

    variances = fit.prior_variances
    return Estimate(
        mean=like_y(fit.mean),
        variance=like_y(fit.variance),
        prior_variances=np.full(
            matrix.m, problem.prior.covariance.diagonal if variances is None else variances
        ),
        noise_var=problem.noise_var if fit.noise_var is None else float(fit.noise_var),
        method=method,
        field=problem.field,
        status=fit.status,
        iterations=fit.iterations,
        log_evidence=fit.log_evidence,
        route=fit.route,
        history=None if fit.history is None else [like_y(mean) for mean in fit.history],
    )


def _support_mask(support: ArrayLike, m: int) -> Array:
    values = np.asarray(support)
    if values.dtype == bool:
        if values.shape != (m,):
            raise ValueError(f"support has shape {values.shape}, but a mask needs {m} entries")
        return values
    mask = np.zeros(m, bool)
    if values.size:
        indices = checks.counts("support", values, [1], least=0)
        if indices.max() >= m:
            raise ValueError(f"support holds index {indices.max()}, but A has {m} columns")
        if len(np.unique(indices)) < len(indices):
            raise ValueError("support repeats an index; a mask must have dtype bool")
        mask[indices] = True
    return mask
