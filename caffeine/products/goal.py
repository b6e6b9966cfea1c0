"""An output as the search sees it, and a form of it as an equation in the output's own terms."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from caffeine.expression import Call, Factor, Input, Power, Sum, Term
from caffeine.products.form import Form, Link, Product
from caffeine.products.library import Dimension

Notation = Literal["plain", "dB", "degrees", "radians"]
PER_NEPER, PER_RADIAN = 20 / math.log(10), 180 / math.pi
ONE_SIGN = 0.95  # the share of rows from which the others count as dead


class Goal(NamedTuple):
    """y = factor * f, where f is the form's term, its level in dB, or its sum."""

    link: Link
    dimension: Dimension
    factor: float = 1.0
    decibels: bool = False

    @classmethod
    def of(cls, y: np.ndarray, dimension: Dimension, notation: Notation = "plain") -> "Goal":
        if notation == "dB":
            return cls("log", dimension, decibels=True)
        if notation != "plain":
            return cls("atan", dimension, PER_RADIAN if notation == "degrees" else 1.0)
        sign = math.copysign(1, np.median(y))
        return (
            cls("log", dimension, sign)
            if np.mean(sign * y > 0) >= ONE_SIGN
            else cls("sum", dimension)
        )

    def target(self, y: np.ndarray) -> np.ndarray:
        """What the form's value should be. NaN where no form can reach y."""
        values = y / self.factor
        if self.decibels:
            return values / PER_NEPER
        return np.log(np.where(values > 0, values, np.nan)) if self.link == "log" else values

    def output(self, value: np.ndarray) -> np.ndarray:
        """The inverse of `target`."""
        if self.decibels:
            return self.factor * PER_NEPER * value
        return self.factor * (np.exp(value) if self.link == "log" else value)

    def expression(self, form: Form, columns: Sequence["Column"]) -> Sum:
        terms = [to_term(term, columns) for term in form.terms]
        match terms:
            case [Term(1, (Power(inner, 1),))] if self.link == "log":
                terms = list(inner.terms)
        if self.decibels:
            return Sum((Term(20 * self.factor, (Call("log10", (Sum(tuple(terms)),)),)),))
        if self.link == "atan":
            terms = [_angle(term) for term in terms]
        terms.sort(key=lambda term: term.weight * self.factor < 0)
        offset = [Term(float(f"{form.offset * self.factor:.12g}"))] if form.offset else []
        return Sum((*offset, *(Term(t.weight * self.factor, t.factors) for t in terms)))


class Column(NamedTuple):
    """How a row of logarithms is read from input number `place`: as log|x|, or as x itself."""

    place: int
    negated: bool = False
    linear: bool = False

    def logs(self, values: np.ndarray) -> np.ndarray:
        return values if self.linear else np.log(np.abs(values))


def to_term(product: Product, columns: Sequence[Column]) -> Term:
    powers = [(columns[column], float(power)) for column, power in product.powers]
    factors: list[Factor] = [Input(c.place, e, c.negated) for c, e in powers if not c.linear]
    if rates := [Term(e, (Input(c.place),)) for c, e in powers if c.linear]:
        factors.append(Call("exp", (Sum(tuple(rates)),)))
    for terms, exponent in product.brackets:
        factors.append(Power(Sum(tuple(to_term(t, columns) for t in terms)), float(exponent)))
    return Term(float(product.weight), tuple(factors))


def _angle(term: Term) -> Term:
    ratio = Sum((Term(abs(term.weight), term.factors),))
    return Term(math.copysign(1, term.weight), (Call("atan", (ratio,)),))
