"""Forms as models, and the search for equations whose units balance, from named columns."""

import math
from collections.abc import Mapping

import numpy as np

from caffeine.expression import evaluate
from caffeine.model import Model, relative_error
from caffeine.products.fitting import Fit, Rows, merit, plainest
from caffeine.products.form import Form, columns_in, renumbered
from caffeine.products.goal import Column, Goal, Notation
from caffeine.products.library import Dimension, Library
from caffeine.products.search import EXACT, Search

ROUNDS = 60
MOST_ROWS = 400
FRONT_PRICE = 0.01  # what a unit of cost must buy in log miss, to stay on a front


def model_of(form: Form, goal: Goal, columns: Mapping[str, np.ndarray], y: np.ndarray) -> Model:
    """Over those of `columns` that the form uses, which it numbers in their order."""
    used = columns_in(form.terms)
    names = [list(columns)[column] for column in used]
    table = np.array([columns[name] for name in names]).reshape(len(used), len(y))
    own = [Column(i, bool(np.median(values) < 0)) for i, values in enumerate(table)]
    expression = goal.expression(renumbered(form, {old: i for i, old in enumerate(used)}), own)
    with np.errstate(all="ignore"):
        error = relative_error(y, evaluate(expression, table), float(np.ptp(y)))
    bounds = tuple((float(values.min()), float(values.max())) for values in table)
    return Model(expression, tuple(names), bounds, float(len(used)), error, error)


def consistent_equation(
    columns: Mapping[str, np.ndarray],
    dimensions: Mapping[str, Dimension],
    y: np.ndarray,
    dimension: Dimension,
    scale: Notation = "plain",
    effort: float = 1.0,
) -> list[Model]:
    """A front, simplest first; empty if the units cannot balance.

    A dimension is the exponent of each base unit. Columns that reach or cross 0 are left out.
    """
    kept = {name: v for name, v in columns.items() if (v > 0).all() or (v < 0).all()}
    if not kept:
        return []
    goal = Goal.of(y, dimension, scale)
    library, target = Library([dimensions[name] for name in kept]), goal.target(y)
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(target)))[:MOST_ROWS]
    rows = Rows(np.log(np.abs(list(kept.values())))[:, chosen], target[chosen])
    rows = in_own_units(rows, library, goal)
    with np.errstate(all="ignore"):
        search = Search(library, rows, goal.link, dimension)
        search.run(math.ceil(ROUNDS * effort))
        fits = _front(
            [plainest(fit.form, rows, library, EXACT) for fit in _front(search.contenders(1))]
        )
    return [model_of(fit.form, goal, kept, y) for fit in fits]


def in_own_units(rows: Rows, library: Library, goal: Goal) -> Rows:
    """A sum's rows in units that make its size about 1. A form that balances is the same in any."""
    dimension = np.array(goal.dimension, float)
    if goal.link != "sum" or not dimension.any():
        return rows
    size = float(np.abs(rows.target).mean()) or 1.0
    shifts = library.dimensions @ dimension / (dimension @ dimension) * math.log(size)
    return Rows(rows.logs - shifts[:, None], rows.target / size)


def _front(fits: list[Fit]) -> list[Fit]:
    front: list[Fit] = []
    for fit in sorted(fits, key=lambda fit: (fit.cost, fit.miss)):
        if not front or merit(fit, FRONT_PRICE, EXACT) < merit(front[-1], FRONT_PRICE, EXACT):
            front.append(fit)
    return front
