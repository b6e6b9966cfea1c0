"""An output's textbook equation: over device quantities, consistent in units, and short."""

import time
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from caffeine.expression import evaluate
from caffeine.model import Model
from caffeine.products.equations import model_of
from caffeine.products.goal import PER_NEPER
from caffeine.products.network import typical_slopes
from pipeline.modelling.misses import miss_scale, miss_text
from pipeline.modelling.task import Task
from pipeline.store.dataset import Output
from pipeline.textbook.choosing import Choice, best_choice
from pipeline.textbook.evidence import evidence_for
from pipeline.textbook.meaning import UNMOVED, meaning_of
from sampling import Variable

FEWEST_ROWS = 12
MOST_ROWS = 400  # of those that the search sees; the rest would add time and little else
GOOD = 0.4  # the most that a good equation misses by, as a share of what a constant does
LARGEST_MISS = 0.2  # in logarithms or radians
LARGEST_CONSTANT = 40  # where the units balance, a larger one shows that a cause is missing


class Finding(NamedTuple):
    """Without a `model`, `meaning` says why. `choice` is what a chain starts from."""

    output: Output
    meaning: str
    model: Model | None = None
    levers: dict[str, float] = {}  # noqa: RUF012 (never changed)
    quantities: list[Variable] = []  # noqa: RUF012
    choice: Choice | None = None
    seconds: float = 0.0  # of processor time


def find_textbook(task: Task, output: Output, effort: float = 1.0) -> Finding:
    """From the training rows alone."""
    start = time.process_time()
    with np.errstate(all="ignore"):
        finding = _find(task, output, effort)
    return finding._replace(seconds=time.process_time() - start)


def device_rows(task: Task, output: Output, most: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The columns and the output, in the training rows that have both."""
    rows = task.rows_in(output.name, task.train)
    known = np.isfinite(rows.devices)
    whole = known[:, 2 * known.sum(axis=0) > len(known)].all(axis=1)
    rows = rows.take(np.flatnonzero(whole & (rows.weights > 0))[:most])
    return {name: v for name, v in task.columns(rows).items() if np.isfinite(v).all()}, rows.y


def _find(task: Task, output: Output, effort: float) -> Finding:
    columns, y = device_rows(task, output, MOST_ROWS)
    if len(y) < FEWEST_ROWS:
        return Finding(output, f"A textbook equation needs {FEWEST_ROWS} simulations that worked.")
    if not np.ptp(y):
        return Finding(output, UNMOVED)
    evidence = evidence_for(task.dataset.elements if task.dataset else [], columns, y, output.unit)
    if not (choice := best_choice(evidence, effort)):
        unit = f", {output.unit}" * bool(output.unit)
        return Finding(output, f"No product of the device quantities has its unit{unit}.")
    goal, roles = choice.evidence.goal, choice.evidence.roles
    model = model_of(choice.plain.form, goal, {role.name: columns[role.name] for role in roles}, y)
    is_negative = goal.link == "log" and goal.factor < 0
    predicted = evaluate(model.expression, np.array([columns[name] for name in model.inputs]))
    if fault := _fault(choice, predicted, y, output.unit):
        words = [f"No short equation over the device quantities {fault}."]
        if (effects := choice.evidence.effects) is not None:
            words.append(meaning_of(_levers(choice, dict(enumerate(effects))), roles, is_negative))
        return Finding(output, " ".join(words), choice=choice)
    levers = _levers(choice, typical_slopes(choice.plain.form, choice.evidence.simulated.logs))
    units = {role.name: role.unit for role in roles}
    quantities = [
        Variable(name, low, high, "log" if low > 0 else "linear", units[name])
        for name, (low, high) in zip(model.inputs, model.bounds, strict=True)
        if name not in task.names
    ]
    return Finding(
        output, meaning_of(levers, roles, is_negative), model, levers, quantities, choice
    )


def _fault(choice: Choice, predicted: np.ndarray, y: np.ndarray, unit: str) -> str:
    """What no equation does, if the best is not a good one."""
    scale = miss_scale(y, unit)
    missed, constant = (float(np.median(scale.misses(y, p))) for p in (predicted, np.median(y)))
    if not (missed <= GOOD * constant and choice.plain.miss <= LARGEST_MISS):
        texts = (miss_text(miss, scale, unit) for miss in (missed, constant))
        return "fits: the best misses by {}, and a constant by {}".format(*texts)
    weights = np.abs([term.weight for term in choice.plain.form.terms])
    if max(weights.max(), 1 / weights.max()) > LARGEST_CONSTANT:
        return "explains it: the best needs a constant far from 1, so it may fit by coincidence"
    return ""


def _levers(choice: Choice, slopes: Mapping[int, float]) -> dict[str, float]:
    """For an e-fold of each quantity: in dB or degrees, or else as a share of the output."""
    goal = choice.evidence.goal
    per_unit = PER_NEPER if goal.decibels else goal.factor if goal.link == "atan" else 1.0
    return {choice.evidence.roles[c].name: float(per_unit * slope) for c, slope in slopes.items()}
