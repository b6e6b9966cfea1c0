"""The baselines, each with the settings that cross-validation may choose among."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR

from pipeline.baselines.gaussian_process import GaussianProcess
from pipeline.baselines.mars import Mars
from pipeline.baselines.posynomial import Posynomial

EVERY = 10**9
_LOGS = {"log_inputs": [True, False], "log_target": [False, True]}


@dataclass(frozen=True)
class Method:
    make: Callable[..., Any]  # from settings to an object with fit and predict
    parameters: Callable[[Any], int]  # how many numbers the fitted model keeps
    choices: dict[str, list[Any]] = field(default_factory=dict)  # the first of each is the start
    final: dict[str, Any] = field(default_factory=dict)  # costlier settings for the last fit
    max_rows: int = 2000
    max_inputs: int = 60
    scaled: bool = True  # whether it gets standardised inputs, and the scale of the equations


class Network:
    """The mean of `members` tanh networks with one hidden layer, trained by L-BFGS."""

    def __init__(self, units: int, decay: float, members: int = 1, patience: int = 1) -> None:
        shared = {"activation": "tanh", "solver": "lbfgs", "tol": 1e-6}
        self.patience = patience
        self.members = [
            MLPRegressor(hidden_layer_sizes=(units,), alpha=decay, random_state=seed, **shared)
            for seed in range(members)
        ]

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        steps = self.patience * int(np.clip(2 * len(y), 80, 350))
        for member in self.members:
            member.set_params(max_iter=steps).fit(X, y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.mean([member.predict(X) for member in self.members], axis=0)

    def parameters(self) -> int:
        return sum(part.size for net in self.members for part in net.coefs_ + net.intercepts_)


class Linear:
    """Ridge regression; with an infinite penalty, the mean."""

    def __init__(self, ridge: float = np.inf) -> None:
        self.ridge = ridge

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.weights = np.zeros(X.shape[1])
        if np.isfinite(self.ridge):
            gram = X.T @ X + self.ridge * len(y) * np.eye(X.shape[1])
            self.weights = np.linalg.solve(gram, X.T @ y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X @ self.weights


class SupportVectors:
    """Support-vector regression with a Gaussian kernel, `width` times as wide as the usual."""

    def __init__(self, width: float, C: float, epsilon: float) -> None:
        self.width, self.settings = width, {"C": C, "epsilon": epsilon}

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        gamma = 1 / (X.shape[1] * self.width**2)
        self.svr = SVR(gamma=gamma, max_iter=100 * len(y), **self.settings).fit(X, y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.svr.predict(X)


METHODS = {
    "Gaussian process": Method(
        GaussianProcess, lambda gp: gp.points.size + gp.weights.size + gp.lengths.size, _LOGS
    ),
    "neural network": Method(
        Network,
        Network.parameters,
        _LOGS | {"units": [8, 4, 24], "decay": [0.03, 0.3, 0.003, 3.0]},
        final={"members": 3, "patience": 3},
        max_rows=4000,
    ),
    "SVM": Method(
        SupportVectors,
        lambda svm: svm.svr.support_vectors_.size + svm.svr.dual_coef_.size + 1,
        _LOGS
        | {
            "C": [1000, 100, 10, 1],
            "width": [4, 8, 2, 1, 0.5, 0.25],
            "epsilon": [0.01, 0.1],
        },
    ),
    "MARS": Method(
        Mars,
        lambda mars: 2 * mars.weights.size - 1,
        _LOGS | {"degree": [2, 1, 3]},
        final={"terms": 50},
        max_rows=1000,
        max_inputs=30,
    ),
    "posynomial": Method(
        Posynomial,
        lambda model: int(np.count_nonzero(model.weights)) + 1,
        {"sign": [1, -1], "order": [2, 1], "ridge": [1e-3, 1e-6, 0.1]},
        max_inputs=20,
        scaled=False,
    ),
    "linear": Method(
        Linear,
        lambda model: model.weights.size + 1,
        _LOGS | {"ridge": [1e-3, 1e-10, 0.03, 1.0]},
        max_rows=100_000,
        max_inputs=EVERY,
    ),
    "constant": Method(Linear, lambda _: 1, max_rows=EVERY, max_inputs=EVERY),
}
