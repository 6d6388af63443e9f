"""The linear step of state evolution for a request, or the reason why there is none."""

from dataclasses import dataclass

import numpy as np

from ..equivalents.families import linear_step
from ..errors import AssumptionError
from ..fields import Array, abs2
from ..matrices import IID, Correlated, Fixed, PartialDFT, Spectrum
from ..model import Model
from ..state_evolution.linear_steps import UNIT_GAINS, IIDStep, LinearStep, RowStep
from ..state_evolution.output_step import OutputStep
from .request import Kind, Request
from .tested_matrix import TestedMatrix


@dataclass(frozen=True, eq=False)
class GenericStep:
    """``tested`` is set where the step rests on a test and not on a theorem."""

    step: LinearStep
    kind: Kind
    tested: TestedMatrix | None = None


def generic_step(request: Request, noise_var: Array, *, for_amp: bool = False) -> GenericStep:
    """For the request's matrix and output, at the noise levels that the estimator uses."""
    model, matrix = request.model, request.model.matrix
    _require_proper_interference(model)
    step, tested = linear_step(model, noise_var, request.n), None
    is_covered = step is not None and matrix.column_covariance.is_flat
    if model.given_output is not None:
        is_covered &= isinstance(matrix, IID | Spectrum)
    if step is None or not is_covered:
        tested = TestedMatrix(model, request.seed)
        step = tested.amp_step(noise_var) if for_amp else tested.vamp_step(noise_var)
    elif for_amp and not _has_independent_entries(model):
        raise AssumptionError(
            f'AMP needs independent entries, which {matrix!r} does not have; "vamp" applies'
        )
    else:
        step = step.scaled(matrix.column_covariance.diagonal.mean())

    if model.given_output is not None:
        step = _with_output(request, step, tested)
    return GenericStep(
        step, "heuristic" if tested or isinstance(matrix, PartialDFT) else "limit", tested
    )


def _with_output(request: Request, step: LinearStep, tested: TestedMatrix | None) -> OutputStep:
    model = request.model
    assert model.given_output is not None
    if tested:
        tested.check_rows()
        tested.check_mean(model.prior)
        if model.given_output.hides_phase and model.field == "complex":
            tested.check_phases()
    gains, ratio = step.gains, request.n / model.m
    if isinstance(step, RowStep):
        # The rows are alike by now, and the output step takes their gain from `gains`.
        step = IIDStep(step.noise_var, UNIT_GAINS, ratio)
    return OutputStep(
        step.noise_var, gains, step, ratio, model.given_output, model.field, model.power()
    )


def _has_independent_entries(model: Model) -> bool:
    """After whitening, which `solve` does along the axes of the noise."""
    if isinstance(model.matrix, Correlated):
        rows = model.matrix.row_covariance
        return rows.is_flat or (rows.is_diagonal and model.noise_shape.is_diagonal)
    return isinstance(model.matrix, IID)


def _require_proper_interference(model: Model) -> None:
    """Errors that are not circular must be scrambled by random phases in the matrix."""
    prior, matrix = model.prior, model.matrix
    if model.field == "real" or prior.rotations not in (1, 2):
        return
    if isinstance(matrix, PartialDFT) or (isinstance(matrix, Fixed) and _is_improper(matrix.array)):
        raise AssumptionError(
            f"{prior!r} is not circular, and the rows of this matrix are too like conjugates of "
            "each other for complex state evolution; stack real and imaginary parts as a real model"
        )


def _is_improper(A: Array) -> bool:
    """Whether many rows are nearly the conjugate of a row, as in a real matrix or the DFT."""
    rows = A / np.maximum(np.linalg.norm(A, axis=1, keepdims=True), 1e-300)
    pairing = np.concatenate(
        [abs2(block @ rows.T).max(axis=1) for block in np.array_split(rows, len(A) // 512 + 1)]
    )
    return bool(np.mean(pairing > 0.5) > 0.05)
