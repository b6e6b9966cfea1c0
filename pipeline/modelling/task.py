"""What is to be modelled: inputs, targets, and their training, test and edge rows."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from caffeine.expression import Sum
from pipeline.store.dataset import Dataset, Output
from pipeline.store.indicators import numeric_inputs
from pipeline.store.origin import Selection
from pipeline.study.quantities import Quantity
from pipeline.text.wording import count, listing
from sampling import Variable


class Rows(NamedTuple):
    """The rows in which one target has a value."""

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    devices: np.ndarray

    def take(self, which: np.ndarray) -> "Rows":
        return Rows(*(values[which] for values in self))


@dataclass(frozen=True)
class Part:
    """The training, the test or the edge rows."""

    X: np.ndarray  # a column for each of `Task.inputs`
    Y: np.ndarray  # one for each target; NaN where it failed, or the row was filtered out
    weights: np.ndarray
    devices: np.ndarray  # one for each of `Task.devices`; NaN where unknown
    clues: np.ndarray  # the checks' margins and the other columns, whether or not a row is kept

    def __len__(self) -> int:
        return len(self.X)

    def __add__(self, other: "Part") -> "Part":
        return Part(
            *map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def take(self, which: np.ndarray) -> "Part":
        return Part(*(values[which] for values in vars(self).values()))


@dataclass
class Task:
    name: str
    path: str  # absolute; empty for a table in memory
    selection: Selection
    variables: list[Variable]  # the inputs as the user knows them, text included
    targets: list[Output]
    train: Part
    test: Part
    edge: Part
    derived: dict[str, Sum] = field(default_factory=dict)  # each over the inputs and those before
    offered: list[str] = field(default_factory=list)  # the inputs and derived ones to search over
    others: list[str] = field(default_factory=list)  # the columns that are not inputs
    devices: list[Quantity] = field(default_factory=list)
    coarse: dict[int, float] = field(default_factory=dict)  # input -> a level to check it at
    files: str = ""  # the digest of the files that were read
    notes: list[str] = field(default_factory=list)  # what was left out, and why
    dataset: Dataset | None = None

    @cached_property
    def inputs(self) -> list[Variable]:
        """The inputs as equations see them: all numbers."""
        return numeric_inputs(self.variables)

    @property
    def names(self) -> list[str]:
        return [item.name for item in self.inputs]

    @property
    def has_devices(self) -> bool:
        return bool(np.isfinite(self.train.devices).any())

    def values(self, target: str, part: Part) -> np.ndarray:
        """The target in every row of the part; NaN where it has no value."""
        return part.Y[:, [item.name for item in self.targets].index(target)]

    def rows_in(self, target: str, part: Part) -> Rows:
        y = self.values(target, part)
        return Rows(part.X, y, part.weights, part.devices).take(~np.isnan(y))

    def rows(self, target: str) -> tuple[Rows, Rows]:
        """The training and the test rows in which this target has a value."""
        return self.rows_in(target, self.train), self.rows_in(target, self.test)

    def columns(self, rows: Rows | Part) -> dict[str, np.ndarray]:
        """The inputs and the device quantities by name, as a model takes them."""
        devices = zip((item.name for item in self.devices), rows.devices.T, strict=True)
        return dict(devices) | dict(zip(self.names, rows.X.T, strict=True))

    def digest(self, *targets: str) -> str:
        """Of the rows of these targets, or of all."""
        digest = hashlib.sha256()
        for name in targets or [target.name for target in self.targets]:
            for part in (self.train, self.test):
                digest.update(
                    np.column_stack([part.X, self.values(name, part), part.weights]).tobytes()
                )
        return digest.hexdigest()

    def summary(self) -> str:
        names = listing((item.name for item in self.variables), 30)
        rows = f"{len(self.train):,} training and {count(len(self.test), 'test row')}"
        return f"{self.name}: {rows}; inputs {names}"
