"""Saved equations on a table: a row out for each row in, and no number where none holds."""

import csv
import warnings
from collections.abc import Mapping
from typing import TextIO

import numpy as np

from caffeine import ExtrapolationWarning
from caffeine.model import Model
from pipeline.modelling.columns import numeric_columns
from pipeline.modelling.landmarks import far_rows
from pipeline.modelling.ranges import range_warnings
from pipeline.store.indicators import numeric_inputs
from pipeline.store.models import SavedModels, Target
from pipeline.tables.table import Table
from pipeline.text.cells import csv_text
from pipeline.text.names import find_name
from pipeline.text.wording import count, listing
from sampling import Variable

_BLOCK_ROWS = 2**14


def evaluate(model: Model, X: np.ndarray | Mapping[str, np.ndarray]) -> np.ndarray:
    """Predict without warnings, for callers that report on the ranges themselves."""
    with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
        return model.predict(X) if len(X) else np.empty(0)


def predict_table(
    saved: SavedModels, models: dict[str, Model], table: Table
) -> tuple[dict[str, np.ndarray], list[str]]:
    """A column for each model, NaN where it has no value, and the warnings to show."""
    used = saved.used_inputs(models)
    table.matching({item.name: item.unit for item in used})
    predictions, messages = {}, range_warnings(used, _columns(used, table))
    alike: dict[str, list[str]] = {}  # a message -> the outputs of which it is true
    for name, model in models.items():
        target = saved.target(name)
        predictions[name], remarks = _predict_target(target, model, table)
        for remark in remarks:
            alike.setdefault(remark, []).append(name)
    for remark, names in alike.items():
        messages.append(f"{listing(names)} {'is' if len(names) == 1 else 'are'} {remark}")
    return predictions, messages


def _columns(variables: list[Variable], table: Table) -> dict[str, np.ndarray]:
    return numeric_columns(variables, table.find([item.name for item in variables]))


def _predict_target(target: Target, model: Model, table: Table) -> tuple[np.ndarray, list[str]]:
    needed = target.needs(model)
    columns, remarks = _columns(needed, table), []
    predicted = _predict_columns(model, columns, len(table))
    failing = np.zeros(len(table), bool)
    if condition := target.condition_of(model):
        failing = ~condition.holds(columns) & ~np.isnan(list(columns.values())).any(axis=0)
        if failing.any():
            rows = count(int(failing.sum()), "row")
            remarks.append(f"left empty in {rows}: the equation holds only where {condition}")
    if missing := int((np.isnan(predicted) & ~failing).sum()):
        texts = "".join(
            f", {v.name} is none of {listing(map(str, v.values))}" for v in needed if v.is_text
        )
        remarks.append(
            f"left empty in {count(missing, 'row')}, "
            f"where an input is missing{texts} or the equation has no finite value"
        )
    predicted[failing] = np.nan
    if far := _far_rows(target, table, ~np.isnan(predicted)):
        rows = count(far, "row")
        remarks.append(
            f"uncertain in {rows} far from the data: no modelled row combines such inputs"
        )
    return predicted, remarks


def _far_rows(target: Target, table: Table, answered: np.ndarray) -> int:
    """An input that the equation lacks counts too: it may only have moved with one that it has."""
    found = {v.name: find_name(v.name, table.columns) for v in target.inputs if not v.is_text}
    columns = {
        name: table.columns[theirs].values[answered]
        for name, theirs in found.items()
        if theirs and name in target.landmarks
    }
    return far_rows(target.landmarks, numeric_inputs(target.inputs), columns)


def _predict_columns(model: Model, columns: dict[str, np.ndarray], rows: int) -> np.ndarray:
    """Works in blocks that stay in the processor's cache."""
    predicted = np.full(rows, np.nan)
    for start in range(0, rows, _BLOCK_ROWS):
        block = {name: columns[name][start : start + _BLOCK_ROWS] for name in model.used_inputs}
        values = evaluate(model, block) if block else evaluate(model, np.array(model.bounds).T)[0]
        predicted[start : start + _BLOCK_ROWS] = values
    for values in columns.values():
        predicted[np.isnan(values)] = np.nan
    return np.where(np.isfinite(predicted), predicted, np.nan)


def write_csv(columns: dict[str, np.ndarray], file: TextIO) -> None:
    """As `csv_text`, but for numbers alone, and a block at a time."""
    file.write(csv_text(list(columns), []))
    values, writer = np.column_stack(list(columns.values())), csv.writer(file, lineterminator="\n")
    for start in range(0, len(values), _BLOCK_ROWS):
        block = values[start : start + _BLOCK_ROWS]
        writer.writerows(np.where(np.isnan(block), np.array(None), block).tolist())
