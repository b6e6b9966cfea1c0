"""The products of a few columns that have a given dimension, the likeliest first."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from caffeine.products.form import Powers

Dimension = tuple[float, ...]  # the exponent of each base unit

# What a reader is charged, in the units of `Library.costs`.
COLUMN_COST = 2.0
HALF_COST = 5.0
HIGHER_COST = 5.0  # for each power beyond the first
MOST_KEPT = 6000
MOST_EXPANDED = 300_000
MOST_RECIPES_TRIED = 3000
LARGEST_EXPONENT = 4


def exponent_cost(exponent: Any) -> Any:
    """Of a number, or of each in an array."""
    size = abs(exponent)
    return HALF_COST * (size % 1 != 0) + HIGHER_COST * (size > 1) * (size - 1)


class Monomials(NamedTuple):
    """A row each, padded with exponents of 0."""

    columns: np.ndarray
    exponents: np.ndarray
    costs: np.ndarray

    def powers(self, row: int) -> Powers:
        pairs = zip(self.columns[row].tolist(), self.exponents[row].tolist(), strict=True)
        return tuple(sorted(pair for pair in pairs if pair[1]))

    def first(self, count: int) -> "Monomials":
        return Monomials(*(part[:count] for part in self))

    def logs(self, logs: np.ndarray) -> np.ndarray:
        return np.einsum("kw,kwn->kn", self.exponents, logs[self.columns])


class Library:
    """Columns with their dimensions, and what is known about them before seeing a target.

    `extra` is the cost of using each column beyond the usual, and `distance` that of using each
    pair together: 0 for those that belong to one thing, more for strangers. `addends` gives
    some columns another, which is likely to be added to them.
    """

    def __init__(
        self,
        dimensions: Sequence[Dimension],
        extra: np.ndarray | None = None,
        distance: np.ndarray | None = None,
        addends: Mapping[int, int] | None = None,
    ) -> None:
        self.addends = addends or {}
        count = len(dimensions)
        self.dimensions = np.array(dimensions, float)
        self.extra = np.zeros(count) if extra is None else extra
        self.distance = np.zeros((count, count)) if distance is None else distance
        self._found: dict[Dimension, Monomials] = {}
        # A resistance is the inverse of a conductance, so one family holds both, with signs.
        self.signs = np.array([next((np.sign(e) for e in d if e), 1.0) for d in dimensions])
        self.families: dict[Dimension, list[int]] = {}
        for column, dimension in enumerate(self.dimensions * self.signs[:, None]):
            self.families.setdefault(tuple(dimension), []).append(column)

    def costs(self, columns: np.ndarray, exponents: np.ndarray) -> np.ndarray:
        """Of each power."""
        return (exponents != 0) * (COLUMN_COST + self.extra[columns] + exponent_cost(exponents))

    def dimension(self, powers: Powers) -> np.ndarray:
        return sum((e * self.dimensions[c] for c, e in powers), 0 * self.dimensions[0])

    def monomials(self, dimension: Dimension | np.ndarray) -> Monomials:
        key = tuple(dimension)
        if key not in self._found:
            parts = [self._expanded(recipe) for recipe in self._recipes(np.array(key))]
            if any(key):
                parts += [self._with_ratios(*part) for part in parts if part[0].shape[1] == 1]
            else:
                parts += [(c, sign * e) for c, e in self._groups for sign in (1, -1)]
            self._found[key] = self._ranked(parts)
        return self._found[key]

    @cached_property
    def groups(self) -> Monomials:
        """The products with no dimension, each without its inverse."""
        return self._ranked(self._groups)

    @cached_property
    def _groups(self) -> list[tuple[np.ndarray, np.ndarray]]:
        parts = []
        for index, family in enumerate(self.families):
            if not any(family):
                parts.append(self._expanded([(family, 1.0)]))
                continue
            for recipe in self._recipes(np.array(family), index + 1):
                scale = 2 if any(exponent % 1 for _, exponent in recipe) else 1
                whole = [(f, scale * e) for f, e in [*recipe, (family, -1.0)]]
                columns, exponents = self._expanded(whole)
                once = columns[:, 0] < columns[:, -1] if recipe[0][0] == family else slice(None)
                parts.append((columns[once], exponents[once]))
        return parts

    def _recipes(
        self, dimension: np.ndarray, among: int | None = None
    ) -> Iterator[list[tuple[Dimension, float]]]:
        """Each way to make a dimension from independent families, by whole and half powers."""
        families = [family for family in list(self.families)[:among] if any(family)]
        subsets = (s for n in range(1, 6) for s in itertools.combinations(families, n))
        for subset in itertools.islice(subsets, MOST_RECIPES_TRIED if dimension.any() else 0):
            matrix = np.array(subset).T
            solution, _, rank, _ = np.linalg.lstsq(matrix, dimension)
            halves = np.round(2 * solution) / 2
            usable = rank == len(subset) and halves.all() and max(abs(halves)) <= LARGEST_EXPONENT
            if usable and np.allclose(matrix @ halves, dimension):
                yield list(zip(subset, halves.tolist(), strict=True))

    def _expanded(self, recipe: list[tuple[Dimension, float]]) -> tuple[np.ndarray, np.ndarray]:
        most = round(MOST_EXPANDED ** (1 / len(recipe)))
        members = [sorted(self.families[f], key=lambda c: self.extra[c])[:most] for f, _ in recipe]
        columns = np.stack(np.meshgrid(*members, indexing="ij"), axis=-1).reshape(-1, len(recipe))
        return columns, self.signs[columns] * [exponent for _, exponent in recipe]

    def _with_ratios(
        self, columns: np.ndarray, exponents: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Single columns, each times the likeliest ratios of two others."""
        pairs = np.flatnonzero(np.count_nonzero(self.groups.exponents, axis=1) == 2)
        pairs = pairs[: MOST_EXPANDED // (10 * len(columns))]
        one, pair, sign = (a.ravel() for a in np.meshgrid(range(len(columns)), pairs, (1, -1)))
        pair = pair.astype(int)
        ratios = self.groups.columns[pair, :2]
        apart = (ratios != columns[one]).all(axis=1)
        powers = np.hstack([sign[:, None] * self.groups.exponents[pair, :2], exponents[one]])
        return np.hstack([ratios, columns[one]])[apart], powers[apart]

    def _ranked(self, parts: list[tuple[np.ndarray, np.ndarray]]) -> Monomials:
        width = max([2, *(columns.shape[1] for columns, _ in parts)])
        found = [Monomials(np.zeros((0, width), int), np.zeros((0, width)), np.zeros(0))]
        for columns, exponents in parts:
            costs = self.costs(columns, exponents).sum(axis=1)
            for place in range(1, columns.shape[1]):
                costs += self.distance[columns[:, :place], columns[:, place, None]].min(axis=1)
            kept = np.argsort(costs, kind="stable")[:MOST_KEPT]
            padding = (0, 0), (0, width - columns.shape[1])
            padded = np.pad(columns[kept], padding), np.pad(exponents[kept], padding)
            found.append(Monomials(*padded, costs[kept]))
        columns, exponents, costs = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(costs, kind="stable")[:MOST_KEPT]
        width = max(2, np.count_nonzero(exponents[order], axis=1).max(initial=0))
        return Monomials(columns[order, :width], exponents[order, :width], costs[order])
