"""What every format shares: choosing a variable and making it a dense array."""

import math
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np


class ContentError(ValueError):
    """A cause and its fix, to which ``load`` adds the file's name."""


class Variable(NamedTuple):
    """A stored value that can be listed before it is read. Only numbers have a ``read``."""

    shape: tuple[int, ...] = ()
    read: Callable[[], Any] | None = None

    @property
    def usable(self) -> bool:
        return self.read is not None and all(self.shape)


def choose(variables: Mapping[str, Variable], name: str | None) -> np.ndarray:
    """The variable called ``name``, or else the only one that holds numbers."""
    usable = {key: variable for key, variable in variables.items() if variable.usable}
    if name is None and len(usable) == 1:
        (name,) = usable
    if name in usable and (read := usable[name].read):
        shape = usable[name].shape
        require_memory(8 * math.prod(shape), f"an array of shape {shape}")
        return _dense(read())
    if not usable:
        raise ContentError(
            "holds no numbers (empty arrays, text, objects and pickles are not loaded); "
            "save a plain numeric array"
        )
    if name is None:
        cause = "holds several arrays"
    elif name in variables:
        cause = f"{name!r} is empty or not numeric (objects and pickles are never loaded)"
    else:
        cause = f"has no array named {name!r}"
    choices = listing(f"{key} {shape}" for key, (shape, _) in usable.items())
    raise ContentError(f"{cause}; name one of: {choices}")


def listing(items: Iterable[str], limit: int = 30) -> str:
    names = list(items)
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def require_memory(size: int, what: str) -> None:
    """Refuse early: Unix may grant an allocation and then kill the process that fills it."""
    if not hasattr(os, "sysconf"):
        return
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if size > memory / 2:
        raise ContentError(
            f"{what} needs {size / 1e9:,.1f} GB, over half of this computer's "
            f"{memory / 1e9:,.1f} GB of memory; save a smaller part"
        )


def _dense(values: Any) -> np.ndarray:
    dtype = np.dtype(complex if values.dtype.kind == "c" else float)
    require_memory(dtype.itemsize * math.prod(values.shape), f"an array of shape {values.shape}")
    if hasattr(values, "check_format"):
        values.check_format(full_check=True)  # toarray trusts the indices of a damaged file
    if hasattr(values, "toarray"):
        values = values.toarray()
    # One memory order, so that later rounding does not depend on the file's format.
    return np.asarray(values, dtype=dtype, order="C")
