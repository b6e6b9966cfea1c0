"""A short equation in decibels as a designer writes it: 20*log10 of a ratio.

The main search fits the decibels themselves, which gives the more accurate long equations.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from caffeine import Model, Scale, relative_error
from caffeine.chain import Chain
from caffeine.expression import Call, Sum, Term
from pipeline.modelling.fitting import Found, search
from pipeline.modelling.misses import EXACT, span_of
from pipeline.modelling.options import ModellingOptions
from pipeline.modelling.prediction import evaluate
from pipeline.modelling.task import Rows, Task
from pipeline.store.condition import Condition
from pipeline.store.dataset import Output

PER_DECADE = {"dB": 20.0, "dBV": 20.0, "dBc": 20.0, "dBm": 10.0}
EFFORT, MAX_SIZE, LONGEST = 0.25, 48, 34  # nodes: of the search, and of the equation
OPERATORS = ("power", "max", "min")  # An exponential would only undo the logarithm.
WORTH = 1.25  # how many times the miss of the plain short equation the form is worth
_LARGEST = 100  # decades


def with_decibel_form(
    found: Found, task: Task, output: Output, condition: Condition | None, options: ModellingOptions
) -> Found:
    """With such an equation as the short one, if a quick search finds one about as good."""
    per_decade, rows = PER_DECADE.get(output.unit), task.rows_in(output.name, task.train)
    is_free = not (options.sets_the_form or {"start", "loss"} & options.given.keys())
    if not (per_decade and is_free and found.useful) or found.interrupted:
        return found
    if np.abs(rows.y).max() > _LARGEST * per_decade:
        return found
    own = {"scale": Scale("log"), "max_size": MAX_SIZE, "folds": 0, "operators": OPERATORS}
    ratio = rows._replace(y=10 ** (rows.y / per_decade))
    other = search(task, Output(name=output.name), ratio, condition, options.quick(EFFORT) | own)
    found = found._replace(seconds=found.seconds + other.seconds, interrupted=other.interrupted)
    allowed = WORTH * _miss(found.front[found.short], rows) + EXACT * span_of(rows.y)
    for place in range(other.short, other.best + 1):
        model = _in_decibels(other.front[place], per_decade, rows)
        if model.size <= LONGEST and _miss(model, rows) <= allowed:
            return _with_short(found, model, other.expected[place] * per_decade / np.log(10), rows)
    return found


def _miss(model: Model, rows: Rows) -> float:
    """Between the usual miss and a large one."""
    misses = Scale().misses(rows.y, evaluate(model, rows.X))
    return float(np.sqrt(np.quantile(misses, [0.5, 0.9], method="lower").prod()))


def _in_decibels(model: Model, per_decade: float, rows: Rows) -> Model:
    def logged(ratio: Sum) -> Sum:
        return Sum((Term(per_decade, (Call("log10", (ratio,)),)),))

    changes: dict[str, Any] = {"result": logged(model.result)} if isinstance(model, Chain) else {}
    wrapped = replace(model, expression=logged(model.expression), **changes)
    error = relative_error(rows.y, evaluate(wrapped, rows.X), span_of(rows.y))
    optimism = model.estimated_error / model.train_error if model.train_error else 1.0
    return replace(wrapped, train_error=error, estimated_error=error * optimism)


def _with_short(found: Found, model: Model, expected: np.ndarray, rows: Rows) -> Found:
    """In its place by size. It is the best too if that was the short one, and no better."""
    at = sum(other.size <= model.size for other in found.front)
    least = _miss(found.front[found.best], rows) + EXACT * span_of(rows.y)
    is_best = found.short == found.best and _miss(model, rows) <= least
    return found._replace(
        front=[*found.front[:at], model, *found.front[at:]],
        expected=[*found.expected[:at], expected, *found.expected[at:]],
        short=at,
        best=at if is_best else found.best + (found.best >= at),
    )
