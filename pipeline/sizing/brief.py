"""A sizing problem: what may vary, where a design must work, and what it must do there."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pipeline.sizing.cube import Cube, Design
from pipeline.sizing.goals import Goals
from pipeline.sizing.terms import Term, check_term, objective_term, spec_terms
from pipeline.study.measuring import Row
from pipeline.study.study import Study
from pipeline.text.statistics import OVER_DRAWS
from pipeline.verification.specs import fixed_values
from sampling import Point

WORKS = 0.25  # the room of a design that gives every value; one that does not has as much less
_WORKS = "check of values"
_LOGIC = re.compile(r"[<>=]|\b(and|or|not|if)\b", re.I)  # which arrays do not have


class Brief:
    """`checks` are the keys of a row's margins."""

    def __init__(
        self, study: Study, goals: Goals, corners: Sequence[Point], checks: Sequence[str]
    ) -> None:
        self.study, self.goals, self.corners, self.checks = study, goals, corners, checks
        self.fixed = fixed_values(goals.specs)
        taken = {*self.fixed, *map(str.lower, corners[0])}
        self.cube = Cube([v for v in study.variables if v.name.lower() not in taken])
        self._checks = {key: f"check {index}" for index, key in enumerate(checks)}
        self.objective = objective_term(goals.objective)
        self.terms = [
            term for spec in goals.specs if not spec.is_fixed for term in spec_terms(spec)
        ]
        self.terms += map(check_term, [*self._checks.values(), _WORKS])
        self.statistics = goals.statistics
        self.spreads = [statistic for statistic in self.statistics if statistic.kind in OVER_DRAWS]
        self.needs_draws = bool(self.spreads or goals.least_yield)
        self.has_conditions = len(corners) > 1 or self.needs_draws
        # Widths that a study derives are those of the nominal circuit: no corner may move them.
        self.is_built_once = bool(study.widths and (corners[0] or self.needs_draws))
        self._needed = set(goals.names)

    def check_name(self, term: Term) -> str:
        keys = {name: key for key, name in self._checks.items()}
        return keys.get(term.high.text, "that the circuit gives every value")

    def with_goals(self, goals: Goals) -> "Brief":
        return Brief(self.study, goals, self.corners, self.checks)

    def point(self, design: Design, corner: int = 0) -> dict[str, Any]:
        return design | self.fixed | {name.lower(): v for name, v in self.corners[corner].items()}

    def values(self, point: Point, row: Row) -> dict[str, Any]:
        """All that a term may name, but for statistics."""
        found = {**point, **row.outputs, **row.values}
        values = {name.lower(): v for name, v in found.items() if v == v}
        margins = {self._checks[key]: m for key, m in row.margins.items() if key in self._checks}
        is_explained = not row.failure or any(margin < 0 for margin in margins.values())
        works = is_explained and self._needed <= values.keys()
        assumed = {} if row.failure else dict.fromkeys(self._checks.values(), 1.0)
        return values | assumed | margins | {_WORKS: WORKS if works else -WORKS}

    def computed(self, positions: np.ndarray) -> dict[str, Any]:
        """The values that follow from the design alone, a column for each."""
        values: dict[str, Any] = self.cube.columns(positions) | self.fixed
        for name, formula in self._formulas.items():
            values[name] = formula.over(values)
        return values

    @cached_property
    def computed_names(self) -> set[str]:
        return {*self.cube.names, *self.fixed, *self._formulas}

    @cached_property
    def _formulas(self) -> Mapping[str, Any]:
        known, found = {*self.cube.names, *self.fixed}, {}
        for name, formula in (self.study.parameters | self.study.formulas).items():
            if known.issuperset(formula.names) and not _LOGIC.search(formula.text):
                known.add(name)
                found[name] = formula
        return found
