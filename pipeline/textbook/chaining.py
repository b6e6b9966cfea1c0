"""A chain from the inputs, through the device quantities that set an output, to that output."""

import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from caffeine.chain import Chain, Step
from caffeine.expression import Sum, evaluate
from caffeine.model import Model, relative_error
from caffeine.products.cascade import Builder, Cascade
from caffeine.products.fitting import Rows
from caffeine.products.form import Form, columns_in, renumbered
from caffeine.products.goal import Goal
from caffeine.products.robust import miss
from caffeine.products.table import Table
from caffeine.scale import Scale
from pipeline.modelling.task import Task
from pipeline.textbook.choosing import Choice
from pipeline.textbook.evidence import logarithms
from pipeline.textbook.finding import Finding, device_rows
from pipeline.textbook.priors import Role, roles_of

FEWEST_ROWS, MOST_ROWS = 40, 1500
HELD_OUT = 5  # one training row in so many
MARGIN = 0.9  # the chain is longer to read, so it must miss by less than this share
RANKS = {"value": 0, "id": 1, "ic": 1}
STEP = Goal("log", ())


class Chained(NamedTuple):
    """`predicted` is what a chain built without some training rows gave for their `y`."""

    chain: Chain
    y: np.ndarray
    predicted: np.ndarray
    seconds: float = 0.0  # of processor time

    def beats(self, misses: np.ndarray, scale: Scale) -> bool:
        """Whether it predicts better than a model whose expected misses are `misses`."""
        ours, theirs = scale.misses(self.y, self.predicted), misses[np.isfinite(misses)]
        floor = np.median(theirs) / 2 + 1e-300
        return bool(np.log(ours + floor).mean() < np.log(MARGIN * theirs + floor).mean())


def find_chain(task: Task, finding: Finding, effort: float = 1.0) -> Chained | None:
    """None if there are too few rows, or no chain that is proved finite over the inputs' ranges."""
    start = time.process_time()
    columns, y = device_rows(task, finding.output, MOST_ROWS)
    if not finding.choice or finding.choice.evidence.goal.link == "sum" or len(y) < FEWEST_ROWS:
        return None
    with np.errstate(all="ignore"):
        chained = _Layout(task, finding.choice, columns).chained(y, effort)
        if not np.isfinite(chained.chain.enclosure()).all():
            return None
    return chained._replace(seconds=time.process_time() - start)


class _Layout:
    """One table of the inputs and then the quantities, each after those that it may use."""

    def __init__(self, task: Task, choice: Choice, columns: dict[str, np.ndarray]) -> None:
        self.choice, self.inputs = choice, task.names
        self.bounds = [(item.low, item.high) for item in task.inputs]
        roles = roles_of(task.dataset.elements if task.dataset else []).values()
        steps = [role for role in roles if role.name in columns and role.name not in self.inputs]
        self.steps = sorted(steps, key=_rank)
        self.names = [*self.inputs, *(role.name for role in self.steps)]
        self.place = {name: place for place, name in enumerate(self.names)}
        self.helpers = {
            self.place[role.name]: [
                self.place[other.name]
                for other in self.steps
                if _rank(other) < _rank(role) and set(other.elements) & set(role.elements)
            ]
            for role in self.steps
        }
        self.X = np.array([columns[name] for name in self.inputs])
        step_logs = np.array([logarithms(columns[role.name]) for role in self.steps])
        step_logs = step_logs.reshape(-1, self.X.shape[1])
        self.table = Table.of(self.X, self.bounds, step_logs)
        self.logs = self.table.logs(self.X, step_logs)

    def chained(self, y: np.ndarray, effort: float) -> Chained:
        goal = self.choice.evidence.goal
        target = goal.target(y)
        held = np.arange(len(y)) % HELD_OUT == HELD_OUT - 1
        known = np.isfinite(target)
        builder = Builder(len(self.inputs), self.helpers, effort)
        most = Rows(self.logs[:, known & ~held], target[known & ~held])
        trial = builder.built(Cascade({}, self._result(builder, most)), most)
        predicted = goal.output(trial.predict(self.logs[:, held]))
        rows = Rows(self.logs[:, known], target[known])
        chain = self._chain(
            builder.built(trial, rows),
            rows,
            y,
            relative_error(y[held], predicted, float(np.ptp(y))),
        )
        return Chained(chain, y[held], predicted)

    def _result(self, builder: Builder, rows: Rows) -> Form:
        places = [self.place[role.name] for role in self.choice.evidence.roles]
        form = self.table.centred(renumbered(self.choice.accurate.form, places))
        usable = (
            places
            if self.choice.evidence.nudged
            else [*range(len(self.inputs)), *columns_in(form.terms)]
        )
        return builder.result(form, rows, sorted(set(usable)))

    def _chain(self, cascade: Cascade, rows: Rows, y: np.ndarray, estimated_error: float) -> Chain:
        size = miss(rows.target - cascade.predict(rows.logs))
        laws = [
            self.table.expression(cascade.laws[place], STEP, size, self.table.centres[place])
            if place in cascade.laws
            else Sum(())
            for place in range(len(self.inputs), len(self.names))
        ]
        steps = [Step(r.name, r.unit, law) for r, law in zip(self.steps, laws, strict=True)]
        result = self.table.expression(cascade.result, self.choice.evidence.goal, size)
        chain = Chain.of(
            self.inputs, self.bounds, steps, Model(result, tuple(self.names), (), 0, 0, 0)
        )
        error = relative_error(y, evaluate(chain.expression, self.X), float(np.ptp(y)))
        return replace(
            chain, complexity=float(chain.size), train_error=error, estimated_error=estimated_error
        )


def _rank(role: Role) -> int:
    """A quantity may follow from those of its own element that have a lower rank."""
    return RANKS.get(role.parameter, len(RANKS))
