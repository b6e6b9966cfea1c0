"""Where an output's equations hold: the part of the box in which the circuit works."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, model_validator

from caffeine.expression import Call, Factor, Input, Sum, Term, evaluate
from caffeine.printing import number_text, to_text
from pipeline.store.indicators import is_indicator


class Clause(BaseModel):
    """A quantity above or below a limit.

    The quantity is the sum of slope * input; with `powers`, their product times exp of that sum.
    """

    powers: dict[str, FiniteFloat] = {}
    slopes: dict[str, FiniteFloat] = {}
    above: bool
    limit: FiniteFloat

    @model_validator(mode="after")
    def _check_quantity(self) -> Self:
        if not self.inputs:
            raise ValueError("a clause needs powers or slopes")
        return self

    @property
    def inputs(self) -> list[str]:
        return [*self.powers, *self.slopes]

    def expression(self, names: Sequence[str]) -> Sum:
        """The quantity, over inputs with these names."""
        line = Sum(tuple(Term(s, (Input(names.index(n)),)) for n, s in self.slopes.items()))
        factors: list[Factor] = [Input(names.index(n), p) for n, p in self.powers.items()]
        factors += [Call("exp", (line,))] * bool(self.slopes)
        return Sum((Term(1.0, tuple(factors)),)) if self.powers else line

    def quantity(self, columns: Mapping[str, Any]) -> np.ndarray:
        values = {i: np.asarray(columns[name], float) for i, name in enumerate(self.inputs)}
        with np.errstate(all="ignore"):
            return evaluate(self.expression(self.inputs), values)

    def holds(self, columns: Mapping[str, Any]) -> np.ndarray:
        return (np.greater if self.above else np.less)(self.quantity(columns), self.limit)

    def __str__(self) -> str:
        if len(self.inputs) == 1 and is_indicator(name := self.inputs[0]):
            return name if self.holds({name: 1.0}) else name.replace("==", "!=", 1)
        quantity = to_text(self.expression(self.inputs), self.inputs)
        return f"{quantity} {'>' if self.above else '<'} {number_text(self.limit)}"


class Condition(BaseModel):
    """Clauses that must all hold, with their record on unseen rows, or else the training rows."""

    clauses: Annotated[list[Clause], Field(min_length=1, max_length=16)]
    bad: int = 0  # rows that failed, were filtered out, or lay in another regime
    caught: int = 0  # of those, the rows outside the condition
    good: int = 0
    lost: int = 0  # of the good rows, those outside the condition

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(name for clause in self.clauses for name in clause.inputs))

    def holds(self, columns: Mapping[str, Any]) -> np.ndarray:
        """For columns by name; false where one that it needs is NaN."""
        return np.all(np.broadcast_arrays(*(c.holds(columns) for c in self.clauses)), axis=0)

    def __str__(self) -> str:
        return " and ".join(map(str, self.clauses))
