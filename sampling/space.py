"""Several variables, as a unit cube."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from sampling.designs import DESIGNS
from sampling.variable import Value, Variable

Point = Mapping[str, Value]
Seed = int | Sequence[int]

REDRAWS = 100


class Space(tuple[Variable, ...]):
    """A point is a value for each variable, by name."""

    @property
    def names(self) -> list[str]:
        return [variable.name for variable in self]

    def points(self, cube: np.ndarray) -> list[dict[str, Value]]:
        """A point for each row of fractions."""
        columns = [variable.at(cube[:, i]).tolist() for i, variable in enumerate(self)]
        rows = zip(*columns, strict=True) if columns else [()] * len(cube)
        return [dict(zip(self.names, row, strict=True)) for row in rows]

    def cube(self, points: Sequence[Point]) -> np.ndarray:
        """The inverse of `points`."""
        columns = [v.fraction([point[v.name] for point in points]) for v in self]
        return np.array(columns, float).reshape(len(self), len(points)).T

    def centre(self) -> dict[str, Value]:
        return self.points(np.full((1, len(self)), 0.5))[0]

    def holds(self, point: Point) -> bool:
        return len(point) == len(self) and all(
            variable.name in point and variable.holds(point[variable.name]) for variable in self
        )

    def draw(
        self, rows: int, seed: Seed, design: str = "lhs", avoid: Iterable[Point] = ()
    ) -> list[dict[str, Value]]:
        """A design. Different seeds, or tuples of them, are independent.

        In a discrete space, rows that are in `avoid` are redrawn; one remains only if those cover
        nearly the whole space.
        """
        rng = np.random.default_rng(seed)
        points = self.points(DESIGNS[design](rows, len(self), rng)) if rows else []
        if not all(variable.is_discrete for variable in self):
            return points
        known, common = set(map(self._key, avoid)), list(range(rows))
        for _ in range(REDRAWS):
            common = [i for i in common if self._key(points[i]) in known]
            fresh = self.points(rng.random((len(common), len(self))))
            for i, point in zip(common, fresh, strict=True):
                points[i] = point
        return points

    def vertices(self, rows: int, seed: Seed) -> list[dict[str, Value]]:
        """Up to `rows` different corners of the box, at random; texts take any of their values."""
        cube = np.random.default_rng(seed).random((8 * rows, len(self)))
        cube = np.where([variable.is_text for variable in self], cube, cube.round())
        return list({self._key(point): point for point in self.points(cube)}.values())[:rows]

    def around(self, point: Point, spread: float) -> "Space":
        """The part within `spread` of each range, to either side, of the values in `point`."""
        return Space(
            _around(variable, point[variable.name], spread)
            if variable.name in point and not variable.is_text
            else variable
            for variable in self
        )

    def _key(self, point: Point) -> tuple[Value, ...]:
        return tuple(point[variable.name] for variable in self)


def _around(variable: Variable, value: Value, spread: float) -> Variable:
    """A discrete variable keeps at least the neighbours of `value`."""
    middle = variable.snap(value)
    reach = max(spread, 1 / len(variable.values)) if variable.values else spread
    low, high = variable.at(variable.fraction(middle) + np.array([-reach, reach]))
    if variable.values:
        kept = [level for level in variable.values if low <= level <= high]
        return Variable.listed(variable.name, kept, variable.unit)
    step = variable.grid or 0
    low, high = variable.snap([min(low, middle - step), max(high, middle + step)]).tolist()
    return replace(variable, low=low, high=high)
