"""A table of numbers and texts, with its columns found by name."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

import numpy as np

from pipeline.errors import UserError
from pipeline.tables.values import UnclearCell, folded, read_cell
from pipeline.text.names import find_name
from pipeline.text.numbers import format_number
from pipeline.text.wording import listing

Role = Literal["input", "output", ""]


@dataclass
class Column:
    name: str
    values: np.ndarray = field(default_factory=lambda: np.empty(0))  # NaN: no finite number
    unit: str = ""
    fault: str = ""  # why the column cannot be used, if a cell is unclear
    unclear: int = 0  # cells that surely hold a number, but not surely which
    role: Role = ""  # where a simulator's export says what was stepped and what measured
    levels: tuple[str, ...] = ()  # of a column of text, in the order in which they appear
    texts: np.ndarray | None = None  # of a column of text: each row's level, or ""

    @property
    def filled(self) -> np.ndarray:
        """Whether each row has a value."""
        return ~np.isnan(self.values) if self.texts is None else self.texts != ""

    def codes(self, levels: Sequence[str]) -> np.ndarray:
        """Each row's place among these levels, whatever its case; NaN if it is not among them."""
        places = {folded(level): place for place, level in enumerate(levels)}
        keys = cache(folded)
        texts = map(format_number, self.values) if self.texts is None else self.texts
        return np.array([places.get(keys(text), np.nan) for text in texts], dtype=float)


@dataclass
class Table:
    name: str
    columns: dict[str, Column]
    notes: list[str] = field(default_factory=list)  # what was left out

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).values)

    @property
    def outputs(self) -> list[str]:
        """What a simulator's export says was measured."""
        return [name for name, column in self.columns.items() if column.role == "output"]

    @property
    def blank(self) -> np.ndarray:
        """Whether each row is empty. Such rows are kept, so that predictions line up."""
        return ~np.any([column.filled for column in self.columns.values()], axis=0)

    def names(self, wanted: Sequence[str], without_units: bool = False) -> list[str]:
        """Our spelling of each name. Case is ignored where that leaves no doubt."""
        spare = set(self.columns) - set(wanted)
        found = []
        for name in wanted:
            ours = name if name in self.columns else find_name(name, spare, without_units)
            if ours is None:
                raise UserError(
                    f"{self.name} has no column {name!r}; it has {listing(self.columns, 30)}"
                )
            spare.discard(ours)
            found.append(ours)
        return found

    def find(self, wanted: Sequence[str], without_units: bool = False) -> list[Column]:
        return [self.checked(self.columns[name]) for name in self.names(wanted, without_units)]

    def matching(self, units: dict[str, str]) -> list[Column]:
        """The columns with these names, which must not state other units."""
        columns = self.find(list(units))
        for column, unit in zip(columns, units.values(), strict=True):
            if unit and column.unit and not _same_unit(unit, column.unit):
                raise UserError(
                    f"{self.name}: {column.name!r} is in {column.unit}, but {unit} is expected"
                )
        return columns

    def checked(self, column: Column) -> Column:
        if column.fault:
            raise UserError(f"{self.name}: {column.fault}")
        return column


def _same_unit(first: str, second: str) -> bool:
    return first == second or _read_unit(first) == _read_unit(second)


def _read_unit(unit: str) -> tuple[float, str]:
    """A unit's scale and usual spelling, so that `Ohm` equals `Ω` and `mV` differs from `V`."""
    try:
        return read_cell(f"1 {unit}".replace("°", "deg"), ".", "mega")
    except UnclearCell:
        return 1.0, unit
