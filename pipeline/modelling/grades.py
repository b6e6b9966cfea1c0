"""How far to trust an equation, in a word."""

from typing import NamedTuple

from pipeline.modelling.misses import EXACT
from pipeline.store.models import Equation, Target

# Limits on the miss that 9 rows in 10 stay within: as a share of a constant's, and of the value.
_GOOD, _FAIR = (0.2, 0.15), (0.5, 0.5)


class Grade(NamedTuple):
    word: str
    tone: str  # good, fair or poor


def grade(target: Target, equation: Equation) -> Grade:
    constant = target.front[0]
    if equation.worst_error is not None and equation.worst_error < EXACT:
        return Grade("exact", "good")
    if equation.inside and constant.inside:
        miss, usual = equation.inside.p90, constant.inside.p90
    elif equation.test_error is not None and constant.test_error is not None:
        miss, usual = equation.test_error, constant.test_error
    else:
        return Grade("untested", "fair")
    share = miss if equation.inside and target.scale.relative else 0.0
    for word, (of_constant, of_value) in (("good", _GOOD), ("fair", _FAIR)):
        if miss <= of_constant * usual and share <= of_value:
            return Grade(word, word)
    return Grade("poor", "poor")


def is_poor(target: Target) -> bool:
    """Whether `best` beats a constant, but by too little to design with."""
    return target.useful and grade(target, target.equation("best")).tone == "poor"
