"""Predicting a check's margin, of which most rows tell only that it was positive."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr

from pipeline.sizing.surrogate import Kernel, Surrogate

_SPARSITY = 1.0  # the price of a unit of slope: a margin depends on few of the variables
_LEAST_SCATTER = 0.02


def margin_surrogate(X: np.ndarray, margins: np.ndarray, passed: np.ndarray) -> Surrogate:
    """`X` and `margins` are the rows with a value; `passed` are the positions of the others."""
    scale = float(np.sqrt(np.mean(margins**2))) or 1.0
    slopes, offset, scatter = _censored_plane(X, margins / scale, passed)

    def plane(X: np.ndarray) -> np.ndarray:
        return scale * ((X - 0.5) @ slopes + offset)

    weight = np.abs(slopes) / (np.linalg.norm(slopes) or 1) + 0.3 / np.sqrt(len(slopes))
    surrogate = Surrogate(plane, Kernel(lengths=1 / weight, detail=0.01))
    return surrogate.learn(X, margins, variance=(2 * scale * scatter) ** 2)


def _censored_plane(
    X: np.ndarray, y: np.ndarray, passed: np.ndarray
) -> tuple[np.ndarray, float, float]:
    """Tobit regression: the slopes, the value at the centre, and the scatter about the plane."""
    exact, bounded = (np.column_stack([rows - 0.5, np.ones(len(rows))]) for rows in (X, passed))

    def loss(guess: np.ndarray) -> tuple[float, np.ndarray]:
        weights, scatter = guess[:-1], np.exp(guess[-1])
        misses, room = (exact @ weights - y) / scatter, bounded @ weights / scatter
        chance = log_ndtr(room)
        pull = np.exp(-(room**2) / 2 - chance) / np.sqrt(2 * np.pi)
        sizes = np.hypot(weights, 0.01)
        value = misses @ misses / 2 + len(y) * guess[-1] - chance.sum() + _SPARSITY * sizes.sum()
        by_weight = (misses @ exact - pull @ bounded) / scatter + _SPARSITY * weights / sizes
        return value, np.append(by_weight, len(y) - misses @ misses + pull @ room)

    start = np.zeros(X.shape[1] + 2)
    bounds = [(-1e3, 1e3)] * (len(start) - 1) + [(np.log(_LEAST_SCATTER), 5)]
    best = minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 100}).x
    return best[:-2], best[-2], float(np.exp(best[-1]))
