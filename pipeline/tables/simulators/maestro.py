"""The Detail view of Cadence's Maestro and ADE XL: a block a point, and a column a corner."""

import re
from collections import Counter
from collections.abc import Sequence

from pipeline.tables.layout import SAMPLE_ROWS, Row, wrong_width
from pipeline.tables.simulators.sweep import Sweep, from_records, settings
from pipeline.tables.text import delimited_rows
from pipeline.tables.values import is_number

_HEADER = re.compile(r'(?:"?Point"?\W)?"?Test"?([,;\t])"?Output\b')
_NOT_CORNERS = ("", "Point", "Test", "Output", "Spec", "Weight", "Pass/Fail", "Min", "Max")
_POINT = "Parameters:"

Results = dict[tuple[str, str], Sequence[str]]  # the row of each test and output


def read_detail(lines: list[str]) -> Sweep | None:
    found = next(filter(None, map(_HEADER.match, lines[:SAMPLE_ROWS])), None)
    if not found:
        return None
    header_line = lines.index(found.string) + 1
    rows = [row for row in delimited_rows(lines, found[1]) if any(row.cells)]
    above = sum(row.line < header_line for row in rows)
    names = [cell.strip() for cell in rows[above].cells]
    if "Pass/Fail" not in names:
        return None
    corners = _corners(rows[:above], names)
    points = _points(rows[above + 1 :], names)
    labels = _output_names([results for _, _, results in points], list(corners))
    records = []
    for line, swept, results in points:
        for place, conditions in corners.items():
            given = conditions | swept if names[place] == "Nominal" else swept | conditions
            cells = {labels[key]: row[place] for key, row in results.items() if key in labels}
            if set(cells.values()) - {"", "disabled"}:
                records.append((line, given, cells))
    return from_records(records, "mega")


def _corners(above: list[Row], names: list[str]) -> dict[int, dict[str, str]]:
    """Each corner's column, with the settings that stand over it, or else with its name."""
    label = names.index("Output")
    rows = [row.cells for row in above if len(row.cells) > label]
    rows = [cells for cells in rows if cells[label] not in ("", "Parameter")]
    corners = {
        place: {cells[label]: cells[place] for cells in rows if "".join(cells[place : place + 1])}
        for place, name in enumerate(names)
        if name not in _NOT_CORNERS
    }
    if len(corners) > 1 and len({tuple(given.items()) for given in corners.values()}) == 1:
        return {place: {"corner": names[place]} | given for place, given in corners.items()}
    return corners


def _points(rows: list[Row], names: list[str]) -> list[tuple[int, dict[str, str], Results]]:
    """Each point's line, parameters and results."""
    test, output = names.index("Test"), names.index("Output")
    points: list[tuple[int, dict[str, str], Results]] = []
    for line, cells in rows:
        if cells[0].startswith(_POINT):
            points.append((line, settings(",".join(cells).removeprefix(_POINT)), {}))
        elif len(cells) > output and cells[output] not in ("", "Output"):
            if any(cells[len(names) :]):
                raise wrong_width(Row(line, cells), len(names), "export the results again")
            key = (cells[test], cells[output])
            if not points or key in points[-1][2]:
                points.append((line, points[-1][1] if points else {}, {}))
            points[-1][2][key] = [*cells, *[""] * (len(names) - len(cells))]
    return points


def _output_names(points: list[Results], places: list[int]) -> dict[tuple[str, str], str]:
    """Waveforms have no number, and get no name. One that two tests share gets the test's too."""
    keys = {
        key
        for results in points
        for key, cells in results.items()
        if any(is_number(cells[place]) for place in places)
    }
    uses = Counter(output for _, output in keys)
    return {key: key[1] if uses[key[1]] == 1 else ":".join(key) for key in keys}
