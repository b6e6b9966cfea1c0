"""A `Task` from a generated folder or a table."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from caffeine.expression import Sum
from pipeline.errors import UserError
from pipeline.modelling.beside import read_beside
from pipeline.modelling.columns import (
    Roles,
    choose_roles,
    describe_input,
    describe_output,
    given_units,
    numeric_columns,
)
from pipeline.modelling.formulas import (
    definitions,
    expression_of,
    kept_rows,
    values_of,
    with_definitions,
)
from pipeline.modelling.holdout import coarse_levels, hold_out
from pipeline.modelling.ranges import range_warnings
from pipeline.modelling.task import Part, Task
from pipeline.store.dataset import (
    DEVICE_FILES,
    EDGE_FILE,
    MARGIN_FILES,
    TEST_FILE,
    TRAIN_FILE,
    Dataset,
    read_dataset,
)
from pipeline.store.indicators import numeric_inputs
from pipeline.store.origin import Selection
from pipeline.tables.reader import as_table, read_table
from pipeline.tables.table import Column, Table
from pipeline.text.wording import count, listing
from sampling import Variable

FEWEST_TO_FIT = 2
MOST_CLUES = 100
LARGEST_VALUE = 1e150  # its square is still a float


def load_task(data: Any, selection: Selection | None = None, test: Any = None) -> Task:
    """`data` is a generated folder, a table's path or a DataFrame; `test` is a table or None."""
    selection = selection or Selection()
    path = Path(data).resolve() if isinstance(data, str | Path) else None
    if isinstance(test, str | Path):
        selection = selection.model_copy(update={"test": str(Path(test).resolve())})
    elif test is None and selection.test:
        test = Path(selection.test)
    files = files_digest(path, selection) if path else ""
    dataset = read_dataset(Path(data)) if path and path.is_dir() else None
    table = read_table(Path(data, TRAIN_FILE)) if dataset else as_table(data, selection.reading)

    roles, units = choose_roles(table, selection, dataset), given_units(table, selection, dataset)
    variables = [describe_input(column, units, dataset) for column in roles.inputs]
    others = sorted(table.columns.keys() - {item.name for item in variables})
    clues = [*definitions(selection.define), *others][:MOST_CLUES]
    reader = _PartReader(selection, roles, variables, clues, dataset, path or Path())
    notes = [*table.notes, *roles.notes]
    train = reader.part(table, notes, "train")
    nothing = train.take(np.zeros(len(train), bool))
    task = Task(
        name=dataset.name if dataset else path.name if path else "table",
        path=str(path or ""),
        selection=selection,
        variables=variables,
        targets=[describe_output(column, units, dataset) for column in roles.targets],
        train=train,
        test=nothing,
        edge=nothing,
        derived=_derived(roles, variables),
        offered=_offered(roles, variables),
        others=others,
        devices=list(dataset.devices) if dataset else [],
        files=files,
        notes=notes,
        dataset=dataset,
    )
    _add_unseen_rows(task, reader, data, test)
    _check_targets(task)
    return task


def files_digest(path: Path, selection: Selection) -> str:
    """Of the tables that a task is read from. While it holds, so do the rows."""
    files = [path / TRAIN_FILE, path / TEST_FILE] if path.is_dir() else [path]
    digest = hashlib.sha256()
    for name in filter(Path.is_file, [*files, Path(selection.test)]):
        with name.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


@dataclass
class _PartReader:
    """Takes the same columns from the training table and from any other."""

    selection: Selection
    roles: Roles
    variables: list[Variable]
    clues: list[str]  # the columns that may show why a row is bad
    dataset: Dataset | None
    folder: Path

    def part(self, table: Table, notes: list[str], name: str) -> Part:
        """The rows that have every input, and some weight. `name` is the folder's for the table."""
        filled, table = ~table.blank, with_definitions(table, definitions(self.selection.define))
        inputs = table.matching({column.name: column.unit for column in self.roles.inputs})
        targets = table.matching({column.name: column.unit for column in self.roles.targets})
        for column in (*inputs, *targets):
            if (np.abs(column.values) > LARGEST_VALUE).any():
                raise UserError(f"{column.name} has values beyond the limit of {LARGEST_VALUE:g}")
        columns = numeric_columns(self.variables, inputs)
        if not columns:
            raise UserError(f"{table.name} has no input that varies")
        Y = np.column_stack([column.values for column in targets])
        kept = kept_rows(self.selection.where, table)
        if dropped := int((filled & ~kept & ~np.isnan(Y).all(axis=1)).sum()):
            notes.append(f"--where left out {count(dropped, 'row')}")
        Y[~kept] = np.nan
        X = np.column_stack(list(columns.values()))
        part = Part(X, Y, self._weights(table), *self._devices_and_clues(table, notes, name))
        derived = {name: table.columns[name].values for name in self.roles.derived}
        return part.take(_complete(columns | derived, filled, notes) & (part.weights > 0))

    def _devices_and_clues(
        self, table: Table, notes: list[str], part: str
    ) -> tuple[np.ndarray, np.ndarray]:
        def beside(files: dict[str, str], names: list[str]) -> np.ndarray:
            return read_beside(self.folder / files.get(part, ""), names, len(table), notes)

        devices = [item.name for item in self.dataset.devices] if self.dataset else []
        margins = beside(MARGIN_FILES, self.dataset.margins if self.dataset else [])
        absent = Column("", np.full(len(table), np.nan))
        others = [table.columns.get(name, absent).values for name in self.clues]
        return beside(DEVICE_FILES, devices), np.column_stack([margins, *others])

    def _weights(self, table: Table) -> np.ndarray:
        if not self.selection.weight:
            return np.ones(len(table))
        weights = values_of(self.selection.weight, table)
        if (weights < 0).any() or not (weights > 0).any():
            raise UserError(f"--weight {self.selection.weight} must be 0 or more, and not always 0")
        return np.nan_to_num(weights)


