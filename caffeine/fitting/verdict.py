"""From what the searches found to the models that the user sees, and the choice among them."""

from typing import NamedTuple

import numpy as np

from caffeine.engine.search import Settings
from caffeine.fitting.estimates import in_order_of, own_misses, rescaled, unresolved, wild_rows
from caffeine.fitting.finish import finish
from caffeine.fitting.guard import Guard
from caffeine.fitting.selection import Evidence
from caffeine.fitting.stages import Findings
from caffeine.fitting.tuner import Finished, Tuner
from caffeine.fitting.validation import Fold, Validation
from caffeine.front import Front
from caffeine.model import Model
from caffeine.scale import Scale

# Below this loss, rows alone cannot be trusted to show a model's misses.
SUSPICIOUSLY_GOOD = 1e-4
COMMITTEE = 4


class Verdict(NamedTuple):
    front: Front
    best: Model
    short: Model
    useful: bool
    scale: Scale
    misses: dict[Model, np.ndarray]  # Row for row with the user's rows, like `wild`.
    wild: np.ndarray
    committee: tuple[Model, ...]


def reach_verdict(findings: Findings, settings: Settings) -> Verdict:
    objective = findings.objective
    tuner, guard = Tuner(objective, findings.outcome), Guard(objective, settings)
    found = finish(tuner, guard, findings.outcome, settings)
    folds = (Fold.of(trial, objective, guard, settings) for trial in findings.trials)
    validation = Validation(folds, objective)
    evidence = validation.applied_to(Evidence.of(found, tuner))

    best, short = evidence.best(), evidence.short()
    refuted = validation.folds and not findings.by_levels and not validation.is_useful()
    if refuted and found[best].press > SUSPICIOUSLY_GOOD:
        best = short = 0
    misses = [
        _expected_misses(each, float(factor), tuner, validation, findings.by_levels)
        for each, factor in zip(found, evidence.inflation(), strict=True)
    ]
    members = validation.committee() or found[max(best + 1 - COMMITTEE, 0) : best + 1]
    return verdict_on(found, misses, (best, short), members, tuner)


def verdict_on(
    found: list[Finished],
    misses: list[np.ndarray],
    choice: tuple[int, int],
    members: list[Finished],
    tuner: Tuner,
) -> Verdict:
    """`choice` has the places in `found` of the best model and of the short one."""
    objective, problem, (best, short) = tuner.objective, tuner.objective.problem, choice
    front = Front(_model(*pair, tuner) for pair in zip(found, misses, strict=True))
    as_given = (problem.as_given(each, np.nan) for each in misses)
    return Verdict(
        front,
        front[best],
        front[short],
        useful=best > 0,
        scale=objective.scale,
        misses=dict(zip(front, as_given, strict=True)),
        wild=problem.as_given(wild_rows(found[best].expression, objective), True),
        committee=tuple(_model(member, misses[best], tuner) for member in members),
    )


def _expected_misses(
    found: Finished, inflation: float, tuner: Tuner, validation: Validation, by_levels: bool
) -> np.ndarray:
    """Held-out rows give their shape, and how far a model's own rows understate them."""
    misses = own_misses(found, tuner) * inflation
    if validation.folds and (by_levels or found.press > tuner.exact):
        held_out, foretold = validation.misses(found.size)
        if by_levels:
            misses = np.maximum(misses, in_order_of(misses, held_out))
        else:
            misses = rescaled(held_out, foretold, misses)
    if found.press < SUSPICIOUSLY_GOOD:
        misses = np.maximum(
            misses, in_order_of(misses, unresolved(found.expression, tuner.objective))
        )
    return misses


def _model(found: Finished, misses: np.ndarray, tuner: Tuner) -> Model:
    problem = tuner.objective.problem
    shares = misses * tuner.objective.scale.yardstick(problem.y) / (problem.span or tuner.data.unit)
    error = float(np.sqrt(np.average(shares**2, weights=tuner.weights)))
    bounds = tuple(map(tuple, problem.bounds.tolist()))
    return Model(
        found.expression, problem.names, bounds, found.complexity, found.train_error, error
    )
