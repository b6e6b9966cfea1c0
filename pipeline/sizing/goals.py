"""Specs and objectives: formulas over a study's inputs and outputs."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from pipeline.errors import UserError
from pipeline.text.formula import Formula

MAX_SPECS = 100
_COMPARISON = re.compile(r"(<=|>=|<|>)")
_AND = re.compile(r"\band\b", re.IGNORECASE)
_LOGIC = re.compile(r"\b(or|not|if)\b|[=!]=", re.IGNORECASE)
_MILLI_OR_MEGA = re.compile(r"(?<![\w.])([\d.]+)(M(?!(?i:eg))|(?i:m(?=hz)))\w*")
_FIXED = re.compile(r"\s*(\w+)\s*==?([^=<>]+)")
_SIGNS = str.maketrans({"≥": ">=", "≤": "<="})


class Spec(NamedTuple):
    """One inequality, or an input held at a value. Its `margin` is negative where it fails."""

    text: str
    margin: Formula
    strict: bool  # a margin of zero fails
    high: Formula  # the side that should be the greater
    low: Formula
    is_fixed: bool = False  # `high` is the input, and `low` its value

    @property
    def subject(self) -> Formula:
        """The side to show."""
        return self.high if self.high.names else self.low

    def holds(self, values: Mapping[str, float]) -> bool:
        margin = value_of(self.margin, values)
        return margin > 0 if self.strict else margin >= 0


class Objective(NamedTuple):
    formula: Formula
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


def fixed_values(specs: Sequence[Spec]) -> dict[str, float]:
    return {spec.high.names[0]: spec.low({}) for spec in specs if spec.is_fixed}


def value_of(formula: Formula, values: Mapping[str, float]) -> float:
    """NaN if a value that it needs is missing."""
    return formula(values) if all(name in values for name in formula.names) else float("nan")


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
    specs: list[Spec] = []
    for requirement in require:
        for clause in _AND.split(_unambiguous(requirement)):
            specs += _fixed(clause, inputs) or inequalities(clause.strip(), known)
        if len(specs) > MAX_SPECS:
            raise UserError(f"there may be at most {MAX_SPECS} specs")
    if len(fixed_values(specs)) < sum(spec.is_fixed for spec in specs):
        raise UserError("an input is fixed twice; give it one value")
    if text is None:
        return Goals(specs, None)
    if _COMPARISON.search(text := _unambiguous(text)) or _LOGIC.search(text):
        raise UserError(f"`{text}`: an objective is a quantity; a condition goes in --require")
    formula = _varying(Formula(text.strip(), known), text)
    return Goals(specs, Objective(formula, -1 if minimize is None else 1))


def _fixed(text: str, inputs: Collection[str]) -> list[Spec]:
    """The spec in a text such as `vdd=2.5`, if that is its form."""
    match = _FIXED.fullmatch(text)
    if not match or match[1].lower() not in map(str.lower, inputs):
        return []
    name, value = match[1], match[2].strip()
    sides = Formula(name, inputs), Formula(value, [])
    margin = Formula(f"-abs({name} - ({value}))", inputs)
    return [Spec(f"{name} = {value}", margin, False, *sides, is_fixed=True)]


def inequalities(text: str, known: Collection[str]) -> list[Spec]:
    """The parts of a condition such as `a>=1 and 2<b<3`."""
    if _LOGIC.search(text) or "=" in _COMPARISON.sub("", text):
        raise UserError(
            f"`{text}`: a spec compares with >=, <=, > or <; "
            "only an input can be fixed, so for an output give a window, as in 54.9<=gain<=55.1"
        )
    Formula(text, known)  # so that a mistake is shown within the whole text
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
    margin = _varying(Formula(f"({high}) - ({low})", known), text)
    return Spec(text, margin, "=" not in sign, Formula(high, known), Formula(low, known))


def positive(name: str) -> Spec:
    return _inequality(name, ">", "0", [name])


def _varying(formula: Formula, text: str) -> Formula:
    if not formula.names:
        raise UserError(f"`{text}` names no input or output")
    return formula


def _unambiguous(text: str) -> str:
    """To SPICE `10MHz` is 0.01, a spec that any amplifier would meet."""
    if match := _MILLI_OR_MEGA.search(text):
        raise UserError(
            f"`{text}`: {match[0]} could be milli or mega; write {match[1]}meg or {match[1]}m"
        )
    return text.translate(_SIGNS)
