"""Holding a chain's steps and its result to values that the rows make plausible."""

from collections.abc import Sequence

import numpy as np

from caffeine.chain import Interval, enclose
from caffeine.expression import Call, Sum, Term
from caffeine.products.fitting import to_digits
from caffeine.products.goal import Goal

ROOM = 0.5  # how far a value may go beyond the rows, as a share of their range
LOOSE = 1e3  # a step's proved limits may lie this factor beyond even that


def plausible(target: np.ndarray) -> Interval:
    room = ROOM * np.ptp(target)
    return float(target.min() - room), float(target.max() + room)


def capped_step(law: Sum, logs: np.ndarray, box: Sequence[Interval]) -> Sum:
    """Limits widen from step to step. Capping the loose ones keeps the whole provably finite."""
    (low, high), (least, most) = np.exp(plausible(logs)), enclose(law, box)
    law = _capped(law, "max", low) if least < low / LOOSE else law
    return _capped(law, "min", high) if most > high * LOOSE else law


def capped_result(result: Sum, goal: Goal, target: np.ndarray, probed: np.ndarray) -> Sum:
    """Capped on each side on which some of `probed`, its values at far designs, is implausible."""
    for side, limit in zip((-1, 1), plausible(target), strict=True):
        if (side * (probed - limit) > 0).any():
            operator = "min" if side * goal.factor > 0 else "max"
            result = _capped(result, operator, float(goal.output(np.array(limit))))
    return result


def _capped(expression: Sum, operator: str, limit: float) -> Sum:
    return Sum((Term(1.0, (Call(operator, (expression, Sum((Term(to_digits(limit, 4)),)))),)),))
