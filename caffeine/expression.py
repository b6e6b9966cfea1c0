"""The canonical form: a sum of weighted products of powers of inputs and operators on sums."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from caffeine.operators import OPERATORS

MAX_NESTING = 40
MAX_PARTS = 16


@dataclass(frozen=True)
class Input:
    """Input number `index` to the `exponent`; `negated` takes the power of minus the input."""

    index: int
    exponent: float = 1.0
    negated: bool = False


@dataclass(frozen=True)
class Power:
    base: Sum
    exponent: float


@dataclass(frozen=True)
class Call:
    operator: str
    arguments: tuple[Sum, ...]


Factor = Input | Power | Call


@dataclass(frozen=True)
class Term:
    """A weight times its factors. With no factors, it is the offset of its sum."""

    weight: float
    factors: tuple[Factor, ...] = ()


@dataclass(frozen=True)
class Sum:
    terms: tuple[Term, ...]


def evaluate(node: Sum | Factor, columns: Mapping[int, np.ndarray] | np.ndarray) -> Any:
    """The value on the inputs' columns: an array, or a scalar for a constant."""
    match node:
        case Sum(terms):
            products = (
                math.prod((evaluate(f, columns) for f in term.factors), start=term.weight)
                for term in terms
            )
            return sum(products, np.float64(0))
        case Input(index, exponent, negated):
            return (-columns[index] if negated else columns[index]) ** exponent
        case Power(base, exponent):
            return evaluate(base, columns) ** exponent
        case Call(operator, arguments):
            return OPERATORS[operator].numeric(*(evaluate(a, columns) for a in arguments))


def sums_of(factor: Factor) -> tuple[Sum, ...]:
    """Its arguments, or its base."""
    if isinstance(factor, Call):
        return factor.arguments
    return (factor.base,) if isinstance(factor, Power) else ()


def terms_in(expression: Sum) -> Iterator[Term]:
    """Every term, at any depth."""
    for term in expression.terms:
        yield term
        for factor in term.factors:
            for inner in sums_of(factor):
                yield from terms_in(inner)


def factors_in(expression: Sum) -> Iterator[Factor]:
    return (factor for term in terms_in(expression) for factor in term.factors)


def alone(factor: Factor) -> Sum:
    return Sum((Term(1.0, (factor,)),))


def inputs_in(expression: Sum) -> list[int]:
    return sorted({f.index for f in factors_in(expression) if isinstance(f, Input)})


def multiplied_out(expression: Sum) -> Sum:
    """The same sum without its outermost brackets and squares. Like terms are not merged."""
    terms: list[Term] = []
    for term in expression.terms:
        parts = [Term(term.weight)]
        for factor in term.factors:
            if isinstance(factor, Power) and factor.exponent in (1, 2):
                sums = [factor.base] * int(factor.exponent)
            else:
                sums = [alone(factor)]
            for total in sums:
                pairs = itertools.product(parts, total.terms)
                parts = [Term(a.weight * b.weight, a.factors + b.factors) for a, b in pairs]
                if len(parts) > MAX_PARTS:
                    return expression
        terms += parts
    return Sum(tuple(terms))


def to_data(node: Sum | Factor) -> Any:
    """Lists, dicts and numbers, fit for JSON."""
    match node:
        case Sum(terms):
            return [{"weight": t.weight, "factors": [*map(to_data, t.factors)]} for t in terms]
        case Input(index, exponent, negated):
            return {"input": index, "exponent": exponent, "negated": negated}
        case Power(base, exponent):
            return {"base": to_data(base), "exponent": exponent}
        case Call(operator, arguments):
            return {"operator": operator, "arguments": [*map(to_data, arguments)]}


def from_data(data: Any, inputs: int, depth: int = 0) -> Sum:
    """The inverse of `to_data`, for a model of that many inputs. Raises ValueError."""
    if depth > MAX_NESTING:
        raise ValueError(f"an equation nests deeper than {MAX_NESTING} operators")
    if not isinstance(data, list):
        raise ValueError(f"expected a list of terms, not {data!r:.60}")
    return Sum(tuple(_term(term, inputs, depth) for term in data))


def finite_number(value: Any) -> float:
    if type(value) not in (int, float) or not abs(value) <= 1e308:
        raise ValueError(f"expected a finite number, not {value!r:.60}")
    return float(value)


def _term(data: Any, inputs: int, depth: int) -> Term:
    match data:
        case {"weight": weight, "factors": list(factors)}:
            return Term(finite_number(weight), tuple(_factor(f, inputs, depth) for f in factors))
    raise ValueError(f"expected a term, not {data!r:.60}")


def _factor(data: Any, inputs: int, depth: int) -> Factor:
    match data:
        case {"input": int(index), "exponent": power, "negated": bool(negated)} if (
            0 <= index < inputs
        ):
            return Input(index, finite_number(power), negated)
        case {"base": base, "exponent": power}:
            return Power(from_data(base, inputs, depth + 1), finite_number(power))
        case {"operator": str(name), "arguments": list(arguments)} if (
            name in OPERATORS and len(arguments) == OPERATORS[name].arity
        ):
            return Call(name, tuple(from_data(a, inputs, depth + 1) for a in arguments))
    raise ValueError(f"expected an input, a power or a known operator, not {data!r:.60}")
