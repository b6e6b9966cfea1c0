"""What a design should do: its specs, and an objective."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from pipeline.errors import UserError
from pipeline.text.statistics import Statistic, StatisticalFormula, written_out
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
    least_yield: float | None = None

    @property
    def _formulas(self) -> list[StatisticalFormula]:
        formulas = [spec.margin for spec in self.specs]
        return formulas + ([self.objective.formula] if self.objective else [])

    @property
    def statistics(self) -> list[Statistic]:
        """Each after those that stand inside it."""
        found = (each for formula in self._formulas for each in formula.every_statistic())
        return list({statistic.name: statistic for statistic in found}.values())

    @property
    def names(self) -> list[str]:
        """Of the inputs and outputs that matter, in lower case."""
        statistics = {statistic.name: statistic.of for statistic in self.statistics}
        names = (name for each in [*self._formulas, *statistics.values()] for name in each.names)
        return [name for name in dict.fromkeys(names) if name not in statistics]


def read_goals(
    require: Sequence[str],
    minimize: str | None,
    maximize: str | None,
    known: Collection[str],
    inputs: Collection[str] = (),
    definitions: Mapping[str, StatisticalFormula] | None = None,
) -> Goals:
    """`inputs` are those of the `known` names that may be fixed."""
    if minimize is not None and maximize is not None:
        raise UserError("give one objective: --minimize or --maximize, not both")
    text = maximize if minimize is None else minimize
    if text is None and not require:
        raise UserError('say what is wanted, as in --require "gain>=55" --minimize "id1+id2"')
    specs = read_specs(require, known, inputs, definitions)
    if text is None:
        return Goals(specs, None)
    text = written_out(text, {name: formula.text for name, formula in (definitions or {}).items()})
    return Goals(specs, Objective(read_quantity(text, known), -1 if minimize is None else 1))
