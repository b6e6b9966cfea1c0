"""From a search's models to a saved target: where they hold, and how far they miss unseen rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from caffeine import Model, Scale
from pipeline.modelling.fitting import Found, search
from pipeline.modelling.landmarks import choose_landmarks
from pipeline.modelling.misses import EXACT, miss_scale, misses, range_errors, span_of, summarise
from pipeline.modelling.options import ModellingOptions
from pipeline.modelling.prediction import evaluate
from pipeline.modelling.regimes import learn_condition, with_record
from pipeline.modelling.task import Part, Rows, Task
from pipeline.store.condition import Condition
from pipeline.store.dataset import Output
from pipeline.store.models import Equation, Misses, Target

WILD = 10  # median misses
MOST_LEVEL_CHECKS = 4
LEVEL_CHECK_EFFORT = 0.3


class LevelCheck(NamedTuple):
    """A search that never saw one level of an input, and the rows at that level."""

    found: Found
    rows: Rows

    def stand_in(self, model: Model) -> Model:
        """The model that does there what this one does between the levels that it saw."""
        front = self.found.front[: self.found.best + 1]
        return [front[0], *(other for other in front if other.size <= model.size)][-1]


def level_checks(task: Task, output: Output, options: ModellingOptions) -> list[LevelCheck]:
    """An equation can pass through three levels exactly and be wrong between them."""
    train, checks = task.rows_in(output.name, task.train), []
    for index, level in list(task.coarse.items())[:MOST_LEVEL_CHECKS]:
        held = train.X[:, index] == level
        if held.any() and (~held).sum() > 1:
            found = search(task, output, train.take(~held), None, options.quick(LEVEL_CHECK_EFFORT))
            if found.interrupted:
                raise KeyboardInterrupt
            checks.append(LevelCheck(found, train.take(held)))
    return checks


class Conditions:
    """Learns conditions from the training rows, once for all outputs that fail together."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self._learnt: dict[bytes, Condition | None] = {}

    def of_failures(self, name: str) -> Condition | None:
        return self._parting(~np.isnan(self.task.values(name, self.task.train)))

    def of_regime(self, name: str, found: Found) -> Condition | None:
        """One that also leaves out the rows that the best equation cannot follow at all."""
        task, model = self.task, found.front[found.best]
        train = task.rows_in(name, task.train)
        scaled = found.scale.forward(train.y)
        typical = np.median(_distances(model, found.scale, train.X, train.y))
        spread = np.subtract(*np.quantile(scaled, [0.9, 0.1]))
        wild = max(WILD * typical, spread / 2, EXACT * span_of(scaled))

        def good(part: Part) -> np.ndarray:
            return _distances(model, found.scale, part.X, task.values(name, part)) <= wild

        condition = (found.useful and self._parting(good(task.train))) or self.of_failures(name)
        part = task.test + task.edge if len(task.test) else task.train
        return condition and with_record(condition, task.columns(part), good(part))

    def _parting(self, good: np.ndarray) -> Condition | None:
        if (key := good.tobytes()) not in self._learnt:
            train = self.task.train
            self._learnt[key] = learn_condition(self.task.inputs, train.X, good, train.clues)
        return self._learnt[key]


def _distances(model: Model, scale: Scale, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.abs(scale.forward(evaluate(model, X)) - scale.forward(y))


@dataclass
class Judge:
    """Measures one output's equations on the rows that they never saw."""

    task: Task
    output: Output
    fitted: Scale | None = None
    condition: Condition | None = None

    def __post_init__(self) -> None:
        self.train, self.test = self.task.rows(self.output.name)
        self.edge = self.task.rows_in(self.output.name, self.task.edge)
        self.span = span_of(self.train.y)
        self.scale = miss_scale(self.train.y, self.output.unit, self.fitted)

    def unconditional(self) -> "Judge":
        return replace(self, condition=None)

    def equation(
        self, model: Model, checks: Sequence[LevelCheck] = (), expected: np.ndarray | None = None
    ) -> Equation:
        """`expected` stands in for test rows, if there are none."""
        pairs = [(model, self.test), *((check.stand_in(model), check.rows) for check in checks)]
        y, predicted, holds = map(np.concatenate, zip(*(self._try(*p) for p in pairs), strict=True))
        typical, worst = range_errors(y, predicted, self.span)
        edge_y, edge_predicted, edge_holds = self._try(model, self.edge)
        inside = summarise(misses(y, predicted, self.scale, self.span)[holds])
        return Equation(
            model=model,
            text=str(model),
            test_error=typical,
            worst_error=worst,
            inside=inside or self._estimate(expected),
            edges=summarise(misses(edge_y, edge_predicted, self.scale, self.span)[edge_holds]),
        )

    def _estimate(self, expected: np.ndarray | None) -> Misses | None:
        if expected is None or self.fitted is None:
            return None
        y, condition = self.train.y, self.condition
        found = expected * self.fitted.yardstick(y) / self.scale.yardstick(y)
        holds = condition.holds(self.task.columns(self.train)) if condition else True
        estimate = summarise(found[holds & np.isfinite(found)])
        return estimate and estimate.model_copy(update={"estimated": True})

    def _try(self, model: Model, rows: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """In the rows that have the model's inputs: value, prediction and condition."""
        columns = self.task.columns(rows)
        known = ~np.isnan([rows.y, *(columns[name] for name in model.used_inputs)]).any(axis=0)
        holds = self.condition.holds(columns) if self.condition else np.ones(len(rows.y), bool)
        return rows.y[known], evaluate(model, columns)[known], holds[known]

    def target(self, found: Found, checks: Sequence[LevelCheck]) -> Target:
        task, used = self.task, found.front[found.best].used_inputs
        fills_the_box = task.dataset is not None and not task.selection.where
        columns = dict(zip(task.names, self.train.X.T, strict=True))
        numbers = {v.name: columns[v.name] for v in task.variables if not v.is_text}
        return Target(
            name=self.output.name,
            unit=self.output.unit,
            span=self.span,
            train_rows=len(self.train.y),
            test_rows=len(self.test.y),
            short=found.short + 1,
            best=found.best + 1,
            front=[
                self.equation(model, checks, expected)
                for model, expected in zip(found.front, found.expected, strict=True)
            ],
            inputs=task.variables,
            scale=self.scale,
            useful=found.useful,
            complete=not found.interrupted,
            condition=self.condition,
            landmarks={} if fills_the_box else choose_landmarks(numbers, used),
        )
