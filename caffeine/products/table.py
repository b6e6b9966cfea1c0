"""Columns as centred logarithms, which laws are fitted to, and a cascade of laws as a `Chain`."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from caffeine.expression import Sum
from caffeine.products.fitting import digits_for, to_digits
from caffeine.products.form import Form, Product, mapped, rescaled, times
from caffeine.products.goal import Column, Goal

USUAL_SPREAD = 0.4  # of a size's logarithm. A narrower column is stretched, within limits.
MOST_STRETCH = 4.0


class Table(NamedTuple):
    """A row of the table is (the column's logarithm - centre) / scale."""

    columns: list[Column]
    centres: np.ndarray
    scales: np.ndarray

    @classmethod
    def of(
        cls, inputs: np.ndarray, bounds: Sequence[tuple[float, float]], steps: np.ndarray
    ) -> "Table":
        """`inputs` has a row for each of `bounds`, and `steps` one of logarithms for each step."""
        columns = [Column(i, high < 0, low <= 0 <= high) for i, (low, high) in enumerate(bounds)]
        logs = np.array([column.logs(inputs[column.place]) for column in columns])
        spreads = logs.std(axis=1) / USUAL_SPREAD
        linear = [column.linear for column in columns]
        scales = np.where(
            linear, np.where(spreads > 0, spreads, 1), np.clip(spreads, 1 / MOST_STRETCH, 1)
        )
        columns += [Column(len(bounds) + step) for step in range(len(steps))]
        centres = np.median(np.vstack([logs, steps]), axis=1)
        return cls(columns, centres, np.concatenate([scales, np.ones(len(steps))]))

    def logs(self, inputs: np.ndarray, steps: np.ndarray) -> np.ndarray:
        logs = [column.logs(values) for column, values in zip(self.columns, inputs, strict=False)]
        return (np.vstack([logs, steps]) - self.centres[:, None]) / self.scales[:, None]

    def centred(self, form: Form) -> Form:
        """The same function, of the table's rows instead of the columns' logarithms."""
        return rescaled(form, self.scales, self.centres)

    def expression(self, form: Form, goal: Goal, size: float, level: float = 0.0) -> Sum:
        """`form` plus `level`, over the columns themselves, rounded for a miss of `size`."""
        digits = digits_for(size / 8)

        def short(column: int, exponent: float) -> float:
            if self.columns[column].linear:
                return to_digits(exponent, digits)
            return round(exponent, digits - 1)

        def with_short_exponents(term: Product) -> Product:
            brackets = (b._replace(exponent=round(b.exponent, digits)) for b in term.brackets)
            bare = term._replace(powers=(), brackets=tuple(b for b in brackets if b.exponent))
            return times(bare, ((column, short(column, e)) for column, e in term.powers))

        # Exponents are rounded while the columns are centred, where that changes the value least.
        unscaled = rescaled(form, 1 / self.scales, 0 * self.centres)
        plain = rescaled(mapped(unscaled, with_short_exponents), self.scales**0, -self.centres)
        terms = tuple(term._replace(weight=term.weight * math.exp(level)) for term in plain.terms)
        offset = to_digits(plain.offset * goal.factor, digits + 1) / goal.factor
        rounded = mapped(
            Form(form.link, terms, offset),
            lambda t: t._replace(weight=to_digits(t.weight, digits + 1)),
        )
        return goal.expression(rounded, self.columns)
