"""What a design should do: its specs, and an objective."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from pipeline.errors import UserError
from pipeline.text.statistics import StatisticalFormula
from pipeline.verification.specs import Spec, read_quantity, read_specs


class Objective(NamedTuple):
    formula: StatisticalFormula
    sign: int  # 1 to minimise, -1 to maximise

    @property
    def text(self) -> str:
        return f"{'minimize' if self.sign > 0 else 'maximize'} {self.formula.text}"


class Goals(NamedTuple):
    specs: list[Spec]
    objective: Objective | None

    @property
    def names(self) -> list[str]:
        """Of the inputs and outputs that matter, in lower case."""
        formulas = [spec.margin for spec in self.specs]
        formulas += [self.objective.formula] if self.objective else []
        return list(dict.fromkeys(name for formula in formulas for name in formula.names))


def read_goals(
    require: Sequence[str],
    minimize: str | None,
    maximize: str | None,
    known: Collection[str],
    inputs: Collection[str] = (),
) -> Goals:
    """`inputs` are those of the `known` names that may be fixed."""
    if minimize is not None and maximize is not None:
        raise UserError("give one objective: --minimize or --maximize, not both")
    text = maximize if minimize is None else minimize
    if text is None and not require:
        raise UserError('say what is wanted, as in --require "gain>=55" --minimize "id1+id2"')
    specs = read_specs(require, known, inputs)
    if text is None:
        return Goals(specs, None)
    return Goals(specs, Objective(read_quantity(text, known), -1 if minimize is None else 1))
