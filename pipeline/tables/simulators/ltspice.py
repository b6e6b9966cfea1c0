"""LTspice's log of stepped `.meas` results, and its "Export data as text"."""

import re
from collections.abc import Iterator
from itertools import islice

from pipeline.errors import UserError
from pipeline.tables.layout import SAMPLE_ROWS, FileRow
from pipeline.tables.simulators.sweep import (
    Export,
    complex_parts,
    filled_lines,
    from_records,
    full_row,
    inputs,
    outputs,
    settings,
)
from pipeline.tables.table import Column

# LTspice writes milli as `m` whatever the user typed, which leaves `M` for mega.
_CAPITAL_M = "mega"
_STEP = "Step Information:"
_FIRST_POINT = re.compile(r"-?\d\.\d{14,15}e[+-]\d+\t")
_POLAR = re.compile(r"\(([^,]+)dB,([-+.\de]+)[^,]*\)")
_CARTESIAN = re.compile(r"\(?([-+.\d]+e[-+]\d+),([-+.\d]+e[-+]\d+)\)?")
_RESULT = re.compile(r"(\d{1,9})\s+(\S+)")
_LOG = re.compile(r"Circuit: |LTspice ")


def read_log(lines: list[str]) -> Export | None:
    """`.step` lines in order, then a block for each measurement, by the number of the step."""
    steps = [(n, line) for n, line in filled_lines(lines) if line.startswith(".step ")]
    measured = any(line.startswith("Measurement: ") for line in lines)
    if not (steps and measured):
        if measured or (_LOG.match(lines[0]) and any("Total elapsed" in line for line in lines)):
            raise UserError("this LTspice log needs both .step lines and .meas results")
        return None
    results: list[dict[str, str]] = [{} for _ in steps]
    polar = set()
    for line, name, step, value in _results(lines):
        if not 1 <= step <= len(steps):
            raise UserError(f"line {line} is for step {step}, but there are {len(steps)} steps")
        if parts := _POLAR.fullmatch(value):
            polar.add(name)
            results[step - 1] |= {name: parts[1], _phase(name): parts[2]}
        else:
            results[step - 1][name] = value
    for name in map(_phase, polar):
        if all(found.get(name, "0") in ("0", "-0") for found in results):
            results = [{key: v for key, v in found.items() if key != name} for found in results]
    records = [(n, settings(line), found) for (n, line), found in zip(steps, results, strict=True)]
    sweep = from_records(records, _CAPITAL_M)
    units = dict.fromkeys(polar, "dB") | dict.fromkeys(map(_phase, polar), "°")
    for column in sweep.columns:
        column.unit = units.get(column.name, "")
    return sweep


def _results(lines: list[str]) -> Iterator[tuple[int, str, int, str]]:
    """Line, measurement, step and value. Later cells say only where it was measured."""
    name = ""
    for number, line in filled_lines(lines):
        if line.startswith("Measurement: "):
            name = line.removeprefix("Measurement: ").strip()
        elif name and (result := _RESULT.match(line)):
            yield number, name, int(result[1]), result[2]
        elif not line.startswith("step"):
            name = ""


def _phase(name: str) -> str:
    return f"{name}_phase"


def read_export(lines: list[str]) -> Export | None:
    """A sweep and its traces, with a line of parameters above each step."""
    head = [line for _, line in islice(filled_lines(lines), SAMPLE_ROWS)]
    stepped = [i for i, line in enumerate(head) if line.startswith(_STEP)]
    start = stepped[0] + 1 if stepped else 1
    header = start - 2 if stepped else 0
    if header < 0 or start >= len(head):
        return None
    if not (stepped or (head[0].startswith(("time\t", "Freq.\t")) and _FIRST_POINT.match(head[1]))):
        return None
    names, first = _cells(head[header]), _cells(head[start])
    parameters = list(settings(head[start - 1])) if stepped else []
    columns = inputs([*parameters, names[0]])
    for name, cell in zip(names[1:], first[1:], strict=False):
        columns += _trace(name, cell)
    body = islice(filled_lines(lines), header + 1, None)
    return Export(columns, _points(body, parameters, len(columns) - len(parameters)), _CAPITAL_M)


def _cells(line: str) -> list[str]:
    return line.split("\t" if "\t" in line else None)


def _trace(name: str, cell: str) -> list[Column]:
    if _POLAR.fullmatch(cell):
        units = {name: "dB", _phase(name): "°"}
        return [Column(part, unit=unit, role="output") for part, unit in units.items()]
    return outputs(complex_parts(name) if _CARTESIAN.fullmatch(cell) else [name])


def _points(
    body: Iterator[tuple[int, str]], parameters: list[str], width: int
) -> Iterator[FileRow]:
    step: list[str] = []
    for number, line in body:
        if line.startswith(_STEP):
            step = [settings(line).get(name, "") for name in parameters]
        else:
            cells = _cells(line)
            if "," in line:
                cells = [part for cell in cells for part in _parts(cell)]
            yield FileRow(number, [*step, *full_row(number, cells, width).cells])


def _parts(cell: str) -> tuple[str, ...]:
    pair = _POLAR.fullmatch(cell) or _CARTESIAN.fullmatch(cell)
    return pair.groups() if pair else (cell,)
