"""A posynomial: a constant plus monomials with weights of one sign, as geometric programs need."""

from itertools import combinations_with_replacement
from typing import Self

import numpy as np
from scipy.optimize import nnls


class Posynomial:
    """Terms x and 1/x, and for order 2 their products; `sign` -1 fits the negative of y."""

    def __init__(self, order: int, sign: int, ridge: float) -> None:
        self.order, self.sign, self.ridge = order, sign, ridge

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        # An input that touches zero is moved to the range 1 to 2; the others are only scaled.
        low, high = X.min(axis=0), X.max(axis=0)
        one_sign = (low > 0) | (high < 0)
        span = np.where(high > low, high - low, 1.0)
        self.scale = np.where(one_sign, np.median(X, axis=0), span)
        self.shift = np.where(one_sign, 0.0, 1 - low / span)
        terms = self._terms(X)
        mean, spread = terms.mean(axis=0), terms.std(axis=0) + 1e-9
        penalty = np.sqrt(self.ridge * len(y)) * np.eye(len(mean))
        weights, _ = nnls(
            np.vstack([(terms - mean) / spread, penalty]),
            np.append(self.sign * (y - y.mean()), np.zeros(len(mean))),
            maxiter=30 * len(mean),
        )
        self.weights = self.sign * weights / spread
        self.constant = y.mean() - mean @ self.weights
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.constant + self._terms(X) @ self.weights

    def _terms(self, X: np.ndarray) -> np.ndarray:
        positive = np.maximum(X / self.scale + self.shift, 1e-12)
        single = np.hstack([positive, 1 / positive])
        if self.order == 1:
            return single
        pairs = combinations_with_replacement(range(single.shape[1]), 2)
        first, second = np.array([(i, j) for i, j in pairs if j != i + X.shape[1]]).T
        return np.hstack([single, single[:, first] * single[:, second]])
