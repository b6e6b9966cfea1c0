"""The misses to expect of a model on new rows."""

import numpy as np

from caffeine.engine.objective import Objective
from caffeine.expression import Sum
from caffeine.fitting.tuner import Finished, Tuner, predict

# A model jumps where it bends by this share of the span of y within one step between rows.
JUMP, LONGEST_STEP, JUMP_POINTS = 0.1, 0.01, 2048
# A wild row misses by this many median misses, and by this share of the spread of y.
WILD, NEGLIGIBLE = 10.0, 0.05


def own_misses(found: Finished, tuner: Tuner) -> np.ndarray:
    """Row for row, as if each had been left out of the tuning."""
    problem = tuner.objective.problem
    misses = tuner.objective.scale.misses(problem.y, predict(found.expression, problem.X))
    misses[tuner.rows] /= found.freedom
    return misses


def in_order_of(misses: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """The sample's quantiles, dealt to the rows by the rank of their misses."""
    ranks = np.argsort(np.argsort(misses))
    return np.quantile(sample, ranks / max(len(misses) - 1, 1), method="nearest")


def unresolved(expression: Sum, objective: Objective) -> np.ndarray:
    """A sample of the misses that no row can show: a step might lie anywhere between two rows."""
    box, scale, y = objective.box, objective.scale, objective.problem.y
    rng, step = np.random.default_rng(0), min(1 / len(y), LONGEST_STEP)
    cube = rng.uniform(step, 1 - step, (JUMP_POINTS, len(box.low)))
    shift = rng.choice([-step, step], cube.shape)
    before, here, after = (predict(expression, box.points(cube + k * shift)) for k in (-1, 0, 1))
    with np.errstate(invalid="ignore"):
        middle = (scale.forward(before) + scale.forward(after)) / 2
        bend = np.abs(scale.forward(here) - middle)
    return np.where(bend > JUMP * np.ptp(scale.forward(y)), bend, 0.0)


def wild_rows(expression: Sum, objective: Objective) -> np.ndarray:
    problem, scale = objective.problem, objective.scale
    scaled = scale.forward(problem.y)
    misses = np.abs(scale.forward(predict(expression, problem.X)) - scaled)
    spread = np.ptp(np.quantile(scaled, [0.25, 0.75]))
    return misses > max(WILD * np.median(misses), NEGLIGIBLE * spread)
