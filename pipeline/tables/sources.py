"""From a text file or a workbook to a layout and rows of cells."""

import warnings
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

from pipeline.errors import UserError
from pipeline.tables.aligned import AlignedSplitter
from pipeline.tables.layout import SAMPLE_ROWS, FileRow, Layout, find_layout
from pipeline.tables.simulators import find_sweep
from pipeline.tables.simulators.maestro import read_detail
from pipeline.tables.simulators.sweep import Export
from pipeline.tables.text import (
    check_size,
    delimited_rows,
    is_decoration,
    join_bracketed,
    read_lines,
)
from pipeline.tables.values import is_number

MAX_COLUMNS = 10_000
_DELIMITERS = ("\t", ";", "|", ",", None)  # None is spaces
_NO_TABLE = (
    "found no table; it needs a row of column names, then rows of numbers, "
    f"within its first {SAMPLE_ROWS} lines"
)


@dataclass
class Sheet:
    layout: Layout
    sample: list[FileRow]  # the first data rows
    rows: Iterator[FileRow]  # all data rows
    lines: Sequence[str] = ()  # the same as plain text, for the fast reader
    delimiter: str | None = None
    notes: list[str] = field(default_factory=list)

    @cached_property
    def least_width(self) -> int:
        """A row may end early only before columns of text that other rows show to be there."""
        named = max((i + 1 for i, name in enumerate(self.layout.names) if name), default=0)
        has_all = any(len(row.cells) >= named for row in self.sample)
        return self.layout.numeric[-1] + 1 if has_all else named


def open_source(path: Path, sheet: str | None) -> Sheet | Export:
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise UserError("this kind of workbook cannot be read; save it as .xlsx or .csv")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return _open_workbook(path, sheet)
    lines = read_lines(path)
    sweep = find_sweep(lines, path)
    if sweep:
        _check_width(FileRow(0, [column.name for column in sweep.columns]))
    return sweep or _open_text(lines)


def _check_width(row: FileRow) -> FileRow:
    if len(row.cells) > MAX_COLUMNS:
        raise UserError(f"has more than the limit of {MAX_COLUMNS:,} columns")
    return row


def _open_text(lines: list[str]) -> Sheet:
    """Take the first delimiter that gives a header over two or more columns of data."""
    head = lines[:SAMPLE_ROWS]
    for delimiter in _DELIMITERS:
        if delimiter and sum(delimiter in line for line in head) < 2:
            continue
        source = _try_delimiter(lines, delimiter)
        if source and _is_split(source):
            return source
    source = _try_delimiter(lines, ";")  # one column
    if source is None:
        raise UserError(_NO_TABLE)
    return source


def _is_split(source: Sheet) -> bool:
    widths = sorted(len(row.cells) for row in source.sample if row.cells)
    return len(source.layout.names) > 1 and widths[len(widths) // 2] > 1


def _try_delimiter(lines: list[str], delimiter: str | None) -> Sheet | None:
    rows = _named_rows(lines, delimiter) if delimiter else _aligned_rows(lines)
    source = _find_table(rows)
    if source:
        source.lines, source.delimiter = lines[source.layout.last_line :], delimiter
    return source


def _find_table(rows: Iterator[FileRow]) -> Sheet | None:
    head = list(map(_check_width, islice(rows, SAMPLE_ROWS)))
    layout = find_layout(head)
    if layout is None:
        return None
    sample = [row for row in head if row.line > layout.last_line]
    return Sheet(layout, sample, chain(sample, rows))


def _named_rows(lines: list[str], delimiter: str) -> Iterator[FileRow]:
    """Simulators do not quote a name such as `V(a,b)`, and so give more names than numbers."""
    rows = delimited_rows(lines, delimiter)
    head = list(islice(rows, SAMPLE_ROWS))
    widths = {len(row.cells) for row in head if any(map(is_number, row.cells[:1]))}
    for row in head:
        joined = row.cells if len(row.cells) in widths else join_bracketed(row.cells, delimiter)
        yield FileRow(row.line, joined) if len(joined) in widths else row
    yield from rows


def _aligned_rows(lines: list[str]) -> Iterator[FileRow]:
    _check_width(FileRow(0, max(map(str.split, lines[:SAMPLE_ROWS]), key=len)))
    split = AlignedSplitter([line.expandtabs() for line in lines[:SAMPLE_ROWS]])
    for number, line in enumerate(lines, 1):
        if line.strip() and not is_decoration(line):
            yield FileRow(number, [cell.strip('"') for cell in split(line.expandtabs())])


def _open_workbook(path: Path, wanted: str | None) -> Sheet | Export:
    check_size(path.stat().st_size)
    sheets = _read_sheets(path, wanted)
    for name, rows in sheets.items():
        lines = ["\t".join(row.cells) for row in rows] or [""]
        if source := read_detail(lines) or _find_table(iter(rows)):
            if len(sheets) > 1:
                source.notes.append(f"read the sheet {name!r}; --sheet chooses another")
            return source
    raise UserError(_NO_TABLE)


def _read_sheets(path: Path, wanted: str | None) -> dict[str, list[FileRow]]:
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            check_size(sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            if wanted is not None and wanted not in book.sheetnames:
                raise UserError(f"has no sheet {wanted!r}; it has {', '.join(book.sheetnames)}")
            return {
                sheet.title: _sheet_rows(sheet)
                for sheet in book.worksheets
                if sheet.title == wanted or (wanted is None and sheet.sheet_state == "visible")
            }
    except (UserError, PermissionError):
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise
        raise UserError("is not a workbook, or is damaged; save it again as .xlsx") from error


def _sheet_rows(sheet: Any) -> list[FileRow]:
    sheet.reset_dimensions()  # some writers record a wrong size
    rows = [[_cell_text(value) for value in values] for values in sheet.values]
    width = max((i + 1 for cells in rows for i, cell in enumerate(cells) if cell), default=0)
    _check_width(FileRow(0, [""] * width))
    last = max((number for number, cells in enumerate(rows, 1) if any(cells)), default=0)
    return [
        FileRow(number, cells[:width] + [""] * (width - len(cells)))
        for number, cells in enumerate(rows[:last], 1)
    ]


def _cell_text(value: object) -> str:
    """Floats get an exponent, which no decimal convention can misread."""
    if isinstance(value, float):
        return f"{value:.16e}"
    return "" if value is None else str(value)
