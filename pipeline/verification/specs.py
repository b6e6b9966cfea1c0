"""Specs: inequalities over a study's inputs, its outputs and their statistics."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from pipeline.errors import UserError
from pipeline.text.statistics import Statistic, StatisticalFormula, value_of, written_out

MAX_SPECS = 100
_COMPARISON = re.compile(r"(<=|>=|<|>)")
_AND = re.compile(r"\band\b", re.IGNORECASE)
_LOGIC = re.compile(r"\b(or|not|if)\b|[=!]=", re.IGNORECASE)
_FIXED = re.compile(r"\s*(\w+)\s*==?([^=<>]+)")
_SAME_UNIT = re.compile(r"\b(?:abs|sigma|mean|lowest|highest)\s*\(", re.IGNORECASE)
_SIGNS = str.maketrans({"≥": ">=", "≤": "<="})


class Spec(NamedTuple):
    """One inequality, or an input held at a value. Its `margin` is negative where it fails."""

    text: str
    margin: StatisticalFormula
    strict: bool  # a margin of zero fails
    high: StatisticalFormula  # the side that should be the greater
    low: StatisticalFormula
    is_fixed: bool = False  # `high` is the input, and `low` its value

    @property
    def subject(self) -> StatisticalFormula:
        """The side to show."""
        return self.high if self.high.names else self.low

    @property
    def statistics(self) -> list[Statistic]:
        return self.margin.statistics

    def holds(self, values: Mapping[str, float]) -> bool:
        return self._is_enough(value_of(self.margin, values))

    def holds_over(self, columns: Mapping[str, Any]) -> Any:
        """The same for an array of each value."""
        return self._is_enough(self.margin.over(columns))

    def _is_enough(self, margin: Any) -> Any:
        return margin > 0 if self.strict else margin >= 0

    def unit(self, units: Mapping[str, str]) -> str:
        """That of the subject, if it is one quantity, its magnitude or a statistic of it."""
        name = _SAME_UNIT.sub("", self.subject.text).strip("() ").lower()
        return next((unit for key, unit in units.items() if key.lower() == name), "")


def fixed_values(specs: Sequence[Spec]) -> dict[str, float]:
    return {spec.high.names[0]: spec.low({}) for spec in specs if spec.is_fixed}


def read_specs(
    require: Sequence[str],
    known: Collection[str],
    inputs: Collection[str] = (),
    definitions: Mapping[str, StatisticalFormula] | None = None,
) -> list[Spec]:
    """`inputs` are those of the `known` names that may be fixed.

    `definitions` are a study's statistical outputs, which are written out.
    """
    texts = {name: formula.text for name, formula in (definitions or {}).items()}
    specs: list[Spec] = []
    for requirement in require:
        for clause in _AND.split(written_out(requirement.translate(_SIGNS), texts)):
            specs += _fixed(clause, inputs) or inequalities(clause.strip(), known)
        if len(specs) > MAX_SPECS:
            raise UserError(f"there may be at most {MAX_SPECS} specs")
    if len(fixed_values(specs)) < sum(spec.is_fixed for spec in specs):
        raise UserError("an input is fixed twice; give it one value")
    return specs


def read_quantity(text: str, known: Collection[str]) -> StatisticalFormula:
    """An objective: a formula that compares nothing."""
    if _COMPARISON.search(text := text.translate(_SIGNS)) or _LOGIC.search(text):
        raise UserError(f"`{text}`: an objective is a quantity; a condition goes in --require")
    return _varying(StatisticalFormula(text.strip(), known), text)


def _fixed(text: str, inputs: Collection[str]) -> list[Spec]:
    """The spec in a text such as `vdd=2.5`, if that is its form."""
    match = _FIXED.fullmatch(text)
    if not match or match[1].lower() not in map(str.lower, inputs):
        return []
    name, value = match[1], match[2].strip()
    sides = StatisticalFormula(name, inputs), StatisticalFormula(value, [])
    margin = StatisticalFormula(f"-abs({name} - ({value}))", inputs)
    return [Spec(f"{name} = {value}", margin, False, *sides, is_fixed=True)]


def inequalities(text: str, known: Collection[str]) -> list[Spec]:
    """The parts of a condition such as `a>=1 and 2<b<3`."""
    if _LOGIC.search(text) or "=" in _COMPARISON.sub("", text):
        raise UserError(
            f"`{text}`: a spec compares with >=, <=, > or <; "
            "only an input can be fixed, so for an output give a window, as in 54.9<=gain<=55.1"
        )
    StatisticalFormula(text, known)  # so that a mistake is shown within the whole text
    specs = []
    for clause in _AND.split(text):
        parts = [part.strip() for part in _COMPARISON.split(clause)]
        if len(parts) == 1:
            raise UserError(
                f'`{text}` compares nothing; write it in quotes, as in --require "gain>=55"'
            )
        for left, sign, right in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
            specs.append(_inequality(left, sign, right, known))
    return specs


def _inequality(left: str, sign: str, right: str, known: Collection[str]) -> Spec:
    text = f"{left} {sign} {right}"
    if left.count("(") != left.count(")") or right.count("(") != right.count(")"):
        raise UserError(f"`{text}`: a comparison cannot stand inside brackets")
    high, low = (left, right) if sign[0] == ">" else (right, left)
    margin = _varying(StatisticalFormula(f"({high}) - ({low})", known), text)
    return Spec(
        text,
        margin,
        "=" not in sign,
        StatisticalFormula(high, known),
        StatisticalFormula(low, known),
    )


def positive(name: str) -> Spec:
    return _inequality(name, ">", "0", [name])


def _varying(formula: StatisticalFormula, text: str) -> StatisticalFormula:
    if not formula.names:
        raise UserError(f"`{text}` names no input or output")
    return formula
