"""The tube loss in the guided search: least squares on the rows near the best model so far."""

import numpy as np

from caffeine.engine.data import Data, Problem
from caffeine.engine.evaluate import evaluate
from caffeine.engine.kernel import aligned
from caffeine.engine.tree import Tree
from caffeine.tube import Tube

# Rows just outside the tube still count, or the model would never learn its hardest region.
REACH = 2.0
ADAPTATIONS_PER_EPOCH = 8


class Trimmer:
    def __init__(self, tube: Tube, problem: Problem) -> None:
        self.tube, self.problem, self.adaptations = tube, problem, 0

    def narrow(self, tree: Tree, data: Data) -> Data:
        """Follow the schedule, and return the data without the rows far from the tree."""
        misses = self._misses(tree, data)
        for _ in range(ADAPTATIONS_PER_EPOCH):
            inside = misses <= self.tube.radius(self.adaptations)
            self.adaptations += self.tube.adapts(self.adaptations, data.weights**2 @ inside)
        weights = aligned(len(misses))
        weights[:] = data.weights * self._near(misses)
        weights /= np.linalg.norm(weights)
        return data._replace(weights=weights)

    def inliers(self, tree: Tree) -> np.ndarray:
        misses = self._misses(tree, self.problem.normalised())
        return self._near(misses)[: len(self.problem.y)]

    def _near(self, misses: np.ndarray) -> np.ndarray:
        return misses <= max(REACH * self.tube.radius(self.adaptations), np.median(misses))

    def _misses(self, tree: Tree, data: Data) -> np.ndarray:
        values = aligned(tree["length"][0], len(data.target))
        evaluate(tree, 0, data.inputs, values)
        return np.abs(values[0] - data.target) * data.unit / (self.problem.span or 1.0)
