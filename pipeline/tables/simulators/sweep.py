"""What every simulator's reader gives, and the pieces that several of them share."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from pipeline.tables.layout import FileRow, wrong_width
from pipeline.tables.table import Column

_SETTING = re.compile(r"([^\s,=]+)\s*=\s*([^\s,]+)")


@dataclass
class Export:
    columns: list[Column]  # names, units and roles, as yet without values
    rows: Iterable[FileRow]  # a cell for each column
    capital_m: str | None = None  # what this simulator means by `1M`
    notes: list[str] = field(default_factory=list)


def inputs(names: Iterable[str]) -> list[Column]:
    return [Column(name, role="input") for name in names]


def outputs(names: Iterable[str]) -> list[Column]:
    return [Column(name, role="output") for name in names]


def over_scale(names: Sequence[str], scale: Sequence[str]) -> list[Column]:
    """Signals over a scale such as time. If it repeats, one of them may be a second sweep."""
    repeats = scale.count(scale[0]) > 1 if scale else False
    return inputs(names[:1]) + ([Column(n) for n in names[1:]] if repeats else outputs(names[1:]))


def complex_parts(name: str) -> list[str]:
    return [f"re({name})", f"im({name})"]


def settings(text: str) -> dict[str, str]:
    """The names and values in `r=1K, c=2.2n`."""
    return dict(_SETTING.findall(text))


def filled_lines(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, stripped, with its number."""
    return ((number, line.strip()) for number, line in enumerate(lines, 1) if line.strip())


def full_row(line: int, cells: Sequence[str], width: int) -> FileRow:
    if len(cells) != width:
        raise wrong_width(FileRow(line, cells), width, "the file is cut short, or was edited")
    return FileRow(line, cells)


def from_records(
    records: Sequence[tuple[int, dict[str, str], dict[str, str]]], capital_m: str
) -> Export:
    """A row for each record of a line's number, its inputs and its outputs, both by name."""
    stepped = list(dict.fromkeys(name for _, given, _ in records for name in given))
    measured = list(dict.fromkeys(name for _, _, found in records for name in found))
    rows = [
        FileRow(line, [given.get(n, "") for n in stepped] + [found.get(n, "") for n in measured])
        for line, given, found in records
    ]
    measured = [f"{name}_measured" if name in stepped else name for name in measured]
    return Export(inputs(stepped) + outputs(measured), rows, capital_m)
