"""HSPICE's measurement files (.mt0, .ms0, .ma0), whose names and records wrap over lines."""

import re
from collections.abc import Iterator

from pipeline.errors import UserError
from pipeline.tables.layout import SAMPLE_ROWS, FileRow
from pipeline.tables.simulators.sweep import Export, filled_lines, full_row
from pipeline.tables.table import Column, Role

_START = re.compile(r'"?\$DATA\d')
_PARAMETERS = re.compile(r"PARAM_COUNT\s*=\s*(\d{1,6})")
_NOT_DATA = re.compile(r'"?(?:\$|\.TITLE)', re.IGNORECASE)
_VALUE = re.compile(r"[+-]?\.?\d[\d.]*(?:e[+-]?\d+|[a-z]*)|failed", re.IGNORECASE)
_MEGA = re.compile(r"(?<=[\d.])x$", re.IGNORECASE)
_STATISTICS = ("avg", "std", "min", "max")  # below a Monte Carlo run
_CONDITIONS = ("temper", "alter#")


def read_measurements(lines: list[str]) -> Export | None:
    head = [line.strip() for line in lines[:SAMPLE_ROWS]]
    start = next((i for i, line in enumerate(head) if _START.match(line)), None)
    if start is None and not any(line.endswith(" alter#") and "," not in line for line in head):
        return None
    body = [
        FileRow(number, _cells(line))
        for number, line in filled_lines(lines)
        if number > (start or 0) and not _NOT_DATA.match(line)
    ]
    header = next((i for i, row in enumerate(body) if _VALUE.fullmatch(row.cells[0])), len(body))
    names = [name for row in body[:header] for name in row.cells]
    if not names:
        raise UserError("has no names above its results")
    stated = _PARAMETERS.search(head[start or 0])
    roles = _roles(names, int(stated[1]) if stated else None)
    columns = [Column(name, role=role) for name, role in zip(names, roles, strict=True)]
    return Export(columns, _records(body[header:], names), "milli")


def _cells(line: str) -> list[str]:
    """With `.option measform=3`, commas stand between the cells."""
    return line.replace(",", " ").split() or [""]


def _roles(names: list[str], parameters: int | None) -> list[Role]:
    """The swept parameters come first, after any `index`. Old versions do not count them."""
    first = int(names[0] == "index")
    roles: list[Role] = [""] * len(names)
    for place, name in enumerate(names):
        if name in _CONDITIONS:
            roles[place] = "input"
        elif parameters is not None and place >= first:
            roles[place] = "input" if place < first + parameters else "output"
    return roles


def _records(body: list[FileRow], names: list[str]) -> Iterator[FileRow]:
    """A record must end where a line does. Joined files repeat the names."""
    cells: list[str] = []
    for line, more in body:
        if not cells and more[0] in _STATISTICS and more[0] not in names:
            continue
        cells += more
        if len(cells) >= len(names):
            if cells != names:
                if "alter#" in cells or not any(map(_VALUE.fullmatch, cells)):
                    raise UserError(f"line {line} starts other measurements; keep them apart")
                yield full_row(line, [_MEGA.sub("meg", cell) for cell in cells], len(names))
            cells = []
    if cells:
        full_row(body[-1].line, cells, len(names))
