"""One design over random draws: the points to simulate, and their rows as columns."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from pipeline.spice.draws import DRAW
from pipeline.study.measuring import Row
from pipeline.study.study import Study
from sampling import Point

MAX_MC = 1_000_000
BATCH = 2000  # rows that are held in memory at once
_SEEDS = 2**31 - 1


class RowGiver(Protocol):
    """What is needed of `Simulations`."""

    study: Study

    def rows(self, points: Sequence[Point], seeds: Sequence[int] | None = None) -> list[Row]: ...


def at_draws(study: Study, point: Point, z: np.ndarray) -> list[Point]:
    """`z` is (rows, draws), in the order of the study's draws."""
    names = [draw.name for draw in study.draws]
    return [{**point, **dict(zip(names, row, strict=True))} for row in z.tolist()]


def draw_seeds(seed: int, first: int, rows: int) -> list[int]:
    """For what is random in a deck beside its explicit draws."""
    return [(seed * MAX_MC + row + 1) % (_SEEDS - 1) + 1 for row in range(first, first + rows)]


def numbers(row: Row) -> dict[str, float]:
    return {name: value for name, value in row.values.items() if not name.startswith(DRAW)}


@dataclass
class Drawn:
    """The rows of one corner. A number that a row lacks is NaN."""

    values: dict[str, np.ndarray] = field(default_factory=dict)
    margins: dict[str, np.ndarray] = field(default_factory=dict)  # of the checks
    is_faulty: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    reasons: Counter[tuple[str, str]] = field(default_factory=Counter)  # kind, output

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Drawn":
        faults = [("", row.failure) for row in rows if row.failure]
        faults += (fault for row in rows for fault in row.failures.items())
        return cls(
            _columns(map(numbers, rows), len(rows)),
            _columns((row.margins for row in rows), len(rows)),
            np.array([bool(row.reason) for row in rows], bool),
            Counter((failure.kind, name) for name, failure in faults),
        )

    def __len__(self) -> int:
        return len(self.is_faulty)

    def column(self, name: str) -> np.ndarray:
        return self.values.get(name, np.full(len(self), np.nan))

    def margin(self, name: str) -> np.ndarray:
        return self.margins.get(name, np.full(len(self), np.nan))

    def joined(self, more: "Drawn") -> "Drawn":
        return Drawn(
            {k: np.append(self.column(k), more.column(k)) for k in self.values | more.values},
            {k: np.append(self.margin(k), more.margin(k)) for k in self.margins | more.margins},
            np.append(self.is_faulty, more.is_faulty),
            self.reasons + more.reasons,
        )


def simulate_draws(
    source: RowGiver, points: Sequence[Point], z: np.ndarray, seeds: Sequence[int]
) -> list[Drawn]:
    """Each point over the same draws."""
    found = [Drawn() for _ in points]
    step = max(BATCH // len(points), 1)
    for start in range(0, len(z), step):
        part = z[start : start + step]
        drawn = [each for point in points for each in at_draws(source.study, point, part)]
        rows = source.rows(drawn, [*seeds[start : start + step]] * len(points))
        for index, so_far in enumerate(found):
            found[index] = so_far.joined(Drawn.of(rows[index * len(part) :][: len(part)]))
    return found


def _columns(rows: Iterable[Mapping[str, float]], length: int) -> dict[str, np.ndarray]:
    columns: dict[str, np.ndarray] = defaultdict(lambda: np.full(length, np.nan))
    for index, row in enumerate(rows):
        for name, value in row.items():
            columns[name][index] = value
    return dict(columns)
