"""Xyce's `.prn`, `.csv` and `.mt0` files, joined with the `.res` file that lists their steps."""

import re
from pathlib import Path

from pipeline.errors import UserError
from pipeline.tables.layout import FileRow
from pipeline.tables.simulators.sweep import (
    Export,
    filled_lines,
    from_records,
    full_row,
    inputs,
    over_scale,
    settings,
)
from pipeline.tables.table import Column
from pipeline.tables.text import join_bracketed, read_lines

_FOOTER = "End of Xyce(TM)"
_STEPPED_FOOTER = f"{_FOOTER} Parameter Sweep"
_PRINTED = re.compile(r"(.+?)(?:\.FD|\.NOISE)?\.(?:prn|csv)")
_MEASURED = re.compile(r"(.+)\.(m[tsa])\d+")
_SCALES = ("TIME", "FREQ")

Steps = list[dict[str, str]]


def read_results(lines: list[str], path: Path) -> Export | None:
    named = _PRINTED.fullmatch(path.name) or _MEASURED.fullmatch(path.name)
    steps = _steps(path.with_name(f"{named[1]}.res")) if named else []
    if named and named.re is _MEASURED and steps:
        return _measurements(path.with_name(f"{named[1]}.{named[2]}"), steps)
    footer = _last_line(lines)
    if not (footer.startswith(_FOOTER) or steps):
        return None
    names, rows = _table(lines)
    if footer.startswith(_FOOTER) and footer != _STEPPED_FOOTER:
        steps = []  # left by an earlier run
    return _printed(names, rows, steps, footer == _STEPPED_FOOTER)


def _last_line(lines: list[str]) -> str:
    return next(filter(None, map(str.strip, reversed(lines))), "")


def _table(lines: list[str]) -> tuple[list[str], list[FileRow]]:
    body = [(n, line) for n, line in filled_lines(lines) if not line.startswith(_FOOTER)]
    if len(body) < 2:
        raise UserError("holds no results")
    delimiter = "," if "," in body[-1][1] else None
    names = join_bracketed(body[0][1].split(delimiter), delimiter or " ")
    rows = [full_row(n, line.split(delimiter), len(names)) for n, line in body[1:]]
    return [name.strip() for name in names], rows


def _steps(path: Path) -> Steps:
    """The parameters of each step, if this is Xyce's list of them."""
    lines = read_lines(path) if path.is_file() else []
    if _last_line(lines) != _STEPPED_FOOTER:
        return []
    names, rows = _table(lines)
    return [dict(zip(names[1:], row.cells[1:], strict=True)) for row in rows]


def _measurements(stem: Path, steps: Steps) -> Export:
    """Each step has a file of its own, with lines such as `DELAY = 1.2e-09`."""
    records = []
    for number, step in enumerate(steps):
        path = stem.with_name(f"{stem.name}{number}")
        if not path.is_file():
            raise UserError(f"step {number} has no file {path.name} beside this one")
        records.append((number + 1, step, settings("\n".join(read_lines(path)))))
    return from_records(records, "milli")


def _printed(names: list[str], rows: list[FileRow], steps: Steps, stepped: bool) -> Export:
    """A step starts where the first column, usually `Index`, starts again."""
    starts = [row.cells[0] == rows[0].cells[0] for row in rows]
    if steps and sum(starts) != len(steps):
        raise UserError(f"holds {sum(starts)} runs, but its .res file lists {len(steps)} steps")
    first = int(names[0] == "Index" and len(names) > 1)
    names, rows = names[first:], [FileRow(line, cells[first:]) for line, cells in rows]
    scale = [] if steps else [row.cells[0] for row in rows]
    columns = over_scale(names, scale) if names[0] in _SCALES else list(map(Column, names))
    if not steps:
        lost = stepped and sum(starts) > 1
        advice = "the values of the steps are in Xyce's .res file; keep it beside this one"
        if lost and names[0] in _SCALES and not _prints_a_step(rows, starts):
            raise UserError(advice)
        return Export(columns, rows, notes=[advice] if lost else [])
    printed = [place for place, name in enumerate(names) if name not in steps[0]]
    joined, step = [], -1
    for (line, cells), start in zip(rows, starts, strict=True):
        step += start
        joined.append(FileRow(line, [*steps[step].values(), *(cells[place] for place in printed)]))
    return Export(inputs(steps[0]) + [columns[place] for place in printed], joined)


def _prints_a_step(rows: list[FileRow], starts: list[bool]) -> bool:
    """Whether some column changes between the runs, and only there."""
    changes = [
        [start for a, b, start in zip(cells, cells[1:], starts[1:], strict=False) if a != b]
        for cells in zip(*(row.cells for row in rows), strict=True)
    ]
    return any(at_starts and all(at_starts) for at_starts in changes)
