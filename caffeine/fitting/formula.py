"""Tuning the constants of the user's own formula, with no search."""

import math

from caffeine.engine.archive import new_archive
from caffeine.engine.data import Problem
from caffeine.engine.limits import MAX_POWER
from caffeine.engine.objective import Objective
from caffeine.engine.packing import pack
from caffeine.engine.search import Outcome, Settings
from caffeine.expression import Sum
from caffeine.fitting.estimates import own_misses
from caffeine.fitting.scales import handicap, objectives
from caffeine.fitting.tuner import Finished, Tuner
from caffeine.fitting.validation import USEFUL
from caffeine.fitting.verdict import Verdict, verdict_on

# The constants as written may be far from right.
ROUNDS = 60
# Any other exponent is one of the constants.
PART_OF_THE_FORM = {half / 2 for half in range(1, 2 * MAX_POWER + 1)}


def tune_formula(problem: Problem, formula: Sum, settings: Settings) -> Verdict:
    """The front is the constant and the formula, which is chosen whether it is useful or not."""
    tuned = [_tuned(formula, objective) for objective in objectives(problem, settings)]
    found, tuner = min(
        tuned, key=lambda pair: math.log(pair[0].press) + handicap(pair[1].objective)
    )
    front = [tuner.constant(), found]
    misses = [own_misses(each, tuner) for each in front]
    verdict = verdict_on(front, misses, (1, 1), [found], tuner)
    return verdict._replace(useful=found.press < USEFUL * front[0].press)


def _tuned(formula: Sum, objective: Objective) -> tuple[Finished, Tuner]:
    """From the constants as written, and from those that plain squares make of them."""
    rough, tuner = (_tuner(formula, each) for each in (Objective(objective.problem), objective))
    first = rough.refit(formula, PART_OF_THE_FORM, ROUNDS)
    starts = [formula, first.expression] if first else [formula]
    if not (
        results := [
            *filter(None, (tuner.refit(start, PART_OF_THE_FORM, ROUNDS) for start in starts))
        ]
    ):
        raise ValueError("the equation may be undefined within the inputs' ranges")
    return min(results, key=lambda each: each.loss), tuner


def _tuner(formula: Sum, objective: Objective) -> Tuner:
    nodes = len(pack(formula, objective.problem.normalised(1)))
    return Tuner(objective, Outcome(new_archive(0, 2 * nodes + 8), interrupted=False))
