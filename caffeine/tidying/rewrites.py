"""Forms near a given one that may read better. Their constants are only a start for retuning."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from caffeine.expression import (
    Call,
    Factor,
    Input,
    Power,
    Sum,
    Term,
    alone,
    evaluate,
    inputs_in,
    sums_of,
)
from caffeine.tidying.clutter import NEAR, TINY, odd_powers, square_under

# Each yields replacements for one term of a sum.
Rule = Callable[[Term], Iterator[tuple[Term, ...]]]

_ALIKE = 0.15  # Exponents, or weights of logarithms, within this share may be the same.
_UNEXPLAINED = 0.02  # The share of a factor's variance that a stand-in may miss.


@dataclass(frozen=True)
class Rewriter:
    columns: np.ndarray  # (inputs, rows) a sample, on which forms are compared
    positive: np.ndarray  # (inputs,) whether each is, throughout its range
    may_log: bool
    may_abs: bool

    def bold_forms(self, expression: Sum) -> Iterator[Sum]:
        """The few changes that do most for a reader."""
        if self.may_abs:
            yield from _anywhere(expression, _each_term(self._magnitudes))
            yield from _anywhere(expression, _gaps)
        if self.may_log:
            yield from _anywhere(expression, _each_term(self._logarithms))
        yield from _anywhere(expression, _each_term(_one_exponential))
        snap = _each_term(_simpler_exponent(NEAR))
        while snapped := next(_anywhere(expression, snap), None):
            expression = snapped
        yield expression

    def forms(self, expression: Sum) -> Iterator[Sum]:
        """Those, and then one small change at a time."""
        yield from self.bold_forms(expression)
        yield from _anywhere(expression, _joined_logarithms)
        for rule in (_simpler_exponent(0.12), _shared_exponent, _simpler_exponent(0.25)):
            yield from _anywhere(expression, _each_term(rule))

    def _magnitudes(self, term: Term) -> Iterator[tuple[Term, ...]]:
        """abs(a) for sqrt(a**2), for sqrt(a**2 + c) and for max(a, -a)."""
        for factor in term.factors:
            if isinstance(factor, Power) and (square := square_under(factor)):
                for form in _without_root(factor, square):
                    yield (_swapped(term, factor, [Power(form, 1.0)]),)
            elif isinstance(factor, Call) and factor.operator in ("max", "min"):
                first, second = (self._values(argument) for argument in factor.arguments)
                if np.mean((first + second) ** 2) < _UNEXPLAINED * np.var(first):
                    shorter = min(factor.arguments, key=lambda argument: len(repr(argument)))
                    sign = 1.0 if factor.operator == "max" else -1.0
                    yield (_swapped(term, factor, [Call("abs", (shorter,))], sign),)

    def _logarithms(self, term: Term) -> Iterator[tuple[Term, ...]]:
        """A line in the inputs' logarithms, for a term or for its tiny powers."""
        tiny = tuple(f for f in odd_powers(term) if abs(f.exponent) < TINY)
        nested = any(odd_powers(t) for f in term.factors for s in sums_of(f) for t in s.terms)
        for part in dict.fromkeys([term.factors * bool(odd_powers(term) or nested), tiny]):
            rest = tuple(factor for factor in term.factors if factor not in part)
            if line := self._line_in_logs(part):
                yield tuple(Term(term.weight * t.weight, rest + t.factors) for t in line)
        match term.factors:
            case (Power(base, power),) if abs(power) < 2 * TINY and self._values(base).min() > 0:
                yield Term(term.weight), Term(term.weight * power, (Call("log", (base,)),))

    def _line_in_logs(self, factors: tuple[Factor, ...]) -> list[Term]:
        product = Sum((Term(1.0, factors),))
        used = inputs_in(product)
        if not 0 < len(used) <= len(factors) or not self.positive[used].all():
            return []
        values = self._values(product)
        logs = np.column_stack([np.ones(len(values)), *np.log(self.columns[used])])
        weights = np.linalg.lstsq(logs, values)[0]
        if not np.mean((logs @ weights - values) ** 2) < _UNEXPLAINED * np.var(values):
            return []
        calls = [(), *((Call("log", (alone(Input(index)),)),) for index in used)]
        return list(map(Term, weights.tolist(), calls))

    def _values(self, total: Sum) -> np.ndarray:
        values = np.broadcast_to(evaluate(total, self.columns), self.columns.shape[1:])
        return np.nan_to_num(values)


def _simpler_exponent(reach: float) -> Rule:
    def rule(term: Term) -> Iterator[tuple[Term, ...]]:
        for factor in odd_powers(term):
            simple = round(2 * factor.exponent) / 2
            if abs(simple - factor.exponent) <= reach:
                yield (_swapped(term, factor, [replace(factor, exponent=simple)] * bool(simple)),)

    return rule


def _shared_exponent(term: Term) -> Iterator[tuple[Term, ...]]:
    """a**0.68/b**0.7 becomes (a/b)**0.7."""
    inputs = [factor for factor in odd_powers(term) if isinstance(factor, Input)]
    for a, b in itertools.combinations(inputs, 2):
        sizes = abs(a.exponent), abs(b.exponent)
        if sizes[0] != sizes[1] and min(sizes) > max(TINY, (1 - 2 * _ALIKE) * max(sizes)):
            for decimals in (1, 2):
                size, shared = round(sum(sizes) / 2, decimals), term
                for f in inputs:
                    if abs(f.exponent) in sizes:
                        tied = replace(f, exponent=math.copysign(size, f.exponent))
                        shared = _swapped(shared, f, [tied])
                yield (shared,)


