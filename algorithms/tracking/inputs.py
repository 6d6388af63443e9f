"""Checks on what the user hands to a tracker."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from sbltheory import checks
from sbltheory.dynamic.model import checked_correlation
from sbltheory.fields import Array, Field
from sbltheory.model import choose_field
from sbltheory.priors import Gaussian, Prior

from .autoregression import Given


def with_gaps(name: str, value: Any, ndim: Collection[int]) -> Array:
    """Like ``checks.array``, but NaN and masked entries stay, as NaN."""
    if np.ma.isMaskedArray(value):
        value = (value * 1.0).filled(np.nan)
    try:
        missing = np.isnan(value := np.asarray(value))
    except (TypeError, ValueError):
        return checks.array(name, value, ndim)
    if np.isinf(value).any():
        raise ValueError(f"{name} must not hold inf; mark a missing value with NaN")
    values = checks.array(name, np.where(missing, 0, value), ndim)
    return np.where(missing.reshape(values.shape), np.nan, values)


def series(Y: Any, n: int, steps: int | None, source: str) -> Array:
    """Y as (T, n), where ``source`` is the argument that fixed n, and T if ``steps`` is given."""
    data = with_gaps("Y", Y, [1, 2])
    if data.ndim == 1 and n == 1:
        data = data[:, None]

    def fits(shape: tuple[int, ...]) -> bool:
        return len(shape) == 2 and shape[1] == n and steps in (None, shape[0])

    if not fits(data.shape):
        hint = "; its transpose would fit" if fits(data.shape[::-1]) else ""
        raise ValueError(
            f"Y has shape {data.shape}, but {source} needs ({steps or 'T'}, {n}), time first{hint}"
        )
    return data


def lag_of(lag: Any) -> int | None:
    if lag is None:
        return None
    value = checks.number("lag", lag)
    if value != round(value):
        raise ValueError(f"lag must be a whole number, or None to smooth fully; got {value:g}")
    return int(value)


def given_model(
    m: int,
    prior: Prior | None,
    correlation: Any,
    noise_var: float | None,
    learn: str | Iterable[str] | None,
    field: Field | None,
    **is_complex: bool,
) -> Given:
    variances, f = None if prior is None else _variances(prior, m), None
    if correlation is not None:
        f = checks.array("correlation", correlation, [0, 1])
        f = checked_correlation(f, m, None if prior is None else prior.covariance).copy()
    noise = None if noise_var is None else float(checks.non_negative("noise_var", noise_var, [0]))
    values = {"prior": prior, "correlation": f, "noise_var": noise}
    asked = [learn] if isinstance(learn, str) else list(learn or ())
    learns = {checks.choice("learn", name, values) for name in asked}
    learns |= {name for name, value in values.items() if value is None}
    if learns and prior is not None and not (isinstance(prior, Gaussian) and _is_diagonal(prior)):
        raise ValueError(
            "a tracker that learns takes only a Gaussian prior with one variance per component; "
            "leave prior out, and it finds the sparsity itself"
        )
    is_complex["prior"] = prior is not None and prior.is_complex
    field = choose_field(field, correlation=f is not None and np.iscomplexobj(f), **is_complex)
    if f is not None and field == "complex":
        f = f.astype(complex)
    return Given(m, field, variances, f, noise, frozenset(learns))


def _is_diagonal(prior: Prior) -> bool:
    return prior.covariance.is_diagonal


def _variances(prior: Prior, m: int) -> Array:
    if not isinstance(prior, Prior):
        raise ValueError(f"prior must come from sbltheory.priors, got {type(prior).__name__}")
    if prior.for_size(m).mean.any():
        raise ValueError("prior must have mean zero; subtract A times its mean from Y")
    values = prior.covariance.values
    return np.full(m, values) if _is_diagonal(prior) else values
