"""A best-first search among forms that are consistent in units."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from caffeine.products.fitting import READERS_PRICE, Fit, Rows, fit_of, merit
from caffeine.products.form import Form, Link, Powers, Product, shape, tidied
from caffeine.products.library import Dimension, Library
from caffeine.products.moves import Moves, freed, trims, unweighted, with_addends
from caffeine.products.robust import Screen

SEARCH_PRICE = 0.02  # what a unit of cost must buy in log miss, while forms compete to be changed
LEVEL = 3.0  # forms within this much cost take turns as one
LAG = 0.4  # a level waits while it is this far behind a cheaper one, in log miss
EXACT = 2e-4
LARGEST_COST = 70
# In this share of the rounds, a bracket's terms have no weights. Free ones would soak up the
# effect of a missing quantity, and hide the way to it.
PURE_SHARE = 0.55
STARTS, GROWTHS = 6, 10


class Search:
    """`hints` are products that the terms of a sum are likely to hold."""

    def __init__(
        self,
        library: Library,
        rows: Rows,
        link: Link,
        dimension: Dimension,
        hints: Sequence[Powers] = (),
    ) -> None:
        self.library, self.rows = library, rows
        self.moves = Moves(library, rows.logs, np.array(dimension, float), hints)
        self.fits: dict[Any, Fit] = {}
        self.waiting: dict[int, list[tuple[float, int, Fit]]] = {}  # a heap for each level of cost
        self.leading: dict[int, Fit] = {}
        self.offer(self._starts(link, dimension))

    def run(self, rounds: int, floor: float = EXACT, price: float = READERS_PRICE) -> None:
        """Sweep from the cheapest forms to the dearest, changing the best untried one of each."""
        level = -1
        for turn in range(rounds):
            if not (levels := self._promising(floor, price)):
                break
            level = min((other for other in levels if other > level), default=min(levels))
            form = heapq.heappop(self.waiting[level])[-1].form
            pure = form.link == "log" and turn < PURE_SHARE * rounds
            self.offer(self.moves.growths(form, self.rows.target, SEARCH_PRICE, GROWTHS, pure))
            self.offer([*trims(form), *with_addends(form, self.library), unweighted(form)])
            self.offer([] if pure else [freed(form)])

    def offer(self, forms: Iterable[Form]) -> None:
        for form in map(tidied, forms):
            if (key := tuple(map(shape, form.terms))) not in self.fits:
                self.fits[key] = fit = fit_of(form, self.rows, self.library)
                if fit.cost <= LARGEST_COST and math.isfinite(fit.miss):
                    level, rating = int(fit.cost / LEVEL), _rating(fit)
                    entry = rating, len(self.fits), fit
                    heapq.heappush(self.waiting.setdefault(level, []), entry)
                    self.leading[level] = min(self.leading.get(level, fit), fit, key=_rating)

    def contenders(self, each: int) -> list[Fit]:
        """The best few of each level of cost, the cheapest first."""
        levels: dict[int, list[Fit]] = {}
        for fit in sorted(self.fits.values(), key=lambda fit: merit(fit, READERS_PRICE, EXACT)):
            if fit.cost <= LARGEST_COST and math.isfinite(fit.miss):
                levels.setdefault(int(fit.cost / LEVEL), []).append(fit)
        return [fit for level in sorted(levels) for fit in levels[level][:each]]

    def _promising(self, floor: float, price: float) -> list[int]:
        """The levels that could yet win, whose next form is not far behind a cheaper one."""
        winning = min((merit(fit, price, floor) for fit in self.leading.values()), default=math.inf)
        dearest = (winning - math.log(floor)) / price
        levels, best = [], math.inf
        for level in sorted(level for level in self.waiting if level * LEVEL <= dearest):
            best = min(best, _rating(self.leading[level]))
            if self.waiting[level] and self.waiting[level][0][0] < best + LAG:
                levels.append(level)
        return levels

    def _starts(self, link: Link, dimension: Dimension) -> Iterator[Form]:
        target = self.rows.target
        if link == "log":
            best = likeliest_powers(self.library, self.rows, dimension, STARTS)
            best += [()] * (not any(dimension))
            return (Form(link, (Product(powers, free=True),)) for powers in best)
        level = np.ones((int(link == "atan"), len(target)))
        screen = Screen(target - np.median(target) * len(level), level)
        rated = self.moves.new_terms(Form(link, ()), screen, READERS_PRICE, STARTS)
        return (make() for _, make in rated)


def _rating(fit: Fit) -> float:
    return merit(fit, SEARCH_PRICE, EXACT)


def likeliest_powers(
    library: Library, rows: Rows, dimension: Dimension, count: int
) -> list[Powers]:
    """The monomials that, times a constant near 1, best fit a target that is a logarithm."""
    options = library.monomials(dimension)
    residuals = rows.target - options.logs(rows.logs)
    centres = np.median(residuals, axis=1, keepdims=True)
    misses = np.log(np.median(np.abs(residuals - centres), axis=1) + EXACT)
    costs = options.costs + np.abs(centres[:, 0]) / math.log(10)
    return [options.powers(row) for row in np.argsort(misses + READERS_PRICE * costs)[:count]]
