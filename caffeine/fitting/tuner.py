"""From a tree to a rounded expression in the user's units, with its figures."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from caffeine.engine.kernel import aligned
from caffeine.engine.loss import LEAST_FREEDOM
from caffeine.engine.objective import Objective
from caffeine.engine.packing import pack, unpack
from caffeine.engine.polish import ROUNDS, polish
from caffeine.engine.probes import PROBES
from caffeine.engine.search import Outcome
from caffeine.engine.solve import new_workspace
from caffeine.engine.tree import Tree, constant_tree, new_trees
from caffeine.expression import Sum, evaluate
from caffeine.model import relative_error

# More rows than this no longer change the digits that are printed.
MAX_ROWS = 20_000
# Rounding may add this many nodes to a tree.
ROOM = 4
# A fit whose mean square miss is this many times that of rounding is not exact.
INEXACT = 4.0
# The mean of these quantiles of normal misses is about their RMS.
USUAL = (0.5, 0.6, 0.7, 0.8)


class Finished(NamedTuple):
    """Losses are the objective's, on which the spread of y is 1."""

    expression: Sum
    size: int
    complexity: float
    loss: float
    press: float
    usual: float  # The square of a usual miss on left-out rows; PRESS itself, for plain squares.
    doubt: float  # The factor on PRESS for implausible values.
    train_error: float
    bounds: tuple[float, float]  # Proved to hold its values over the box.
    freedom: np.ndarray  # (tuned rows,) 1 less each row's leverage


class Tuner:
    """Tunes on all the rows of the objective's problem, or on those listed."""

    def __init__(
        self, objective: Objective, outcome: Outcome, rows: np.ndarray | None = None
    ) -> None:
        self.objective, problem = objective, objective.problem
        self.weights = problem.weights * (1.0 if outcome.inliers is None else outcome.inliers)
        self.rows = (np.arange(len(problem.y)) if rows is None else rows)[:MAX_ROWS]
        rows_seen = replace(problem, weights=self.weights).normalised(self.rows, outcome.scaled)
        self.data, self.loss = objective.through(rows_seen)
        self.probes = objective.probes(rows_seen, scaled=outcome.scaled)
        self.capacity = outcome.archive.trees.shape[1] + ROOM
        self.space = new_workspace(self.capacity, len(self.data.target))
        self.probed = aligned(self.capacity, PROBES)

    @property
    def exact(self) -> float:
        return self.data.exact

    def constant(self) -> Finished:
        target = self.data.target
        finished = self.finish(constant_tree(float(np.sort(target)[len(target) // 2])))
        assert finished is not None
        return finished

    def refit(
        self, expression: Sum, held: Collection[float], rounds: int = ROUNDS
    ) -> Finished | None:
        """Tune all but the exponents of those magnitudes."""
        tree = pack(expression, self.data, held)
        return self.finish(tree, rounds) if len(tree) < self.capacity - ROOM else None

    def finish(self, found: Tree, rounds: int = ROUNDS) -> Finished | None:
        """None if it may be undefined."""
        problem, data = self.objective.problem, self.data
        tree, spare = new_trees(2, self.capacity)
        tree[: len(found)] = found
        state = data, self.loss, self.probes, self.space, self.probed
        loss, press, doubt, size, complexity = polish(
            tree, spare, np.ones(len(tree)), *state, rounds
        )
        if not math.isfinite(loss + press + doubt):
            return None
        expression = unpack(tree, data.inputs.scale)
        predicted = predict(expression, problem.X)
        # A weight may overflow in the user's units, or a value underflow on a log scale.
        if not np.isfinite(self.objective.scale.forward(predicted)).all():
            return None
        freedom = np.maximum(1 - self.space.leverage[: len(self.rows)], LEAST_FREEDOM)
        press = usual = max(press, loss, self.exact)
        if not self.objective.is_squared:
            misses = self.objective.scale.misses(problem.y, predicted)[self.rows]
            misses /= self.objective.unit(data)
            usual = max(float(np.quantile(misses / freedom, USUAL).mean()) ** 2, self.exact)
            if np.mean(misses**2) > INEXACT * self.exact:  # The t distribution forgives a few rows.
                press = max(press, INEXACT * self.exact)
        return Finished(
            expression,
            size,
            complexity,
            loss,
            press,
            usual,
            doubt if press > data.exact else 1.0,
            relative_error(problem.y, predicted, problem.span or data.unit),
            (tree[0]["low"] * data.unit, tree[0]["high"] * data.unit),
            freedom,
        )


def predict(expression: Sum, X: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.broadcast_to(evaluate(expression, X.T), len(X))
