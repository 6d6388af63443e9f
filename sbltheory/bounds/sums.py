"""The sum of two informations, without losing what the more accurate one knows."""

from dataclasses import replace

import numpy as np

from .factor import Factor, Form, norms
from .precision import EPS, GOAL, PrecisionError


def summed(a: Form, b: Form) -> Form:
    """A form for ``J_a + J_b``."""
    if a.digits and b.digits:
        coarser = a if a.digits < b.digits else b
        with coarser.arithmetic():
            return replace(coarser, values=a.values + b.values)
    if a.is_root and b.is_root and not (a.pattern or b.pattern):
        return Form(np.vstack([a.values, b.values]), True, max(a.accuracy, b.accuracy))
    total = a.matrix.astype(float) + b.matrix.astype(float)
    plain = Form(total, accuracy=float(max(a.accuracy, b.accuracy, 4 * EPS)))
    if not any(form.is_root or form.digits or form.pattern for form in (a, b)):
        return plain
    factor = _whole(plain)
    if not factor.nullity and factor.worst_error < GOAL:
        return plain

    parts = _whole(a), _whole(b)
    for precise, rounded in parts, parts[::-1]:
        # Rounding cannot add rank to a matrix that is well conditioned on what it touches.
        touched = np.count_nonzero(rounded.form.matrix.diagonal())
        is_safe = len(total) - rounded.nullity == touched and rounded.worst_error < GOAL
        if precise.form.digits and is_safe:
            with precise.form.arithmetic():
                return replace(precise.form, values=precise.form.values + rounded.form.matrix)
    first, second = map(_root, parts)
    result = summed(first, second)
    if _whole(result).nullity > min(part.nullity for part in parts):
        raise PrecisionError(
            "the sum would be lost to rounding; give both informations as SymPy matrices"
        )
    return result


def _whole(form: Form) -> Factor:
    count = form.values.shape[1]
    return Factor(form, np.arange(count), np.zeros((0, count)))


def _root(factor: Factor) -> Form:
    """A root in doubles, with as many rows as the information has rank."""
    form = factor.form
    if form.is_root and not form.pattern:
        return form
    with form.arithmetic():
        inverse = factor.inverse / factor.scale[:, None]
        root = (form.values @ inverse).T
        accuracy = factor.accuracy * (1 if form.is_root else 1 + norms(factor.inverse.ravel()))
    if factor.judge and factor.nullity:
        accuracy = max(accuracy, factor.judge.accuracy)
    root = root @ form.values if form.is_root else root
    return Form(root.astype(float), True, float(max(accuracy, 4 * EPS)))
