"""One entry point for every file format."""

import os
from pathlib import Path

import numpy as np

from .numpy_formats import read_npy, read_npz
from .text import read_text
from .variables import ContentError


def load(
    path: str | os.PathLike[str], name: str | None = None, *, size: int | None = None
) -> np.ndarray:
    """Read a dense float64 or complex128 array from a .npy, .npz, .mat or text file.

    ``name`` picks a variable (``"s.field"`` inside a struct) or a column of a table. It may be
    left out when the file holds one array or the whole table is wanted. ``size``, the number of
    entries expected, settles whether a first line such as ``0`` is data or a header.

    No axis is dropped: MATLAB vectors and text tables are 2-D, and NumPy arrays keep their
    shape. A named column is 1-D. Any unreadable file raises a one-line ``ValueError``.

    >>> from pathlib import Path
    >>> _ = Path("profile.csv").write_text("delay,power_db\\n0,0\\n30,-1.5\\n")
    >>> load("profile.csv", "power_db")
    array([ 0. , -1.5])
    """
    file = Path(os.path.expanduser(path))
    try:
        return _read(file, name, size)
    except Exception as error:  # the decoders raise a dozen types on damaged files
        raise ValueError(f"{path}: {' '.join(_explain(error).splitlines())}") from error


def _read(file: Path, name: str | None, size: int | None) -> np.ndarray:
    if file.is_dir():
        raise ContentError("is a folder; give a file inside it")
    if file.stat().st_size == 0 and file.is_file():
        raise ContentError("is empty; save it again")
    match file.suffix.lower():
        case ".npy":
            return read_npy(file, name)
        case ".npz":
            return read_npz(file, name)
        case ".mat":
            from .matlab import read_mat  # SciPy's readers and h5py are slow to import

            return read_mat(file, name)
        case ".pkl" | ".pickle":
            raise ContentError("pickles are never loaded; save the array with numpy.save")
        case _:
            return read_text(file, name, size)


def _explain(error: Exception) -> str:
    match error:
        case ContentError():
            return str(error)
        case FileNotFoundError() | NotADirectoryError():
            return "no such file; check the path"
        case PermissionError():
            return "permission denied; make it readable, or close the program that has it open"
        case MemoryError():
            return "does not fit in memory, or is damaged; save a smaller part"
        case _:
            return (
                f"is cut short, damaged or not what its extension says ({str(error)[:150]}); "
                "save or copy it again"
            )
