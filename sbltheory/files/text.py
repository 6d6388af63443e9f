"""Text tables: which lines are data, what separates cells, and what the columns are called."""

import re
from pathlib import Path
from statistics import mode

import numpy as np

from .cells import SPACE, Line, is_number, split, to_numbers
from .variables import ContentError, listing, require_memory

_SAMPLE = 20
_SPREADSHEET_ERROR = r"#(?:N/A|[A-Z/0]+[!?]|#+(?=[,;\t]))"
_COMMENT = re.compile(rf"\s*(?:%|(?!{_SPREADSHEET_ERROR})#)")
_BLANK = re.compile(r'[\s,;]*|(?:""[,;\t])+""|sep=.')
# What a value, even a damaged or missing one, looks like and a column's name does not.
_VALUE = re.compile(
    rf"\W*\d|\w?\.\d+$|{_SPREADSHEET_ERROR}|(?i:[+-]?(?:nan|inf)|n/?a|null|none|true|false|[-?.])$"
)


def read_text(file: Path, name: str | None, size: int | None) -> np.ndarray:
    lines, comments = _lines(file)
    sample = _sample(lines)
    separator = _separator(sample)
    width = mode(len(_trimmed(text, separator)) for text in sample)
    start = _first_data_line(lines, separator, width, name)
    above, body = lines[:start], lines[start:]
    if not body:
        raise ContentError("has no rows of numbers; save a numeric table")

    padded = max(width, len(split(body[0].text, separator)))
    headers = [_header(line, body[0], separator) for line in above]
    headers = [cells for cells in headers if any(cells) and width <= len(cells) <= padded]
    if not headers and _has_numbered_header(body, separator, name, size):
        headers, body = [split(body[0].text, separator)], body[1:]
    if not headers and separator == "," and width == 2:
        _refuse_decimal_column(above, body)
    width = max([width, *map(len, headers)])
    if name is None:
        indices = min(map(_index_columns, headers), default=0)
        return to_numbers(body, separator, width, slice(indices, width))

    # numpy.savetxt writes its header as a comment.
    for comment in [line for line in comments if line.number < body[0].number][-1:]:
        text = comment.text.lstrip("#% \t")
        headers += [c for c in (split(text, separator), split(text, ",")) if len(c) == width][:1]
    column = _column(headers, name)
    return to_numbers(body, separator, width, slice(column, column + 1))[:, 0]


def _lines(file: Path) -> tuple[list[Line], list[Line]]:
    """The lines with content, and the comments."""
    require_memory(3 * file.stat().st_size, "reading this text")
    # Numbers are ASCII, so an undecodable byte spoils only a label or is reported in its cell.
    content = file.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in content:
        raise ContentError("is not UTF-8 text; save it as CSV UTF-8, .npy, .npz or .mat")
    lines, comments = [], []
    for number, text in enumerate(content.replace("−", "-").split("\n"), 1):
        if _COMMENT.match(text):
            comments.append(Line(number, text))
        elif not _BLANK.fullmatch(text):
            if "#" in text or "%" in text:
                text = re.sub(r"(?<=[\d.ij)]) +[#%] [^\"]*$", "", text)
            lines.append(Line(number, text))
    if not lines:
        raise ContentError("has no rows of numbers; save a numeric table")
    # Their comments carry structure: without it, indices and further variables would be data.
    types = [line.text for line in comments if line.text.startswith("# type: ")]
    octave = types and any(line.text.startswith("# name: ") for line in comments)
    if octave or (comments and comments[0].text.startswith("%%MatrixMarket")):
        raise ContentError("is in Octave's or Matrix Market's own format; save it as .mat (-v7)")
    return lines, comments


