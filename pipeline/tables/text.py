"""From a text file to lines, and from lines to cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pipeline.errors import UserError
from pipeline.tables.layout import FileRow
from pipeline.text.decoding import decode

MAX_BYTES = 2**30  # of a text file, or of a workbook once unpacked
MAX_LINE = 1_000_000  # characters
_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # as a terminal's output has when it is saved
_DECORATION = re.compile(r"\s*(?:```.*|sep=.|(?=.*(?:[-=_]{2}|:-|-:|\|-\|))[-=_+|: \t]*)")


def read_lines(path: Path) -> list[str]:
    check_size(path.stat().st_size)
    text = decode(path.read_bytes())
    if text is None:
        raise UserError("is not text; save it as 'CSV UTF-8' or as .xlsx")
    lines = (
        _COLOUR.sub("", text.replace("\0", ""))
        .replace("\r\n", "\n")
        .replace("\r", "\n")
        .split("\n")
    )
    if max(map(len, lines)) > MAX_LINE:
        raise UserError(f"has a line longer than the limit of {MAX_LINE:,} characters")
    return lines


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(f"is larger than the limit of {MAX_BYTES >> 30} GB")


def is_decoration(line: str) -> bool:
    """A rule, a Markdown fence, or Excel's `sep=;`."""
    return _DECORATION.fullmatch(line) is not None


def delimited_rows(lines: list[str], delimiter: str) -> Iterator[FileRow]:
    """A blank line gives a row with no cells."""
    kept = ("\n" if is_decoration(line) else line + "\n" for line in lines)
    reader = csv.reader(kept, delimiter=delimiter, skipinitialspace=True)
    line = 0
    try:
        for cells in reader:
            if reader.line_num > line + 1 and reader.line_num == len(lines):
                raise csv.Error("a quotation mark is never closed")
            line = reader.line_num
            if cells or not lines[line - 1]:
                yield FileRow(line, cells)
    except csv.Error as error:
        raise UserError(f"line {line + 1}: check the quotation marks ({error})") from error


def join_bracketed(cells: Sequence[str], delimiter: str) -> list[str]:
    """Undo the splits inside brackets, as in `V(a,b)`. Unpaired brackets change nothing."""
    names: list[list[str]] = []
    depth = 0
    for cell in cells:
        if depth > 0:
            names[-1].append(cell)
        else:
            names.append([cell])
        depth = max(0, depth + sum(map(cell.count, "([{")) - sum(map(cell.count, ")]}")))
    return list(cells) if depth else [delimiter.join(parts) for parts in names]
