"""``identify``. Each type of model registers its own method."""

from functools import singledispatch
from typing import Any

import numpy as np

from ..bounds import Information
from .result import Identification


@singledispatch
def identify(model: Any, unknown: Any = None, **options: Any) -> Identification:
    """Say which unknowns the law of the data determines, which it confounds, and why.

    Parameters
    ----------
    model
        A model, or any :class:`~sbltheory.bounds.Information`, for which the verdict is local.
    unknown
        A name or several; the other parameters are known. For a :class:`~sbltheory.Model` the
        default is ``["variances", "noise_var"]``, and ``"x"`` alone asks about a fixed signal.
        ``"factors"`` asks about those of a ``KroneckerProduct``, with the options of
        :func:`sbltheory.kronecker.factor_information`.
    seed
        For a ``Model`` with a family of matrices or a sparse prior. If the verdict can differ
        between draws, it is that of the worst of several.
    tolerance
        For a ``Model``: a margin below this counts as 0. It is 1e-10, or more for a matrix that
        was stored with few digits. A SymPy matrix needs none.

    Examples
    --------
    >>> from sbltheory import Model, priors
    >>> model = Model(priors.Gaussian(1), np.eye(3), noise_var=0.1)
    >>> result = identify(model)
    >>> result.identifiable, result.nullity, identify(model, "variances").identifiable
    (False, 1, True)
    """
    raise ValueError(
        f"model must be a sbltheory model or a bounds.Information, got {type(model).__name__}"
    )


@identify.register
def _(model: Information, unknown: Any = None) -> Identification:
    others = np.setdiff1d(model.indices(), model.indices(unknown))
    return Identification.of(model.known(others), scope="local", notes=model.notes)
