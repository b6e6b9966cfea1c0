"""What the search for one output is given: a goal, the quantities that may matter, and rows."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from caffeine.products.fitting import Rows
from caffeine.products.goal import Goal
from pipeline.spice.elements import Element
from pipeline.textbook.dimensions import DIMENSIONS, goals_for, sort_of
from pipeline.textbook.priors import Role, roles_of
from pipeline.textbook.probe import Probe, find_probe
from pipeline.textbook.smallsignal import SmallSignal

MOST_CAUSES = 24
MOST_SUSPECTS = 160  # with no probe to tell which matter
FAINTEST = 0.004  # of the largest sensitivity
NUDGE = 0.3  # the spread of the logarithm by which each quantity is moved alone
FAINT_COST = 1.0  # for each decade by which a quantity's effect is below the largest
# Quantities of one kind that are typically this near are moved together, or are tried only once.
ALIKE, SAME = 0.04, 0.01
# What is no reading of the small-signal circuit most likely rests on the first of these.
# The second are minor, or merely restate a node's voltage.
LARGE_SIGNAL, MINOR = ("value", "id", "ic", "vbe", "vd"), ("gmb", "cm", "cgb", "csb", "vds")
UNLIKELY_COST = 2.0
VOCABULARIES = {"A": ("A",), "W": ("A",), "V/s": ("A", "F")}  # all else that these outputs rest on
POSITIVE = 0.95  # the share of rows in which a quantity must be above 0
SENSED_DESIGNS = 80


class Evidence(NamedTuple):
    goal: Goal
    roles: list[Role]
    doubts: np.ndarray  # what each costs to use, beyond what its kind does
    simulated: Rows
    nudged: Rows | None = None  # the same designs, with each quantity moved alone
    effects: np.ndarray | None = None  # the target's typical slope by each quantity's logarithm
    frequencies: np.ndarray | None = None  # the logarithm of each simulated row's, if it has one


def evidence_for(
    elements: list[Element], columns: dict[str, np.ndarray], y: np.ndarray, unit: str
) -> list[Evidence]:
    """One, if the unit or the small-signal circuit tells what the output is; else one a guess."""
    roles = [role for role in roles_of(elements).values() if role.name in columns]
    logs = np.array([logarithms(columns[role.name]) for role in roles]).reshape(-1, len(y))
    known = np.isfinite(logs).all(axis=0)
    goals = goals_for(unit, y)
    benches = [list(group) for _, group in groupby(elements, lambda element: element.bench)]
    circuits = [SmallSignal(bench, [role.name for role in roles]) for bench in benches]
    sorted_goals = [(sort, goal) for goal in goals if (sort := sort_of(goal))]
    usable = [
        i for i, role in enumerate(roles) if np.mean(columns[role.name][known] > 0) >= POSITIVE
    ]
    if probe := find_probe(circuits, logs[:, known], y[known], sorted_goals):
        return [_causes(probe, roles, usable, _rows(logs, probe.goal.target(y)))]
    if len(goals) > 1:  # decibels and degrees would have come from the small-signal circuit
        goals = [goal for goal in goals if not goal.decibels and goal.link != "atan"]
    return [_suspects(goal, roles, usable, _rows(logs, goal.target(y))) for goal in goals]


def logarithms(values: np.ndarray) -> np.ndarray:
    """With the least positive value in place of any that are not positive."""
    positive = values[values > 0]
    return np.log(np.maximum(values, positive.min() if len(positive) else np.finfo(float).tiny))


def _rows(logs: np.ndarray, target: np.ndarray) -> Rows:
    whole = np.isfinite(target) & np.isfinite(logs).all(axis=0)
    return Rows(logs[:, whole], target[whole])


def _causes(probe: Probe, roles: list[Role], usable: list[int], rows: Rows) -> Evidence:
    value, places = probe.take(rows.logs)
    sensed = np.flatnonzero(np.isfinite(value))[:SENSED_DESIGNS]
    slopes = probe.sensitivities(rows.logs[:, sensed], places[sensed])
    families = np.zeros((len(roles), len(roles)))  # row i marks those that move with quantity i
    for family in _families(roles, rows.logs, ALIKE):
        families[max(family, key=lambda i: np.nanmedian(abs(slopes[i]))), family] = 1
    strengths = np.nanquantile(np.abs(families @ slopes), 0.75, axis=1)
    strengths /= strengths.max()
    kept = sorted(
        i for i in np.argsort(-strengths)[:MOST_CAUSES] if strengths[i] > FAINTEST and i in usable
    )
    moved = rows.logs + NUDGE * families.T @ np.random.default_rng(0).normal(size=rows.logs.shape)
    nudged = _rows(moved[kept], rows.target + probe.take(moved)[0] - value)
    goal = probe.goal
    if sort_of(goal) == "level":
        goal = goal._replace(dimension=DIMENSIONS["ohm" if probe.circuit.driven_by_current else ""])
    effects = np.nanmedian(families[kept] @ slopes, axis=1)
    simulated = Rows(rows.logs[kept], rows.target)
    doubts = -FAINT_COST * np.log10(strengths[kept])
    return Evidence(goal, [roles[i] for i in kept], doubts, simulated, nudged, effects, places)


def _families(roles: list[Role], logs: np.ndarray, gap: float) -> Iterator[list[int]]:
    """The quantities in sets, such as those of a pair that an offset has pushed slightly apart."""
    left = np.arange(len(roles))
    kinds = np.array([f"{role.parameter} {role.unit}" for role in roles])
    varies = np.ptp(logs, axis=1) > 0
    while len(left):
        gaps = np.median(np.abs(logs[left] - logs[left[0]]), axis=1)
        alike = (kinds[left] == kinds[left[0]]) & (gaps <= gap) & varies[left]
        alike[0] = True
        yield left[alike].tolist()
        left = left[~alike]


def _suspects(goal: Goal, roles: list[Role], usable: list[int], rows: Rows) -> Evidence:
    """One of each family: the fixed ones, which balance units, and those that move with it most."""
    units = next((v for unit, v in VOCABULARIES.items() if DIMENSIONS[unit] == goal.dimension), ())
    firsts = {family[0] for family in _families(roles, rows.logs, SAME)}
    usable = [
        i
        for i in usable
        if i in firsts and roles[i].parameter not in MINOR
        if not units or roles[i].unit in units or roles[i].parameter in LARGE_SIGNAL
    ]
    centred = rows.logs[usable] - rows.logs[usable].mean(axis=1, keepdims=True)
    sizes = np.linalg.norm(centred, axis=1)
    agreement = np.abs(centred @ rows.target) / (sizes + 1e-12)
    order = np.argsort(np.where(sizes < 1e-9, -np.inf, -agreement))
    kept = sorted(usable[i] for i in order[:MOST_SUSPECTS])
    doubts = np.array([0 if roles[i].parameter in LARGE_SIGNAL else UNLIKELY_COST for i in kept])
    return Evidence(goal, [roles[i] for i in kept], doubts, Rows(rows.logs[kept], rows.target))
