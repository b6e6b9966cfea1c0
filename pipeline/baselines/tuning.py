"""Fitting a baseline: scale the data, choose its settings by cross-validation, fit once more."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from caffeine.scale import Scale
from pipeline.baselines.methods import METHODS, Method

FOLDS = 4
TUNING_ROWS = 400  # trained on in each fold
_CHECKED_ROWS = 1000  # with this many rows to spare, one fold is enough
_BLOCK_ROWS = 2000
Settings = dict[str, Any]


class Scaling:
    """Standardises columns, after taking the logarithm of those of one sign if asked."""

    def __init__(self, values: np.ndarray, log: bool) -> None:
        self.sign = np.sign(values[0])
        self.logged = log & (np.sign(values) == self.sign).all(axis=0) & (self.sign != 0)
        self.floor = np.abs(values).min(axis=0) / 10
        warped = self._warp(values)
        self.mean, spread = warped.mean(axis=0), warped.std(axis=0)
        self.spread = np.where(np.ptp(warped, axis=0) > 0, spread, 1.0)

    def _warp(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.logged, np.log(np.maximum(values * self.sign, self.floor)), values)

    def forward(self, values: np.ndarray) -> np.ndarray:
        return (self._warp(values) - self.mean) / self.spread

    def back(self, scaled: np.ndarray) -> np.ndarray:
        warped = scaled * self.spread + self.mean
        return np.where(self.logged, self.sign * np.exp(warped), warped)


class Fit:
    """One method with given settings, fitted and predicting in the user's units."""

    def __init__(self, method: Method, settings: Settings, X: np.ndarray, y: np.ndarray) -> None:
        settings = dict(settings)
        self.inputs = Scaling(X, settings.pop("log_inputs", False))
        self.target = Scaling(y, settings.pop("log_target", False))
        self.scaled = method.scaled
        self.model = method.make(**settings).fit(self._scale(X), self.target.forward(y))

    def _scale(self, X: np.ndarray) -> np.ndarray:
        return self.inputs.forward(X) if self.scaled else X

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.target.back(self.model.predict(self._scale(X)))


@dataclass
class Baseline:
    """A tuned and fitted baseline."""

    name: str
    fit: Fit
    settings: Settings
    columns: np.ndarray  # the inputs that it uses
    rows: int  # that it was trained on
    parameters: int
    seconds: float  # of processor time, tuning included
    scale: Scale  # on which it was fitted
    sign: float  # of the output, which the log scale drops

    def predict(self, X: Any) -> np.ndarray:
        X = np.asarray(X, dtype=float)[:, self.columns]
        blocks = [X[start : start + _BLOCK_ROWS] for start in range(0, len(X), _BLOCK_ROWS)]
        with np.errstate(all="ignore"):
            scaled = np.concatenate([np.empty(0), *map(self.fit.predict, blocks)])
            return self.sign * self.scale.back(scaled)


def fit_baseline(name: str, X: Any, y: Any, seed: int = 0, scale: Scale | None = None) -> Baseline:
    """Tune and fit one of `METHODS`, on a random subset if the table is too large for it.

    With a relative `scale`, it is fitted and tuned on that, as the equations are.
    """
    method, start = METHODS[name], time.process_time()
    scale = scale if scale and method.scaled else Scale()
    rows = np.random.default_rng(seed).permutation(len(y))[: method.max_rows]
    X, y = np.asarray(X, dtype=float)[rows], np.asarray(y, dtype=float)[rows]
    sign, y = np.sign(y[0]) if scale.kind == "log" else 1.0, scale.forward(y)
    # On matrices this small, BLAS threads only get in each other's way.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        columns = _telling_inputs(X, y, method.max_inputs, seed)
        X = X[:, columns]
        choices = _useful_choices(method, X, y, scale)
        settings = _descend(choices, partial(_validation_error, method, X, y))
        fit = Fit(method, settings | method.final, X, y)
    parameters, seconds = int(method.parameters(fit.model)), time.process_time() - start
    return Baseline(name, fit, settings, columns, len(y), parameters, seconds, scale, sign)


def _telling_inputs(X: np.ndarray, y: np.ndarray, most: int, seed: int) -> np.ndarray:
    """All inputs, or the `most` on which a forest of randomised trees leans hardest."""
    if X.shape[1] <= most:
        return np.arange(X.shape[1])
    from sklearn.ensemble import ExtraTreesRegressor

    forest = ExtraTreesRegressor(30, max_features=0.3, min_samples_leaf=5, random_state=seed)
    forest.fit(Scaling(X, False).forward(X), Scaling(y, False).forward(y))
    return np.sort(np.argsort(-forest.feature_importances_, kind="stable")[:most])


def _useful_choices(method: Method, X: np.ndarray, y: np.ndarray, scale: Scale) -> dict[str, list]:
    """The method's choices, without logarithms of data that have none or are one already."""
    possible = {
        "log_inputs": Scaling(X, True).logged.any(),
        "log_target": Scaling(y, True).logged and not scale.relative,
    }
    return {
        name: values if possible.get(name, True) else [False]
        for name, values in method.choices.items()
    }


def _descend(choices: dict[str, list[Any]], error: Callable[[Settings, float], float]) -> Settings:
    """Choose the two logarithms together, then each other setting with the rest at their best."""
    best = {name: values[0] for name, values in choices.items()}
    if all(len(values) == 1 for values in choices.values()):
        return best
    lowest = error(best, np.inf)
    logs = [name for name in choices if name.startswith("log_")]
    for names in [logs, *([name] for name in choices if name not in logs)]:
        combinations = product(*(choices[name] for name in names))
        trials = [best | dict(zip(names, values, strict=True)) for values in combinations]
        for trial in [trial for trial in trials if trial != best]:
            if (found := error(trial, lowest)) < lowest:
                best, lowest = trial, found
    return best


def _validation_error(
    method: Method, X: np.ndarray, y: np.ndarray, settings: Settings, to_beat: float
) -> float:
    """Squared error, in units of y's range, on rows left out in turn. The rows come shuffled.

    It stops adding once it has passed `to_beat`.
    """
    rows = np.arange(min(len(y), TUNING_ROWS + _CHECKED_ROWS))
    if len(rows) >= 2 * TUNING_ROWS:
        folds = [rows[TUNING_ROWS:]]
    else:
        folds = np.array_split(rows, min(FOLDS, len(rows)))
    total = 0.0
    for fold in folds:
        train = np.setdiff1d(rows, fold)[:TUNING_ROWS]
        predicted = Fit(method, settings, X[train], y[train]).predict(X[fold])
        total += np.sum(((predicted - y[fold]) / (np.ptp(y) or 1.0)) ** 2)
        if not total < to_beat:
            break
    return total if np.isfinite(total) else np.inf
