"""Whether a row is far from the training rows, though each of its inputs is in range.

Distances are whitened, so inputs that moved together leave a thin region that is near.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from sampling import Variable

MOST_ROWS = 200
MOST_INPUTS = 40
REACH = 2.0  # times the widest gap from a landmark to its nearest neighbour
LEAST_REACH = 1.2  # standard deviations; half-way between the levels of a sweep is near
_THINNEST = 1e-6  # of the variance: rounding is no distance
_BLOCK_ROWS = 4096
_FIRST_FEW = 4


def choose_landmarks(columns: Mapping[str, np.ndarray], used: Sequence[str]) -> dict[str, list]:
    """An even sample of the distinct rows; of many inputs, only those that are `used`."""
    names = [name for name in columns if len(columns) <= MOST_INPUTS or name in used][:MOST_INPUTS]
    if len(names) < 2:
        return {}
    rows = np.unique(np.column_stack([columns[name] for name in names]), axis=0)
    rows = np.random.default_rng(0).permutation(rows)[:MOST_ROWS]
    return {
        name: [float(f"{value:.6g}") for value in values]
        for name, values in zip(names, rows.T, strict=True)
    }


def far_rows(
    landmarks: Mapping[str, list[float]],
    inputs: Sequence[Variable],
    columns: Mapping[str, np.ndarray],
) -> int:
    """How many rows are in range and yet far away, judged by the inputs that `columns` has."""
    shared = [v for v in inputs if v.name in columns and len(set(landmarks.get(v.name, ()))) > 1]
    if len(shared) < 2 or len(landmarks[shared[0].name]) <= 2 * len(shared):
        return 0
    inside = np.all([(columns[v.name] >= v.low) & (columns[v.name] <= v.high) for v in shared], 0)
    known = np.column_stack([landmarks[v.name] for v in shared])
    rows = np.column_stack([columns[v.name][inside] for v in shared])
    far = _are_far(known, rows)
    positive = np.array([v.low > 0 for v in shared]) & (known > 0).all(axis=0)
    if positive.any():  # a ratio that stayed fixed shows in logarithms, and a difference without
        far |= _are_far(*(np.log(X, out=X.copy(), where=positive) for X in (known, rows)))
    return int(far.sum())


def _are_far(known: np.ndarray, rows: np.ndarray) -> np.ndarray:
    variances, axes = np.linalg.eigh(np.corrcoef(known.T))
    whiten = axes / np.sqrt(np.maximum(variances, _THINNEST)) / known.std(axis=0)[:, None]
    middle = known.mean(axis=0)
    known = (known - middle) @ whiten
    gaps = np.sort(_squared_distances(known, known), axis=1)[:, 1]
    reach = max(REACH**2 * gaps.max(), LEAST_REACH**2)
    blocks = np.array_split((rows - middle) @ whiten, len(rows) // _BLOCK_ROWS + 1)
    return np.concatenate([_beyond(block, known, reach) for block in blocks])


def _beyond(rows: np.ndarray, known: np.ndarray, reach: float) -> np.ndarray:
    """Most rows are within reach of one of the first few landmarks, and need no more."""
    far = _squared_distances(rows, known[:_FIRST_FEW]).min(axis=1) > reach
    far[far] = _squared_distances(rows[far], known).min(axis=1) > reach
    return far


def _squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
