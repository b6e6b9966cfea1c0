"""The problems that accuracy is measured on."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from caffeine import relative_error

OTA_INPUTS = 13
MAX_TRAINING_ROWS = 1000


class Split(NamedTuple):
    """One problem, or one fold of it."""

    suite: str
    name: str
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray

    def error(self, predicted: np.ndarray) -> float:
        return relative_error(self.y_test, predicted, float(np.ptp(self.y)))


def generated(folder: Path, suite: str = "ota", inputs: int = OTA_INPUTS) -> Iterator[Split]:
    """Each output of a folder that `pipeline.generate` wrote."""
    train, test = (pd.read_csv(folder / name) for name in ("train.csv", "test.csv"))
    for name in train.columns[inputs:]:
        columns = [*train.columns[:inputs], name]
        yield _split(suite, name, *(t[columns].dropna().to_numpy() for t in (train, test)))


def tables(folder: Path, seed: int) -> Iterator[Split]:
    """Each CSV file, whose last column is the target, split 75/25."""
    for path in sorted(folder.glob("*.csv")):
        rows = np.random.default_rng(seed).permutation(pd.read_csv(path).to_numpy(float))
        cut = len(rows) * 3 // 4
        yield _split("tables", path.stem, rows[: min(cut, MAX_TRAINING_ROWS)], rows[cut:])


def paper_folds(path: Path, seed: int) -> Iterator[Split]:
    """Five folds of each output of the papers' own rows."""
    table = pd.read_csv(path)
    for name in table.columns[OTA_INPUTS:]:
        rows = table[[*table.columns[:OTA_INPUTS], name]].to_numpy(float)
        for train, test in KFold(5, shuffle=True, random_state=seed).split(rows):
            yield _split("paper", name, rows[train], rows[test])


def _split(suite: str, name: str, train: np.ndarray, test: np.ndarray) -> Split:
    return Split(suite, name, train[:, :-1], train[:, -1], test[:, :-1], test[:, -1])
