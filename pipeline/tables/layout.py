"""Where the table is among a file's first rows: its header, its units, its first data row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pipeline.errors import UserError
from pipeline.tables.values import is_gap, is_number, is_unit
from pipeline.text.cells import unescape_cell
from pipeline.text.wording import count

SAMPLE_ROWS = 200  # the header must be among this many rows
_NOT_A_NAME = re.compile(r"[\[(].*[\])]|-*|1|units?", re.IGNORECASE)


class FileRow(NamedTuple):
    line: int  # in the file, from 1
    cells: Sequence[str]


def wrong_width(row: FileRow, width: int, advice: str) -> UserError:
    cells = count(len(row.cells), "cell")
    return UserError(f"line {row.line} has {cells}, but the header has {width}; {advice}")


@dataclass(frozen=True)
class Layout:
    header: FileRow
    names: list[str]
    units: list[str]
    numeric: list[int]  # the columns that mostly hold numbers
    above: int  # rows of text above the header
    last_line: int  # of the header and its units: the data follow


def find_layout(rows: Sequence[FileRow]) -> Layout | None:
    """The header is the last row of names above the first row of numbers."""
    rows = [row for row in rows if any(cell.strip() for cell in row.cells)]
    numbers = [{i for i, cell in enumerate(row.cells) if is_number(cell)} for row in rows]
    numeric = _numeric_columns(numbers)
    header = None
    for index, row in enumerate(rows):
        if header is not None and 2 * len(numbers[index] & numeric) > len(numeric):
            return _layout(rows, header, index, sorted(numeric))
        if header is not None and (numbers[index] or (index == header + 1 and _is_units(row))):
            continue
        if _names_all(row, numeric) and 2 * len(numbers[index] & numeric) < len(numeric):
            header = index
    return None


def _numeric_columns(numbers: list[set[int]]) -> set[int]:
    """The columns with a number in most of the later rows that have any."""
    filled = [columns for columns in numbers if columns]
    later = filled[len(filled) // 2 :]
    return {i for i in set().union(*later) if 2 * sum(i in row for row in later) > len(later)}


def _names_all(row: FileRow, numeric: set[int]) -> bool:
    """Whether the row names each numeric column; a first column, the index, may go unnamed."""
    names = [cell.strip() for cell in row.cells]
    named = all(i == 0 or (i < len(names) and names[i]) for i in numeric)
    return named and not all(map(is_gap, names))


def _is_units(row: FileRow) -> bool:
    cells = [cell.strip() for cell in row.cells]
    known = [bool(is_unit(cell) or _NOT_A_NAME.fullmatch(cell)) for cell in cells]
    return 4 * sum(known) >= 3 * len(known)


def _layout(rows: Sequence[FileRow], header: int, data: int, numeric: list[int]) -> Layout:
    names = [" ".join(unescape_cell(cell.strip()).split()) for cell in rows[header].cells]
    names[0] = names[0].removeprefix("# ")
    below = rows[header + 1]
    has_units = header + 1 < data and _is_units(below) and not any(map(is_number, below.cells))
    units = [cell.strip(" []()-") for cell in below.cells] if has_units else []
    units = (units + [""] * len(names))[: len(names)]
    last_line = below.line if has_units else rows[header].line
    return Layout(rows[header], names, units, numeric, header, last_line)
