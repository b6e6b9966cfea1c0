"""What is to be modelled: inputs, targets, training and test rows, from a folder or a table."""

import csv
import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pipeline.errors import UserError
from pipeline.modelling.prediction import range_warnings
from pipeline.modelling.ranges import input_from_values
from pipeline.store.dataset import (
    FAILURES_FILE,
    TEST_FILE,
    TRAIN_FILE,
    Dataset,
    Input,
    Output,
    read_dataset,
)
from pipeline.tables.options import ReadOptions
from pipeline.tables.reader import as_table, read_table
from pipeline.tables.table import Column, Table
from pipeline.text.wording import count, listing

TEST_SHARE = 0.25
FEWEST_TO_SPLIT = 12  # distinct rows
FEWEST_TO_FIT = 2
LARGEST_VALUE = 1e150  # its square is still a float
_INDEX_NAME = re.compile(
    r"|#|unnamed: \d+|(index|idx|id|no|nr|num|number|row|run|point|sample|case|trial|iter\w*)"
    r"([ _]?(#|id|no|nr|number|index))?\.?",
    re.IGNORECASE,
)


class Rows(NamedTuple):
    X: np.ndarray
    y: np.ndarray


class Failure(NamedTuple):
    output: str  # empty if the whole sample failed
    kind: str
    samples: int
    example: str


@dataclass
class Problem:
    name: str
    path: str  # absolute; empty for a table in memory
    inputs: list[Input]
    targets: list[Output]
    train: np.ndarray  # a column for each input, then each target; NaN where a target failed
    test: np.ndarray
    notes: list[str] = field(default_factory=list)  # what was left out, and why
    dataset: Dataset | None = None
    failures: list[Failure] = field(default_factory=list)

    def rows(self, target: str) -> tuple[Rows, Rows]:
        """The training and the test rows in which this target has a value."""
        inputs = len(self.inputs)
        column = inputs + [item.name for item in self.targets].index(target)
        train, test = (rows[~np.isnan(rows[:, column])] for rows in (self.train, self.test))
        return Rows(train[:, :inputs], train[:, column]), Rows(test[:, :inputs], test[:, column])

    def summary(self) -> str:
        return (
            f"{self.name}: {len(self.train):,} training and {len(self.test):,} test rows; "
            f"inputs {listing((item.name for item in self.inputs), 30)}"
        )

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.train.tobytes() + self.test.tobytes()).hexdigest()


def load_problem(
    data: Any,
    targets: Sequence[str] = (),
    inputs: Sequence[str] = (),
    ignore: Sequence[str] = (),
    test: Any = None,
    seed: int = 0,
    reading: ReadOptions | None = None,
) -> Problem:
    """`data` is a generated folder, a table's path or a DataFrame; `test` is a table or None."""
    path = Path(data).resolve() if isinstance(data, str | Path) else None
    dataset = read_dataset(Path(data)) if path and path.is_dir() else None
    if dataset:
        table = read_table(Path(data, TRAIN_FILE))
        if test is None and any(dataset.batches.get("test", [])):
            test = Path(data, TEST_FILE)
        targets = targets or [output.name for output in dataset.outputs]
        inputs = inputs or _designables(dataset, table, [*targets, *ignore])
    else:
        table = as_table(data, reading)
    notes = list(table.notes)
    input_columns, target_columns = _choose_columns(table, targets, inputs, ignore, notes)
    columns, width = input_columns + target_columns, len(input_columns)
    rows = _complete_rows(columns, width, notes)
    described = [
        _describe(c, values, dataset) for c, values in zip(input_columns, rows.T, strict=False)
    ]
    if test is None:
        train_rows, test_rows = _hold_out(rows, width, seed, notes)
    else:
        train_rows, test_rows = rows, _test_rows(as_table(test, reading), columns, width, notes)
        notes += [f"test rows: {text}" for text in range_warnings(described, test_rows.T[:width])]
    units = {output.name: output.unit for output in dataset.outputs} if dataset else {}
    outputs = [Output(name=c.name, unit=units.get(c.name, c.unit)) for c in target_columns]
    name = dataset.name if dataset else path.name if path else "table"
    problem = Problem(name, str(path or ""), described, outputs, train_rows, test_rows, notes)
    if dataset:
        problem.dataset, problem.failures = dataset, _read_failures(Path(data, FAILURES_FILE))
    _check_targets(problem, may_skip=dataset is not None)
    return problem


def _designables(dataset: Dataset, table: Table, excluded: list[str]) -> list[str]:
    names = {column.name for column in table.find(excluded)}
    return [item.name for item in dataset.inputs if item.name not in names]


def _choose_columns(
    table: Table,
    targets: Sequence[str],
    inputs: Sequence[str],
    ignore: Sequence[str],
    notes: list[str],
) -> tuple[list[Column], list[Column]]:
    if not targets:
        raise UserError(
            f"say which column to model with --target; {table.name} has "
            f"{listing(table.columns, 30)}"
        )
    target_columns = table.find(list(dict.fromkeys(targets)), without_units=True)
    taken = {column.name for column in target_columns}
    ignored = set(table.names(list(dict.fromkeys(ignore)), without_units=True))
    if inputs:
        input_columns = table.find(list(dict.fromkeys(inputs)), without_units=True)
        if both := taken & {column.name for column in input_columns}:
            raise UserError(f"{listing(sorted(both))} cannot be both an input and a target")
    else:
        others = [c for c in table.columns.values() if c.name not in taken | ignored]
        reasons = {column.name: _reason_to_leave_out(column) for column in others}
        notes += [f"left out the column {name!r}: {why}" for name, why in reasons.items() if why]
        input_columns = [table.checked(column) for column in others if not reasons[column.name]]
    input_columns = [column for column in input_columns if column.name not in ignored]
    if not input_columns:
        raise UserError("; ".join([f"{table.name} has no column to use as an input", *notes[:8]]))
    return input_columns, target_columns


