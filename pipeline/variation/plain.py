"""Plain Monte Carlo draws."""

import numpy as np


def plain_draws(rows: int, draws: int, seed: int) -> np.ndarray:
    """Independent standard-normal rows. More rows begin with the same ones."""
    return np.random.default_rng(seed).standard_normal((rows, draws))
