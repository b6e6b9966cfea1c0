"""Choosing among the models of a front, from training rows alone.

Arrays have an entry a model, simplest first, starting with the constant.
"""

import math

import numpy as np

from caffeine.engine.solve import EXACT

# Fitted to the errors on unseen rows of some 3,000 models of simulated and measured tables.
OPTIMISM = 0.28
# A short equation has at most this many nodes, and every so many more must halve its error.
SHORT_SIZE, NODES_PER_HALVING = 32, 14


def price(rows: int, inputs: int) -> float:
    """The share of PRESS that a node must save to be worth having."""
    return (1.0 + 0.3 * math.log(inputs)) / rows


def expected_losses(press: np.ndarray, sizes: np.ndarray, rows: int, inputs: int) -> np.ndarray:
    """PRESS pays for the tuned values, but not for the search that chose the form. This does.

    The correction grows with the nodes per row, and with how far PRESS has fallen from the
    constant's, because a part of every fall comes from fitting these rows in particular.
    """
    press = np.maximum(press, EXACT)
    fall = np.log(np.maximum(press[0] / press, 1.0))
    return press * (1.0 + price(rows, inputs) * (sizes - 1)) ** (OPTIMISM * (fall + 2.0))


def choose(press: np.ndarray, sizes: np.ndarray, rows: int, inputs: int) -> int:
    """The model to predict with: the constant, unless one beats it by more than luck ever does."""
    evidence = rows * np.log(np.maximum(press[0], EXACT) / np.maximum(press, EXACT))
    if not (evidence > 6.0 + (1.5 + 1.5 * math.log(inputs)) * sizes).any():
        return 0
    return int(np.argmin(expected_losses(press, sizes, rows, inputs)))


def choose_short(losses: np.ndarray, sizes: np.ndarray, best: int) -> int:
    """The knee of the front, up to the best model."""
    short = np.flatnonzero(sizes[: best + 1] <= SHORT_SIZE)
    return int(np.argmin(0.5 * np.log2(losses[short]) + sizes[short] / NODES_PER_HALVING))