def _complete(columns: dict[str, np.ndarray], filled: np.ndarray, notes: list[str]) -> np.ndarray:
    gaps = {name: np.isnan(values) & filled for name, values in columns.items()}
    lost = np.any(list(gaps.values()), axis=0)
    if lost.any():
        lacking = listing(name for name in gaps if gaps[name].any())
        if not (filled & ~lost).any():
            raise UserError(f"no row has a number for every input; see {lacking}")
        notes.append(
            f"left out {count(int(lost.sum()), 'row')} with no number for an input: {lacking}"
        )
    return filled & ~lost


def _derived(roles: Roles, variables: list[Variable]) -> dict[str, Sum]:
    names, derived = [item.name for item in numeric_inputs(variables)], dict[str, Sum]()
    for name, text in roles.derived.items():
        derived[name] = expression_of(text, [*names, *derived])
    return derived


def _offered(roles: Roles, variables: list[Variable]) -> list[str]:
    plain = numeric_inputs(item for item in variables if item.name in roles.offered)
    return [item.name for item in plain] + [name for name in roles.offered if name in roles.derived]


def _add_unseen_rows(task: Task, reader: _PartReader, data: Any, test: Any) -> None:
    """Test rows from the user's table, or the folder's, or else held out; and any edge rows."""
    dataset = task.dataset

    def unseen(table: Table, part: str, notes: list[str]) -> Part:
        rows = reader.part(table, notes, part)
        trained = {row.tobytes() for row in task.train.X}
        new = np.array([row.tobytes() not in trained for row in rows.X], bool)
        if repeats := int((~new).sum()):
            notes.append(f"left out {count(repeats, 'row')} whose inputs were trained on")
        return rows.take(new)

    sizes = {part: counted.rows for part, counted in dataset.counts.items()} if dataset else {}
    if sizes.get("edge"):
        task.edge = unseen(read_table(Path(data, EDGE_FILE)), "edge", [])
    if test is None and not sizes.get("test"):
        # Chosen rows are no fair test, and adding some must not move the others.
        drawn = max(len(task.train) - (dataset.added if dataset else 0), 1)
        held, note = hold_out(task.train.X[:drawn], task.names, task.selection.seed)
        held = np.pad(held, (0, len(task.train) - drawn))
        task.coarse = coarse_levels(task.train.X) if held.any() and not dataset else {}
        task.train, task.test = task.train.take(~held), task.train.take(held)
        task.notes.append(note)
        return
    own = test is None
    table = read_table(Path(data, TEST_FILE)) if own else as_table(test, task.selection.reading)
    notes = list(table.notes)
    task.test = unseen(table, "test" if own else "", notes)
    notes += range_warnings(task.inputs, task.columns(task.test))
    task.notes += [f"test rows: {note}" for note in notes]


def _check_targets(task: Task) -> None:
    """Count each target's gaps. A study's output that always failed does not stop the others."""
    total, usable, faults = len(task.train) + len(task.test), [], []
    gaps: dict[int, list[str]] = {}
    for target in task.targets:
        train, test = task.rows(target.name)
        usable.append(len(train.y) >= FEWEST_TO_FIT)
        if not usable[-1]:
            rows = count(len(train.y), "training row")
            faults.append(f"{target.name} has a number in {rows}, too few to model")
        elif missing := total - len(train.y) - len(test.y):
            gaps.setdefault(missing, []).append(target.name)
    if faults and not (task.dataset and any(usable)):
        raise UserError(faults[0])
    for missing, names in gaps.items():
        task.notes.append(f"{listing(names)}: left out {count(missing, 'row')} with no value")
    task.notes += faults
    parts = task.train, task.test, task.edge
    task.train, task.test, task.edge = (replace(part, Y=part.Y[:, usable]) for part in parts)
    task.targets = [target for target, ok in zip(task.targets, usable, strict=True) if ok]
