"""Which of a table's columns are inputs and which are targets, and what each one is."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pipeline.errors import UserError
from pipeline.modelling.formulas import assignment, columns_in, definitions, with_definitions
from pipeline.modelling.ranges import input_from_values
from pipeline.store.dataset import Dataset, Output
from pipeline.store.indicators import indicators
from pipeline.store.origin import Selection
from pipeline.tables.roles import choose_inputs
from pipeline.tables.table import Column, Table
from pipeline.text.names import find_name
from pipeline.text.wording import listing
from sampling import Variable

MAX_LEVELS = 100


class Roles(NamedTuple):
    inputs: list[Column]  # what a user must give to predict
    targets: list[Column]
    derived: dict[str, str]  # the definitions that are formulas of the inputs
    offered: list[str]  # the inputs and definitions that an equation may show
    notes: list[str]


def choose_roles(table: Table, selection: Selection, dataset: Dataset | None) -> Roles:
    defined = definitions(selection.define)
    whole = with_definitions(table, defined)
    roots = _roots(defined, whole)
    ignored = set(_names(whole, selection.ignore))
    targets = _names(whole, selection.targets) or [
        name for name in _usual_targets(table, dataset, roots) if name not in ignored
    ]
    if not targets:
        columns = listing(whole.columns, 30)
        raise UserError(f"say which column to model with --target; {table.name} has {columns}")
    offered, notes = _names(whole, selection.inputs), list[str]()
    if not offered:
        if dataset:
            offered = [item.name for item in dataset.inputs if item.name not in targets]
        else:
            apart = ignored | {find_name(selection.weight or "=", table.columns) or "="}
            chosen, notes = choose_inputs(whole, whole.find(targets), apart | defined.keys())
            offered = [column.name for column in chosen]
        offered += [n for n in defined if n not in targets and roots[n].issubset(offered)]
    offered = [name for name in offered if name not in ignored]
    needed = {root for name in offered for root in roots.get(name, [name])}
    if both := set(targets) & {*needed, *offered}:
        raise UserError(f"{listing(sorted(both))} cannot be both an input and a target")
    if not needed:
        raise UserError("; ".join([f"{table.name} has no column to use as an input", *notes[:8]]))
    inputs = [name for name in dict.fromkeys([*offered, *table.columns]) if name in needed]
    used = _with_parts([name for name in offered if name in defined], defined, whole)
    derived = {name: text for name, text in defined.items() if name in used}
    return Roles(whole.find(inputs), whole.find(targets), derived, offered, notes)


def _names(table: Table, wanted: Sequence[str]) -> list[str]:
    return table.names(list(dict.fromkeys(wanted)), without_units=True)


def _with_parts(names: Iterable[str], defined: dict[str, str], table: Table) -> set[str]:
    """These names, and all that their definitions use in turn."""
    found = set(names)
    for name in reversed(defined):
        if name in found:
            found.update(columns_in(defined[name], table))
    return found


def _roots(defined: dict[str, str], table: Table) -> dict[str, set[str]]:
    """For each definition, the table's own columns from which it follows."""
    return {name: _with_parts([name], defined, table) - defined.keys() for name in defined}


def _usual_targets(table: Table, dataset: Dataset | None, roots: dict[str, set[str]]) -> list[str]:
    outputs = [output.name for output in dataset.outputs] if dataset else list(table.outputs)
    return outputs + [name for name in roots if not roots[name].isdisjoint(outputs)]


def given_units(table: Table, selection: Selection, dataset: Dataset | None) -> dict[str, str]:
    """The study's units, and over them the user's."""
    described: list[Variable | Output] = [*dataset.inputs, *dataset.outputs] if dataset else []
    units = {item.name: item.unit for item in described}
    names = [*table.columns, *definitions(selection.define)]
    for name, unit in map(assignment, selection.units):
        if (found := find_name(name, names, without_units=True)) is None:
            raise UserError(f"write --unit as COLUMN=UNIT; the columns are {listing(names, 30)}")
        units[found] = unit
    return units


def describe_input(column: Column, units: dict[str, str], dataset: Dataset | None) -> Variable:
    """The study's range, widened to any rows added beyond it; for a table, the values' range."""
    studied = next((v for v in dataset.inputs if v.name == column.name), None) if dataset else None
    if studied and studied.is_text:
        return studied
    if column.levels:
        if len(column.levels) > MAX_LEVELS:
            raise UserError(f"{column.name} has more than the limit of {MAX_LEVELS} texts")
        return Variable.listed(column.name, column.levels)
    values = column.values[~np.isnan(column.values)]
    if not len(values):
        raise UserError(f"no row has a number for every input; see {column.name}")
    seen = input_from_values(column.name, units.get(column.name, column.unit), values)
    if studied is None:
        return seen
    low, high = min(studied.low, seen.low), max(studied.high, seen.high)
    return replace(studied, low=low, high=high, unit=seen.unit)


def describe_output(column: Column, units: dict[str, str], dataset: Dataset | None) -> Output:
    if column.levels:
        raise UserError(f"{column.name} holds text, and a target needs numbers")
    formulas = {output.name: output.formula for output in dataset.outputs} if dataset else {}
    unit, formula = units.get(column.name, column.unit), formulas.get(column.name, "")
    return Output(name=column.name, unit=unit, formula=formula)


def numeric_columns(
    variables: Sequence[Variable], columns: Sequence[Column]
) -> dict[str, np.ndarray]:
    """A column for each of `numeric_inputs(variables)`; NaN where a text is none of its values."""
    found = {}
    for variable, column in zip(variables, columns, strict=True):
        if not variable.is_text:
            found[variable.name] = column.values
            continue
        codes = column.codes([str(value) for value in variable.values])
        for name, (_, index) in indicators([variable]).items():
            found[name] = np.where(np.isnan(codes), np.nan, codes == index)
    return found
