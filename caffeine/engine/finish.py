"""From a search's archive to the models that the user sees."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from caffeine.engine.archive import undominated
from caffeine.engine.canonical import canonicalise
from caffeine.engine.data import Data, Problem
from caffeine.engine.kernel import kernel
from caffeine.engine.measure import complexity_of, count_nodes
from caffeine.engine.packing import pack, unpack
from caffeine.engine.rounding import shorten
from caffeine.engine.search import Outcome, Settings
from caffeine.engine.selection import Evidence
from caffeine.engine.solve import Workspace, fit, linearise, new_workspace, press
from caffeine.engine.tree import Tree, constant_tree, new_trees
from caffeine.expression import Sum, evaluate, inputs_in
from caffeine.front import Front
from caffeine.model import Model, relative_error
from caffeine.tidying import tidied

# More rows than this no longer change the digits that are printed.
MAX_ROWS = 20_000


class Finished(NamedTuple):
    expression: Sum
    size: int
    complexity: float
    loss: float
    press: float
    train_error: float


def finish(problem: Problem, outcome: Outcome, settings: Settings) -> tuple[Front, Model, Model]:
    """The front, the model to predict with, and a short one."""
    fitted, max_size = problem, settings.max_size
    if outcome.inliers is not None:
        fitted = replace(problem, weights=problem.weights * outcome.inliers)
    data = fitted.normalised(MAX_ROWS, outcome.scaled)
    trees = outcome.archive.trees[undominated(outcome.archive.losses[: max_size + 1])]
    space = new_workspace(trees.shape[1] + 4, len(data.target))
    candidates = (_finish_tree(tree, problem, data, space) for tree in (constant_tree(), *trees))
    plain = outcome.inliers is None and np.ptp(problem.weights) == 0
    kept = _trade_off([c for c in candidates if c and c.size <= max_size], plain, data.exact)

    def refit(expression: Sum, held: Collection[float]) -> Finished | None:
        tree = pack(expression, data, held)
        return (
            _finish_tree(tree, problem, data, space) if len(tree) < len(space.trial) - 4 else None
        )

    kept = _trade_off(tidied(kept, refit, problem, settings, data.exact), plain, data.exact)

    evidence = Evidence(
        press=np.array([c.press for c in kept]),
        sizes=np.array([c.size for c in kept]),
        used_inputs=np.array([len(inputs_in(c.expression)) for c in kept]),
        rows=int(np.count_nonzero(data.weights)),
        inputs=len(problem.names),
        exact=data.exact,
    )
    errors = np.sqrt(evidence.expected_losses()) * data.unit / (problem.span or data.unit)
    bounds = tuple(map(tuple, problem.bounds.tolist()))
    front = Front(
        Model(c.expression, problem.names, bounds, c.complexity, c.train_error, float(error))
        for c, error in zip(kept, errors, strict=True)
    )
    return front, front[evidence.best()], front[evidence.short()]


def _trade_off(candidates: list[Finished], plain: bool, exact: float) -> list[Finished]:
    """Rounding can shrink a tree or cost it its place, so sort them out again."""
    ranked = sorted(candidates, key=lambda c: (c.size, c.train_error if plain else c.loss))
    losses = np.array([c.train_error if plain else c.loss for c in ranked])
    losses[[c.press <= exact for c in ranked]] = 0.0
    return [ranked[i] for i in undominated(losses)]


def _finish_tree(found: Tree, problem: Problem, data: Data, space: Workspace) -> Finished | None:
    tree, spare = new_trees(2, len(space.trial))
    tree[: len(found)] = found
    loss, left_out, size, complexity = _polish(tree, spare, np.ones(len(tree)), data, space)
    if not math.isfinite(loss + left_out):
        return None
    expression = unpack(tree, data.inputs.scale)
    with np.errstate(all="ignore"):
        predicted = evaluate(expression, problem.X.T)
    if not np.isfinite(predicted).all():  # A weight overflows in the user's units.
        return None
    error = relative_error(problem.y, predicted, problem.span or data.unit)
    return Finished(expression, size, complexity, loss, max(left_out, loss, data.exact), error)


@kernel
def _polish(
    tree: Tree, spare: Tree, ratios: np.ndarray, data: Data, space: Workspace
) -> tuple[float, float, int, float]:
    if not canonicalise(tree, data.inputs) or fit(tree, data, space, 12, 1e-4) == math.inf:
        return math.inf, math.inf, 0, 0.0
    linearise(tree, data, space)
    left_out = press(space.residual, space.leverage)
    loss = shorten(tree, spare, ratios, data, space)
    return loss, left_out, count_nodes(tree, data.inputs.scale), complexity_of(tree)