def _one_exponential(term: Term) -> Iterator[tuple[Term, ...]]:
    calls = [f for f in term.factors if isinstance(f, Call) and f.operator == "exp"]
    if len(calls) > 1:
        joined = Call("exp", (Sum(tuple(t for f in calls for t in f.arguments[0].terms)),))
        yield (Term(term.weight, (*(f for f in term.factors if f not in calls), joined)),)


def _joined_logarithms(total: Sum) -> Iterator[Sum]:
    """3*log(a) - 3.1*log(b) becomes 3*log(a/b)."""
    logs = {}
    for term in total.terms:
        match term.factors:
            case (Call("log", (Sum((inner,)),)),):
                logs[term] = inner
    for a, b in itertools.combinations(logs, 2):
        if abs(abs(b.weight / a.weight) - 1) < _ALIKE:
            ratio = Power(Sum((logs[b],)), math.copysign(1.0, b.weight / a.weight))
            joined = Call("log", (Sum((Term(logs[a].weight, (*logs[a].factors, ratio)),)),))
            others = (term for term in total.terms if term not in (a, b))
            yield Sum((*others, Term(a.weight, (joined,))))


def _gaps(total: Sum) -> Iterator[Sum]:
    """2*max(a, b) - a - b becomes abs(a - b): a max or a min whose mean other terms cancel."""
    for term in total.terms:
        match term.factors:
            case (Call("max" | "min") as extreme,):
                weights: dict[tuple[Factor, ...], list[float]] = {}
                others = (other for other in total.terms if other is not term)
                for each in (*others, *_mean_and_gap(term.weight, extreme)):
                    weights.setdefault(each.factors, []).append(each.weight)
                left = [f for f, w in weights.items() if abs(sum(w)) > _ALIKE * max(map(abs, w))]
                if len(left) < len(weights):
                    yield Sum(tuple(Term(sum(weights[factors]), factors) for factors in left))


def _mean_and_gap(weight: float, extreme: Call) -> tuple[Term, ...]:
    """max(a, b) is (a + b)/2 + abs(a - b)/2."""
    first, second = (argument.terms for argument in extreme.arguments)
    gap = Call("abs", (Sum((*first, *(Term(-t.weight, t.factors) for t in second))),))
    mean = (Term(weight * t.weight / 2, t.factors) for t in (*first, *second))
    return (*mean, Term(weight / (2 if extreme.operator == "max" else -2), (gap,)))


def _without_root(root: Power, square: Term) -> Iterator[Sum]:
    """The magnitude alone; then, if the root had a constant under it, with that as a floor."""
    factors = tuple(each for factor in square.factors for each in _raised(factor, root.exponent))
    magnitude = Term(square.weight**root.exponent, factors)
    yield Sum((magnitude,))
    if (constant := sum(term.weight for term in root.base.terms if not term.factors)) > 0:
        floor = Term(constant**root.exponent)
        yield alone(Call("max", (Sum((magnitude,)), Sum((floor,)))))
        yield Sum((magnitude, Term(floor.weight / 2)))


def _raised(factor: Factor, exponent: float) -> list[Factor]:
    """A factor's power, for a factor that is not negative, though its base may be."""
    if isinstance(factor, Call):
        return [Power(alone(factor), exponent)]
    power = factor.exponent * exponent
    if factor.exponent % 2:
        return [replace(factor, exponent=power)]
    base = factor.base if isinstance(factor, Power) else alone(replace(factor, exponent=1.0))
    magnitude = Call("abs", (base,))
    return [magnitude if abs(power - 1) < _ALIKE else Power(alone(magnitude), power)]


def _swapped(term: Term, old: Factor, new: Sequence[Factor], scale: float = 1.0) -> Term:
    at = term.factors.index(old)
    return Term(term.weight * scale, (*term.factors[:at], *new, *term.factors[at + 1 :]))


def _each_term(rule: Rule) -> Callable[[Sum], Iterator[Sum]]:
    def over(total: Sum) -> Iterator[Sum]:
        for at, term in enumerate(total.terms):
            for terms in rule(term):
                yield Sum((*total.terms[:at], *terms, *total.terms[at + 1 :]))

    return over


def _anywhere(expression: Sum, rule: Callable[[Sum], Iterator[Sum]]) -> Iterator[Sum]:
    """The expression with the rule applied to one of its sums, at any depth."""

    def inside(term: Term) -> Iterator[tuple[Term, ...]]:
        for factor in term.factors:
            for at, total in enumerate(sums := sums_of(factor)):
                for changed in _anywhere(total, rule):
                    if isinstance(factor, Call):
                        new: Factor = Call(factor.operator, (*sums[:at], changed, *sums[at + 1 :]))
                    else:
                        new = Power(changed, factor.exponent)
                    yield (_swapped(term, factor, [new]),)

    yield from rule(expression)
    yield from _each_term(inside)(expression)
