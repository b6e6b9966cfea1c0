"""Whether a child is worth keeping."""

import math

import numpy as np

from caffeine.engine import columns
from caffeine.engine.archive import Archive, improves, offer
from caffeine.engine.canonical import canonicalise, drop_zeros
from caffeine.engine.data import Data
from caffeine.engine.evaluate import evaluate
from caffeine.engine.kernel import kernel
from caffeine.engine.loss import Loss, left_out_loss, loss_of, reweigh
from caffeine.engine.measure import size_of
from caffeine.engine.probes import Probes, implausibility
from caffeine.engine.solve import Workspace, fit, linearise, project, solve_outer
from caffeine.engine.tree import Tree, end
from caffeine.guided import odds
from caffeine.guided.links import unlink
from caffeine.guided.rules import Rules, permits
from caffeine.guided.scratch import Scratch
from caffeine.operators import SUM

# A child gets a few tuning steps, and more only if it is then within this factor of being kept.
FIRST_STEPS, MORE_STEPS, PROMISING = 2, 8, 1.2
# It must beat the archive's trees of its own size and of this many smaller ones.
NEIGHBOURS = 3
TOLERANCE = 0.004
# A term that swings this many times more than its sum is cancelling against another.
CANCELLING = 12.0
MOST_LEVERAGE = 0.99
# The sum of the leverages counts the tuned values to within this.
ROUNDING = 0.01


@kernel
def judge(
    archive: Archive,
    data: Data,
    loss: Loss,
    probes: Probes,
    rules: Rules,
    space: Workspace,
    scratch: Scratch,
    bar: float,
    slope: float,
) -> tuple[float, int, int]:
    """Tune the child and offer it to the archive. Returns its PRESS, size and parameter count.

    A child that can beat neither the archive nor `bar` is given up early, with infinite PRESS.
    """
    child, plain, failed = scratch.child, scratch.spare, (math.inf, 0, -1)
    if not canonicalise(child, data.inputs) or end(child, 0) > archive.trees.shape[1]:
        return failed
    for steps, allowance in ((FIRST_STEPS, PROMISING), (MORE_STEPS, 1.0)):
        reached = fit(child, data, space, steps, TOLERANCE)
        if reached < math.inf and drop_zeros(child):
            reached = project(child, data, space) if canonicalise(child, data.inputs) else math.inf
        if reached == math.inf or not unlink(plain, child, loss.link, data):
            return failed
        size = size_of(plain, data.inputs.scale)
        if size >= len(archive.losses) or not permits(rules, plain):
            return failed
        if loss.reweighs:
            space.work[0] += odds.LOSS_WORK
            reached = loss_of(space.values[0], loss)
        wanted = max(bar * math.exp(-slope * size), _best_near(archive, size))
        if not reached <= allowance * wanted:
            return failed
        if loss.reweighs:
            space.work[0] += odds.LOSS_WORK
            reweigh(space.values[0], data, loss)
    if reached > data.exact and _cancels(child, space):
        return failed
    if loss.reweighs and solve_outer(child, data, space) == math.inf:
        return failed
    parameters = linearise(child, data, space)
    if _interpolates(space.leverage, data.weights):
        return failed
    left_out = max(left_out_loss(space.values[0], space.leverage, loss), data.exact)
    kept = left_out <= wanted or improves(archive, size, left_out)
    if loss.reweighs and kept and left_out > data.exact:
        if size > 1 and _rests_on_a_row(space.leverage):
            return failed
        space.work[0] += end(child, 0)
        left_out *= implausibility(child, probes, loss, scratch.probed)
    offer(archive, child, size, left_out)
    return left_out, size, parameters


@kernel
def admit(
    archive: Archive,
    data: Data,
    loss: Loss,
    probes: Probes,
    rules: Rules,
    space: Workspace,
    scratch: Scratch,
) -> None:
    """Judge a child that has no parent."""
    suit_weights(scratch.child, data, loss, space)
    judge(archive, data, loss, probes, rules, space, scratch, math.inf, 0.0)


@kernel
def suit_weights(tree: Tree, data: Data, loss: Loss, space: Workspace) -> None:
    """Weigh the rows for a tree that has been tuned before."""
    if loss.reweighs:
        space.work[0] += end(tree, 0) + odds.LOSS_WORK
        evaluate(tree, 0, data.inputs, space.values)
        reweigh(space.values[0], data, loss)


@kernel
def _interpolates(leverage: np.ndarray, weights: np.ndarray) -> bool:
    """With more values to tune than half the rows, some form fits by luck, and PRESS is blind."""
    spare = 1.0 + ROUNDING
    for r in range(len(leverage)):
        spare += (weights[r] > 0.0) - 2.0 * leverage[r]
    return spare < 0.0


@kernel
def _rests_on_a_row(leverage: np.ndarray) -> bool:
    """Whether one row alone decides some tuned value, as when a term is spent on a wild row."""
    most = 0.0
    for r in range(len(leverage)):
        most = max(most, leverage[r])
    return most > MOST_LEVERAGE


@kernel
def _best_near(archive: Archive, size: int) -> float:
    best = math.inf
    for smaller in range(max(size - NEIGHBOURS, 0), size + 1):
        best = min(best, archive.losses[smaller])
    return best


@kernel
def _cancels(tree: Tree, space: Workspace) -> bool:
    for total in range(end(tree, 0)):
        if tree[total]["kind"] == SUM and end(tree, total + 1) < end(tree, total):
            limit, term = CANCELLING * columns.moments(space.values[total])[1], total + 1
            while term < end(tree, total):
                if abs(tree[term]["value"]) * columns.moments(space.values[term])[1] > limit:
                    return True
                term = end(tree, term)
    return False
