"""The tube loss in the guided search: least squares on the rows near a plain, good model."""

import numpy as np

from caffeine.engine.archive import Archive, undominated
from caffeine.engine.data import Data, Problem
from caffeine.engine.evaluate import evaluate
from caffeine.engine.kernel import aligned
from caffeine.engine.tree import Tree, constant_tree
from caffeine.tube import Tube

# Rows just outside the tube still count, or the model would never learn its hardest region.
REACH = 2.0
# In choosing the judge, a model counts as this many nodes longer than it is.
FREE_NODES = 10


class Trimmer:
    def __init__(self, tube: Tube, problem: Problem) -> None:
        self.tube, self.problem, self.adaptations = tube, problem, 0
        self.judge = constant_tree()

    def narrow(self, found: Archive, data: Data) -> Data:
        """Follow the schedule, and return the data without the rows far from the judge."""
        sizes = undominated(found.losses)
        costs = [self._cost(found.trees[size], size, data) for size in sizes]
        self.judge = found.trees[sizes[np.argmin(costs)]].copy()
        misses = self._misses(self.judge, data)

        self.adaptations = self.tube.narrowed(
            self.adaptations, lambda radius: float(data.weights**2 @ (misses <= radius))
        )
        weights = aligned(len(misses))
        weights[:] = data.weights * self._near(misses)
        weights /= np.linalg.norm(weights)
        return data._replace(weights=weights)

    def inliers(self) -> np.ndarray:
        misses = self._misses(self.judge, self.problem.normalised())
        return self._near(misses)[: len(self.problem.y)]

    def _cost(self, tree: Tree, size: int, data: Data) -> float:
        """The judge is not the model of least loss, which may spend a term on each wild row."""
        return max(self._usual(self._misses(tree, data)), self.tube.stop) * (size + FREE_NODES)

    def _usual(self, misses: np.ndarray) -> float:
        """The radius of the tube that would just hold the share of rows that narrows it."""
        rank = int((len(misses) - 1) * self.tube.kept_share)
        return float(np.partition(misses, rank)[rank])

    def _near(self, misses: np.ndarray) -> np.ndarray:
        return misses <= REACH * max(self.tube.radius(self.adaptations), self._usual(misses))

    def _misses(self, tree: Tree, data: Data) -> np.ndarray:
        values = aligned(tree["length"][0], len(data.target))
        evaluate(tree, 0, data.inputs, values)
        return np.abs(values[0] - data.target) * data.unit / (self.problem.span or 1.0)
