"""An output's textbook equation: over device quantities, consistent in units, and short."""

import time
from typing import NamedTuple

import numpy as np

from caffeine.model import Model
from caffeine.products.equations import model_of
from caffeine.products.goal import PER_NEPER
from caffeine.products.network import typical_slopes
from pipeline.modelling.misses import miss_scale, miss_text
from pipeline.modelling.task import Task
from pipeline.store.dataset import Output
from pipeline.textbook.choosing import Choice, best_choice
from pipeline.textbook.evidence import evidence_for
from pipeline.textbook.meaning import meaning_of
from sampling import Variable

FEWEST_ROWS = 12
MOST_ROWS = 400  # of those that the search sees; the rest would add time and little else
GOOD = 0.4  # the most that a good equation misses by, as a share of what a constant does
LARGEST_MISS = 0.2  # in logarithms or radians
LARGEST_CONSTANT = 40
NONE_GOOD = "No short equation over the device quantities fits"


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


def _is_credible(choice: Choice) -> bool:
    """Where the units balance, a constant far from 1 shows that the true cause is missing."""
    weights = [abs(term.weight) for term in choice.plain.form.terms]
    is_natural = all(1 / LARGEST_CONSTANT < weight < LARGEST_CONSTANT for weight in weights)
    return is_natural and choice.plain.miss <= LARGEST_MISS


def _find(task: Task, output: Output, effort: float) -> Finding:
    columns, y = device_rows(task, output, MOST_ROWS)
    if len(y) < FEWEST_ROWS:
        return Finding(output, f"A textbook equation needs {FEWEST_ROWS} simulations that worked.")
    if not np.ptp(y):
        return Finding(output, "No device moves it.")
    evidence = evidence_for(task.dataset.elements if task.dataset else [], columns, y, output.unit)
    if not (choice := best_choice(evidence, effort)):
        return Finding(output, f"No product of device quantities has its unit, {output.unit}.")
    goal, roles = choice.evidence.goal, choice.evidence.roles
    names = [role.name for role in roles]
    model = model_of(choice.plain.form, goal, {name: columns[name] for name in names}, y)
    scale = miss_scale(y, output.unit)
    missed, constant = (
        np.median(scale.misses(y, p)) for p in (model.predict(columns), np.median(y))
    )
    per_unit = (
        goal.factor * PER_NEPER if goal.decibels else 1.0 if goal.link == "log" else goal.factor
    )
    negative = goal.link == "log" and goal.factor < 0 and not goal.decibels
    if not (missed <= GOOD * constant and _is_credible(choice)):
        texts = (miss_text(float(miss), scale, output.unit) for miss in (missed, constant))
        verdict = "{}: the best misses by {}, and a constant by {}.".format(NONE_GOOD, *texts)
        if choice.evidence.effects is None:
            return Finding(output, verdict, choice=choice)
        levers = dict(zip(names, (per_unit * choice.evidence.effects).tolist(), strict=True))
        return Finding(output, f"{verdict} {meaning_of(levers, roles, negative)}", choice=choice)
    slopes = typical_slopes(choice.plain.form, choice.evidence.simulated.logs)
    levers = {names[column]: per_unit * slope for column, slope in slopes.items()}
    units = {role.name: role.unit for role in roles}
    quantities = [
        Variable(name, low, high, "log" if low > 0 else "linear", units[name])
        for name, (low, high) in zip(model.inputs, model.bounds, strict=True)
        if name not in task.names
    ]
    return Finding(output, meaning_of(levers, roles, negative), model, levers, quantities, choice)
