"""The data rows below a header: none is dropped or reshaped where that could shift a result."""

import re
from collections.abc import Iterator

from pipeline.errors import UserError
from pipeline.tables.layout import FileRow, wrong_width
from pipeline.tables.sources import Sheet
from pipeline.tables.values import is_gap, is_number
from pipeline.text.wording import count, listing

_TOTAL = re.compile(r"(?:grand |sub-? ?)?totals?(?:[: ].*)?", re.IGNORECASE)
_STATISTIC = re.compile(
    r"(?:sum|mean|average|avg|median|count|sigma|st(?:d|andard)[ ._]?(?:dev(?:iation)?)?|stdev)"
    r"\.?:?(?: \(.*\))?",
    re.IGNORECASE,
)
_EXTREME = re.compile(r"(?:min|max)(?:imum)?\.?:?", re.IGNORECASE)


def data_rows(source: Sheet) -> Iterator[FileRow]:
    """Each row, as wide as the header. Totals are left out at the end, and emptied elsewhere."""
    width = len(source.layout.names)
    empty = [""] * width
    left_out: list[int] = []
    waiting: list[FileRow] = []  # what they are depends on whether more data follow
    labels: set[str] = set()
    for row in source.rows:
        if not "".join(row.cells).strip():
            if width == 1 or len(row.cells) > 1:
                waiting.append(FileRow(row.line, empty if row.cells else []))
        elif _is_remark(row, source):
            left_out.append(row.line)
        elif _may_be_total(row, source, waiting) and row.cells[0] not in labels:
            waiting.append(row)
        else:
            for earlier in waiting:
                if not any(earlier.cells):
                    yield FileRow(earlier.line, empty)
                elif 0 in source.layout.numeric or _TOTAL.fullmatch(earlier.cells[0].strip()):
                    left_out.append(earlier.line)
                    yield FileRow(earlier.line, empty)
                else:
                    labels.add(earlier.cells[0])
                    yield _fit_to_header(earlier, source)
            waiting.clear()
            yield _fit_to_header(row, source)
    yield from (row for row in waiting if row.cells == empty)
    left_out += [row.line for row in waiting if any(row.cells)]
    if left_out:
        lines, numbers = count(len(left_out), "line"), listing(map(str, sorted(left_out)))
        source.notes.append(f"left out {lines} of remarks, totals or headers: {numbers}")


def _is_remark(row: FileRow, source: Sheet) -> bool:
    first = row.cells[0].strip()
    if first[:1].isdigit():
        return False
    if row.cells == source.layout.header.cells or first.startswith(("# ", "//", "* ")):
        return True
    if any(map(is_number, row.cells)):
        return False
    if _is_another_header(row, source):
        raise UserError(f"line {row.line} starts a second table; keep one table in a file")
    return len(row.cells) != len(source.layout.names) and not all(map(is_gap, row.cells))


def _is_another_header(row: FileRow, source: Sheet) -> bool:
    """A different name over each of several columns of numbers."""
    numeric = source.layout.numeric
    names = {row.cells[i].strip() for i in numeric if i < len(row.cells)}
    named = all(name[:1].isalpha() and not is_gap(name) for name in names)
    return named and 1 < len(names) == len(numeric) and len(row.cells) == len(source.layout.names)


def _may_be_total(row: FileRow, source: Sheet, waiting: list[FileRow]) -> bool:
    """In a column of labels, `min` and `max` are corners, unless they follow a `mean`."""
    label = row.cells[0].strip()
    if _EXTREME.fullmatch(label):
        return 0 in source.layout.numeric or any(any(row.cells) for row in waiting)
    return bool(_TOTAL.fullmatch(label) or _STATISTIC.fullmatch(label))


def _fit_to_header(row: FileRow, source: Sheet) -> FileRow:
    """Pad or trim a row, unless that could put a number in the wrong column."""
    width, cells = len(source.layout.names), list(row.cells)
    if len(cells) == width:
        return row
    short = len(cells) < source.least_width and is_number(cells[-1])
    spills = any(map(str.strip, cells[width:])) and any(map(is_number, cells[width - 1 :]))
    if short or spills:
        advice = "check its separators, and quote any name or number that holds a comma"
        raise wrong_width(row, width, advice)
    return FileRow(row.line, (cells + [""] * width)[:width])
