"""What the searches without some rows show about those rows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from caffeine.engine.loss import weigh_misses
from caffeine.engine.objective import Objective
from caffeine.engine.search import Settings
from caffeine.fitting.estimates import own_misses
from caffeine.fitting.finish import sketch
from caffeine.fitting.guard import Guard
from caffeine.fitting.selection import Evidence
from caffeine.fitting.stages import Trial
from caffeine.fitting.tuner import Finished, Tuner, predict

# The caution that held-out rows show is averaged with 1, which has this share, and then clipped.
PRIOR_SHARE, CAUTIONS = 0.2, (0.5, 4.0)
# A model is useful if its loss on held-out rows is below this share of the constant's.
USEFUL = 0.95


class Fold(NamedTuple):
    """A front that was found without some rows. Arrays are (models, held-out rows)."""

    front: list[Finished]
    evidence: Evidence
    residuals: np.ndarray  # In the loss's units.
    misses: np.ndarray  # As `Scale.misses` gives them.
    squares: np.ndarray  # (models,) the sum of squared misses in the units of y, over its span
    weights: np.ndarray
    own_misses: np.ndarray  # (models, tuned rows)

    @classmethod
    def of(cls, trial: Trial, objective: Objective, guard: Guard, settings: Settings) -> "Fold":
        problem, scale = objective.problem, objective.scale
        tuner = Tuner(objective, trial.outcome, np.flatnonzero(~trial.held_out))
        front = sketch(tuner, guard, trial.outcome, settings)
        X, y = problem.X[trial.held_out], problem.y[trial.held_out]
        predicted = np.array([predict(each.expression, X) for each in front])
        residuals = (scale.forward(predicted) - scale.forward(y)) / objective.unit(tuner.data)
        misses, weights = scale.misses(y, predicted), problem.weights[trial.held_out]
        squares = (((predicted - y) / (problem.span or 1.0)) ** 2).sum(axis=1)
        own = np.array([own_misses(each, tuner)[tuner.rows] for each in front])
        return cls(front, Evidence.of(front, tuner), residuals, misses, squares, weights, own)

    def counterpart(self, size: int) -> int:
        """The model that stands for one of that size."""
        return int(np.argmin(np.abs(np.log(self.evidence.sizes / size))))


class Validation:
    def __init__(self, folds: Iterable[Fold], objective: Objective) -> None:
        self.folds, self.objective = list(folds), objective
        self.caution = self._caution()
        self.folds = [
            fold._replace(evidence=fold.evidence._replace(caution=self.caution))
            for fold in self.folds
        ]

    def committee(self) -> list[Finished]:
        return [fold.front[fold.evidence.best()] for fold in self.folds]

    def applied_to(self, evidence: Evidence) -> Evidence:
        """With the caution, and the RMS misses, that the held-out rows show."""
        if not self.folds or not evidence.rms_shares.any():
            return evidence._replace(caution=self.caution)
        squares = np.array([self._squares(size) for size in evidence.sizes])
        shares = evidence.rms_shares[0] * np.sqrt(squares / (squares[0] or 1.0))
        shares = np.maximum(shares, evidence.rms_shares)
        return evidence._replace(caution=self.caution, rms_shares=shares)

    def is_useful(self) -> bool:
        """Whether equations of some length beat the constant on rows that did not shape them."""
        sizes = {size for fold in self.folds for size in fold.evidence.sizes}
        return min(map(self._pooled_loss, sizes)) < USEFUL * self._pooled_loss(1)

    def misses(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Those of the counterparts on their held-out rows; and as their own rows foretold."""
        chosen = [(fold, fold.counterpart(size)) for fold in self.folds]
        foretold = [fold.own_misses[k] * fold.evidence.inflation()[k] for fold, k in chosen]
        return np.concatenate([fold.misses[k] for fold, k in chosen]), np.concatenate(foretold)

    def _squares(self, size: int) -> float:
        return sum(fold.squares[fold.counterpart(size)] for fold in self.folds)

    def _pooled_loss(self, size: int) -> float:
        residuals = [fold.residuals[fold.counterpart(size)] for fold in self.folds]
        weights = np.concatenate([fold.weights for fold in self.folds])
        return self._loss(np.concatenate(residuals), weights)

    def _caution(self) -> float:
        """The power of the optimism that best turns PRESS into the loss on held-out rows."""
        foreseen, seen = [], []
        for fold in self.folds:
            losses = [self._loss(each, fold.weights) for each in fold.residuals]
            foreseen += [*np.log(fold.evidence.optimism())]
            seen += [*np.log(np.maximum(losses, fold.evidence.exact) / fold.evidence.press)]
        if not np.any(foreseen):
            return 1.0
        slope = np.dot(foreseen, seen) / np.dot(foreseen, foreseen)
        return float(np.clip(PRIOR_SHARE + (1 - PRIOR_SHARE) * slope, *CAUTIONS))

    def _loss(self, residuals: np.ndarray, weights: np.ndarray) -> float:
        shape = self.objective.tails, self.objective.blend
        return weigh_misses(residuals, weights / weights.sum(), *shape, np.empty(len(weights)))
