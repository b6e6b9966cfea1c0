"""The misses to expect of a model on new rows."""

import numpy as np

from caffeine.engine.objective import Objective
from caffeine.expression import Sum
from caffeine.fitting.tuner import Finished, Tuner, predict

# A model jumps where it bends by this share of the span of y within one step between rows.
JUMP, LONGEST_STEP, JUMP_POINTS = 0.05, 0.01, 2048
# The quantiles that stand for the usual misses, the large ones and the worst.
BANDS = np.linspace((0.35, 0.82, 0.98), (0.65, 0.94, 1.0), 7).T
# The main search is the longest, and so can lower its own misses by this factor for no true gain.
OVERFITTING = 1.25
# A wild row misses by this many median misses, and by this share of the spread of y.
WILD, NEGLIGIBLE = 10.0, 0.05


def own_misses(found: Finished, tuner: Tuner) -> np.ndarray:
    """For each of the problem's rows, as if it had been left out of the tuning."""
    problem = tuner.objective.problem
    misses = tuner.objective.scale.misses(problem.y, predict(found.expression, problem.X))
    misses[tuner.rows] /= found.freedom
    return misses


def in_order_of(misses: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """The sample's quantiles, dealt to the rows by the rank of their misses."""
    return np.sort(sample)[np.rint(_ranks(misses) * (len(sample) - 1)).astype(int)]


def rescaled(held_out: np.ndarray, theirs: np.ndarray, ours: np.ndarray) -> np.ndarray:
    """Other models' held-out misses, shrunk as far as our own misses are smaller than theirs.

    They never fall below our own.
    """
    ratios = _band_means(ours) / _band_means(theirs)
    ratios = np.maximum(ratios, np.minimum(ratios * OVERFITTING, 1.0))
    shrinking = np.exp(np.interp(_ranks(ours), BANDS.mean(axis=1), np.log(ratios)))
    return np.maximum(in_order_of(ours, held_out) * shrinking, ours)


def _ranks(misses: np.ndarray) -> np.ndarray:
    """From 0 to 1."""
    return np.argsort(np.argsort(misses)) / max(len(misses) - 1, 1)


def _band_means(misses: np.ndarray) -> np.ndarray:
    return np.quantile(misses, BANDS).mean(axis=1) + np.finfo(float).tiny ** 0.5


def unresolved(expression: Sum, objective: Objective) -> np.ndarray:
    """A sample of the misses that no row can show: a step might lie anywhere between two rows."""
    box, scale, y = objective.box, objective.scale, objective.problem.y
    rng, step = np.random.default_rng(0), min(1 / len(y), LONGEST_STEP)
    cube = rng.uniform(step, 1 - step, (JUMP_POINTS, len(box.low)))
    shift = rng.choice([-step, step], cube.shape)
    points = (box.points(cube + k * shift) for k in (-1, 0, 1))
    before, here, after = (scale.forward(predict(expression, each)) for each in points)
    with np.errstate(invalid="ignore"):
        jumps = np.abs(here - (before + after) / 2) > JUMP * np.ptp(scale.forward(y))
        return np.where(jumps, np.abs(after - before) / 2, 0.0)


def wild_rows(expression: Sum, objective: Objective) -> np.ndarray:
    problem, scale = objective.problem, objective.scale
    scaled = scale.forward(problem.y)
    misses = np.abs(scale.forward(predict(expression, problem.X)) - scaled)
    spread = np.ptp(np.quantile(scaled, [0.25, 0.75]))
    return misses > max(WILD * np.median(misses), NEGLIGIBLE * spread)
