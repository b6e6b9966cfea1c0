"""Reading a file or a DataFrame into a `Table`."""

from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.errors import UserError
from pipeline.tables.columns import ColumnReader, add_rows
from pipeline.tables.layout import SAMPLE_ROWS
from pipeline.tables.options import ReadOptions
from pipeline.tables.regular import read_regular
from pipeline.tables.rows import data_rows
from pipeline.tables.simulators.sweep import Export
from pipeline.tables.sources import Sheet, open_source
from pipeline.tables.table import Column, Table
from pipeline.tables.values import decimal_marks
from pipeline.text.wording import count


def read_table(path: Path, options: ReadOptions | None = None) -> Table:
    """Read a CSV, TSV, aligned text or xlsx file, or a simulator's export."""
    options = options or ReadOptions()
    if path.is_dir():
        raise UserError(f"{path} is a folder, not a table")
    try:
        source = open_source(path, options.sheet)
        if isinstance(source, Export):
            return _table(str(path), _read_sweep(source, options), source.notes)
        return _table(str(path), _read_plain(source, options), source.notes)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def as_table(data: Any, options: ReadOptions | None = None) -> Table:
    """A table from a path, or from a DataFrame or dict of columns."""
    if isinstance(data, str | Path):
        return read_table(Path(data), options)
    options, columns = options or ReadOptions(), []
    for name, cells in data.items():
        reader = ColumnReader(Column(str(name)), ".", options.capital_m)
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
        empty = not column.filled.any() and not column.unclear
        if column.name in kept and not empty:
            if column.levels:
                continue
            raise UserError(f"two columns are named {column.name!r}; rename one")
        if column.name or not empty:
            kept.setdefault(column.name, column)
    if not kept:
        raise UserError("found no column of numbers")
    return Table(name, kept, notes)


def _read_sweep(sweep: Export, options: ReadOptions) -> list[Column]:
    rows = iter(sweep.rows)
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        raise UserError("holds no results")
    marks = decimal_marks([row.cells for row in sample], options.decimal, ",")
    capital_m = options.capital_m or sweep.capital_m
    readers = [ColumnReader(column, marks, capital_m) for column in sweep.columns]
    add_rows(readers, chain(sample, rows))
    return [reader.column() for reader in readers]


def _read_plain(source: Sheet, options: ReadOptions) -> list[Column]:
    layout = source.layout
    _refuse_split_names(layout.names)
    if layout.above:
        source.notes.append(f"left out {count(layout.above, 'line')} above the header")
    delimiter = source.delimiter if len(layout.names) > 1 else None
    marks = decimal_marks([row.cells for row in source.sample], options.decimal, delimiter)
    readers = [
        ColumnReader(Column(name, unit=unit), marks, options.capital_m)
        for name, unit in zip(layout.names, layout.units, strict=True)
    ]
    if columns := read_regular(source, marks):
        first = layout.last_line + 1
        for reader, cells in zip(readers, columns, strict=True):
            reader.add(cells, range(first, first + len(cells)))
    else:
        add_rows(readers, data_rows(source))
    return [reader.column() for reader in readers]


def _refuse_split_names(names: list[str]) -> None:
    """A spreadsheet that saves `V(a,b)` as two names has put each later one over other numbers."""
    opened = [name for name in names if name.count("(") > name.count(")")]
    closed = [name for name in names if name.count("(") < name.count(")")]
    if opened and closed:
        raise UserError(
            f"{opened[0]!r} and {closed[0]!r} look like one name split in two, so the names may "
            "stand over the wrong columns; join them, in quotation marks"
        )
