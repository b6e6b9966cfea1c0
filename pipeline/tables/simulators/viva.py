"""Traces that Cadence's waveform viewer saves: `out (r=1k) X,out (r=1k) Y`, pair after pair."""

import re
from collections import Counter

from pipeline.tables.simulators.sweep import Export, from_records, full_row, settings
from pipeline.tables.text import delimited_rows, join_bracketed

_TRACE = re.compile(r"(?P<name>.*?)(?: \((?P<settings>[^()]*=[^()]*)\))?")

Record = tuple[int, dict[str, str], dict[str, str]]


def read_traces(lines: list[str]) -> Export | None:
    if not lines[0].rstrip('" ').endswith(" Y"):
        return None
    rows = (row for row in delimited_rows(lines, ",") if any(row.cells))
    names = join_bracketed(next(rows).cells, ",")
    titles = [name.removesuffix(" X") for name in names[::2]]
    if names != [f"{title} {axis}" for title in titles for axis in "XY"]:
        return None
    traces = [match for title in titles if (match := _TRACE.fullmatch(title))]
    steps = [settings(trace["settings"] or "") for trace in traces]
    records: dict[tuple[str, str, int], Record] = {}  # by step, X, and which visit to that X
    visits: Counter[tuple[int, str]] = Counter()
    for line, cells in rows:
        full_row(line, cells, len(names))
        for place, (trace, step) in enumerate(zip(traces, steps, strict=False)):
            x, y = cells[2 * place : 2 * place + 2]
            if x.strip():
                visits[place, x] += 1
                key = (trace["settings"], x, visits[place, x])
                records.setdefault(key, (line, step | {"X": x}, {}))[2][trace["name"]] = y
    return from_records(list(records.values()), "mega")
