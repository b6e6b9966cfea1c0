"""A Gaussian process with a length scale for each input.

scikit-learn's builds a rows x rows x inputs gradient at each step. Two matrix products give the
same gradient many times sooner, which leaves time to cross-validate.
"""

from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

LIKELIHOOD_ROWS = 400  # the length scales come from this many rows; the weights from all
_STEPS = 60


class GaussianProcess:
    """Matérn 5/2 kernel and white noise, by greatest marginal likelihood. Wants scaled data."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        inputs = X.shape[1]
        # Logarithms of: the length scales, then the noise as a share of the signal's variance.
        start = np.append(np.full(inputs, np.log(2 * np.sqrt(inputs))), np.log(1e-3))
        best = minimize(
            negative_log_likelihood,
            start,
            args=(X[:LIKELIHOOD_ROWS], y[:LIKELIHOOD_ROWS]),
            jac=True,
            method="L-BFGS-B",
            bounds=[(-3, 9)] * inputs + [(-23, 5)],
            options={"maxfun": _STEPS, "ftol": 1e-5},
        ).x
        self.lengths, self.noise = np.exp(best[:-1]), np.exp(best[-1])
        self.points = X / self.lengths
        covariance = matern(self.points, self.points)[0] + self.noise * np.eye(len(y))
        self.weights = cho_solve(cho_factor(covariance), y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return matern(X / self.lengths, self.points)[0] @ self.weights


def matern(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The kernel, and minus twice its derivative by the squared distance."""
    r = np.sqrt(5) * cdist(a, b)
    decay = np.exp(-r)
    near = (1 + r) * decay
    return near + r * r / 3 * decay, 5 / 3 * near


def negative_log_likelihood(
    logs: np.ndarray, X: np.ndarray, y: np.ndarray
) -> tuple[float, np.ndarray]:
    """Its value and gradient, with the signal's variance at its best value, y' K^-1 y / n."""
    points, noise, n = X / np.exp(logs[:-1]), np.exp(logs[-1]), len(y)
    kernel, slope = matern(points, points)
    kernel.flat[:: n + 1] += noise
    factor = lapack.dpotrf(kernel, lower=True)[0]
    inverse = lapack.dpotri(factor, lower=True)[0]
    inverse += np.tril(inverse, -1).T
    weights = inverse @ y
    variance = max(y @ weights / n, 1e-300)
    value = n / 2 * np.log(variance) + np.log(factor.diagonal()).sum()
    outer = inverse - np.outer(weights, weights / variance)  # twice d value / d K
    pull = outer * slope
    by_length = pull.sum(axis=1) @ points**2 - np.sum(points * (pull @ points), axis=0)
    return value, np.append(by_length, noise * outer.trace() / 2)
