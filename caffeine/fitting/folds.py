"""Which rows to hold out of which search."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from caffeine.engine.data import Problem

# With fewer rows, those held out say less than PRESS does.
FEWEST_ROWS = 40
# But PRESS says nothing about what lies between the levels of a sweep.
FEWEST_SWEPT_ROWS = 12
# In a sweep, every level of every input has this many rows on average.
ROWS_A_LEVEL = 2


class Folds(NamedTuple):
    """A mask of the held-out rows for each search; and whether they are whole levels."""

    held_out: list[np.ndarray]
    by_levels: bool = False


def split(problem: Problem, count: int, used: Sequence[int]) -> Folds:
    """Whole levels of the `used` inputs if the rows are a sweep, or else rows at random."""
    rows = len(problem.y)
    if count == 0 or rows < FEWEST_SWEPT_ROWS:
        return Folds([])
    if swept := _swept_inputs(problem, used):
        turns = [divmod(k, len(swept)) for k in range(count)]
        masks = [_inner_levels(problem.X[:, swept[which]], turn) for turn, which in turns]
        return Folds([mask for mask in masks if mask.any()], by_levels=True)
    return Folds([np.arange(rows) % count == k for k in range(count if rows >= FEWEST_ROWS else 0)])


def _swept_inputs(problem: Problem, used: Sequence[int]) -> list[int]:
    """Those with values between their levels, fewest levels first. None unless all repeat."""
    levels = {index: np.unique(problem.X[:, index]) for index in used}
    if any(len(each) * ROWS_A_LEVEL > len(problem.y) for each in levels.values()):
        return []
    gapped = [i for i, each in levels.items() if len(each) > 2 and not _are_counts(each)]
    return sorted(gapped, key=lambda index: len(levels[index]))


def _are_counts(levels: np.ndarray) -> bool:
    return bool(levels[0] % 1 == 0 and (np.diff(levels) == 1).all())


def _inner_levels(column: np.ndarray, turn: int) -> np.ndarray:
    """Every fourth level but the ends: a model is asked to interpolate, never to extrapolate."""
    return np.isin(column, np.unique(column)[1:-1][turn::4])
