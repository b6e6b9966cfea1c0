"""The scales on which a target's misses might be measured, and the likeliest of them."""

import math

import numpy as np

from caffeine.engine.data import Problem
from caffeine.engine.objective import Objective
from caffeine.engine.search import Settings
from caffeine.scale import Scale

# The degrees of freedom of the t distribution that misses are taken to follow.
TAILS = 4.0
# The share of the log loss that is plain squares. Without it, a regime that holds a tenth of the
# rows would be written off as wild.
BLEND = 0.3
# The bulk of the rows lies between these quantiles.
BULK = (0.05, 0.95)
# A relative scale is tried if the magnitudes of the bulk differ by this factor: for a y of one
# sign, and for one of both, where those of a plain normal variable already differ by 30.
WORTH_TRYING = {"log": 2.5, "asinh": 100.0}
# Each decade of the bulk favours the relative scale by this much log loss.
FAVOUR = 0.5
# An asinh scale is linear for this share of the rows.
KNEE = 0.25
# A row this many spans of the bulk away from it is no measurement of the same thing.
GROSS = 1000.0


def objectives(problem: Problem, settings: Settings) -> list[Objective]:
    """Those that the settings leave open, the relative one first. They share their rows."""
    if settings.loss in ("squared", "tube"):
        return [Objective(problem)]
    scales = _scales(problem.y, settings)
    problem = _without_gross_rows(problem, scales[0])
    return [Objective(problem, scale, TAILS, BLEND) for scale in scales]


def handicap(objective: Objective) -> float:
    """What to add to the log of a loss, so that it compares with those on other scales.

    That is the Jacobian of the scale, which makes them likelihoods of y itself, and a prior.
    """
    problem, scale = objective.problem, objective.scale
    jacobian = np.average(np.log(scale.yardstick(problem.y)), weights=problem.weights)
    unit = objective.unit(problem.normalised(1))
    decades = math.log10(_bulk_ratio(problem.y) / WORTH_TRYING[scale.kind]) if scale.relative else 0
    return float(2 * (jacobian + math.log(unit)) - FAVOUR * decades)


def _scales(y: np.ndarray, settings: Settings) -> list[Scale]:
    if settings.scale is not None and settings.scale.kind == "log" and not _has_one_sign(y):
        raise ValueError("the log scale needs a y of one sign, with no zero")
    if np.ptp(y) == 0:
        return [Scale()]
    if settings.scale is not None:
        return [settings.scale]
    relative = Scale("log")
    if not _has_one_sign(y):
        relative = Scale("asinh", _knee(y))
    if settings.loss == "relative":
        return [relative]
    return [relative, Scale()] if _bulk_ratio(y) >= WORTH_TRYING[relative.kind] else [Scale()]


def _has_one_sign(y: np.ndarray) -> bool:
    return bool(y.min() > 0 or y.max() < 0)


def _knee(y: np.ndarray) -> float:
    """Where only a few rows are zero or of the other sign, the rest are all beyond the knee."""
    minority = min(float(np.mean(y <= 0)), float(np.mean(y >= 0)))
    return float(f"{np.quantile(np.abs(y[y != 0]), min(minority, KNEE)):.1g}")


def _bulk_ratio(y: np.ndarray) -> float:
    low, high = np.quantile(np.abs(y[y != 0]), BULK)
    return float(high / low)


def _without_gross_rows(problem: Problem, scale: Scale) -> Problem:
    """Such as a simulator's 1e30 for a failure. Beside them, all other misses would round to 0."""
    scaled = scale.forward(problem.y)
    low, high = np.quantile(scaled, BULK, method="nearest")
    kept = np.abs(scaled - np.clip(scaled, low, high)) <= GROSS * (high - low)
    return problem if low == high or kept.all() else problem.only(kept)