def _sample(lines: list[Line]) -> list[str]:
    """Lines that are most likely data, from which to learn the layout."""
    middle = max(0, (len(lines) - _SAMPLE) // 2)
    texts = [line.text for line in lines[middle : middle + _SAMPLE]]
    return [text for text in texts if _VALUE.match(text)] or texts[len(texts) // 2 :]


def _separator(sample: list[str]) -> str:
    # A final semicolon proves nothing: "1,2;" may be a row of a MATLAB matrix.
    bare = [re.sub(r'"[^"]*"', "x", text).strip().removesuffix(";") for text in sample]
    for separator, pattern in {";": ";", "\t": r"(?<!,)\t", ",": ",", "|": r"\|"}.items():
        if 2 * sum(bool(re.search(pattern, text)) for text in bare) >= len(bare):
            return separator
    return SPACE


def _trimmed(text: str, separator: str) -> list[str]:
    """A line's cells without the empty ones that spreadsheets pad it with."""
    cells = split(text, separator)
    while len(cells) > 1 and not cells[-1]:
        cells.pop()
    return cells


def _first_data_line(lines: list[Line], separator: str, width: int, name: str | None) -> int:
    """Skip titles and headers, but nothing that may be a damaged row."""
    below_header = False
    damaged = None
    for index, line in enumerate(lines):
        cells = _trimmed(line.text, separator)
        if name and width == 1 and _key(line.text) == _key(name) and not is_number(name):
            return index + 1
        if is_number(cells[0]):
            return index if damaged is None else damaged
        filled = [cell for cell in cells if cell]
        numbers = sum(map(is_number, filled))
        title = not below_header and len(cells) != width and not _VALUE.match(line.text)
        if not title and (numbers or (filled and all(map(_VALUE.match, filled)))):
            return index if damaged is None else damaged
        # Right above the data, "about 1.5 2" is no title, and "" is a missing value.
        allowed = min(width - 1, len(cells) // 2) if separator == SPACE else 0
        damaged = index if numbers > allowed or not filled else None
        below_header = below_header or (len(cells) == width and separator != SPACE)
    return len(lines)


def _header(line: Line, first_row: Line, separator: str) -> list[str]:
    cells = _trimmed(line.text, separator)
    # R's write.table gives its quoted row names no heading.
    quoted = line.text.startswith('"') and re.match(r'"[^"]*".[^"]', first_row.text)
    if quoted and cells[0] and len(cells) == len(split(first_row.text, separator)) - 1:
        return ["", *cells]
    return cells


def _index_columns(header: list[str]) -> int:
    """How many leading columns have no heading, which is how pandas and R write an index."""
    return next((at for at, cell in enumerate(header) if cell and "Unnamed: " not in cell), 0)


def _has_numbered_header(
    body: list[Line], separator: str, name: str | None, size: int | None
) -> bool:
    """Whether the first line is the 0,1,2,... that pandas writes for unnamed columns."""
    cells = split(body[0].text, separator)
    labels = cells[_index_columns(cells) :]
    if len(body) == 1 or labels != [str(label) for label in range(len(labels))]:
        return False
    rows = [split(line.text, separator)[:_SAMPLE] for line in body[1:200]]
    if labels != cells:  # an index has no repeats; otherwise a cell is missing
        return len({tuple(row[: len(cells) - len(labels)]) for row in rows}) == len(rows)
    if name in labels or size == (len(body) - 1) * len(cells):
        return True
    if (separator == SPACE and len(labels) > 1) or not all(
        all(map(_is_python_float, column))
        or all(re.fullmatch(r"-?\d+", cell) for cell in column)
        or all(cell.endswith(("j", "j)")) for cell in column)
        for column in zip(*rows, strict=False)
    ):
        return False
    # A writer that spells its values like these would not have spelled zero as "0".
    values = [cell for row in rows for cell in row]
    if (
        any(cell.endswith("j)") for cell in values)
        or (len(labels) > 2 and any(cell.endswith(".0") for cell in values))
        or (len(values) > 5 and any(re.search(r"[1-9](\.?\d){16}", cell) for cell in values))
    ):
        return True
    if size == len(body) * len(cells):
        return False
    raise ContentError(
        f"line {body[0].number} ({body[0].text[:40]!r}) is ambiguous: it may be data or the column "
        "numbers that pandas writes; delete it if it is a header, or write its 0 as 0.0 if data"
    )


def _is_python_float(cell: str) -> bool:
    cell = cell.replace(",", ".")
    try:
        return repr(float(cell)) == cell
    except ValueError:
        return False


def _refuse_decimal_column(above: list[Line], body: list[Line]) -> None:
    """One column with decimal commas looks like two columns of integers."""
    if not all(re.fullmatch(r"\s*-?\d+(,\d+([eE][+-]?\d+)?)?\s*", line.text) for line in body):
        return
    for line in body:
        if "," in line.text and (
            (above and len(above[-1].text.split()) == 1 and "," not in above[-1].text)
            or re.search(r"-0,|,0\d|,\d{5}|[eE]", line.text)
        ):
            raise ContentError(
                f"line {line.number}: {line.text[:40]!r} is ambiguous: it may be two numbers or "
                "one with a decimal comma; write decimal points, or add a header with two names"
            )


def _column(headers: list[list[str]], name: str) -> int:
    for cells in reversed(headers):
        found = [index for index, cell in enumerate(cells) if cell == name]
        found = found or [index for index, cell in enumerate(cells) if _key(cell) == _key(name)]
        if len(found) > 1:
            raise ContentError(f"has several columns named {name!r}; rename all but one")
        if found:
            return found[0]
    if not headers:
        raise ContentError(f"has no header that names each column; add one, or leave out {name!r}")
    choices = listing(repr(cell) for cells in headers for cell in cells if cell)
    raise ContentError(f"has no column named {name!r}; name one of: {choices}")


def _key(name: str) -> str:
    """The same for ``power_db`` and ``Power (dB)``."""
    return re.sub(r'[\s_"()\[\]]', "", name).casefold()
