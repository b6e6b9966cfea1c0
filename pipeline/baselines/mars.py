"""Multivariate adaptive regression splines: py-earth's forward pass, and a quicker pruning.

py-earth refits for every term that it might drop. One inverse gives the cost of dropping each.
"""

from typing import Self

import numpy as np

KNOT_PENALTY = 3  # parameters charged for each knot, as in py-earth
_RIDGE = 1e-10  # on columns of length 1; hinges can repeat each other


class Mars:
    def __init__(self, degree: int, terms: int = 20) -> None:
        from pyearth import Earth  # compiled, and apt to break with a new NumPy

        self.earth = Earth(max_degree=degree, max_terms=terms, thresh=1e-4, enable_pruning=False)

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        basis = self.earth.fit(X, y).transform(X)
        self.kept = pruned(basis, y)
        self.weights = np.linalg.lstsq(basis[:, self.kept], y)[0]
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.earth.transform(X)[:, self.kept] @ self.weights


def pruned(basis: np.ndarray, y: np.ndarray) -> list[int]:
    """Drop columns one by one, but never the first. Generalised cross-validation picks the set."""
    columns = basis / np.maximum(np.linalg.norm(basis, axis=0), 1e-300)
    gram = columns.T @ columns + _RIDGE * np.eye(basis.shape[1])
    kept, scored = list(range(basis.shape[1])), []
    while True:
        inverse = np.linalg.inv(gram[np.ix_(kept, kept)])
        weights = inverse @ (columns[:, kept].T @ y)
        freedom = 1 - (len(kept) + KNOT_PENALTY * (len(kept) - 1) / 2) / len(y)
        if freedom > 0 or len(kept) == 1:
            error = np.mean((y - columns[:, kept] @ weights) ** 2)
            scored.append((error / max(freedom, 1e-9) ** 2, len(kept), list(kept)))
        if len(kept) == 1:
            return min(scored)[2]
        del kept[1 + np.argmin((weights**2 / inverse.diagonal())[1:])]
