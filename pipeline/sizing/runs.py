"""The store's simulations, within a budget."""

import contextlib
import math
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pipeline.simulation.simulations import Simulations
from pipeline.study.measuring import Row
from sampling import Point

SLOW = 1.0  # seconds a simulation


class Spent(Exception):
    """The budget does not cover these simulations."""


class Runs:
    """Stands in for `Simulations`. What the store holds already is free.

    `hints` are rows that can guide a search but confirm nothing, such as those of a random deck.
    """

    def __init__(self, simulations: Simulations, budget: int) -> None:
        self.study, self.budget, self._simulations = simulations.study, budget, simulations
        self._quickest = math.inf
        self._rows = {_key(point): row for point, row in simulations.known()}
        self.stored = len(self._rows)
        self.hints: list[tuple[dict[str, Any], Row]] = []
        if self.study.is_random:
            self.hints, self._rows = self.known(), {}

    @property
    def simulated(self) -> int:
        return self._simulations.simulated

    @property
    def left(self) -> int:
        return self.budget - self.simulated

    @property
    def width(self) -> int:
        """How many simulations to ask for at once. A design chosen in a batch teaches less than
        one chosen in turn, so only slow circuits are worth keeping every worker busy."""
        return self._simulations.workers if SLOW < self._quickest < math.inf else 1

    @contextlib.contextmanager
    def share(self, fraction: float) -> Iterator[None]:
        """Within this, only a fraction of what is left may be spent."""
        whole, self.budget = self.budget, self.simulated + math.ceil(fraction * self.left)
        try:
            yield
        finally:
            self.budget = whole

    def decks(self, point: Point) -> dict[str, str]:
        return self._simulations.decks(point, as_written=True)

    def has(self, point: Point) -> bool:
        return _key(point) in self._rows

    def known(self) -> list[tuple[dict[str, Any], Row]]:
        """Points are by lower-case names."""
        return [(dict(point), row) for (point, seed), row in self._rows.items() if seed is None]

    def rows(self, points: Iterable[Point], seeds: Sequence[int] | None = None) -> list[Row]:
        keys = [_key(p, None if seeds is None else seeds[i]) for i, p in enumerate(points)]
        new = [key for key in dict.fromkeys(keys) if key not in self._rows]
        if len(new) > self.left:
            raise Spent
        if new:
            began, before = time.perf_counter(), self.simulated
            new_seeds = None if seeds is None else [seed for _, seed in new]
            rows = self._simulations.rows([dict(point) for point, _ in new], new_seeds)
            self._rows.update(zip(new, rows, strict=True))
            if turns := math.ceil((self.simulated - before) / self._simulations.workers):
                self._quickest = min(self._quickest, (time.perf_counter() - began) / turns)
        return [self._rows[key] for key in keys]


def _key(point: Point, seed: int | None = None) -> tuple[Any, Any]:
    return tuple(sorted((name.lower(), value) for name, value in point.items())), seed
