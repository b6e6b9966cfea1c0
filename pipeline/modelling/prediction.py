"""Models evaluated on tables, with a word on each input that leaves its range."""

import warnings
from collections.abc import Iterable, Sequence
from typing import TextIO

import numpy as np
from pydantic_core import to_json

from caffeine import ExtrapolationWarning
from caffeine.model import Model
from pipeline.store.dataset import Input
from pipeline.store.models import SavedModels
from pipeline.tables.table import Table
from pipeline.text.cells import csv_text
from pipeline.text.wording import count

_BLOCK_ROWS = 2**14


def evaluate(model: Model, X: np.ndarray | dict[str, np.ndarray]) -> np.ndarray:
    """Predict without warnings, for callers that report on the ranges themselves."""
    with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
        return model.predict(X) if len(X) else np.empty(0)


def predict_table(
    saved: SavedModels, models: dict[str, Model], table: Table
) -> tuple[dict[str, np.ndarray], list[str]]:
    """A column for each model, NaN where it has no value, and the warnings to show."""
    used = saved.used_inputs(models)
    found = table.matching({item.name: item.unit for item in used})
    columns = {item.name: column.values for item, column in zip(used, found, strict=True)}
    messages = range_warnings(used, list(columns.values()))
    predictions = {}
    for name, model in models.items():
        predictions[name] = _predict_columns(model, columns, len(table))
        if missing := int(np.isnan(predictions[name]).sum()):
            messages.append(
                f"{name} is left empty in {count(missing, 'row')}, "
                "where an input is missing or the equation has no finite value"
            )
    return predictions, messages


def range_warnings(inputs: Sequence[Input], columns: Iterable[np.ndarray]) -> list[str]:
    messages = []
    for item, values in zip(inputs, columns, strict=True):
        slack = 1e-9 * max(abs(item.low), abs(item.high))
        if outside := np.count_nonzero((values < item.low - slack) | (values > item.high + slack)):
            messages.append(
                f"{item.name} is outside the modelled range, {item.low:.6g} to {item.high:.6g}, "
                f"in {count(int(outside), 'row')}; the equations extrapolate there"
            )
    return messages


def _predict_columns(model: Model, columns: dict[str, np.ndarray], rows: int) -> np.ndarray:
    """Works in blocks that stay in the processor's cache."""
    predicted = np.full(rows, np.nan)
    for start in range(0, rows, _BLOCK_ROWS):
        block = {name: columns[name][start : start + _BLOCK_ROWS] for name in model.used_inputs}
        values = evaluate(model, block) if block else evaluate(model, np.array(model.bounds).T)[0]
        predicted[start : start + _BLOCK_ROWS] = values
    for name in model.used_inputs:
        predicted[np.isnan(columns[name])] = np.nan
    return np.where(np.isfinite(predicted), predicted, np.nan)


def write_csv(columns: dict[str, np.ndarray], file: TextIO) -> None:
    """As `csv_text`, but through a JSON writer, which prints exact floats ten times sooner."""
    file.write(csv_text(list(columns), []))
    values = np.column_stack(list(columns.values()))
    empty = '""' if len(columns) == 1 else ""  # readers skip a blank line
    for start in range(0, len(values), _BLOCK_ROWS):
        text = to_json(values[start : start + _BLOCK_ROWS].tolist(), inf_nan_mode="null").decode()
        file.write(text[2:-2].replace("],[", "\n").replace("null", empty) + "\n")
