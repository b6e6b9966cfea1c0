"""All that is known of the circuit: the equations, the dataset's rows and the trials so far."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from caffeine.model import Model
from pipeline.modelling.prediction import evaluate
from pipeline.sizing.space import Space
from pipeline.sizing.surrogate import Surrogate, Trend, corrected, fitted_kernel, keeps_sign
from pipeline.sizing.trials import Trial
from pipeline.sizing.validity import margin_surrogate
from pipeline.verification.specs import Spec, positive

WORKS = "it works"  # 1 where a design simulates, -1 where it fails with no margin to say why
# What a row says of an equation's worth: little if it was fitted there, most if it was sought out.
_EVIDENCE = {"train": 0.01, "test": 1.0, "sizing": 20.0}


class Knowledge:
    """`surrogates` predicts each needed output, and each of `guards`: what keeps a design valid."""

    def __init__(
        self,
        space: Space,
        equations: Mapping[str, Model],
        margins: Iterable[str],
        rows: list[Trial],
    ) -> None:
        self.space, self._equations, self._margins = space, equations, list(margins)
        self.trials = list(rows)
        self.surrogates: dict[str, Surrogate] = {}
        self.guards: list[Spec] = []
        self._update()

    def add(self, trial: Trial) -> None:
        self.trials.append(trial)
        self._update()

    def predict(self, X: np.ndarray) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """By name: the inputs and every prediction; and the standard deviations of the latter."""
        values, doubts = self.space.columns(X), {}
        for name, surrogate in self.surrogates.items():
            values[name], doubts[name] = surrogate.predict(X)
        return values, doubts

    def _update(self) -> None:
        X = self.space.positions([trial.values for trial in self.trials])
        for name in self._equations:
            self._learn_output(name, X, self._column(name))
        for name in self._margins:
            if ((values := self._column(name)) <= 0).any():  # or nothing says where it fails
                passed = X[[name in trial.passed for trial in self.trials]]
                self.surrogates[name] = margin_surrogate(*_known(X, values), passed)
        self._learn_failures(*_known(X, np.array([*map(self._works, self.trials)])))
        guarded = [name for name in self.surrogates if name not in self._equations]
        self.guards = [*map(positive, guarded)]

    def _column(self, name: str) -> np.ndarray:
        return np.array([trial.values.get(name, math.nan) for trial in self.trials])

    def _learn_output(self, name: str, X: np.ndarray, y: np.ndarray) -> None:
        evidence = np.array([_EVIDENCE[trial.source] for trial in self.trials])[np.isfinite(y)]
        X, y = _known(X, y)
        if name not in self.surrogates or (self.surrogates[name].sign and not keeps_sign(y)):
            equation = as_trend(self._equations[name], self.space)
            self.surrogates[name] = corrected(equation, X, y)
        self.surrogates[name].learn(X, y, evidence)

    def _works(self, trial: Trial) -> float:
        if not trial.fault and all(name in trial.values for name in self._equations):
            return 1
        return math.nan if any(trial.values.get(name, 1) <= 0 for name in self._margins) else -1

    def _learn_failures(self, X: np.ndarray, works: np.ndarray) -> None:
        if (works < 0).any():
            usual = works.mean()
            if WORKS not in self.surrogates:
                kernel = fitted_kernel(X, works)[1]
                self.surrogates[WORKS] = Surrogate(lambda X: np.full(len(X), usual), kernel)
            self.surrogates[WORKS].learn(X, works)


def as_trend(model: Model, space: Space) -> Trend:
    def trend(X: np.ndarray) -> np.ndarray:
        columns = space.columns(X)
        return evaluate(model, np.column_stack([columns[name.lower()] for name in model.inputs]))

    return trend


def _known(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return X[np.isfinite(y)], y[np.isfinite(y)]
