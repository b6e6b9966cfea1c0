"""Least squares on those columns that earn their place, with any number of columns."""

from typing import Any

import numpy as np
from scipy.special import gammaln

EXACT = 1e-13  # of the variance: less than this is rounding
NEGLIGIBLE = 1e-4  # of the variance: not worth a change of form
EVIDENCE = 10.0  # the drop in cost that a change of form must bring
_SPARE_ROWS = 3


def cost(unexplained: Any, rows: int, terms: Any, choices: Any) -> np.ndarray:
    """The corrected Akaike criterion, of a fit that leaves this fraction of the variance.

    `choices` is the logarithm of the number of ways in which its terms could have been chosen.
    """
    spare = np.maximum(rows - terms - _SPARE_ROWS, 1e-9)
    return rows * (np.log(np.maximum(unexplained, EXACT)) + 2 * (terms + choices) / spare)


def log_choices(columns: int, chosen: Any) -> np.ndarray:
    return gammaln(columns + 1) - gammaln(chosen + 1) - gammaln(columns - chosen + 1)


def sparse_weights(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Weights for `x` (rows, columns) beside a constant; zero for the columns left out."""
    x, y = x - x.mean(0), y - y.mean()
    order, residuals = _forward_path(x, y)
    weights = np.zeros(x.shape[1])
    if order:
        terms = np.arange(1, len(order) + 1)
        costs = cost(residuals / (y @ y), len(y), terms, log_choices(x.shape[1], terms))
        kept = order[: costs.argmin() + 1]
        weights[kept] = np.linalg.lstsq(x[:, kept], y)[0]
    return weights


def _forward_path(x: np.ndarray, y: np.ndarray) -> tuple[list[int], np.ndarray]:
    """The columns in the order in which each explains most, and what is left after each."""
    steps = max(min(x.shape[1], len(y) - _SPARE_ROWS - 1), 0)
    gram, overlap, left = x.T @ x, x.T @ y, [y @ y]
    norms, factor = gram.diagonal().copy(), np.empty((steps, x.shape[1]))
    order: list[int] = []
    for step in range(steps):
        gains = overlap**2 / np.where(norms > 1e-9 * gram.diagonal(), norms, np.inf)
        best = int(gains.argmax())
        if gains[best] <= EXACT * left[0]:
            break
        root = np.sqrt(norms[best])
        factor[step] = (gram[best] - factor[:step, best] @ factor[:step]) / root
        overlap = overlap - factor[step] * overlap[best] / root
        norms -= factor[step] ** 2
        order.append(best)
        left.append(left[-1] - gains[best])
    return order, np.array(left[1:])
