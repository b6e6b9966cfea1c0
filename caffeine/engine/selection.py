"""Choosing among the models of a front, from training rows alone."""

import math

import numpy as np

from caffeine.engine.solve import EXACT

M = [1.0]


def expected_losses(press: np.ndarray, sizes: np.ndarray, rows: int, inputs: int) -> np.ndarray:
    """PRESS pays for the tuned values, but not for the search that chose the form. This does."""
    return np.maximum(press, EXACT) * np.exp(np.minimum(price(rows, inputs) * (sizes - 1), 50))


def price(rows: int, inputs: int) -> float:
    """The relative gain in PRESS that a node brings by luck alone."""
    return M[0] * (1.0 + 0.3 * math.log(inputs)) / rows


def choose(press: np.ndarray, sizes: np.ndarray, rows: int, inputs: int) -> int:
    """The model to predict with: the constant, unless one beats it by more than luck ever does."""
    evidence = rows * np.log(np.maximum(press[0], EXACT) / np.maximum(press, EXACT))
    if not (evidence > 6.0 + (1.5 + 1.5 * math.log(inputs)) * sizes).any():
        return 0
    return int(np.argmin(expected_losses(press, sizes, rows, inputs)))


def choose_short(losses: np.ndarray, sizes: np.ndarray, best: int) -> int:
    """The knee: up to the best model, the one after which 16 more nodes fail to halve the error."""
    readable = np.flatnonzero(sizes[: best + 1] <= 40)
    return int(np.argmin(0.5 * np.log2(losses[readable]) + sizes[readable] / 16))
