"""Every design tried so far, with both sides of each demand that an exam makes of it."""

from collections.abc import Iterable, Sequence

import numpy as np

from pipeline.sizing.cube import Design
from pipeline.sizing.exam import Exam


class Ledger:
    """`sides` has the axes (design, demand, side), and `X` is the designs' positions."""

    def __init__(self, exam: Exam) -> None:
        self.exam, self.cube = exam, exam.brief.cube
        self.designs: list[Design] = []
        self.X = np.empty((0, len(self.cube)))
        self.sides = np.empty((0, len(exam.demands), 2))
        self.is_borrowed = np.empty((0, len(exam.demands)), bool)
        self.examined: set[int] = set()
        self._index: dict[tuple[float, ...], int] = {}

    def has(self, position: np.ndarray) -> bool:
        return self._index.get(tuple(self.cube.design(position).values())) in self.examined

    def best(self, among: Iterable[int] | None = None) -> int:
        indices = sorted(self.examined if among is None else among)
        return min(zip(self.exam.ranks(self.sides[indices]), indices, strict=True))[1]

    def rank(self, index: int) -> tuple[float, float]:
        return self.exam.ranks(self.sides[[index]])[0]

    def run(self, positions: Iterable[np.ndarray]) -> list[int]:
        return self.examine([self.cube.design(position) for position in positions])

    def examine(self, designs: Sequence[Design]) -> list[int]:
        """The index of each design, simulated if it is new."""
        sides = self.exam.sides(designs)
        indices = self._enter(designs)
        self.sides[indices], self.is_borrowed[indices] = sides, False
        self.examined.update(indices)
        return indices

    def note(self, designs: Sequence[Design], sides: np.ndarray) -> None:
        """Values for the models to learn from, of designs that have not been examined."""
        indices = self._enter(designs)
        self.sides[indices], self.is_borrowed[indices] = sides, True

    def under(self, exam: Exam, pivot: int) -> "Ledger":
        """The same designs for another exam, of which only `pivot` is simulated.

        The others borrow each new demand's values from the old one that is most like it, moved so
        that the two agree at `pivot`.
        """
        ledger = Ledger(exam)
        ledger._enter(self.designs)
        new = exam.sides([self.designs[pivot]])[0]
        for index, demand in enumerate(exam.demands):
            is_kept = demand in self.exam.demands
            kin = [i for i, old in enumerate(self.exam.demands) if old.term == demand.term]
            if is_kept:
                donor = self.exam.demands.index(demand)
            elif kin:
                donor = kin[np.abs(self.sides[pivot, kin] - new[index]).sum(axis=1).argmin()]
            else:
                continue
            is_signed = demand.term.is_signed
            ledger.sides[:, index] = _moved(self.sides[:, donor], pivot, new[index], is_signed)
            ledger.is_borrowed[:, index] = self.is_borrowed[:, donor] | (not is_kept)
        ledger.examine([self.designs[pivot]])
        return ledger

    def _enter(self, designs: Sequence[Design]) -> list[int]:
        known = len(self.designs)
        for design in designs:
            if self._index.setdefault(tuple(design.values()), len(self.designs)) == len(
                self.designs
            ):
                self.designs.append(design)
        added = self.designs[known:]
        self.X = np.vstack([self.X, *map(self.cube.position, added)])
        self.sides = _grown(self.sides, len(added), np.nan)
        self.is_borrowed = _grown(self.is_borrowed, len(added), False)
        return [self._index[tuple(design.values())] for design in designs]


def _moved(sides: np.ndarray, pivot: int, target: np.ndarray, is_signed: bool) -> np.ndarray:
    """By a factor where that will do, or else by a difference."""
    old = sides[pivot]
    with np.errstate(all="ignore"):
        is_factor = (old * target > 0) & (not is_signed)
        moved = np.where(is_factor, sides * (target / old), sides + target - old)
    return moved if np.isfinite([old, target]).all() else sides


def _grown(array: np.ndarray, rows: int, fill: float) -> np.ndarray:
    return np.concatenate([array, np.full((rows, *array.shape[1:]), fill)])
