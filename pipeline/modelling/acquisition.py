"""Choosing the designs to simulate next: those at which the equations are least sure."""

from collections.abc import Sequence
from itertools import cycle, islice

import numpy as np
from scipy.spatial.distance import cdist

from pipeline.modelling.fitting import Found
from pipeline.modelling.misses import EXACT, span_of
from pipeline.modelling.task import Task
from pipeline.store.condition import Condition
from pipeline.store.indicators import indicators
from sampling import Point, Space

FEWEST_CANDIDATES = 3000
CANDIDATES_A_CHOICE = 10
# Candidates are drawn from the unit cube stretched by one of these, and clipped back into it:
# so they lie inside, on faces, and at corners.
STRETCHES = (1, 2, 1e9)
KEENNESS = 3  # a candidate's chance goes as this power of the doubt about it
WILDEST = 0.99  # the quantile of doubt past which more is no more attractive
IF_IT_MAY_FAIL = 0.03  # what is left of the doubt
_MOST_ROWS, _SMOOTHING = 600, 0.02
NEAR = 0.1  # of a range; a candidate this close to a chosen one has little to add


def candidates(
    space: Space, taken: np.ndarray, count: int, rng: np.random.Generator
) -> list[Point]:
    """Different points to choose `count` from. None is a row of `taken`, as `as_rows` gives."""
    size = max(FEWEST_CANDIDATES, CANDIDATES_A_CHOICE * count)
    stretch = np.where([v.is_text for v in space], 1, rng.choice(STRETCHES, (size, 1)))
    points = space.points(np.clip(0.5 + stretch * (rng.random((size, len(space))) - 0.5), 0, 1))
    new = dict(zip(_keys(as_rows(space, points)), points, strict=True))
    for key in _keys(taken):
        new.pop(key, None)
    return list(new.values())


def _keys(rows: np.ndarray) -> list[bytes]:
    """In single precision, so that a table's rounding makes no difference."""
    return [row.tobytes() for row in rows.astype(np.float32)]


def as_rows(space: Space, points: Sequence[Point]) -> np.ndarray:
    """A column for each of `numeric_inputs(space)`."""
    columns: list[np.ndarray] = []
    for variable in space:
        values = np.array([point[variable.name] for point in points])
        flags = [values == v.values[index] for v, index in indicators([variable]).values()]
        columns += flags if variable.is_text else [values]
    return np.column_stack(columns).astype(float)


def doubt_about(
    task: Task, name: str, fit: Found, condition: Condition | None, X: np.ndarray
) -> np.ndarray | None:
    """From 0 to 1, how far the fit's committee disagrees at each row of X; None if it is exact.

    It is 0 where the circuit is expected to fail, since a failed sample has no value to teach.
    """
    doubt = np.nan_to_num(fit.disagreement(X), posinf=0)
    doubt *= condition.holds(dict(zip(task.names, X.T, strict=True))) if condition else 1
    doubt *= np.where(may_fail(task, name, X), IF_IT_MAY_FAIL, 1)
    wild, y = np.quantile(doubt, WILDEST), task.rows_in(name, task.train).y
    return np.minimum(doubt / wild, 1) if wild > EXACT * span_of(fit.scale.forward(y)) else None


def may_fail(task: Task, name: str, X: np.ndarray) -> np.ndarray:
    """Where a smooth fit to a check's margin, or to the rows' fates, is below 0.

    Equations are least sure where they have no rows, and that is often where samples fail.
    """
    rows = task.train.take(np.arange(len(task.train))[-_MOST_ROWS:])
    margins = rows.clues[:, : len(task.dataset.margins) if task.dataset else 0]
    fates = np.where(np.isnan(task.values(name, rows)), -1.0, 1.0)
    known = np.column_stack([np.nan_to_num(margins, posinf=0, neginf=0), fates])
    known = np.arcsinh(known / np.maximum(np.median(np.abs(known), axis=0), 1e-300))
    seen, new = (
        np.column_stack([v.fraction(x) - 0.5 for v, x in zip(task.inputs, each.T, strict=True)])
        for each in (rows.X, X)
    )

    def kernel(cube: np.ndarray) -> np.ndarray:
        return 1 + cube @ seen.T + np.exp(-cdist(cube, seen))

    weights = np.linalg.solve(kernel(seen) + _SMOOTHING * np.eye(len(seen)), known)
    return (kernel(new) @ weights < 0).any(axis=1)


def choose(
    cube: np.ndarray, doubts: Sequence[np.ndarray], count: int, rng: np.random.Generator
) -> list[int]:
    """Rows of `cube`, for each output in turn.

    They are drawn by chance, because the most doubtful candidates all ask the same question.
    """
    chosen, novelty = [], np.ones(len(cube))
    for doubt in islice(cycle(doubts or [np.ones(len(cube))]), min(count, len(cube))):
        chance = novelty * (doubt**KEENNESS + 1e-12)
        chosen.append(int(rng.choice(len(cube), p=chance / chance.sum())))
        gaps = cdist(cube, cube[chosen[-1:]], "sqeuclidean")[:, 0]
        novelty = np.minimum(novelty, gaps / NEAR**2)
    return chosen
