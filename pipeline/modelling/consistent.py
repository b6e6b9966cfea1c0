"""For a table whose columns have units, an equation in which those units balance."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from caffeine.expression import Call, Factor, Input, Power, Sum, Term
from caffeine.model import Model, relative_error
from caffeine.products import consistent_equation
from pipeline.errors import UserError
from pipeline.modelling.misses import miss_scale, miss_text
from pipeline.modelling.task import Task
from pipeline.store.dataset import Output
from pipeline.tables.units import Unit, read_unit
from pipeline.text.formula import at_key
from pipeline.text.names import unit_in_name
from pipeline.text.wording import listing

_AS_GOOD = 1.25  # times the least miss, within which the simpler equation is taken
_USEFUL = 0.4  # the most that an equation may miss by, as a share of what a constant does
_DIGITS = 12  # that a change of units keeps
_ADVICE = "A constant with a unit may be missing; add it as a column."


class Balanced(NamedTuple):
    model: Model | None
    meaning: str  # a sentence; without a model, why not


def declared_units(task: Task) -> dict[str, Unit]:
    """Of each target and each input that is a number."""
    given = {item.name: item.unit for item in task.variables if not item.is_text}
    given |= {target.name: target.unit for target in task.targets}
    texts = {name: unit or unit_in_name(name) for name, unit in given.items()}
    if lacking := [name for name, text in texts.items() if not text]:
        raise UserError(
            f"--consistent-units needs the unit of {listing(lacking)}; "
            "give --unit COLUMN=UNIT, with 1 for a plain number"
        )
    units = {}
    for name, text in texts.items():
        with at_key(name):
            units[name] = read_unit(text)
    return units


def balanced_equation(task: Task, output: Output, effort: float = 1.0) -> Balanced:
    """Found in SI units, and given in those of the table."""
    units, rows = declared_units(task), task.rows_in(output.name, task.train)
    rows, goal = rows.take(rows.weights > 0), units[output.name]
    given = task.columns(rows)
    columns = {name: units[name].in_si(given[name]) for name in task.names if name in units}
    usable = [name for name, values in columns.items() if (values > 0).all() or (values < 0).all()]
    left_out = [name for name in task.names if name not in usable]
    aside = f" Left out, as text or as reaching zero: {listing(left_out)}." * bool(left_out)
    dimensions = {name: units[name].dimension for name in usable}
    y = goal.in_si(rows.y)
    front = consistent_equation(columns, dimensions, y, goal.dimension, goal.kind, effort)
    if not front:
        return Balanced(None, f"No product of the inputs has its unit. {_ADVICE}{aside}")
    models = [_in_table_units(model, task, units, goal) for model in front]
    scale = miss_scale(rows.y, output.unit)
    misses = [float(np.median(scale.misses(rows.y, model.predict(rows.X)))) for model in models]
    model, missed = next(
        m for m in zip(models, misses, strict=True) if m[1] <= _AS_GOOD * min(misses)
    )
    if not missed <= _USEFUL * np.median(scale.misses(rows.y, np.median(rows.y))):
        best = miss_text(missed, scale, output.unit)
        return Balanced(None, f"The best equation that balances misses by {best}. {_ADVICE}{aside}")
    error = relative_error(rows.y, model.predict(rows.X), float(np.ptp(rows.y)))
    model = replace(model, train_error=error, estimated_error=error)
    return Balanced(model, f"Its units balance.{aside}")


def _in_table_units(model: Model, task: Task, units: dict[str, Unit], goal: Unit) -> Model:
    inputs = [(task.names.index(name), units[name]) for name in model.inputs]
    terms = _converted(model.expression, inputs, 1 / goal.factor).terms
    offset = (Term(-goal.offset / goal.factor),) if goal.offset else ()
    bounds = tuple((item.low, item.high) for item in task.inputs)
    return replace(model, expression=Sum(terms + offset), inputs=tuple(task.names), bounds=bounds)


def _converted(total: Sum, inputs: Sequence[tuple[int, Unit]], times: float = 1.0) -> Sum:
    """The sum over inputs that are numbered and measured as in `inputs`, in place of SI."""
    terms = []
    for term in total.terms:
        parts = [_converted_factor(factor, inputs) for factor in term.factors]
        weight = math.prod((size for size, _ in parts), start=term.weight * times)
        terms.append(Term(float(f"{weight:.{_DIGITS}g}"), tuple(factor for _, factor in parts)))
    return Sum(tuple(terms))


def _converted_factor(factor: Factor, inputs: Sequence[tuple[int, Unit]]) -> tuple[float, Factor]:
    """A number, and the factor that it multiplies."""
    if isinstance(factor, Call):
        return 1.0, Call(factor.operator, tuple(_converted(a, inputs) for a in factor.arguments))
    if isinstance(factor, Power):
        size = abs(_converted(factor.base, inputs).terms[0].weight / factor.base.terms[0].weight)
        base = _converted(factor.base, inputs, 1 / size)
        return size**factor.exponent, Power(base, factor.exponent)
    index, unit = inputs[factor.index]
    size = unit.factor**factor.exponent
    if not unit.offset:
        return size, replace(factor, index=index)
    shifted = Sum((Term(1.0, (Input(index),)), Term(unit.offset / unit.factor)))
    return size, Power(shifted, factor.exponent)
