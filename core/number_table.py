"""Tables of numbers in text files, as loggers and spreadsheets write them."""

import csv
import math
import re
from array import array
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .arrays import Array
from .errors import InputError
from .typed_file import suggestion

MAX_BYTES = 500_000_000
_SEPARATORS = "\t;,| "
_SHEET_ERROR = re.compile(r"\s*#(N/A|[A-Z/0]+[!?]|#+[\t;,|])")  # Such as #REF!, and no comment.
_THOUSANDS = re.compile(r"(?m)^ *([-+]?[1-9]\d{0,2}[.,]\d{3}) *$")
_SAMPLED_LINES = 200
_SUBSECONDS = {"m": 1, "u": 2, "\N{MICRO SIGN}": 2, "n": 3}


@dataclass(frozen=True)
class NumberTable:
    path: Path
    names: tuple[str, ...]  # Of the columns, in lower case; empty without a header.
    values: Array  # NaN where a cell holds no number.
    lines: NDArray[np.int64]  # Of each row.
    preamble: tuple[str, ...]  # The last lines above the rows.
    separator: str

    def index(self, column: str) -> int:
        """Of a column that is given by its name, or by its number from 0."""
        name = column.strip().lower()
        if self.names.count(name) == 1:
            return self.names.index(name)
        count = self.values.shape[1]
        if name.isdecimal() and len(name) < 9 and int(name) < count:
            return int(name)
        hint = suggestion(name, self.names) if self.names else f"(they are 0 to {count - 1})"
        cause = "more than one column" if name in self.names else "no column"
        raise InputError(f"{self.path}: has {cause} {column!r} {hint}")

    def columns(self, indices: Sequence[int]) -> Array:
        values: Array = self.values[:, list(indices)]
        for row, place in np.argwhere(~np.isfinite(values))[:1]:
            index, line = indices[place], self.lines[row]
            text = next((text for number, text in _lines(self.path) if number == line), "")
            cell = "".join(_cells(text, self.separator)[index : index + 1]).strip()
            cause = f"column {self.names[index] if self.names else index} holds no number"
            raise InputError(f"{self.path}:{line}: {cause}, but {cell[:40]!r}")
        return values

    def times_s(self, index: int) -> Array:
        """A column of times that never go back. Its name, or else its size, gives the unit."""
        times = self.columns([index])[:, 0]
        name = self.names[index].strip("]) ") if self.names else ""
        named = {
            f"{mark}{unit}s": 1e3**-power for unit, power in _SUBSECONDS.items() for mark in "_[( "
        }
        # Seconds since 1970 have ten digits.
        scale = named.get(name[-3:]) or 1e3 ** -max(0, (len(f"{abs(times[0]):.0f}") - 9) // 3)
        return self.in_order(times) * scale

    def in_order(self, times: Array) -> Array:
        for row in np.flatnonzero(times[1:] < times[:-1])[:1]:
            raise InputError(f"{self.path}:{self.lines[row + 1]}: the time goes backwards")
        return times


def read_table(path: Path) -> NumberTable:
    """Skips titles, comments and empty rows. A header is a line of as many words as columns."""
    try:
        if path.stat().st_size > MAX_BYTES or not path.is_file():
            raise InputError(f"{path}: is not a file of at most {MAX_BYTES:,} bytes")
        sample = [text for _, text in islice(_lines(path), _SAMPLED_LINES)]
        if any("\0" in text for text in sample):
            raise InputError(f"{path}: is not UTF-8 text; save it as CSV in UTF-8")
        separator = max(_SEPARATORS, key=lambda each: _share_of_numbers(sample, each))
        return _parsed(path, separator)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except csv.Error as error:
        raise InputError(f"{path}: not a table: {error}") from None


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, text in enumerate(file, 1):
            if text.strip(_SEPARATORS + '"\n\x1a\xa0'):
                yield number, text.rstrip("\n")


def _cells(text: str, separator: str) -> list[str]:
    if '"' in text:
        cells = next(csv.reader([text.strip(" ")], delimiter=separator, skipinitialspace=True))
    else:
        cells = text.split() if separator == " " else text.split(separator)
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _number(cell: str) -> float:
    try:
        # A comma that is left is a decimal one.
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan


def _share_of_numbers(sample: Sequence[str], separator: str) -> float:
    rows = [cells for text in sample if len(cells := _cells(text, separator)) > 1]
    return sum(sum(not math.isnan(_number(c)) for c in cells) / len(cells) for cells in rows)


def _parsed(path: Path, separator: str) -> NumberTable:
    values, lines, above = array("d"), array("q"), deque[str](maxlen=_SAMPLED_LINES)
    names: tuple[str, ...] = ()
    marks: dict[str, str] = {}  # The first number with a point, and with a comma.
    width, doubtful = 0, ""
    for number, text in _lines(path):
        is_comment = text.lstrip().startswith("#") and not _SHEET_ERROR.match(text)
        cells = [] if is_comment else _cells(text, separator)
        row = list(map(_number, cells))
        if not width and (len(row) < 2 or 2 * sum(map(math.isnan, row)) >= len(row)):
            above.append(text.lstrip("#% ") if is_comment else text)
            continue
        if is_comment:
            continue
        # Spreadsheets end a row with a separator for each empty cell.
        room = len(row) if separator == " " else max(len(row), text.count(separator) + 1)
        if not width:
            names = _header([_cells(each, separator) for each in above], len(row), room)
            width = len(names) or len(row)
        if not len(row) <= width <= room:
            cause = f"has {len(row)} columns, not {width} as those above"
            raise InputError(f"{path}:{number}: {cause}")
        _note_marks(marks, cells, row, number)
        if not doubtful and (found := _THOUSANDS.search("\n".join(cells))):
            doubtful = f"{path}:{number}: {found[1]} may be in thousands"
        if doubtful and len(marks) > 1:
            both = f"the file has both {marks['.']} and {marks[',']}"
            raise InputError(f"{doubtful}, as {both}; save it with one decimal mark and no other")
        values.extend(row + [math.nan] * (width - len(row)))
        lines.append(number)
    if not width:
        raise InputError(f"{path}: holds no rows of numbers")
    table = np.frombuffer(values).reshape(-1, width)
    return NumberTable(path, names, table, np.array(lines), tuple(above), separator)


def _header(above: Sequence[list[str]], fewest: int, most: int) -> tuple[str, ...]:
    """Of several lines that fit, the last with the fewest repeats, as a row of units has many."""
    fitting = [cells for cells in reversed(above) if fewest <= len(cells) <= most]
    header = max(fitting, key=lambda cells: len(set(cells)), default=list[str]())
    return tuple(cell.strip().lower() for cell in header)


def _note_marks(marks: dict[str, str], cells: list[str], row: list[float], line: int) -> None:
    text = "".join(cells)
    for mark in ".,":
        if mark not in marks and mark in text:
            for cell, value in zip(cells, row, strict=True):
                if mark in cell and not math.isnan(value):
                    marks.setdefault(mark, f"{cell.strip()[:40]} on line {line}")
