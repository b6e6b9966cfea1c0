"""Reading a file or a DataFrame into a `Table`."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.errors import UserError
from pipeline.tables.layout import Row
from pipeline.tables.options import ReadOptions
from pipeline.tables.regular import read_regular
from pipeline.tables.sources import Source, open_source
from pipeline.tables.table import Column, Table
from pipeline.tables.values import AmbiguousCell, UnclearCell, decimal_marks, is_number, read_cell
from pipeline.text.wording import count, listing

_BLOCK_CELLS = 200_000
_SUMMARY = re.compile(r"(?:total|sum|mean|average|avg|median|std\w*|sigma)\b", re.IGNORECASE)


def read_table(path: Path, options: ReadOptions | None = None) -> Table:
    """Read a CSV, TSV, aligned text or xlsx file."""
    options = options or ReadOptions()
    if path.is_dir():
        raise UserError(f"{path} is a folder, not a table")
    try:
        source = open_source(path, options.sheet)
        if source.layout.above:
            source.notes.append(f"left out {count(source.layout.above, 'line')} above the header")
        return _table(str(path), _read_columns(source, options), source.notes)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def as_table(data: Any, options: ReadOptions | None = None) -> Table:
    """A table from a path, or from a DataFrame or dict of columns."""
    if isinstance(data, str | Path):
        return read_table(Path(data), options)
    options, columns = options or ReadOptions(), []
    for name, cells in data.items():
        reader = _ColumnReader(str(name), "", ".", options.capital_m)
        cells = np.atleast_1d(np.asarray(cells))
        cells = cells.astype(float) if cells.dtype == bool else cells
        reader.add(cells, range(1, len(cells) + 1))
        columns.append(reader.column())
    if len({len(column.values) for column in columns}) != 1:
        raise UserError("a table needs columns, all of one length")
    return _table("the table", columns, [])


def _table(name: str, columns: list[Column], notes: list[str]) -> Table:
    kept: dict[str, Column] = {}
    for column in columns:
        column.values[np.isinf(column.values)] = np.nan
        empty = np.isnan(column.values).all() and not column.unclear
        if column.name in kept and not empty:
            raise UserError(f"two columns are named {column.name!r}; rename one")
        if column.name or not empty:
            kept.setdefault(column.name, column)
    if not kept:
        raise UserError("found no column of numbers")
    return Table(name, kept, notes)


def _read_columns(source: Source, options: ReadOptions) -> list[Column]:
    names, units = source.layout.names, source.layout.units
    marks = decimal_marks((cell for row in source.sample for cell in row.cells), options.decimal)
    if not marks and source.delimiter == ";" and len(names) > 1:
        marks = "" if any("." in "".join(row.cells) for row in source.sample) else ","
    readers = [
        _ColumnReader(name, unit, marks, options.capital_m)
        for name, unit in zip(names, units, strict=True)
    ]
    if columns := read_regular(source, marks):
        first = source.layout.last_line + 1
        for reader, cells in zip(readers, columns, strict=True):
            reader.add(cells, range(first, first + len(cells)))
    else:
        _read_row_by_row(source, readers)
    return [reader.column() for reader in readers]


def _read_row_by_row(source: Source, readers: list["_ColumnReader"]) -> None:
    rows = _data_rows(source)
    while block := list(islice(rows, 1 + _BLOCK_CELLS // len(readers))):
        lines = [row.line for row in block]
        columns = zip(*(row.cells for row in block), strict=True)
        for reader, cells in zip(readers, columns, strict=True):
            reader.add(cells, lines)


def _data_rows(source: Source) -> Iterator[Row]:
    """The rows of data, each as wide as the header."""
    width, skipped = len(source.layout.names), []
    for row in source.rows:
        if not "".join(row.cells).strip():
            continue
        if _is_remark(row, source):
            skipped.append(str(row.line))
        else:
            yield row if len(row.cells) == width else _fit_to_header(row, source)
    if skipped:
        lines = count(len(skipped), "line")
        source.notes.append(f"left out {lines} of remarks, totals or headers: {listing(skipped)}")


def _is_remark(row: Row, source: Source) -> bool:
    first = row.cells[0].strip()
    if first[:1].isdigit():
        return False
    if row.cells == source.layout.header.cells or first.startswith(("# ", "//", "* ")):
        return True
    if 0 in source.layout.numeric and first.lower() in ("min", "max", "minimum", "maximum"):
        return True
    if _SUMMARY.match(first) and not _SUMMARY.match(source.sample[0].cells[0]):
        return True
    return len(row.cells) != len(source.layout.names) and not any(map(is_number, row.cells))


def _fit_to_header(row: Row, source: Source) -> Row:
    """Pad or trim a row, unless that could put a number in the wrong column."""
    width, cells = len(source.layout.names), list(row.cells)
    lacks_numbers = len(cells) <= source.layout.numeric[-1] and is_number(cells[-1])
    spills = any(map(str.strip, cells[width:])) and any(map(is_number, cells[width - 1 :]))
    if lacks_numbers or spills:
        raise UserError(
            f"line {row.line} has {count(len(cells), 'cell')}, but the header has {width}; "
            "check its separators, and quote any number that holds a comma"
        )
    return Row(row.line, (cells + [""] * width)[:width])


class _ColumnReader:
    """Gathers a column block by block, with its unit and its first unclear cell."""

    def __init__(self, name: str, unit: str, marks: str, capital_m: str | None) -> None:
        self.result = Column(name, np.empty(0), unit)
        self.marks, self.capital_m = marks, capital_m
        self.blocks = [np.empty(0)]
        self.units: Counter[str] = Counter()

    def add(self, cells: Sequence[str] | np.ndarray, lines: Sequence[int]) -> None:
        if not (isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf"):
            cells = np.array(list(map(self._value, map(str, cells), lines)))
        self.blocks.append(cells.astype(float))

    def _value(self, cell: str, line: int) -> float:
        try:
            if "," not in self.marks:
                return float(cell)
            if self.marks == "," and "." not in cell:
                return float(cell.replace(",", "."))
        except ValueError:
            pass
        try:
            value, unit = read_cell(cell, self.marks, self.capital_m)
        except UnclearCell as error:
            self.result.unclear += isinstance(error, AmbiguousCell)
            place = f"line {line}, column {self.result.name!r}"
            self.result.fault = self.result.fault or f"{place}: {cell.strip()[:40]!r} {error}"
            return math.nan
        if unit:
            self.units[unit] += 1
        return value

    def column(self) -> Column:
        column = self.result
        column.values = np.concatenate(self.blocks)
        if len(self.units) > 1:
            column.fault = f"column {column.name!r} mixes the units {listing(self.units)}"
        elif 0 < self.units["K"] < np.isfinite(column.values).sum():
            column.fault = f"in column {column.name!r}, K could be kelvin or kilo; write k for kilo"
        column.unit = next(iter(self.units), column.unit)
        return column
