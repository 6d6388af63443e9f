"""Output files that appear whole or not at all."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that replaces ``path`` if the block succeeds.

    It has the same suffix and folder. A destination that cannot be written raises
    ``ValueError`` before the block runs.
    """
    target = Path(os.path.realpath(os.path.expanduser(path)))  # write through symbolic links
    if target.exists() and not target.is_file():
        raise ValueError(f"{path}: is a folder or a device; give a file name")
    temporary = target.with_name(f".{uuid.uuid4().hex}{Path(path).suffix}")
    try:
        temporary.touch(exist_ok=False)  # unlike tempfile's, its permissions follow the umask
    except OSError as error:
        raise ValueError(
            f"{path}: cannot be written ({error.strerror}); choose an existing, writable folder"
        ) from error
    try:
        yield temporary
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def write_csv(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a table at full precision, without its index.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    safe = table.astype(object).map(_as_text).rename(columns=_as_text)
    with replacing(path) as temporary:
        # With CRLF row ends, text holding either character is quoted and cannot start a row.
        safe.to_csv(temporary, index=False, lineterminator="\r\n")


def _as_text(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + cell
    return cell
