"""Among the ways to write one function, the one that a textbook would print."""

import math
from collections.abc import Iterator

import numpy as np

from caffeine.products.form import Bracket, Form, Product, mapped, replaced, tidied, times, walk
from caffeine.products.library import Library
from caffeine.products.network import value_of

# In columns: what a reader is charged for a bracket, and for a fraction within one.
BRACKET, FRACTION, RECIPROCAL = 0.5, 1.2, 0.1


def laid_out(form: Form, library: Library) -> Form:
    """With fractions cleared from brackets: a/(a + b + c) for 1/(1 + (b + c)/a)."""
    while True:
        best = min(
            [form, *map(tidied, (*_cleared(form), *_factored(form)))],
            key=lambda form: _clutter(form, library),
        )
        if best is form:
            return form
        form = best


def _cleared(form: Form) -> Iterator[Form]:
    for path, term in walk(form.terms):
        for place, (inner, exponent) in enumerate(term.brackets):
            for power in sorted({power for part in inner for power in part.powers}):
                cleared = Bracket(tuple(times(part, [power], -1) for part in inner), exponent)
                outer = times(term, [power], exponent)
                yield replaced(form, path, _with_bracket(outer, place, cleared))


def _factored(form: Form) -> Iterator[Form]:
    for path, term in walk(form.terms):
        for place, (inner, exponent) in enumerate(term.brackets):
            for power in sorted({power for part in inner for power in part.powers}):
                sharing = tuple(times(part, [power], -1) for part in inner if power in part.powers)
                rest = tuple(part for part in inner if power not in part.powers)
                if rest and len(sharing) > 1:
                    grouped = Bracket((*rest, Product((power,), (Bracket(sharing, 1),))), exponent)
                    yield replaced(form, path, _with_bracket(term, place, grouped))


def _with_bracket(term: Product, place: int, bracket: Bracket) -> Product:
    return term._replace(brackets=(*term.brackets[:place], bracket, *term.brackets[place + 1 :]))


def _clutter(form: Form, library: Library) -> float:
    total = 0.0
    for path, term in walk(form.terms):
        total += len(term.powers) + BRACKET * len(term.brackets)
        if len(path) > 1:
            below = [column for column, power in term.powers if power < 0]
            is_reciprocal = len(term.powers) == len(below) == 1 and not term.brackets
            total += (RECIPROCAL if is_reciprocal else FRACTION) * bool(below)
    return total


def as_corrections(form: Form, logs: np.ndarray) -> Form:
    """A product with fractions in its brackets, as its leading term times factors 1 + something."""
    inner = (term for path, term in walk(form.terms) if len(path) > 1 and len(term.powers) > 1)
    if form.link != "log" or not any(power < 0 for term in inner for _, power in term.powers):
        return form

    def level(term: Product) -> float:
        return float(np.median(value_of(Form("log", (term,)), logs)))

    def change(term: Product) -> Product:
        for place, (parts, exponent) in enumerate(term.brackets):
            leader, *rest = sorted(parts, key=level, reverse=True)
            shares = tuple(_times_bare(part, leader, -1) for part in rest)
            bracket = Bracket((Product(brackets=leader.brackets), *shares), exponent)
            term = _with_bracket(_times_bare(term, leader, exponent), place, bracket)
        return term

    return mapped(form, change)


def _times_bare(term: Product, other: Product, exponent: float) -> Product:
    """Times a power of the other's weight and columns."""
    weight, free = term.weight * other.weight**exponent, term.free or other.free
    return times(term, other.powers, exponent)._replace(weight=weight, free=free)


def with_small_angles(form: Form, logs: np.ndarray) -> Form:
    """Each arctangent mostly under 45 degrees, since atan(x) is a right angle less atan(1/x)."""
    for place, term in enumerate(form.terms if form.link == "atan" else ()):
        if abs(np.median(value_of(Form("atan", (term,)), logs))) > math.pi / 4:
            offset = form.offset + math.copysign(math.pi / 2, term.weight)
            form = replaced(form, (place,), _inverted(term))._replace(offset=offset)
    return form


def _inverted(term: Product) -> Product:
    brackets = tuple(Bracket(inner, -exponent) for inner, exponent in term.brackets)
    return times(Product((), brackets, -1 / term.weight, term.free), term.powers, -1)
