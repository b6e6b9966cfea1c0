"""Formulas that take a statistic of a quantity, such as `sigma(vos)` or `lowest(gain)`."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from pipeline.errors import UserError
from pipeline.text.formula import MAX_LENGTH, Formula

OVER_DRAWS = ("sigma", "mean")
OVER_CORNERS = ("lowest", "highest")
MAX_NESTING = 2
_OPENING = re.compile(rf"(?<![\w.])({'|'.join(OVER_DRAWS + OVER_CORNERS)})\s*\(", re.I)
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*+(?!\s*\()")


class Statistic(NamedTuple):
    name: str  # as it stands among a formula's `names`
    kind: str
    of: "StatisticalFormula"


class StatisticalFormula(Formula):
    """A formula in which each of `statistics` is one of the `names`, looked up like any other."""

    def __init__(self, text: str, known: Collection[str], nesting: int = 0) -> None:
        found: dict[str, Statistic] = {}
        plain = text
        for start, end, kind in reversed(list(_terms(text) if len(text) <= MAX_LENGTH else [])):
            name = "".join(text[start:end].lower().split())
            if name not in map(str.lower, known):
                inside = text[start:end].partition("(")[2][:-1].strip()
                found[name] = Statistic(name, kind, _argument(kind, inside, known, nesting))
            plain = plain[:start] + name + plain[end:]
        super().__init__(plain, [*known, *found])
        self.text = text
        self.statistics = [found[name] for name in self.names if name in found]

    def every_statistic(self) -> Iterator[Statistic]:
        """Its own, each after those that stand inside it."""
        for statistic in self.statistics:
            yield from statistic.of.every_statistic()
            yield statistic


def value_of(formula: Formula, values: Mapping[str, float]) -> float:
    """NaN if a value that it needs is missing."""
    return formula(values) if all(name in values for name in formula.names) else float("nan")


def has_statistic(text: str, kinds: Sequence[str] = OVER_DRAWS + OVER_CORNERS) -> bool:
    return any(match[1].lower() in kinds for match in _OPENING.finditer(text))


def written_out(text: str, definitions: Mapping[str, str]) -> str:
    """The text with each of these lower-case names replaced by what it stands for."""

    def meaning(name: re.Match[str]) -> str:
        if (body := definitions.get(name[0].lower())) is None:
            return name[0]
        return body if next(_terms(body))[:2] == (0, len(body)) else f"({body})"

    if len(text := _NAME.sub(meaning, text)) > MAX_LENGTH:
        raise UserError(f"a formula may have at most {MAX_LENGTH:,} characters")
    return text


def _terms(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and kind of each outermost statistic."""
    end = 0
    while match := _OPENING.search(text, end):
        depth, end = 1, match.end()
        while depth and end < len(text):
            depth += {"(": 1, ")": -1}.get(text[end], 0)
            end += 1
        if depth:
            raise UserError(f"`{text}`: {match[0]} is never closed")
        yield match.start(), end, match[1].lower()


def _argument(kind: str, text: str, known: Collection[str], nesting: int) -> StatisticalFormula:
    nested = UserError(
        f"`{kind}({text})`: only sigma() or mean() may stand inside another statistic, "
        "and only inside lowest() or highest()"
    )
    if nesting == MAX_NESTING:
        raise nested
    formula = StatisticalFormula(text, known, nesting + 1)
    if any(kind in OVER_DRAWS or inner.kind in OVER_CORNERS for inner in formula.statistics):
        raise nested
    if formula.is_condition or not formula.names:
        raise UserError(f"`{kind}({text})` needs a quantity, as in {kind}(gain)")
    return formula
