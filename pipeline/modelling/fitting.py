"""The search for one target's equations."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

import caffeine
from caffeine import Model, Scale
from caffeine.chain import Chain, Step
from caffeine.expression import evaluate
from pipeline.errors import UserError
from pipeline.modelling.misses import ABSOLUTE_UNITS
from pipeline.modelling.options import FORM_OPTIONS
from pipeline.modelling.task import Rows, Task
from pipeline.store.condition import Condition
from pipeline.store.dataset import Output
from pipeline.text.formula import plain_formula
from pipeline.text.names import find_name

Bounds = dict[str, tuple[float, float]]


class Found(NamedTuple):
    """What a search gives. Every model is over all of the task's inputs."""

    front: list[Model]
    short: int  # places on the front, from 0
    best: int
    expected: list[np.ndarray]  # each model's misses on `scale`, as if the rows had been new
    disagreement: Callable[[np.ndarray], np.ndarray]  # between searches on different rows
    scale: Scale
    useful: bool
    seconds: float  # of processor time
    interrupted: bool

    def with_best(self, model: Model, seconds: float) -> "Found":
        """With a model that is known to do at least as well as the best."""
        return self._replace(
            front=[*self.front, model],
            best=len(self.front),
            expected=[*self.expected, self.expected[self.best]],
            useful=True,
            seconds=self.seconds + seconds,
        )


def by_target(given: str | Mapping[str, str] | None, task: Task) -> dict[str, str]:
    """Hand equations by their targets' names. A bare one is for the only target."""
    targets = [output.name for output in task.targets]
    if isinstance(given, str):
        if len(targets) > 1:
            raise UserError("with several targets, write a hand equation as TARGET=EQUATION")
        return {targets[0]: given}
    equations = {}
    for name, equation in (given or {}).items():
        if (target := find_name(name, targets, without_units=True)) is None:
            raise UserError(f"there is a hand equation for {name!r}, which is not a target")
        equations[target] = equation
    return equations


def search(
    task: Task, output: Output, rows: Rows, condition: Condition | None, options: dict[str, Any]
) -> Found:
    """`options` are `CaffeineRegressor`'s; `start` may be a dict with an equation a target."""
    start = by_target(options.get("start"), task).get(output.name)
    if output.formula and not start and not FORM_OPTIONS & options.keys():
        with suppress(UserError):  # a study's formula may be beyond what an equation can say
            return _search(task, output, rows, condition, options | {"start": output.formula})
    return _search(task, output, rows, condition, options | {"start": start})


def _search(
    task: Task, output: Output, rows: Rows, condition: Condition | None, options: dict[str, Any]
) -> Found:
    import pandas as pd

    from pipeline.modelling.stopwatch import processor_seconds  # Numba is slow to load

    box = _box(task, rows, condition, options.get("bounds") or {})
    columns = _offered_columns(task, rows.X)
    start = options["start"]
    own: dict[str, Any] = {
        "bounds": _offered_bounds(task, box),
        "start": start and plain_formula(start, columns),
    }
    is_absolute = output.unit in ABSOLUTE_UNITS and options.get("loss", "auto") == "auto"
    usual: dict[str, Any] = {"scale": Scale()} if is_absolute else {}
    regressor = caffeine.CaffeineRegressor(**usual | options | own)
    weights = rows.weights if np.ptp(rows.weights) else None
    try:
        seconds = processor_seconds(lambda: regressor.fit(pd.DataFrame(columns), rows.y, weights))
    except ValueError as error:
        raise UserError(f"{output.name}: {error}") from error
    front = list(regressor.front_)
    return Found(
        front=[over_inputs(task, model) for model in front],
        short=front.index(regressor.short_),
        best=front.index(regressor.model_),
        expected=[regressor.expected_misses(model) for model in front],
        disagreement=lambda X: regressor.disagreement(pd.DataFrame(_offered_columns(task, X))),
        scale=regressor.scale_,
        useful=regressor.useful_ or not np.ptp(rows.y),
        seconds=seconds,
        interrupted=regressor.interrupted_,
    )


def _box(task: Task, rows: Rows, condition: Condition | None, wider: Mapping[str, Any]) -> Bounds:
    """The inputs' ranges, cut by any clause on one input, then widened as the user asks.

    An equation such as sqrt(gain**2 - 1) is finite only in the part where the circuit works.
    """
    box = {item.name: (item.low, item.high) for item in task.inputs}
    for clause in condition.clauses if condition else ():
        if len(clause.inputs) == 1:
            (name,) = clause.inputs
            seen, (low, high) = rows.X[:, task.names.index(name)], box[name]
            box[name] = (seen.min(), high) if clause.above else (low, seen.max())
    for name, ends in wider.items():
        if (found := find_name(name, box, without_units=True)) is None:
            raise UserError(f"bounds names {name!r}, which is not an input")
        box[found] = min(box[found][0], *ends), max(box[found][1], *ends)
    return box


def all_columns(task: Task, X: np.ndarray) -> dict[str, np.ndarray]:
    """The inputs, then those derived from them."""
    columns = dict(zip(task.names, X.T, strict=True))
    with np.errstate(all="ignore"):
        for name, expression in task.derived.items():
            values = evaluate(expression, dict(enumerate(columns.values())))
            columns[name] = np.broadcast_to(values, len(X))
    return columns


def _offered_columns(task: Task, X: np.ndarray) -> dict[str, np.ndarray]:
    columns = all_columns(task, X)
    return {name: columns[name] for name in task.offered}


def _offered_bounds(task: Task, box: Bounds) -> Bounds:
    """A derived input ranges as far as it does at the box's corners."""
    bounds = {name: box[name] for name in task.offered if name in box}
    if task.derived:
        low, high = (np.array(ends) for ends in zip(*box.values(), strict=True))
        is_low: np.ndarray = np.random.default_rng(0).random((1024, len(box))) < 0.5
        corners = np.where(is_low, low, high)
        for name, values in _offered_columns(task, corners).items():
            if name not in box and np.isfinite(values).all():
                bounds[name] = float(values.min()), float(values.max())
    return bounds


def over_inputs(task: Task, model: Model) -> Model:
    """With derived inputs as named steps."""
    if list(model.inputs) == task.names:
        return model
    known = dict(zip(model.inputs, model.bounds, strict=True))
    bounds = [known.get(item.name, (item.low, item.high)) for item in task.inputs]
    steps = [Step(name, "", expression) for name, expression in task.derived.items()]
    return Chain.of(task.names, bounds, steps, model)
