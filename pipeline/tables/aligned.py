"""Text whose columns are set apart by spaces, where a cell may hold a space or be blank."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import mode

from pipeline.tables.values import is_number

Span = tuple[int, int]
_WORD = re.compile(r"\S+")
_PHRASE = re.compile(r"\S+(?: \S+)*")


class AlignedSplitter:
    """Splits lines into as many cells as the rows of numbers in a sample have."""

    def __init__(self, sample: Sequence[str]) -> None:
        rows = [(line, _cells(line)) for line in sample if any(map(is_number, line.split()))]
        rows = rows[len(rows) // 4 :]
        counts = [len(spans) for _, spans in rows] or [0]
        self.width = max(
            (count for count in set(counts) if 5 * counts.count(count) >= len(counts)),
            default=mode(counts),
        )
        self.columns = _gutters([spans for _, spans in rows if len(spans) == self.width])

    def __call__(self, line: str) -> list[str]:
        if line.startswith("# "):
            line = "  " + line[2:] if not any(map(is_number, line.split())) else ""
        spans = _cells(line)
        cells = [line[start:end] for start, end in spans]
        if len(cells) == self.width:
            return cells
        words = line.split()
        phrases = _PHRASE.findall(line)
        if not any(map(is_number, words)) and self.width in (len(phrases), len(words)):
            return phrases if len(phrases) == self.width else words
        return (
            self._by_position(line, spans)
            or self._by_position(line, [word.span() for word in _WORD.finditer(line)])
            or (words if len(words) >= self.width else cells)
        )

    def _by_position(self, line: str, spans: list[Span]) -> list[str] | None:
        """Each cell in the one column that it stands over; None if that is unclear."""
        cells = [""] * self.width
        for start, end in spans:
            under = [i for i, (low, high) in enumerate(self.columns) if start < high and low < end]
            if len(under) != 1 or cells[under[0]]:
                return None
            cells[under[0]] = line[start:end]
        return cells


def _cells(line: str) -> list[Span]:
    """Words, joined across one space in `3.3 V` and in `eval err`."""
    spans: list[Span] = []
    for word in _WORD.finditer(line):
        if spans and line[spans[-1][1] : word.start()] == " " and not is_number(word[0]):
            start, end = spans[-1]
            if is_number(line[start : word.end()]) or not is_number(line[start:end]):
                spans[-1] = (start, word.end())
                continue
        spans.append(word.span())
    return spans


def _gutters(rows: list[list[Span]]) -> list[Span]:
    """The extent of each column; none if they overlap, since then the text is not aligned."""
    columns = [
        (min(start for start, _ in spans), max(end for _, end in spans))
        for spans in zip(*rows, strict=True)
    ]
    apart = all(left[1] < right[0] for left, right in pairwise(columns))
    return columns if apart else []
