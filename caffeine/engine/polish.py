"""The last tuning of a tree that a search has found."""

import math

import numpy as np

from caffeine.engine import columns
from caffeine.engine.canonical import canonicalise
from caffeine.engine.data import Data
from caffeine.engine.evaluate import evaluate
from caffeine.engine.kernel import kernel
from caffeine.engine.loss import Loss, left_out_loss, loss_of, reweigh
from caffeine.engine.measure import complexity_of, count_nodes
from caffeine.engine.probes import Probes, implausibility
from caffeine.engine.rounding import shorten
from caffeine.engine.solve import Workspace, fit, linearise, project
from caffeine.engine.tree import Tree

# Rounds of reweighing, the solver's steps in each, and the gain below which either stops.
ROUNDS, STEPS, TOLERANCE = 8, 3, 1e-4
SETTLED = 1e-3


@kernel
def polish(
    tree: Tree,
    spare: Tree,
    ratios: np.ndarray,
    data: Data,
    loss: Loss,
    probes: Probes,
    space: Workspace,
    probed: np.ndarray,
    rounds: int,
) -> tuple[float, float, float, int, float]:
    """Tune and round it. Returns its loss, PRESS, implausibility, size and complexity.

    The loss is infinite if the tree may be undefined. The rows' leverages stay in `space`.
    """
    failed = math.inf, math.inf, 1.0, 0, 0.0
    if not canonicalise(tree, data.inputs) or not _tune(tree, data, loss, space, rounds):
        return failed
    linearise(tree, data, space)
    left_out = left_out_loss(space.values[0], space.leverage, loss)
    doubt = implausibility(tree, probes, loss, probed)
    if shorten(tree, spare, ratios, data, space) == math.inf:
        return failed
    size = count_nodes(tree, data.inputs.scale)
    return loss_of(space.values[0], loss), left_out, doubt, size, complexity_of(tree)


@kernel
def _tune(tree: Tree, data: Data, loss: Loss, space: Workspace, rounds: int) -> bool:
    columns.scale(data.weights, 1.0, loss.plain)
    evaluate(tree, 0, data.inputs, space.values)
    before = math.inf
    for _ in range(rounds):
        if loss.reweighs:
            reweigh(space.values[0], data, loss)
        if fit(tree, data, space, STEPS, TOLERANCE) == math.inf:
            return False
        reached = loss_of(space.values[0], loss)
        if not reached < (1.0 - SETTLED) * before:
            break
        before = reached
    if loss.reweighs:
        reweigh(space.values[0], data, loss)
    return project(tree, data, space) < math.inf
