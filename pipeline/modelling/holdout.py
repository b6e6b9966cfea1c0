"""Choosing a table's test rows so that they are as new to the equations as a user's will be."""

from collections.abc import Sequence

import numpy as np

from pipeline.text.wording import count, listing

TEST_SHARE = 0.25
FEWEST_TO_SPLIT = 12  # distinct rows
FEWEST_LEVELS_TO_SPARE = 6


def hold_out(X: np.ndarray, names: Sequence[str], seed: int) -> tuple[np.ndarray, str]:
    """Which rows to test on, and a note that says so.

    Of a sweep they are whole levels. Otherwise they are random, with repeats on one side.
    """
    rng = np.random.default_rng(seed)
    _, design = np.unique(X, axis=0, return_inverse=True)
    designs = design.max() + 1
    if designs < FEWEST_TO_SPLIT:
        why = f"held out no test rows: that needs {FEWEST_TO_SPLIT} distinct rows"
        return np.zeros(len(X), bool), why
    fine = {i: v for i, v in swept_levels(X).items() if len(v) >= FEWEST_LEVELS_TO_SPARE}
    held, share = np.zeros(len(X), bool), TEST_SHARE / max(len(fine), 1)
    for index, levels in fine.items():
        spared = max(round(share * len(levels)), 1)
        runs = np.array_split(levels[1:-1], spared)
        held |= np.isin(X[:, index], [rng.choice(run) for run in runs])
    if 0 < held.mean() <= 2 * TEST_SHARE:
        how = f"as whole levels of {listing(names[index] for index in fine)}"
    else:
        held, how = rng.permutation(designs)[design] < round(TEST_SHARE * designs), "at random"
    return held, f"held out {held.sum():,} of {count(len(X), 'row')} {how} for testing"


def swept_levels(X: np.ndarray) -> dict[int, np.ndarray]:
    """The levels of each column that was stepped: three or more, each in several designs.

    A count that takes every whole number has nothing between its levels, and is left out.
    """
    designs, swept = np.unique(X, axis=0), {}
    for index, column in enumerate(designs.T):
        levels = np.unique(column)
        counts = len(levels) < FEWEST_LEVELS_TO_SPARE and (np.diff(levels) == 1).all()
        if 3 <= len(levels) <= len(designs) / 2 and not counts:
            swept[index] = levels
    return swept


def coarse_levels(X: np.ndarray) -> dict[int, float]:
    """The middle level of each swept column that has too few to give any up for good."""
    swept = swept_levels(X).items()
    return {i: v[len(v) // 2] for i, v in swept if len(v) < FEWEST_LEVELS_TO_SPARE - 1}
