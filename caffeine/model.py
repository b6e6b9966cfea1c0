"""A fitted equation: plain data that predicts, prints and converts to SymPy."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from caffeine.expression import Sum, evaluate, finite_number, from_data, inputs_in, to_data
from caffeine.latex import NotebookNotation, aligned
from caffeine.printing import to_sympy, to_text

FORMAT = 1


class ExtrapolationWarning(UserWarning):
    """A prediction was asked for outside the box over which the model is known to hold."""


def relative_error(y: ArrayLike, predicted: ArrayLike, span: float) -> float:
    """RMSE as a fraction of `span`. A non-finite prediction misses by one whole span."""
    miss = (np.asarray(predicted, float) - np.asarray(y, float)) / (span or 1.0)
    with np.errstate(over="ignore"):
        return float(np.sqrt(np.mean(np.where(np.isfinite(miss), miss, 1.0) ** 2)))


@dataclass(frozen=True, repr=False)
class Model:
    """An equation in the user's names and units, finite wherever each input is within `bounds`.

    Errors are RMSE over the training target's range: `train_error` is that of `predict` on the
    training rows, and `estimated_error` is what to expect on new ones.
    """

    expression: Sum
    inputs: tuple[str, ...]
    bounds: tuple[tuple[float, float], ...]
    complexity: float
    train_error: float
    estimated_error: float

    @cached_property
    def _used(self) -> list[int]:
        return inputs_in(self.expression)

    @property
    def used_inputs(self) -> tuple[str, ...]:
        return tuple(self.inputs[index] for index in self._used)

    @property
    def names(self) -> tuple[str, ...]:
        """What `parts` number: the inputs, then any named steps."""
        return self.inputs

    @property
    def parts(self) -> tuple[Sum, ...]:
        """The equation as it is shown: any named steps, then the result."""
        return (self.expression,)

    @cached_property
    def size(self) -> int:
        """The nodes of `parts`, as SymPy counts them."""
        from sympy import preorder_traversal

        return sum(1 for part in self.parts for _ in preorder_traversal(to_sympy(part, self.names)))

    def sympy(self) -> Any:
        return to_sympy(self.expression, self.inputs)

    def predict(self, X: Any) -> np.ndarray:
        """Evaluate on a DataFrame or a dict of columns, matched by name, or on a 2-D array."""
        columns, rows = self._columns(X)
        self._warn_outside(columns)
        with np.errstate(all="ignore"):
            for index, part in enumerate(self.parts, len(self.inputs)):
                columns[index] = values = evaluate(part, columns)
        return np.broadcast_to(values, rows).copy()

    def _columns(self, X: Any) -> tuple[dict[int, np.ndarray], tuple[int, ...]]:
        anonymous = self.inputs == default_names(len(self.inputs))
        names = list(X) if isinstance(X, Mapping) or hasattr(X, "columns") else []
        if any(isinstance(n, str) and (not anonymous or n in self.inputs) for n in names):
            if missing := [name for name in self.used_inputs if name not in names]:
                raise ValueError(f"the equation needs the input {missing[0]!r}, which is missing")
            columns = {i: np.asarray(X[self.inputs[i]], float) for i in self._used}
            return columns, np.broadcast_shapes((1,), *(np.shape(X[name]) for name in names))
        table = np.asarray(X, float)
        if table.ndim != 2 or table.shape[1] != len(self.inputs):
            raise ValueError(f"expected rows of {len(self.inputs)} inputs, not shape {table.shape}")
        return {i: table[:, i] for i in self._used}, (len(table),)

    def _warn_outside(self, columns: dict[int, np.ndarray]) -> None:
        bounds = dict(zip(self.inputs, self.bounds, strict=True))
        if notes := outside_notes(bounds, {self.inputs[i]: columns[i] for i in columns}):
            warnings.warn("extrapolating: " + "; ".join(notes), ExtrapolationWarning, stacklevel=3)

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "inputs": list(self.inputs),
            "bounds": [list(pair) for pair in self.bounds],
            "complexity": self.complexity,
            "train_error": self.train_error,
            "estimated_error": self.estimated_error,
            "expression": to_data(self.expression),
        }

    @classmethod
    def from_dict(cls, data: Any) -> Model:
        """The inverse of `to_dict`. Runs no code; raises ValueError on anything malformed."""
        try:
            if data["format"] != FORMAT:
                raise ValueError(f"format {data['format']!r:.20} is not format {FORMAT}")
            inputs = tuple(data["inputs"])
            bounds = tuple((finite_number(a), finite_number(b)) for a, b in data["bounds"])
            if not all(isinstance(name, str) for name in inputs) or len(set(inputs)) != len(bounds):
                raise ValueError("each input needs a name of its own and a pair of bounds")
            figures = ("complexity", "train_error", "estimated_error")
            expression = from_data(data["expression"], len(bounds))
            return cls(expression, inputs, bounds, *(finite_number(data[key]) for key in figures))
        except KeyError as error:
            raise ValueError(f"malformed model: {error} is missing") from None
        except (TypeError, ValueError) as error:
            raise ValueError(f"malformed model: {error}") from None

    def __str__(self) -> str:
        return to_text(self.expression, self.inputs)

    def __repr__(self) -> str:
        return f"Model({self})"

    def _repr_latex_(self) -> str:
        """How a notebook shows it."""
        body = aligned(NotebookNotation.lines("y", self.names, self.parts))
        return rf"$\displaystyle \begin{{aligned}} {body} \end{{aligned}}$"


def outside_notes(
    bounds: Mapping[str, tuple[float, float]], columns: Mapping[str, np.ndarray]
) -> list[str]:
    """A note for each of these columns that leaves its bounds."""
    notes = []
    for name in filter(columns.__contains__, bounds):
        low, high = bounds[name]
        if count := np.count_nonzero((columns[name] < low) | (columns[name] > high)):
            rows = "1 row" if count == 1 else f"{count:,} rows"
            notes.append(f"{name} is outside the modelled range, {low:g} to {high:g}, in {rows}")
    return notes


def default_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{index}" for index in range(count))
