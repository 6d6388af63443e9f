"""MATLAB's .mat files. Variables are named as in MATLAB: ``s.a``, ``s(2).a``, ``c{1}``."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy import io, sparse

from .variables import ContentError, Variable, choose

_NUMERIC_CLASS = re.compile(r"double|single|logical|u?int\d+")
_Named = Iterator[tuple[str, Variable]]


def read_mat(file: Path, name: str | None) -> np.ndarray:
    with file.open("rb") as stream:
        start = stream.read(128)
    if b"\0" not in start and not start.startswith(b"MATLAB"):
        raise ContentError("is not a binary MAT-file; save it with -v7, or name a text file .txt")
    if h5py.is_hdf5(file):
        with h5py.File(file, "r") as root:
            keys = [key for key in root if not key.startswith("#")]
            return choose(dict(pair for key in keys for pair in _walk_hdf5(key, root[key])), name)
    with warnings.catch_warnings():
        # SciPy only warns of a variable that it cannot read, which would leave another as default.
        warnings.filterwarnings("error", "Unreadable variable")
        if name is not None:
            wanted = _walk_file(file, re.split(r"[.({]", name)[:1])
            if name in wanted and wanted[name].usable:
                return choose(wanted, name)
        return choose(_walk_file(file), name)


def _walk_file(file: Path, keys: list[str] | None = None) -> dict[str, Variable]:
    stored = io.loadmat(file, variable_names=keys, spmatrix=False)
    return dict(
        pair for key in stored if not key.startswith("__") for pair in _walk(key, stored[key])
    )


def _walk(name: str, value: Any) -> _Named:
    """Versions 4 to 7, as SciPy returns them. Its ndarray subclasses are MATLAB objects."""
    plain = type(value) is np.ndarray
    if sparse.issparse(value) or (plain and value.dtype.kind in "biufc"):
        yield name, Variable(value.shape, lambda: value)
    elif plain and value.dtype.names:
        for index, record in enumerate(value.ravel(order="F"), 1):
            owner = name if value.size == 1 else f"{name}({index})"
            for field in value.dtype.names:
                yield from _walk(f"{owner}.{field}", record[field])
    elif plain and value.dtype == object:
        for index, cell in enumerate(value.ravel(order="F"), 1):
            yield from _walk(f"{name}{{{index}}}", cell)
    else:
        yield name, Variable()


def _walk_hdf5(name: str, node: Any) -> _Named:
    """Version 7.3, which stores every array with its axes reversed."""
    kind = np.bytes_(node.attrs.get("MATLAB_class", b"")).decode()
    if "MATLAB_sparse" in node.attrs:
        shape = (int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1)
        yield name, Variable(shape, lambda: _sparse(node, shape))
    elif node.attrs.get("MATLAB_empty"):
        yield name, Variable()
    elif _NUMERIC_CLASS.fullmatch(kind):
        yield name, Variable(node.shape[::-1], lambda: _numbers(node).T)
    elif kind == "cell":
        for index, reference in enumerate(node[()].flat, 1):
            yield from _walk_hdf5(f"{name}{{{index}}}", node.file[reference])
    elif kind == "struct":
        for field, child in node.items():
            if "MATLAB_class" in child.attrs:
                yield from _walk_hdf5(f"{name}.{field}", child)
            else:  # a struct array has one reference per element
                for index, reference in enumerate(child[()].flat, 1):
                    yield from _walk_hdf5(f"{name}({index}).{field}", node.file[reference])
    else:
        yield name, Variable()


def _numbers(dataset: Any) -> np.ndarray:
    if dataset.dtype.names:
        return dataset.astype([("real", float), ("imag", float)])[()].view(complex)
    return dataset[()]


def _sparse(group: Any, shape: tuple[int, int]) -> Any:
    if "data" not in group:
        return sparse.csc_array(shape)
    return sparse.csc_array((_numbers(group["data"]), group["ir"][()], group["jc"][()]), shape)
