"""Designs of experiments. Each fills the unit cube; a `Space` maps it onto its variables.

pydoe and scipy.stats take a second to import, so each design imports its own.
"""

import itertools
import math
import warnings
from collections.abc import Callable

import numpy as np


def _latin_hypercube(rows: int, columns: int, rng: np.random.Generator) -> np.ndarray:
    import pydoe

    return pydoe.lhs(columns, samples=rows, seed=rng)


def _optimised_hypercube(rows: int, columns: int, rng: np.random.Generator) -> np.ndarray:
    from scipy.stats import qmc

    return qmc.LatinHypercube(columns, optimization="random-cd", rng=rng).random(rows)


def _sobol(rows: int, columns: int, rng: np.random.Generator) -> np.ndarray:
    from scipy.stats import qmc

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # rows need not be 2**k
        return qmc.Sobol(columns, rng=rng).random(rows)


def _orthogonal_array(rows: int, columns: int, rng: np.random.Generator) -> np.ndarray:
    """Three levels, strength two (Rao-Hamming): columns are linear forms over GF(3)**k."""
    k = round(math.log(rows, 3))
    if 3**k != rows or not k <= columns <= (rows - 1) // 2:
        sizes = [3**n for n in range(1, min(columns, 8) + 1) if 3**n > 2 * columns]
        raise ValueError(
            f"a three-level orthogonal array of {columns} variables cannot have {rows} rows; "
            f"it can have {', '.join(map(str, sizes))}"
        )
    points = np.array(list(itertools.product(range(3), repeat=k)))
    leading = points[np.arange(rows), (points != 0).argmax(axis=1)]
    mixed = points[(leading == 1) & (points.sum(axis=1) > 1)]
    forms = np.vstack([np.eye(k, dtype=int), rng.permutation(mixed)])[:columns]
    return rng.permutation((points @ forms.T + rng.integers(3, size=columns)) % 3) / 2


DESIGNS: dict[str, Callable[[int, int, np.random.Generator], np.ndarray]] = {
    "lhs": _latin_hypercube,
    "optimised-lhs": _optimised_hypercube,
    "sobol": _sobol,
    "orthogonal": _orthogonal_array,
}
