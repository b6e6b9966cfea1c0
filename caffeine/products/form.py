"""The shape of an equation, as immutable trees, and its one way of being written."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

Powers = tuple[tuple[int, float], ...]  # (column, exponent), by column
Path = tuple[int, ...]  # a term of the form, then a bracket and a term of it for each level
Link = Literal["log", "sum", "atan"]


class Product(NamedTuple):
    """A weight times powers of columns and of brackets. Only a `free` weight is tuned."""

    powers: Powers = ()
    brackets: tuple[Bracket, ...] = ()
    weight: float = 1.0  # positive within a bracket
    free: bool = False


class Bracket(NamedTuple):
    terms: tuple[Product, ...]
    exponent: float


class Form(NamedTuple):
    """The logarithm of one term, the sum of the terms, or `offset` plus their arctangents."""

    link: Link
    terms: tuple[Product, ...]
    offset: float = 0.0


def times(product: Product, powers: Iterable[tuple[int, float]], exponent: float = 1) -> Product:
    merged = dict(product.powers)
    for column, power in powers:
        merged[column] = merged.get(column, 0) + power * exponent
    return product._replace(powers=tuple(sorted(item for item in merged.items() if item[1])))


def walk(terms: tuple[Product, ...], above: Path = ()) -> Iterator[tuple[Path, Product]]:
    """Every product, at any depth."""
    for place, term in enumerate(terms):
        yield (*above, place), term
        for index, bracket in enumerate(term.brackets):
            yield from walk(bracket.terms, (*above, place, index))


def columns_in(terms: tuple[Product, ...]) -> list[int]:
    return sorted({column for _, term in walk(terms) for column, _ in term.powers})


def replaced(form: Form, path: Path, *new: Product) -> Form:
    """With these products, or none, in place of the one at `path`."""

    def within(terms: tuple[Product, ...], path: Path) -> tuple[Product, ...]:
        place, middle = path[0], new
        if len(path) > 1:
            brackets = list(terms[place].brackets)
            inner, exponent = brackets[path[1]]
            brackets[path[1]] = Bracket(within(inner, path[2:]), exponent)
            middle = (terms[place]._replace(brackets=tuple(brackets)),)
        return (*terms[:place], *middle, *terms[place + 1 :])

    return form._replace(terms=within(form.terms, path))


def shape(term: Product) -> Any:
    """What tells products apart: all but the values of free weights."""
    brackets = tuple((tuple(map(shape, b.terms)), b.exponent) for b in term.brackets)
    return term.powers, brackets, math.copysign(math.inf, term.weight) if term.free else term.weight


def tidied(form: Form) -> Form:
    """The same function, with nothing written twice or bracketed for no reason."""
    return form._replace(terms=tuple(sorted(map(_tidy, form.terms), key=shape)))


def _tidy(term: Product) -> Product:
    result = term._replace(brackets=())
    kept: dict[Any, Bracket] = {}
    waiting = list(term.brackets)
    while waiting:
        inner, exponent = waiting.pop()
        terms = _flat(inner)
        if len(terms) > 1:
            result, terms = _balanced(result, terms, exponent)
            key = tuple(map(shape, terms))
            kept[key] = Bracket(terms, exponent + (kept[key].exponent if key in kept else 0))
            continue
        (only,) = terms
        result = times(result, only.powers, exponent)._replace(
            weight=result.weight * only.weight**exponent, free=result.free or only.free
        )
        waiting += [Bracket(b.terms, b.exponent * exponent) for b in only.brackets]
    return result._replace(brackets=tuple(kept[k] for k in sorted(kept) if kept[k].exponent))


def _flat(terms: tuple[Product, ...]) -> tuple[Product, ...]:
    """The terms of a bracket, with brackets that are whole terms opened, and like terms added."""
    merged: dict[Any, Product] = {}
    for term in map(_tidy, terms):
        match term:
            case Product((), (Bracket(parts, 1),), 1, False):
                pass
            case _:
                parts = (term,)
        for part in parts:
            if like := merged.get(key := shape(part)[:2]):
                part = part._replace(weight=part.weight + like.weight, free=part.free or like.free)
            merged[key] = part
    return tuple(merged.values())


def _balanced(
    outer: Product, terms: tuple[Product, ...], exponent: float
) -> tuple[Product, tuple[Product, ...]]:
    """Take out of a bracket each power whose going shortens the whole: a*(1 + b/a) is a + b."""
    for column, power in sorted({item for term in terms for item in term.powers}):
        inside = [dict(term.powers).get(column, 0) for term in terms]
        outside = dict(outer.powers).get(column, 0)
        before = sum(map(bool, inside)) + bool(outside)
        ones = sum(term.powers == ((column, power),) and not term.brackets for term in terms)
        if sum(e != power for e in inside) + bool(outside + power * exponent) + ones < before:
            outer = times(outer, [(column, power)], exponent)
            terms = tuple(times(term, [(column, -power)]) for term in terms)
    return outer, tuple(sorted(terms, key=shape))


def mapped(form: Form, change: Callable[[Product], Product]) -> Form:
    """With `change` made to every product, from the innermost out."""

    def within(term: Product) -> Product:
        brackets = tuple(Bracket(tuple(map(within, b.terms)), b.exponent) for b in term.brackets)
        return change(term._replace(brackets=brackets))

    return form._replace(terms=tuple(map(within, form.terms)))


def rescaled(form: Form, scales: np.ndarray, shifts: np.ndarray) -> Form:
    """The form that does to x what this one does to scale * x + shift, for each column."""

    def change(term: Product) -> Product:
        weight = term.weight * float(np.exp(sum(e * shifts[c] for c, e in term.powers)))
        return term._replace(
            powers=tuple((c, e * scales[c]) for c, e in term.powers), weight=weight
        )

    return mapped(form, change)


def renumbered(form: Form, places: Mapping[int, int] | Sequence[int]) -> Form:
    return mapped(
        form, lambda t: times(t._replace(powers=()), ((places[c], e) for c, e in t.powers))
    )
