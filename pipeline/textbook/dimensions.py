"""Circuits' units as powers of volts, amperes and seconds, and what an output's unit allows."""

import numpy as np

from caffeine.products.goal import Goal, Notation
from caffeine.products.library import Dimension
from pipeline.errors import UserError
from pipeline.tables.units import read_unit
from pipeline.textbook.readings import Sort

DIMENSIONS: dict[str, Dimension] = {
    "": (0, 0, 0),
    "V": (1, 0, 0),
    "A": (0, 1, 0),
    "s": (0, 0, 1),
    "Hz": (0, 0, -1),
    "V/s": (1, 0, -1),
    "W": (1, 1, 0),
    "ohm": (1, -1, 0),
    "S": (-1, 1, 0),
    "F": (-1, 1, 1),
    "H": (1, -1, 1),
}
_NOTATIONS: dict[str, Notation] = {"dB": "dB", "deg": "degrees"}
_GUESSES = ("", "dB", "deg", "Hz", "s", "V", "A", "W", "V/s", "ohm")


def goals_for(unit: str, y: np.ndarray) -> list[Goal]:
    """The one goal that the unit means; for an output with no unit, each that it might be."""
    if unit and unit not in DIMENSIONS and unit not in _NOTATIONS:
        return _goals_in_si(unit, y)
    return [
        Goal.of(y, DIMENSIONS.get(one, DIMENSIONS[""]), _NOTATIONS.get(one, "plain"))
        for one in ((unit,) if unit else _GUESSES)
    ]


def _goals_in_si(text: str, y: np.ndarray) -> list[Goal]:
    """For a unit such as MHz or V/us. Reading it takes half a second, so the usual ones are not."""
    try:
        unit = read_unit(text)
    except UserError:
        return []
    kilograms, metres, seconds, amperes, kelvins = unit.dimension
    if kelvins or metres != 2 * kilograms:
        return []
    goal = Goal.of(y, (kilograms, amperes + kilograms, seconds + 3 * kilograms), unit.kind)
    return [goal._replace(factor=goal.factor / unit.factor) if unit.kind == "plain" else goal]


def sort_of(goal: Goal) -> Sort | None:
    """The readings of a frequency response that could give this goal."""
    if goal.link != "log":
        return "phase" if goal.link == "atan" else None
    if goal.dimension == DIMENSIONS["Hz"]:
        return "frequency"
    return "level" if goal.dimension in map(DIMENSIONS.get, ("", "V", "ohm")) else None
