"""NumPy's .npy and .npz files, and SciPy's sparse .npz."""

import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from .variables import ContentError, Variable, choose


def read_npy(file: Path, name: str | None) -> np.ndarray:
    variables = _variables("", lambda: file.open("rb"))
    if name is not None and "" in variables:
        raise ContentError(f"holds one array, which has no name; leave out the name {name!r}")
    return choose(variables, name)


def read_npz(file: Path, name: str | None) -> np.ndarray:
    variables: dict[str, Variable] = {}
    with zipfile.ZipFile(file) as archive:
        for member in archive.namelist():
            if member.endswith(".npy"):
                variables |= _variables(member[:-4], partial(archive.open, member))
        if {"format", "shape", "data"} <= variables.keys() and not variables["format"].read:
            from scipy.sparse import load_npz

            matrix = load_npz(file)
            variables = {"matrix": Variable(matrix.shape, lambda: matrix)}
        return choose(variables, name)


def _variables(name: str, opener: Callable[[], IO[bytes]]) -> dict[str, Variable]:
    """One array, or each field of a record array, described from the header alone."""
    with opener() as stream:
        old = npy.read_magic(stream) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(stream)

    def read(field: str | None) -> np.ndarray:
        with opener() as stream:
            values = npy.read_array(stream, allow_pickle=False)
            if stream.read(1):
                raise ContentError("has data after its first array; save one array in each .npy")
        return values if field is None else values[field]

    def describe(part: np.dtype, field: str | None) -> Variable:
        numeric = part.base.kind in "biufc" and not dtype.hasobject
        return Variable(shape + part.shape, partial(read, field) if numeric else None)

    if dtype.names is None:
        return {name: describe(dtype, None)}
    return {f"{name}.{field}".lstrip("."): describe(dtype[field], field) for field in dtype.names}
