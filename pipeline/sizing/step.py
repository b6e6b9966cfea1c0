"""The best design that local models promise within a distance of their centre."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

Rooms = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # at an offset: values and slopes

_ITERATIONS = 30
_TOLERANCE = 1e-3
_OUT_OF_REACH = 3  # radii: a demand with more room than this cannot bind
_DEAREST = 10  # SLSQP stalls on larger slopes


class Region(NamedTuple):
    """The offsets that lie in both a box and a ball."""

    low: np.ndarray
    high: np.ndarray
    radius: float


class Step(NamedTuple):
    offset: np.ndarray
    prices: np.ndarray  # what a unit of each demand's room is worth in the objective's


def best_step(
    rooms: Rooms, is_goal: np.ndarray, penalties: np.ndarray, region: Region, start: np.ndarray
) -> Step:
    """Raise the least of the rooms that `is_goal` marks; the others pay `penalties` below zero.

    The unknowns are the offset in radii, that least room, and what each other falls short by.
    """
    count, radius = len(start), region.radius
    first, slopes = rooms(start)
    norms = radius * np.linalg.norm(slopes, axis=1)
    norms[is_goal] = unit = norms[is_goal].max() or radius
    kept = np.flatnonzero(is_goal | (first < _OUT_OF_REACH * norms) & (norms > 0))
    level = np.where(is_goal, first[is_goal].min(), 0)[kept]
    first, norms, goal = first[kept], norms[kept], is_goal[kept]
    lifts = np.column_stack([-1.0 * goal, np.eye(len(kept))[:, ~goal]])
    cost = np.concatenate([np.zeros(count), [-1], (penalties[kept] * norms / unit)[~goal]])
    shrink = 1 / max(1, cost.max() / _DEAREST)
    last: dict[bytes, list[np.ndarray]] = {}

    def at(x: np.ndarray) -> list[np.ndarray]:
        if (key := x.tobytes()) not in last:
            last.clear()
            last[key] = [part[kept] for part in rooms(radius * x[:count])]
        return last[key]

    def margins(x: np.ndarray) -> np.ndarray:
        inside = (1 - x[:count] @ x[:count]) / 2
        return np.append((at(x)[0] - level) / norms + lifts @ x[count:], inside)

    def jacobian(x: np.ndarray) -> np.ndarray:
        J = np.zeros((len(kept) + 1, len(x)))
        J[:-1, :count], J[:-1, count:] = at(x)[1] * radius / norms[:, None], lifts
        J[-1, :count] = -x[:count]
        return J

    box = zip(region.low / radius, region.high / radius, strict=True)
    found = minimize(
        lambda x: shrink * cost @ x,
        np.concatenate([start / radius, [0], np.maximum(-first / norms, 0)[~goal]]),
        jac=lambda x: shrink * cost,
        method="SLSQP",
        bounds=[*box, (None, None), *[(0, None)] * int((~goal).sum())],
        constraints={"type": "ineq", "fun": margins, "jac": jacobian},
        options={"maxiter": _ITERATIONS, "ftol": _TOLERANCE * shrink},
    )
    prices = np.zeros(len(is_goal))
    prices[kept] = np.abs(np.nan_to_num(found.multipliers[:-1])) / shrink * unit / norms
    x = np.nan_to_num(found.x[:count])
    return Step(np.clip(radius * x / max(1, np.linalg.norm(x)), region.low, region.high), prices)
