"""The Detail view of Cadence's Maestro and ADE XL: a block a point, and a column a corner."""

import re
from collections import Counter
from collections.abc import Sequence

from pipeline.tables.layout import SAMPLE_ROWS, FileRow, wrong_width
from pipeline.tables.simulators.sweep import Export, from_records, settings
from pipeline.tables.text import delimited_rows
from pipeline.tables.values import folded, is_number

_MARKS = {"test", "output", "pass/fail"}
_NOT_CORNERS = {*_MARKS, "", "point", "spec", "weight", "min", "max"}
_POINT = re.compile(r"\s*parameters:", re.IGNORECASE)

Results = dict[tuple[str, str], Sequence[str]]  # the row of each test and output


def read_detail(lines: list[str]) -> Export | None:
    if not (found := _header(lines)):
        return None
    header_line, delimiter = found
    rows = [row for row in delimited_rows(lines, delimiter) if any(row.cells)]
    above = sum(row.line < header_line for row in rows)
    names = [cell.strip() for cell in rows[above].cells]
    keys = list(map(folded, names))
    if not _MARKS.issubset(keys):
        return None
    points = _points(rows[above + 1 :], keys)
    measured = [cells for _, _, results in points for cells in results.values()]
    places = [
        place
        for place, key in enumerate(keys)
        if key not in _NOT_CORNERS and any(is_number(cells[place]) for cells in measured)
    ]
    corners = _corners(rows[:above], names, places)
    labels = _output_names([results for _, _, results in points], places, keys)
    records = []
    for line, swept, results in points:
        for place, conditions in corners.items():
            given = conditions | swept if keys[place] == "nominal" else swept | conditions
            cells = {labels[key]: row[place] for key, row in results.items() if key in labels}
            if set(cells.values()) - {"", "disabled"}:
                records.append((line, given, cells))
    return from_records(records, "mega")


def _header(lines: list[str]) -> tuple[int, str] | None:
    """The number of the line of names, and its delimiter."""
    for number, line in enumerate(lines[:SAMPLE_ROWS], 1):
        for delimiter in ",;\t" * ("pass/fail" in line.lower()):
            if _MARKS.issubset(folded(cell.strip('" ')) for cell in line.split(delimiter)):
                return number, delimiter
    return None


def _corners(
    above: list[FileRow], names: list[str], places: list[int]
) -> dict[int, dict[str, str]]:
    """Each corner's column, with the settings that stand over it, or else with its name."""
    label = list(map(folded, names)).index("output")
    rows = [row.cells for row in above if len(row.cells) > label]
    rows = [cells for cells in rows if folded(cells[label]) not in ("", "parameter")]
    corners = {
        place: {cells[label].strip(): cells[place] for cells in rows if any(cells[place:][:1])}
        for place in places
    }
    if len(corners) > 1 and len({tuple(given.items()) for given in corners.values()}) == 1:
        return {place: {"corner": names[place]} | given for place, given in corners.items()}
    return corners


def _points(rows: list[FileRow], keys: list[str]) -> list[tuple[int, dict[str, str], Results]]:
    """Each point's line, parameters and results."""
    test, output = keys.index("test"), keys.index("output")
    points: list[tuple[int, dict[str, str], Results]] = []
    for line, cells in rows:
        if any(map(_POINT.match, cells)):
            points.append((line, settings(_POINT.sub("", ",".join(cells))), {}))
        elif len(cells) > output and folded(cells[output]) not in ("", "output"):
            if any(cells[len(keys) :]):
                raise wrong_width(FileRow(line, cells), len(keys), "export the results again")
            cells = [*cells, *[""] * (len(keys) - len(cells))]
            key = (folded(cells[test]), cells[output].strip())
            if not points or key in points[-1][2]:
                points.append((line, points[-1][1] if points else {}, {}))
            points[-1][2][key] = cells
    return points


def _output_names(
    points: list[Results], places: list[int], keys: list[str]
) -> dict[tuple[str, str], str]:
    """Waveforms have no number, and get no name. One that two tests share gets the test's too."""
    tests = {
        key: cells[keys.index("test")].strip()
        for results in points
        for key, cells in results.items()
        if any(is_number(cells[place]) for place in places)
    }
    uses = Counter(output for _, output in tests)
    return {key: key[1] if uses[key[1]] == 1 else f"{test}:{key[1]}" for key, test in tests.items()}
