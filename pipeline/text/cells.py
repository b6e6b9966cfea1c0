"""CSV text in which users' names stay text when a spreadsheet opens the file."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from types import SimpleNamespace

from pipeline.text.numbers import format_number

_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def escape_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_cell(text: str) -> str:
    """The inverse of `escape_cell`."""
    return text.removeprefix("'") if _FORMULA.match(text) else text


def csv_text(header: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> str:
    """A CSV file: text escaped, numbers at full precision, None and NaN as empty cells."""
    return "".join(csv_lines(header, rows))


def csv_lines(header: Sequence[str], rows: Iterable[Iterable[str | float | None]]) -> Iterator[str]:
    """The same, a line at a time."""
    writer = csv.writer(SimpleNamespace(write=str), lineterminator="\n")
    yield writer.writerow(map(escape_cell, header))
    yield from (writer.writerow(map(_cell, row)) for row in rows)


def _cell(value: str | float | None) -> str:
    if isinstance(value, str):
        return escape_cell(value)
    return "" if value is None or math.isnan(value) else format_number(value)
