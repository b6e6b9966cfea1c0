"""The process that `compile_in_background` starts."""

import numpy as np

from caffeine.compiling import receipt
from caffeine.regressor import CaffeineRegressor


def _compile() -> None:
    """A small fit calls every kernel that a large one does, given rows to hold out."""
    X = np.random.default_rng(0).uniform(1, 2, (64, 2))
    y = np.log(X[:, 0] + X[:, 1] ** 2) + np.sin(9 * X[:, 0]) / 20
    CaffeineRegressor(effort=0.01, max_size=20).fit(X, y)
    receipt().touch()


if __name__ == "__main__":
    _compile()