def _reason_to_leave_out(column: Column) -> str:
    values = column.values[~np.isnan(column.values)]
    if 2 * (len(values) + column.unclear) <= len(column.values):
        return "it is mostly text or empty"
    if _numbers_rows(column.name, values):
        return "it numbers the rows (--input keeps it)"
    return "" if column.name else "it has no name"


def _numbers_rows(name: str, values: np.ndarray) -> bool:
    """Distinct whole numbers under a name such as `Run`. An `id` with gaps may be a current."""
    if not _INDEX_NAME.fullmatch(name) or (values != values.round()).any():
        return False
    gapless = np.ptp(values) == len(values) - 1
    return len(np.unique(values)) == len(values) and (name.lower() != "id" or bool(gapless))


def _complete_rows(columns: list[Column], inputs: int, notes: list[str]) -> np.ndarray:
    """The rows that have every input."""
    rows = np.column_stack([column.values for column in columns])
    for column in columns:
        if (np.abs(column.values) > LARGEST_VALUE).any():
            raise UserError(f"{column.name} has values beyond the limit of {LARGEST_VALUE:g}")
    gaps = np.isnan(rows[:, :inputs])
    if gaps.any():
        lacking = listing(columns[index].name for index in np.flatnonzero(gaps.any(axis=0)))
        if gaps.any(axis=1).all():
            raise UserError(f"no row has a number for every input; see {lacking}")
        lost = count(int(gaps.any(axis=1).sum()), "row")
        notes.append(f"left out {lost} with no number for an input: {lacking}")
    return rows[~gaps.any(axis=1)]


def _describe(column: Column, values: np.ndarray, dataset: Dataset | None) -> Input:
    """The study's range, widened to any rows added beyond it; for a table, the values' range."""
    seen = input_from_values(column.name, column.unit, values)
    for item in dataset.inputs if dataset else []:
        if item.name == column.name:
            wider = {"low": min(item.low, seen.low), "high": max(item.high, seen.high)}
            return item.model_copy(update=wider)
    return seen


def _hold_out(
    rows: np.ndarray, inputs: int, seed: int, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Split at random, keeping repeats of one design on one side, so that test rows are unseen."""
    _, design = np.unique(rows[:, :inputs], axis=0, return_inverse=True)
    designs = design.max() + 1
    if designs < FEWEST_TO_SPLIT:
        notes.append(f"held out no test rows: that needs {FEWEST_TO_SPLIT} distinct rows")
        return rows, rows[:0]
    held = np.random.default_rng(seed).permutation(designs)[design] < round(TEST_SHARE * designs)
    notes.append(f"held out {held.sum():,} of {count(len(rows), 'row')} at random for testing")
    return rows[~held], rows[held]


def _test_rows(table: Table, columns: list[Column], inputs: int, notes: list[str]) -> np.ndarray:
    test_notes = list(table.notes)
    matched = table.matching({column.name: column.unit for column in columns})
    rows = _complete_rows(matched, inputs, test_notes)
    trained = {row.tobytes() for row in np.column_stack([c.values for c in columns[:inputs]])}
    unseen = np.array([row.tobytes() not in trained for row in rows[:, :inputs]])
    if repeats := int((~unseen).sum()):
        test_notes.append(f"left out {count(repeats, 'row')} whose inputs were trained on")
    notes += [f"test rows: {note}" for note in test_notes]
    return rows[unseen]


def _check_targets(problem: Problem, may_skip: bool) -> None:
    """Count each target's gaps. A study's output that always failed does not stop the others."""
    total, usable = len(problem.train) + len(problem.test), []
    faults = []
    for target in problem.targets:
        train, test = problem.rows(target.name)
        usable.append(len(train.y) >= FEWEST_TO_FIT)
        if not usable[-1]:
            rows = count(len(train.y), "training row")
            faults.append(f"{target.name} has a number in {rows}, too few to model")
        elif missing := total - len(train.y) - len(test.y):
            problem.notes.append(f"{target.name}: left out {count(missing, 'row')} with no value")
    if faults and not (may_skip and any(usable)):
        raise UserError(faults[0])
    problem.notes += faults
    kept = [True] * len(problem.inputs) + usable
    problem.train, problem.test = problem.train[:, kept], problem.test[:, kept]
    problem.targets = [target for target, ok in zip(problem.targets, usable, strict=True) if ok]


def _read_failures(path: Path) -> list[Failure]:
    if not path.is_file():
        return []
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = [(r["output"], r["kind"], r["reason"]) for r in csv.DictReader(file, restval="")]
    except (KeyError, ValueError, csv.Error) as error:
        raise UserError(f"{path} is damaged; the same `generate` command rewrites it") from error
    examples = {(output, kind): reason for output, kind, reason in reversed(rows)}
    counts = Counter((output, kind) for output, kind, _ in rows)
    return [Failure(*key, samples, examples[key]) for key, samples in counts.most_common()]
