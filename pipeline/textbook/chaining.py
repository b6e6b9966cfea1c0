"""A chain from the inputs, through the device quantities that set an output, to that output."""

import math
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from caffeine.chain import Chain, Step, enclose
from caffeine.expression import Sum, evaluate
from caffeine.model import Model, relative_error
from caffeine.products.capping import capped_result, capped_step
from caffeine.products.cascade import RESULT, Builder, Cascade
from caffeine.products.fitting import Rows
from caffeine.products.form import columns_in, renumbered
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
TURNS = 40
HELD_OUT = 5  # one training row in so many
MARGIN = 0.9  # the chain is longer to read, so it must miss by less than this share
# A quantity may follow from those of its element that have a lower rank. The rest come last.
RANKS = {"value": 0, "id": 1, "ic": 1, "vds": 2}
LEAK = 1e-10  # amperes; a transistor that carries less is a switch or a resistor
VERTICES = 1000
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
        chained = _Levels(task, finding.choice, columns, y).chained(math.ceil(TURNS * effort))
    if not np.isfinite([*chained.chain.enclosure(), chained.chain.train_error]).all():
        return None
    # Only now is it known to have a size: a weight can overflow in the user's units.
    chain = replace(chained.chain, complexity=float(chained.chain.size))
    return chained._replace(chain=chain, seconds=time.process_time() - start)


class _Levels:
    """One table of the inputs and then the quantities, each after those that it may use."""

    def __init__(
        self, task: Task, choice: Choice, columns: dict[str, np.ndarray], y: np.ndarray
    ) -> None:
        self.choice, self.goal, self.inputs, self.y = choice, choice.evidence.goal, task.names, y
        self.bounds = [(item.low, item.high) for item in task.inputs]
        self.steps = _steps(task, choice, columns)
        self.names = [*self.inputs, *(role.name for role in self.steps)]
        self.X = np.array([columns[name] for name in self.inputs])
        logs = np.array([logarithms(columns[role.name]) for role in self.steps]).reshape(-1, len(y))
        self.table = Table.of(self.X, self.bounds, logs)
        self.logs, self.target = self.table.logs(self.X, logs), self.goal.target(y)

    def chained(self, turns: int) -> Chained:
        held = np.arange(len(self.y)) % HELD_OUT == HELD_OUT - 1
        places = [self.names.index(role.name) for role in self.choice.evidence.roles]
        start = Cascade({}, self.table.centred(renumbered(self.choice.accurate.form, places)))
        if not self.choice.evidence.nudged:  # not known to be causes, so only those that it uses
            places = [*range(len(self.inputs)), *columns_in(start.result.terms)]
        most, every = (self._builder(rows, places) for rows in (~held, held | ~held))
        trial = most.built(start, turns)
        predicted = self.goal.output(most.corrected(trial).predict(self.logs[:, held]))
        chain = self._chain(every.corrected(every.built(trial, turns // 3)), every.rows)
        span = float(np.ptp(self.y))
        chain = replace(
            chain,
            train_error=relative_error(self.y, evaluate(chain.expression, self.X), span),
            estimated_error=relative_error(self.y[held], predicted, span),
        )
        return Chained(chain, self.y[held], predicted)

    def _builder(self, rows: np.ndarray, for_result: list[int]) -> Builder:
        count, rows = len(self.inputs), rows & np.isfinite(self.target)
        usable = {RESULT: sorted(set(for_result))}
        for place, role in enumerate(self.steps, count):
            helpers = (i for i, other in enumerate(self.steps, count) if _helps(other, role))
            usable[place] = [*range(count), *helpers]
        return Builder(count, usable, Rows(self.logs[:, rows], self.target[rows]))

    def _chain(self, cascade: Cascade, rows: Rows) -> Chain:
        size = miss(rows.target - cascade.predict(rows.logs))
        steps, box = [], list(self.bounds)
        for place, role in enumerate(self.steps, len(self.inputs)):
            law, centre = Sum(()), self.table.centres[place]
            if place in cascade.laws:
                law = self.table.expression(cascade.laws[place], STEP, size, centre)
                law = capped_step(law, self.logs[place] + centre, box)
            steps.append(Step(role.name, role.unit, law))
            box.append(enclose(law, box))
        result = self.table.expression(cascade.result, self.goal, size)
        result = capped_result(result, self.goal, rows.target, cascade.predict(self._vertices()))
        last = Model(result, tuple(self.names), (), 0, 0, 0)
        return Chain.of(self.inputs, self.bounds, steps, last)

    def _vertices(self) -> np.ndarray:
        """The table at random vertices of the inputs' box, with its steps yet to be filled."""
        ends = np.random.default_rng(0).integers(2, size=(len(self.bounds), VERTICES))
        inputs = np.take_along_axis(np.array(self.bounds, float), ends, axis=1)
        return self.table.logs(inputs, np.zeros((len(self.steps), VERTICES)))


def _steps(task: Task, choice: Choice, columns: dict[str, np.ndarray]) -> list[Role]:
    """The quantities of the evidence and those from which they may follow, in order of rank."""
    wanted = choice.evidence.roles
    helpers = [
        role
        for role in roles_of(task.dataset.elements if task.dataset else []).values()
        if role.name in columns and role not in wanted and np.median(columns[role.name]) > LEAK
        if any(_helps(role, other) for other in wanted)
    ]
    return sorted((role for role in (*wanted, *helpers) if role.name not in task.names), key=_rank)


def _rank(role: Role) -> int:
    return RANKS.get(role.parameter, len(RANKS))


def _helps(helper: Role, role: Role) -> bool:
    if helper.parameter == "vds" and role.parameter != "gds":
        return False
    return _rank(helper) < _rank(role) and role.elements[0] in helper.elements
