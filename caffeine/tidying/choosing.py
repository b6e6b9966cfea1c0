"""Which equations of a front to tidy, and how much accuracy a tidier form is worth."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from caffeine.engine.data import Problem
from caffeine.engine.rounding import NEAR_EXACT
from caffeine.engine.search import Settings
from caffeine.expression import Sum, multiplied_out
from caffeine.printing import to_text
from caffeine.tidying.clutter import clutter, settled_exponents
from caffeine.tidying.rewrites import Rewriter

READABLE = 36  # Longer equations, in nodes, are run rather than read.
# The share of its PRESS that a node of clutter is worth to an equation, and that all may cost.
# The most accurate equations pay only about what chance would give back on new rows.
PRICE, MOST = 0.03, 0.3
ACCURATE, ACCURATE_PRICE, ACCURATE_MOST = 1.5, 0.006, 0.02
SMALL = 1e-4  # The others pay at least as if they had this PRESS, a miss of 0.25 % of the range.
# Retunings at an effort of 1, on up to so many rows; each of more rows counts for more.
ATTEMPTS, FEW_ATTEMPTS, ROWS = 400, 30, 600
NODE_WORTH = 0.1  # The fall in log PRESS for each node, at the knee of a front.
# A law is a model this exact, and this much better than any shorter one. What is left is the
# error of measuring, unless some longer model does far better again.
LAW, CLIFF, BETTER_LAW = 1e-7, 1e3, 1e2
_SAMPLE = 64


class Fitted(Protocol):
    """Losses are shares of the variance."""

    @property
    def expression(self) -> Sum: ...
    @property
    def size(self) -> int: ...
    @property
    def press(self) -> float: ...


F = TypeVar("F", bound=Fitted)
# Retunes a form, but for the exponents of these magnitudes. None if it is not fit to keep.
Refit = Callable[[Sum, Collection[float]], F | None]


def tidied(
    front: list[F], refit: Refit[F], problem: Problem, settings: Settings, exact: float
) -> list[F]:
    """The front, simplest first, in tidier forms. `exact` is the PRESS of an exact fit."""
    front = _without_fitted_noise(front, exact)
    if (settings.exponents, settings.max_terms, settings.max_depth) != (None, None, None):
        return front
    may = [settings.operators is None or name in settings.operators for name in ("log", "abs")]
    rewriter = Rewriter(problem.X[:_SAMPLE].T, problem.bounds[:, 0] > 0, *may)
    attempts = ATTEMPTS * min(settings.effort, 2) * min(1, math.sqrt(ROWS / len(problem.y)))
    lowest = min(found.press for found in front)
    tidier = _Tidier(refit, rewriter, settings.max_size, lowest, exact, max(attempts, FEW_ATTEMPTS))
    result = list(front)
    with np.errstate(all="ignore"):
        for index in _by_interest(front):
            if front[index].size < len(problem.y):  # else any form passes through the rows
                result[index] = tidier.tidy(front[index])
    return result


def _without_fitted_noise(front: list[F], exact: float) -> list[F]:
    kept, law = front[:1], math.inf
    for found in front[1:]:
        if law < math.inf and found.press * BETTER_LAW > law:
            continue
        is_law = exact < found.press < min(LAW, kept[-1].press / CLIFF)
        kept, law = [*kept, found], found.press if is_law else math.inf
    return kept


def _by_interest(front: list[F]) -> list[int]:
    """In turn, two short equations from the knee outwards, and one from the accurate end."""
    short = [index for index, found in enumerate(front) if found.size <= READABLE]
    short.sort(key=lambda i: math.log(front[i].press or 1e-300) + NODE_WORTH * front[i].size)
    turns = {index: 2 * turn + 0.5 for turn, index in enumerate(reversed(range(len(front))))}
    turns |= {index: min(turn, turns[index]) for turn, index in enumerate(short)}
    return sorted(turns, key=turns.__getitem__)


@dataclass
class _Tidier(Generic[F]):
    refit: Refit[F]
    rewriter: Rewriter
    max_size: int
    lowest: float  # the front's PRESS
    exact: float
    attempts: float  # those that remain

    def tidy(self, found: F) -> F:
        accurate = found.press < ACCURATE * self.lowest
        price, most = (ACCURATE_PRICE, ACCURATE_MOST) if accurate else (PRICE, MOST)
        stake = found.press if accurate else max(found.press, SMALL)
        limit, tried = found.press + most * stake, {found.expression}
        while better := next(self._better(found, price * stake, limit, tried), None):
            found = better
        return self._opened(found) if found.press <= max(NEAR_EXACT, self.exact) else found

    def _better(self, found: F, price: float, limit: float, tried: set[Sum]) -> Iterator[F]:
        forms = self.rewriter.forms if found.size <= READABLE else self.rewriter.bold_forms
        for form in forms(found.expression) if self.attempts > 0 else ():
            if form in tried or form == found.expression or self.attempts <= 0:
                continue
            tried.add(form)
            self.attempts -= 1
            if other := self._retuned(form):
                saved = _burden(found) - _burden(other)
                if saved > 0 and other.press <= min(limit, found.press + price * saved):
                    yield other

    def _opened(self, found: F) -> F:
        """An exact 3*x*(x - 0.66666666666667) reads better as 3*x**2 - 2*x, despite the nodes."""
        other = self._retuned(multiplied_out(found.expression))
        if other is None or other.press > 2 * max(found.press, self.exact):
            return found
        names = ["x"] * len(self.rewriter.columns)
        return min(found, other, key=lambda each: len(to_text(each.expression, names)) + each.size)

    def _retuned(self, form: Sum) -> F | None:
        other = self.refit(form, settled_exponents(form))
        return other if other and other.size <= self.max_size else None


def _burden(found: Fitted) -> float:
    return found.size + clutter(found.expression)
