"""NSGA-II's order on two objectives (Deb and others, 2002)."""

import math

import numpy as np

from caffeine.engine.kernel import kernel


def fittest_first(errors: np.ndarray, complexities: np.ndarray) -> np.ndarray:
    """Indices by front, then by falling crowding distance.

    Of individuals that tie on both objectives, the first counts as dominating the others, so that
    copies do not crowd out a front.
    """
    order = np.lexsort((complexities, errors))
    points = np.column_stack([errors[order], complexities[order]])
    fronts, firsts, lasts, previous = np.zeros((4, len(order)), np.int64)
    crowding = np.full(len(order), math.inf)
    _sort_into_fronts(points, fronts, firsts, lasts, previous)
    _measure_crowding(points, fronts, firsts, lasts, previous, crowding)
    return order[np.lexsort((-crowding, fronts))]


@kernel
def _sort_into_fronts(
    points: np.ndarray,
    fronts: np.ndarray,
    firsts: np.ndarray,
    lasts: np.ndarray,
    previous: np.ndarray,
) -> None:
    """In order of error, each point joins the first front whose last point is more complex."""
    count = 0
    for k in range(len(points)):
        low, high = 0, count
        while low < high:
            middle = (low + high) // 2
            if points[lasts[middle], 1] > points[k, 1]:
                high = middle
            else:
                low = middle + 1
        if low == count:
            firsts[low], lasts[low], count = k, k, count + 1
        fronts[k], previous[k], lasts[low] = low, lasts[low], k


@kernel
def _measure_crowding(
    points: np.ndarray,
    fronts: np.ndarray,
    firsts: np.ndarray,
    lasts: np.ndarray,
    previous: np.ndarray,
    crowding: np.ndarray,
) -> None:
    for after in range(len(points)):
        k, first, last = previous[after], firsts[fronts[after]], lasts[fronts[after]]
        if k != first:
            crowding[k] = 0.0
            for axis in range(2):
                gap = points[after, axis] - points[previous[k], axis]
                crowding[k] += gap / (points[last, axis] - points[first, axis])
