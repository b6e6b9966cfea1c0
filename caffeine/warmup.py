"""The process that `compile_in_background` starts."""

import numpy as np

from caffeine.compiling import receipt
from caffeine.regressor import CaffeineRegressor


def _compile() -> None:
    """A small fit calls every kernel that a large one does."""
    X = np.random.default_rng(0).uniform(1, 2, (32, 2))
    CaffeineRegressor(effort=0.01, max_size=20).fit(X, np.log(X[:, 0] + X[:, 1] ** 2))
    receipt().touch()


if __name__ == "__main__":
    _compile()
