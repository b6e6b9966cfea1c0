"""Directions in which a circuit fails, from numbers that were measured even where it did.

A row that failed gives one bit. A check's margin, or another output, also says how near every
other row came, so a few failures are enough to place the boundary among many inputs.
"""

import math

import numpy as np
from scipy.special import ndtri

FEWEST_EXPLAINED = 3
PURITY = 0.9  # the share of bad rows, among those beyond a clue's threshold
EMPHASIS = 1.0  # how fast a row's weight falls towards the safe end of a clue


def telling_clues(clues: np.ndarray, good: np.ndarray, most: int) -> list[np.ndarray]:
    """Columns, signed so that their lowest values mark bad rows; each marks some new ones."""
    signed = [sign * column for column in clues.T for sign in (1, -1)]
    marks, left, chosen = [_marked(clue, good) for clue in signed], ~good, list[np.ndarray]()
    while signed and len(chosen) < most:
        best = int(np.argmax([(rows & left).sum() for rows in marks]))
        if (marks[best] & left).sum() < FEWEST_EXPLAINED:
            break
        chosen.append(signed[best])
        left = left & ~marks[best]
    return chosen


def _marked(clue: np.ndarray, good: np.ndarray) -> np.ndarray:
    """The longest run of rows, from the lowest value up, that are nearly all bad."""
    known = np.flatnonzero(np.isfinite(clue))
    values, group = np.unique(clue[known], return_inverse=True)
    bad, rows = (np.bincount(group, each).cumsum() for each in (~good[known], np.ones(len(known))))
    pure = np.flatnonzero(bad >= PURITY * rows)
    return (clue <= values[pure[-1]]) & ~good if len(pure) else np.zeros(len(good), bool)


def direction(clue: np.ndarray, Z: np.ndarray, most: int) -> np.ndarray:
    """Weights for at most `most` of Z's columns, along which the clue rises.

    Its normal scores are fitted, so neither its own scale nor its wild values matter.
    """
    Z, clue = Z[np.isfinite(clue)], clue[np.isfinite(clue)]
    scores = ndtri((clue.argsort().argsort() + 0.5) / len(clue))
    root = np.exp(-EMPHASIS * np.maximum(scores, 0) / 2)
    design, target = np.column_stack([np.ones(len(Z)), Z]) * root[:, None], scores * root

    def fitted(used: list[int]) -> tuple[float, list[int], np.ndarray]:
        weights = np.linalg.lstsq(design[:, used], target)[0]
        error = np.mean((target - design[:, used] @ weights) ** 2) + 1e-300
        return len(Z) * math.log(error) + len(used) * math.log(Z.size), used, weights

    best = fitted([0])
    while len(best[1]) <= min(most, Z.shape[1]):
        others = (column for column in range(design.shape[1]) if column not in best[1])
        trial = min((fitted([*best[1], column]) for column in others), key=lambda fit: fit[0])
        if trial[0] >= best[0]:
            break
        best = trial
    weights = np.zeros(design.shape[1])
    weights[best[1]] = best[2]
    return weights
