"""Tables of numbers in text files, as loggers and spreadsheets write them."""

import csv
import math
import re
from array import array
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
_SAMPLED_LINES = 200


@dataclass(frozen=True)
class NumberTable:
    path: Path
    names: tuple[str, ...]  # Of the columns, in lower case; empty without a header.
    values: Array  # NaN where a cell holds no number.
    lines: NDArray[np.int64]  # Of each row.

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
            column = self.names[indices[place]] if self.names else indices[place]
            raise InputError(f"{self.path}:{self.lines[row]}: column {column} holds no number")
        return values

    def times_s(self, index: int) -> Array:
        """A column of times that never go back. Its name, or else its size, gives the unit."""
        times = self.columns([index])[:, 0]
        name = self.names[index].strip("]) ") if self.names else ""
        named = {
            f"{mark}{unit}s": 1e3**-power for power, unit in enumerate("mun", 1) for mark in "_[("
        }
        # Seconds since 1970 have ten digits.
        scale = named.get(name[-3:]) or 1e3 ** -max(0, (len(f"{abs(times[0]):.0f}") - 9) // 3)
        for row in np.flatnonzero(np.diff(times) < 0)[:1]:
            raise InputError(f"{self.path}:{self.lines[row + 1]}: the time goes backwards")
        return times * scale


def read_table(path: Path) -> NumberTable:
    """Skips titles, comments and empty rows. A header is a line of as many words as columns."""
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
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
        return float(cell.replace(",", "."))  # A comma that is left is a decimal one.
    except ValueError:
        return math.nan


def _share_of_numbers(sample: Sequence[str], separator: str) -> float:
    rows = [cells for text in sample if len(cells := _cells(text, separator)) > 1]
    return sum(sum(not math.isnan(_number(c)) for c in cells) / len(cells) for cells in rows)


def _parsed(path: Path, separator: str) -> NumberTable:
    values, lines, above, width = array("d"), array("q"), list[list[str]](), 0
    for number, text in _lines(path):
        is_comment = text.lstrip().startswith("#") and not _SHEET_ERROR.match(text)
        cells = _cells(text.lstrip("#% ") if is_comment else text, separator)
        row = list(map(_number, cells))
        if not width and (is_comment or len(row) < 2 or 2 * sum(map(math.isnan, row)) >= len(row)):
            above.append(cells)
            continue
        if is_comment:
            continue
        width = width or len(row)
        if len(row) != width:
            raise InputError(f"{path}:{number}: has {len(row)} columns, not {width} as those above")
        values.extend(row)
        lines.append(number)
    if not width:
        raise InputError(f"{path}: holds no rows of numbers")
    # Of several, the last with the fewest repeats, since a row of units has many.
    fitting = [cells for cells in reversed(above) if len(cells) == width]
    header = max(fitting, key=lambda cells: len(set(cells)), default=list[str]())
    names = tuple(cell.strip().lower() for cell in header)
    return NumberTable(path, names, np.frombuffer(values).reshape(-1, width), np.array(lines))
