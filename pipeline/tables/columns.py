"""Gathering cells of text into a column of numbers, or of names such as `tt` and `ss`."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

import numpy as np

from pipeline.tables.layout import FileRow
from pipeline.tables.table import Column
from pipeline.tables.values import AmbiguousCell, UnclearCell, folded, is_gap, read_cell
from pipeline.text.cells import unescape_cell
from pipeline.text.numbers import format_number
from pipeline.text.wording import listing

_BLOCK_CELLS = 200_000
_WORDS_FOR_EACH_NUMBER = 3  # in a column of text
_LABEL = re.compile(r"\d+[a-z_]\w*", re.IGNORECASE)  # 1v8
_NO_TEXT = ("", "nan", "n/a", "<na>")


class ColumnReader:
    """Gathers a column block by block, with its unit and its first unclear cell."""

    def __init__(self, column: Column, marks: str, capital_m: str | None) -> None:
        self.result, self.marks, self.capital_m = column, marks, capital_m
        self.blocks = [np.empty(0)]
        self.units: Counter[str] = Counter()
        self.words: list[str] = []  # each cell that gave no number, in order
        self.misspelt = 0  # those among them that are meant as numbers

    def add(self, cells: Sequence[str] | np.ndarray, lines: Sequence[int]) -> None:
        if isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf":
            values = cells.astype(float)
            self.words += [""] * int(np.isnan(values).sum())
        else:
            texts = ["" if cell is None else str(cell) for cell in cells]
            values = np.array(list(map(self._value, texts, lines)))
            self.words += [texts[row].strip() for row in np.flatnonzero(np.isnan(values))]
        self.blocks.append(values)

    def _value(self, cell: str, line: int) -> float:
        try:
            if "_" not in cell and (self.marks == "." or "." not in cell):
                return float(cell.replace(",", ".") if self.marks == "," else cell)
        except ValueError:
            pass
        try:
            value, unit = read_cell(cell, self.marks, self.capital_m)
        except UnclearCell as error:
            self.result.unclear += isinstance(error, AmbiguousCell)
            self.misspelt += isinstance(error, AmbiguousCell) or not _LABEL.fullmatch(cell.strip())
            place = f"line {line}, column {self.result.name!r}"
            self.result.fault = self.result.fault or f"{place}: {cell.strip()[:40]!r} {error}"
            return math.nan
        if unit:
            self.units[unit] += 1
        return value

    def column(self) -> Column:
        column = self.result
        column.values = np.concatenate(self.blocks)
        if self._is_text():
            return self._text_column()
        column.values[np.isinf(column.values)] = np.nan
        if len(self.units) > 1:
            column.fault = f"column {column.name!r} mixes the units {listing(self.units)}"
        elif 0 < self.units["K"] < np.isfinite(column.values).sum():
            column.fault = f"in column {column.name!r}, K could be kelvin or kilo; write k for kilo"
        column.unit = next(iter(self.units), column.unit)
        return column

    def _is_text(self) -> bool:
        numbers = len(self.result.values) - len(self.words) + self.misspelt
        words = sum(times for word, times in Counter(self.words).items() if not is_gap(word))
        return words - self.misspelt > _WORDS_FOR_EACH_NUMBER * numbers

    def _text_column(self) -> Column:
        """Texts that differ only in case are one level, spelt as it first was."""
        values, words = self.result.values, iter(self.words)
        cells = (unescape_cell(next(words)) if v != v else format_number(v) for v in values)
        spellings = dict.fromkeys(_NO_TEXT, "")
        keys = cache(folded)
        texts = [spellings.setdefault(keys(cell), cell) for cell in cells]
        return Column(
            self.result.name,
            np.full(len(values), np.nan),
            role=self.result.role,
            levels=tuple(filter(None, spellings.values())),
            texts=np.array(texts, dtype=object),
        )


def add_rows(readers: Sequence[ColumnReader], rows: Iterator[FileRow]) -> None:
    """Give each reader its cell of every row."""
    while block := list(islice(rows, 1 + _BLOCK_CELLS // len(readers))):
        lines = [row.line for row in block]
        columns = zip(*(row.cells for row in block), strict=True)
        for reader, cells in zip(readers, columns, strict=True):
            reader.add(cells, lines)
