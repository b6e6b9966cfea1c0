"""Changes to a form that keep its units, each rated to first order before any is fitted."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from caffeine.products.fitting import BRACKET_COST, FREE_WEIGHT_COST, free_places
from caffeine.products.form import (
    Bracket,
    Form,
    Powers,
    Product,
    columns_in,
    mapped,
    replaced,
    times,
    walk,
)
from caffeine.products.library import Library, Monomials
from caffeine.products.network import Network
from caffeine.products.robust import Screen

# How many of the library's likeliest monomials are rated at each kind of place.
TO_A_BRACKET, TO_A_COLUMN, TO_ONE, TO_THE_FORM = 1500, 400, 1000, 2000
EACH_PLACE = 2
GROUPS_PRICED = 40  # of those that gain most
LARGEST_LOG = 40.0  # squares stay within single precision

Rated = tuple[float, Callable[[], Form]]  # the gain expected, less the price of what is added


class Moves:
    """`hints` are products that the terms of a sum are likely to hold."""

    def __init__(
        self, library: Library, logs: np.ndarray, dimension: np.ndarray, hints: Sequence[Powers]
    ) -> None:
        self.library, self.logs, self.dimension, self.hints = library, logs, dimension, hints
        self._tables: dict[Any, np.ndarray] = {}
        groups = library.groups
        width = groups.columns.shape[1]
        # A group's square, as a sum over cells of the matrix of the columns' products.
        left, right = np.triu_indices(width)
        self._cells = groups.columns[:, left] * len(logs) + groups.columns[:, right]
        self._cell_weights = groups.exponents[:, left] * groups.exponents[:, right]
        self._cell_weights *= 2 - (left == right)

    def growths(
        self, form: Form, target: np.ndarray, price: float, count: int, pure: bool
    ) -> Iterator[Form]:
        """The most promising changes, when a unit of cost must buy `price` in log miss.

        If `pure`, only those with no free weight within a bracket.
        """
        network = Network(form)
        state = network.state(network.start, self.logs)
        free = network.weight_slopes(state)[free_places(network)]
        screen = Screen(target - state.value, free)
        rated: list[Rated] = []
        for path, term, pull in zip(network.paths, network.terms, state.pulls, strict=True):
            place = partial(replaced, form, path)
            rated += self._multiplied(place, term, pull, screen, price)
            rated += self._widened(place, term, pull, screen, price)
        for (owner, inner), total in zip(network.brackets, state.totals, strict=True):
            path, first = network.paths[inner.start], network.terms[inner.start]
            pull = network.terms[owner].brackets[path[-2]].exponent * state.pulls[owner]
            options, logs = self._table(self._dimension(first), TO_A_BRACKET)
            make = partial(replaced, form, path, first)
            rated += _added(
                make, options, screen.moments(_raised(logs, total), pull), screen, price
            )
        if form.link != "log":
            rated += self.new_terms(form, screen, price)
        forms = (make() for _, make in sorted(rated, key=lambda item: -item[0]))
        return islice(filter(_is_pure, forms) if pure else forms, count)

    def _dimension(self, term: Product) -> np.ndarray:
        inner = (b.exponent * self._dimension(b.terms[0]) for b in term.brackets)
        return sum(inner, self.library.dimension(term.powers))

    def _table(self, dimension: np.ndarray, count: int) -> tuple[Monomials, np.ndarray]:
        options = self.library.monomials(dimension).first(count)
        if (key := (*dimension, count)) not in self._tables:
            self._tables[key] = options.logs(self.logs).astype(np.float32)
        return options, self._tables[key]

    def _multiplied(
        self, place: Any, term: Product, pull: np.ndarray, screen: Screen, price: float
    ) -> Iterator[Rated]:
        """Times a group with no dimension, which may cancel a column and so replace it."""
        groups = self.library.groups
        if not len(groups.costs):
            return
        changes = screen.project(self.logs * pull)
        along = np.einsum("kw,kw->k", (changes @ screen.left)[groups.columns], groups.exponents)
        own = np.einsum("kw,kw->k", (changes @ changes.T).take(self._cells), self._cell_weights)
        held = np.zeros(len(self.logs))
        held[[column for column, _ in term.powers]] = [power for _, power in term.powers]
        for size in (1.0, 0.5):
            gains = screen.gain(2 * size * np.abs(along) - size**2 * own)
            rows = _largest(gains, GROUPS_PRICED)
            steps = size * np.where(along[rows] < 0, -1, 1)
            columns, before = groups.columns[rows], held[groups.columns[rows]]
            after = before + steps[:, None] * groups.exponents[rows]
            costs = self.library.costs(columns, after) - self.library.costs(columns, before)
            merits = gains[rows] - price * costs.sum(axis=1)
            merits[(after % 0.5).any(axis=1)] = -np.inf
            for best in _largest(merits, EACH_PLACE + 1):
                if merits[best] > -np.inf:
                    changed = times(term, groups.powers(rows[best]), float(steps[best]))
                    yield merits[best], partial(place, changed)

    def _widened(
        self, place: Any, term: Product, pull: np.ndarray, screen: Screen, price: float
    ) -> Iterator[Rated]:
        """A column, its inverse or 1 becomes a bracket that adds something to it."""

        def bracketed(old: Powers, exponent: float, new: Product) -> Form:
            bracket = Bracket((Product(old), new), exponent)
            rest = times(term, old, -exponent)
            return place(rest._replace(brackets=(*term.brackets, bracket)))

        sites: list[tuple[Powers, list[float]]] = [((), [1.0, -1.0, -0.5])]
        for column, power in term.powers:
            one = max(-1.0, min(power, 1.0))
            sites += [(((column, sign),), [sign * one]) for sign in (1.0, -1.0)]
        for old, exponents in sites:
            options, logs = self._table(self.library.dimension(old), TO_A_COLUMN if old else TO_ONE)
            if old not in self._tables:
                self._tables[old] = _raised(logs, self._log(old))
            along, own = screen.moments(self._tables[old], pull)
            if old:
                options = options._replace(costs=options.costs + self._gaps(options, old[0][0]))
            for exponent in exponents:
                moments = exponent * along, exponent**2 * own
                for merit, make in _added(
                    partial(bracketed, old, exponent), options, moments, screen, price
                ):
                    yield merit - price * BRACKET_COST, make

    def _gaps(self, options: Monomials, column: int) -> np.ndarray:
        gaps = self.library.distance[column][options.columns]
        return np.where(options.exponents != 0, gaps, np.inf).min(axis=1)

    def _log(self, powers: Powers) -> np.ndarray:
        return sum((power * self.logs[column] for column, power in powers), 0 * self.logs[0])

    def new_terms(
        self, form: Form, screen: Screen, price: float, count: int = EACH_PLACE
    ) -> Iterator[Rated]:
        """One more term of either sign, in a sum or a sum of arctangents."""

        def appended(hint: Powers, sign: float, new: Product) -> Form:
            new = times(new, hint)._replace(weight=sign * new.weight)
            return form._replace(terms=(*form.terms, new))

        for hint in ((), *self.hints):
            options, logs = self._table(self.dimension - self.library.dimension(hint), TO_THE_FORM)
            if (key := ("term", hint)) not in self._tables:
                values = np.exp(np.minimum(logs + self._log(hint), LARGEST_LOG), dtype=np.float32)
                self._tables[key] = np.arctan(values) if form.link == "atan" else values
            along, own = screen.moments(self._tables[key], np.ones(self.logs.shape[1]))
            for sign in (1.0, -1.0):
                yield from _added(
                    partial(appended, hint, sign),
                    options,
                    (sign * along, own),
                    screen,
                    price,
                    count,
                )


def _is_pure(form: Form) -> bool:
    return not any(term.free for path, term in walk(form.terms) if len(path) > 1)


def _raised(logs: np.ndarray, base: np.ndarray) -> np.ndarray:
    """How far the logarithm of a sum rises when each monomial is added to it."""
    return np.log(1 + np.exp(np.minimum(logs - base.astype(np.float32), LARGEST_LOG)))


def _added(
    make: Callable[[Product], Form],
    options: Monomials,
    moments: tuple[np.ndarray, np.ndarray],
    screen: Screen,
    price: float,
    count: int = EACH_PLACE,
) -> Iterator[Rated]:
    """The best monomials to add with a weight of 1, and the best with a free weight."""
    along, own = moments
    merits = screen.gain(2 * along - own) - price * options.costs
    for row in _largest(merits, count):
        yield merits[row], partial(make, Product(options.powers(row)))
    weights = np.maximum(along / own, 1e-30)
    costs = options.costs + FREE_WEIGHT_COST + np.minimum(np.abs(np.log10(weights)), 4)
    merits = screen.gain(weights * np.maximum(along, 0)) - price * costs
    for row in _largest(merits, count - 1):
        yield (
            merits[row],
            partial(make, Product(options.powers(row), (), float(weights[row]), True)),
        )


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    return (
        np.argpartition(-values, count)[:count] if len(values) > count else np.arange(len(values))
    )


def trims(form: Form) -> Iterator[Form]:
    """Without one term, or with one free weight set to 1."""
    for path, term in walk(form.terms):
        if len(path) > 1 or len(form.terms) > 1:
            yield replaced(form, path)
        if term.free and (len(path) > 1 or form.link != "log"):
            yield replaced(form, path, term._replace(weight=np.sign(term.weight), free=False))


def with_addends(form: Form, library: Library) -> Iterator[Form]:
    present = columns_in(form.terms)
    for path, term in walk(form.terms):
        for column, power in term.powers:
            if (addend := library.addends.get(column)) is not None and addend not in present:
                both = Bracket((Product(((column, 1.0),)), Product(((addend, 1.0),))), power)
                rest = times(term, [(column, -power)])
                yield replaced(form, path, rest._replace(brackets=(*term.brackets, both)))


def freed(form: Form) -> Form:
    """With every weight free that is not redundant."""
    for path in reversed(dict(walk(form.terms))):
        if len(path) == 1 or path[-1]:
            form = replaced(form, path, dict(walk(form.terms))[path]._replace(free=True))
    return form


def unweighted(form: Form) -> Form:
    """With a weight of 1 on every term within a bracket."""
    inner = mapped(form, lambda term: term._replace(weight=1.0, free=False)).terms
    terms = (
        old._replace(brackets=new.brackets) for old, new in zip(form.terms, inner, strict=True)
    )
    return form._replace(terms=tuple(terms))
