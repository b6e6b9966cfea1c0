"""What ngspice writes with `wrdata`, and with `print` or `.print`."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, islice

from pipeline.errors import UserError
from pipeline.tables.layout import SAMPLE_ROWS, FileRow
from pipeline.tables.simulators.sweep import (
    Export,
    complex_parts,
    filled_lines,
    full_row,
    over_scale,
)
from pipeline.tables.table import Column

_SCALES = ("time", "frequency", "v-sweep", "i-sweep", "temp-sweep", "res-sweep")
_WRITTEN = re.compile(r"-?\d\.\d{6,}e[+-]\d+")
_PRINTED = re.compile(r"\d+\t")


def read_wrdata(lines: list[str]) -> Export | None:
    """Each vector follows its own copy of the scale, and a complex one has its name twice."""
    head = [line.split() for _, line in islice(filled_lines(lines), 2)]
    if len(head) < 2 or len(head[1]) < 2 or not all(map(_WRITTEN.fullmatch, head[1])):
        return None
    names = head[0]
    if all(map(_WRITTEN.fullmatch, names)):
        raise UserError("has no row of column names; in ngspice, `set wr_vecnames` before `wrdata`")
    if len(names) != len(head[1]) or not (names[0] in _SCALES or names[0] in names[2:]):
        return None
    copies = [place for place, name in enumerate(names) if name == names[0]]
    kept = [place for place in range(len(names)) if place not in copies[1:]]
    parts = []
    for name, same in groupby(names[place] for place in kept):
        parts += complex_parts(name) if len(times := list(same)) == 2 else times
    body = [(n, line) for n, line in filled_lines(lines) if not line.startswith(names[0])]
    if len({tuple(line.split()) for line in lines if line.lstrip().startswith(names[0])}) > 1:
        raise UserError("holds runs with different vectors; write each to a file of its own")
    scale = [line.split(maxsplit=1)[0] for _, line in body]
    return Export(over_scale(parts, scale), _without_copies(body, len(names), copies, kept))


def _without_copies(
    body: list[tuple[int, str]], width: int, copies: list[int], kept: list[int]
) -> Iterator[FileRow]:
    for number, line in body:
        cells = full_row(number, line.split(), width).cells
        if any(cells[place] != cells[0] for place in copies):
            raise UserError(f"line {number}: the vectors have different scales; write them apart")
        yield FileRow(number, [cells[place] for place in kept])


def read_print(lines: list[str]) -> Export | None:
    """Vectors that do not fit across the page follow in further tables, with the same `Index`."""
    head = [line for _, line in islice(filled_lines(lines), 5 * SAMPLE_ROWS)]
    if not any(
        names.startswith("Index ") and rule.startswith("---") and _PRINTED.match(first)
        for names, rule, first in zip(head, head[1:], head[2:], strict=False)
    ):
        return None
    tables = _printed_tables(lines)
    first = next(iter(tables.values()))
    columns: dict[str, list[str]] = {}
    for header, rows in tables.items():
        names = _printed_names(header, rows[0].cells)
        cells = [
            full_row(n, " ".join(row).replace(",", " ").split(), len(names)) for n, row in rows
        ]
        for name, *values in zip(names, *(row.cells for row in cells), strict=True):
            if len(rows) != len(first) or columns.setdefault(name, values) != values:
                raise UserError(
                    f"line {rows[0].line} starts another analysis, or a second vector that is "
                    f"printed as {name}; print each to a file of its own"
                )
    names = list(columns)
    joined = zip(first, *columns.values(), strict=True)
    body = [FileRow(row.line, values) for row, *values in joined]
    if names[0] in _SCALES:
        return Export(over_scale(names, columns[names[0]]), body)
    return Export([Column(name) for name in names], body)


def _printed_tables(lines: list[str]) -> dict[tuple[str, ...], list[FileRow]]:
    """The rows under each header, which is repeated on every page."""
    tables: dict[tuple[str, ...], list[FileRow]] = {}
    header: tuple[str, ...] = ()
    for number, line in filled_lines(lines):
        if line.startswith("Index "):
            header = tuple(line.split()[1:])
        elif header and _PRINTED.match(line):
            tables.setdefault(header, []).append(FileRow(number, line.split()[1:]))
    if not tables:
        raise UserError("holds no results")
    return tables


def _printed_names(header: Sequence[str], cells: Sequence[str]) -> list[str]:
    """A comma follows the real part of a complex number."""
    names: list[str] = []
    for name in header:
        is_complex = "".join(cells[len(names) : len(names) + 1]).endswith(",")
        names += complex_parts(name) if is_complex else [name]
    return names
