"""The objective, the specs and the checks as terms, each with a room: the more the better."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from pipeline.sizing.goals import Objective
from pipeline.text.formula import Formula
from pipeline.text.statistics import Statistic, StatisticalFormula
from pipeline.verification.specs import Spec

_MAGNITUDE = re.compile(r"abs\s*\((.*)\)", re.I | re.S)
ZERO = Formula("0", [])


class Term(NamedTuple):
    """`high` should be above `low`. For the objective, one of them is zero."""

    high: Formula
    low: Formula
    spec: Spec | None = None
    is_signed: bool = False  # it may pass through zero, so a logarithm will not do

    @property
    def names(self) -> list[str]:
        return self.high.names + self.low.names

    @property
    def statistics(self) -> list[Statistic]:
        sides = [side for side in self[:2] if isinstance(side, StatisticalFormula)]
        return [statistic for side in sides for statistic in side.every_statistic()]

    def sides(self, values: Mapping[str, Any]) -> tuple[Any, Any]:
        """NaN if a value is missing."""
        if any(name not in values for name in self.names):
            return np.nan, np.nan
        return self.high.over(values), self.low.over(values)


def objective_term(objective: Objective | None) -> Term:
    if objective is None:
        return Term(ZERO, ZERO)
    return Term(ZERO, objective.formula) if objective.sign > 0 else Term(objective.formula, ZERO)


def check_term(name: str) -> Term:
    return Term(Formula(name, [name]), ZERO, is_signed=True)


def spec_terms(spec: Spec) -> list[Term]:
    """`abs(x) <= 1` is two terms, each smooth."""
    match = _MAGNITUDE.fullmatch(spec.low.text)
    if not match or not _is_balanced(match[1]) or spec.low.statistics:
        return [Term(spec.high, spec.low, spec)]
    sides = (StatisticalFormula(f"{sign}({match[1]})", spec.low.names) for sign in "+-")
    return [Term(spec.high, side, spec, is_signed=True) for side in sides]


def _is_balanced(text: str) -> bool:
    return bool(np.all(np.cumsum([(c == "(") - (c == ")") for c in text]) >= 0))


class Scale(NamedTuple):
    """For each term, how its two sides become its room.

    Where the sides keep one sign, that is the logarithm of their ratio, in which a circuit is
    nearly linear. Elsewhere it is the arcsinh of their difference over `unit`, which is the same
    near zero, and tames the values of a circuit that has stopped working.
    """

    sign: np.ndarray  # of both sides, or 0
    unit: np.ndarray

    @classmethod
    def fitted(cls, terms: Sequence[Term], sides: np.ndarray) -> Self:
        """`sides` has the axes (..., term, side). A term that recurs has one scale throughout."""
        found = {}
        for term in dict.fromkeys(terms):
            seen = sides[..., [other is term for other in terms], :].reshape(-1, 2)
            used = seen[np.isfinite(seen).all(axis=1)][:, [side is not ZERO for side in term[:2]]]
            sign = int((used > 0).all()) - int((used < 0).all())
            bounds = [abs(side({})) for side in term[:2] if not side.names]
            unit = max(bounds, default=0)
            unit = unit or (np.median(np.abs(used).max(axis=1)) if used.size else 0)
            found[term] = 0 if term.is_signed else sign, unit or 1
        return cls(*np.array([found[term] for term in terms]).T)

    def sizes(self, sides: np.ndarray) -> np.ndarray:
        """Of one design: how much of each term's own unit makes a unit of its room."""
        return np.where(
            self.sign, np.abs(sides).max(axis=1), np.hypot(self.unit, np.ptp(sides, axis=1))
        )

    def rooms(self, sides: np.ndarray, terms: Any = slice(None)) -> np.ndarray:
        """NaN where there is none."""
        sign, unit = self.sign[terms], self.unit[terms]
        with np.errstate(all="ignore"):
            logs = np.log(np.abs(np.where(sides == 0, unit[:, None], sides)))
            ratio = sign * (logs[..., 0] - logs[..., 1])
            difference = np.arcsinh((sides[..., 0] - sides[..., 1]) / unit)
        has_sign = (sign != 0) & (sign[:, None] * sides >= 0).all(axis=-1)
        rooms = np.where(has_sign, ratio, difference)
        return np.where(np.isfinite(rooms), rooms, np.nan)
