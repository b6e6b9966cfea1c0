"""CSV text in which users' names stay text when a spreadsheet opens the file."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence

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
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(escape_cell, header))
    writer.writerows(map(_cell, row) for row in rows)
    return buffer.getvalue()


def _cell(value: str | float | None) -> str:
    if isinstance(value, str):
        return escape_cell(value)
    return "" if value is None or math.isnan(value) else format_number(value)
