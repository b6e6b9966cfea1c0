"""Circuits' units as powers of volts, amperes and seconds, and what an output's unit allows."""

import numpy as np

from caffeine.products.goal import Goal, Notation
from caffeine.products.library import Dimension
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
    "J": (1, 1, 1),
    "C": (0, 1, 1),
}
_SPELLINGS = {
    "Ω": "ohm",
    "Ohm": "ohm",
    "V/V": "",
    "A/A": "",
    "A/V": "S",
    "V/A": "ohm",
    "rad/s": "Hz",
}
_NOTATIONS: dict[str, Notation] = {
    "dB": "dB",
    "deg": "degrees",
    "degrees": "degrees",
    "°": "degrees",
    "rad": "radians",
}
_GUESSES = ("", "dB", "deg", "Hz", "s", "V", "A", "W", "V/s", "ohm")


def goals_for(unit: str, y: np.ndarray) -> list[Goal]:
    """The one goal that the unit means; for an output with no unit, each that it might be."""
    if not unit:
        return [_goal(guess, y) for guess in _GUESSES]
    unit = _SPELLINGS.get(unit, unit)
    return [_goal(unit, y)] if unit in DIMENSIONS or unit in _NOTATIONS else []


def _goal(unit: str, y: np.ndarray) -> Goal:
    return Goal.of(y, DIMENSIONS.get(unit, DIMENSIONS[""]), _NOTATIONS.get(unit, "plain"))


def sort_of(goal: Goal) -> Sort | None:
    """The readings of a frequency response that could give this goal."""
    if goal.link != "log":
        return "phase" if goal.link == "atan" else None
    if goal.dimension == DIMENSIONS["Hz"]:
        return "frequency"
    return "level" if goal.dimension in map(DIMENSIONS.get, ("", "V", "ohm")) else None
