"""Lines of text as cells, and cells as numbers."""

import csv
import re
from typing import NamedTuple

import numpy as np

from .variables import ContentError

# Every other separator is one character; this one stands for any run of white space.
SPACE = " "
# The spaces in MATLAB's "1 + 2i" do not separate cells.
_SPACED_SIGN = re.compile(r" ([+-]) +(?=[\d.]+(?:[eE][+-]?\d+)?[ij])")
# A semicolon inside a cell must fail as a number, not make two. Text files hold no NUL.
_INNER_SEMICOLON = "\0"
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+")


class Line(NamedTuple):
    number: int
    text: str


def split(text: str, separator: str) -> list[str]:
    if separator == SPACE:
        text = _close_signs(text)
        if '"' not in text:
            return text.split()
        text = " ".join(text.split())
    if '"' in text:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    else:
        cells = text.split(separator)
    return list(map(str.strip, cells))


def is_number(cell: str) -> bool:
    return bool(cell) and _parse([cell.replace(",", ".")], ";") is not None


def to_numbers(lines: list[Line], separator: str, width: int, columns: slice) -> np.ndarray:
    """The chosen columns of lines that must each have ``width`` cells, as a 2-D array."""
    # A tidy table goes straight to the parser, less its index.
    skip = columns.start
    if columns.stop == width and (skip == 0 or separator != SPACE):
        texts = ["".join(line.text.split(separator, skip)[skip:]) for line in lines]
        values = _parse(texts, separator) if all(texts) else None
        if values is not None and values.shape == (len(lines), width - skip):
            return values
    texts = [_select(line, separator, width, columns) for line in lines]
    if any("," in text for text in texts):
        _require_decimal_commas(lines, texts, separator)
    values = _parse([text.replace(",", ".") for text in texts], ";")
    if values is not None:
        return values
    line, column, cell = next(
        (line, column, cell)
        for line, text in zip(lines, texts, strict=True)
        if _parse([text.replace(",", ".")], ";") is None
        for column, cell in enumerate(text.split(";"), columns.start + 1)
        if not is_number(cell)
    )
    shown = cell.replace(_INNER_SEMICOLON, ";")[:40]
    raise ContentError(
        f"line {line.number}, column {column}: {shown!r} is not a number; correct it, "
        "put # before a line that is not data, or name a column of numbers"
    )


def _select(line: Line, separator: str, width: int, columns: slice) -> str:
    """The wanted cells, joined by semicolons."""
    cells = split(line.text, separator)
    if len(cells) < width or any(cells[width:]):
        raise ContentError(
            f"line {line.number} ({line.text[:40]!r}) has {len(cells)} cells where the table has "
            f"{width}; make the rows equally long, or put # before a line that is not data"
        )
    cells = cells[columns]
    if "" in cells:
        raise ContentError(
            f"line {line.number}, column {columns.start + cells.index('') + 1} is empty; "
            "fill it in (NaN marks a missing value)"
        )
    return ";".join([cell.replace(";", _INNER_SEMICOLON) for cell in cells])


def _require_decimal_commas(lines: list[Line], texts: list[str], separator: str) -> None:
    """Refuse commas that may group thousands."""
    commas = (
        (line, cell)
        for line, text in zip(lines, texts, strict=True)
        for cell in text.split(";")
        if "," in cell and is_number(cell)
    )
    line, cell = next(commas, (lines[0], ""))
    if not cell:
        return
    if any("." in text for text in texts):
        cause = "has a comma where other cells have a point"
    elif separator != ";" and _THOUSANDS.fullmatch(cell):
        if not all(_THOUSANDS.fullmatch(other) for _, other in commas):
            return
        cause = "is ambiguous, as its comma may mark decimals or thousands"
    else:
        return
    raise ContentError(
        f"line {line.number}: {cell!r} {cause}; write decimal points and no thousands separators"
    )


def _parse(texts: list[str], separator: str) -> np.ndarray | None:
    """NumPy's parser, which rounds correctly; None if it refuses."""
    delimiter = None if separator == SPACE else separator
    dtype: type = float
    if any("i" in text or "j" in text for text in texts):
        texts = [re.sub(r"i\b", "j", _close_signs(text)) for text in texts]
        dtype = complex if any("j" in text for text in texts) else float
    try:
        return np.loadtxt(texts, dtype=dtype, delimiter=delimiter, comments=None, ndmin=2)
    except ValueError:
        return None


def _close_signs(text: str) -> str:
    return _SPACED_SIGN.sub(r"\1", text) if "+ " in text or "- " in text else text
