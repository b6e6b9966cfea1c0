"""All that the report says of one output."""

import shlex
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from pipeline.modelling.grades import Grade, grade
from pipeline.modelling.misses import ABSOLUTE_UNITS, miss_text
from pipeline.modelling.task import Task
from pipeline.report.equations import Shown, equation_text, shown
from pipeline.report.influence import Influence, Neighbourhood
from pipeline.report.plots import MOST_DOTS, curve_charts, fit_charts, front_chart
from pipeline.store.models import Equation, Target
from sampling import Variable

_CURVES = 3
_TITLES = {
    "textbook": "textbook",
    "short": "short",
    "best": "most accurate",
    "formula": "your formula",
}


class Entry(NamedTuple):
    """An equation that has a name, or a number on the front."""

    which: str
    title: str
    equation: Equation
    grade: Grade
    misses: list[str]  # the median, the 90th percentile, the worst, and the worst at the edges
    text: str
    option: str  # that picks it in `predict` and `export`


class FitCharts(NamedTuple):
    parity: Markup
    misses: Markup
    rows: str  # in words


@dataclass
class Chapter:
    target: Target
    task: Task | None  # None if its rows are gone, or have changed
    anchor: str

    @cached_property
    def named(self) -> dict[str, Entry]:
        """`best` is left out if it is the short one, and both if they are of no use."""
        target, found = self.target, self.target.named()
        titles = _TITLES | ({"short": "short and most accurate"} if self.is_one else {})
        hidden = {"best"} if self.is_one else set()
        hidden |= set() if target.useful else {"short", "best"}
        return {w: self._entry(w, titles[w], e) for w, e in found.items() if w not in hidden}

    @property
    def is_one(self) -> bool:
        return self.target.short == self.target.best

    @property
    def front(self) -> list[Entry]:
        return [self._entry(str(n), "", e) for n, e in enumerate(self.target.front, 1)]

    def shown(self, entry: Entry) -> Shown:
        return shown(self.target.name, self.target.unit, entry.equation.model)

    def miss(self, value: float) -> str:
        return miss_text(value, self.target.scale, self.target.unit)

    def _entry(self, which: str, title: str, equation: Equation) -> Entry:
        target, inside, edges = self.target, equation.inside, equation.edges
        misses = (
            [*map(self.miss, (inside.median, inside.p90, inside.worst))] if inside else ["–"] * 3
        )
        misses.append(self.miss(edges.worst) if edges else "–")
        text = equation_text(target.name, equation.model)
        option = f"--model {shlex.quote(f'{target.name}={which}')}"
        return Entry(which, title, equation, grade(target, equation), misses, text, option)

    @property
    def headings(self) -> list[str]:
        has_edges = any(equation.edges for equation in self.target.front)
        return ["median miss", "9 in 10 within", "worst", *["worst at the edges"] * has_edges]

    @property
    def ranges(self) -> list[Variable]:
        """Of what the short equation needs."""
        return self.target.needs(self.target.equation("short").model)

    @property
    def levers(self) -> list[tuple[str, Variable | None, float]]:
        """The textbook equation's quantities, the strongest first, with the change for +1 %."""
        known = {item.name: item for item in [*self.target.inputs, *self.target.quantities]}
        levers = self.target.textbook.levers if self.target.textbook else {}
        per_percent = 0.01 if self.lever_unit == self.target.unit else 1.0
        found = [(name, known.get(name), lever * per_percent) for name, lever in levers.items()]
        return sorted(found, key=lambda each: -abs(each[2]))

    @property
    def lever_unit(self) -> str:
        return self.target.unit if self.target.unit in ABSOLUTE_UNITS else "%"

    @property
    def front_chart(self) -> Markup:
        return front_chart(self.target, self.anchor)

    @cached_property
    def fit(self) -> FitCharts | None:
        """On the test rows for which the equations hold, or else on such training rows."""
        if self.task is None:
            return None
        train, test = self.task.rows(self.target.name)
        for rows, kind in ((test, "test"), (train, "training")):
            if condition := self.target.condition:
                rows = rows.take(np.flatnonzero(condition.holds(self.task.columns(rows))))
            if count := len(rows.y):
                words = f"{'a sample of ' * (count > MOST_DOTS)}the {count:,} {kind} rows"
                words += " that meet the condition" * bool(condition)
                return FitCharts(*fit_charts(self.target, self.task.columns(rows), rows.y), words)
        return None

    @cached_property
    def surfaces(self) -> dict[str, Neighbourhood]:
        target = self.target
        if self.task is None or not target.useful:
            return {}
        rows = self.task.columns(self.task.rows(target.name)[0])
        rest = target.inputs, rows, target.scale, target.condition
        return {
            which: Neighbourhood(target.equation(which).model, *rest) for which in ("short", "best")
        }

    @cached_property
    def influences(self) -> list[Influence]:
        return self.surfaces["best"].influences() if self.surfaces else []

    @property
    def curves(self) -> list[Markup]:
        main = [each.input for each in self.influences if not each.input.is_text]
        return curve_charts(self.target, self.surfaces, main[:_CURVES])
