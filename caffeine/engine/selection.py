"""Choosing among the models of a front, from training rows alone.

Arrays have an entry a model, simplest first, starting with the constant.
"""

import math

import numpy as np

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
    fall = np.log(np.maximum(press[0] / press, 1.0))
    return press * (1.0 + price(rows, inputs) * (sizes - 1)) ** (OPTIMISM * (fall + 2.0))


def choose(press: np.ndarray, sizes: np.ndarray, rows: int, inputs: int) -> int:
    """The model to predict with: the constant, unless one beats it by more than luck ever does."""
    evidence = rows * np.log(press[0] / press)
    if not (evidence > 6.0 + (1.5 + 1.5 * math.log(inputs)) * sizes).any():
        return 0
    return int(np.argmin(expected_losses(press, sizes, rows, inputs)))


def choose_short(losses: np.ndarray, sizes: np.ndarray, best: int) -> int:
    """The knee of the front, among models that have most of what a short one can give."""
    count = np.count_nonzero(sizes[: best + 1] <= SHORT_SIZE)
    halvings = 0.5 * np.log2(losses[0] / losses[:count])
    merit = halvings - sizes[:count] / NODES_PER_HALVING
    return int(np.argmax(np.where(halvings >= 0.7 * halvings.max(), merit, -np.inf)))
