"""Whether a child is worth keeping."""

import math

import numpy as np

from caffeine.engine import columns
from caffeine.engine.archive import Archive, offer
from caffeine.engine.canonical import canonicalise, drop_zeros
from caffeine.engine.data import Data
from caffeine.engine.kernel import kernel
from caffeine.engine.measure import size_of
from caffeine.engine.solve import Workspace, fit, linearise, press, project
from caffeine.engine.tree import Tree, end
from caffeine.guided.links import Link, true_residual, unlink
from caffeine.guided.rules import Rules, permits
from caffeine.guided.scratch import Scratch
from caffeine.operators import SUM

# A child gets two tuning steps, and more only if it is then within this factor of being kept.
PROMISING = 1.2
TOLERANCE = 0.004
# A term that swings this many times more than its sum is cancelling against another.
CANCELLING = 12.0


@kernel
def judge(
    archive: Archive,
    data: Data,
    link: Link,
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
    for steps, allowance in ((2, PROMISING), (8, 1.0)):
        loss = fit(child, data, space, steps, TOLERANCE)
        if loss < math.inf and drop_zeros(child):
            loss = project(child, data, space) if canonicalise(child, data.inputs) else math.inf
        if loss == math.inf or not (unlink(plain, child, link, data) and permits(rules, plain)):
            return failed
        size = size_of(plain, data.inputs.scale)
        if size >= len(archive.losses):
            return failed
        if loss > allowance * max(bar * math.exp(-slope * size), _best_near(archive, size)):
            return failed
    if loss > data.exact and _cancels(child, space):
        return failed
    parameters = linearise(child, data, space)
    true_residual(scratch.modulator, space.values[0], link)
    if _interpolates(space.leverage, data.weights):
        return failed
    left_out = max(press(scratch.modulator, space.leverage), data.exact)
    offer(archive, child, size, left_out)
    return left_out, size, parameters


@kernel
def _interpolates(leverage: np.ndarray, weights: np.ndarray) -> bool:
    """With more values to tune than half the rows, some form fits by luck, and PRESS is blind."""
    spare = 1.01
    for r in range(len(leverage)):
        spare += (weights[r] > 0.0) - 2.0 * leverage[r]
    return spare < 0.0


@kernel
def _best_near(archive: Archive, size: int) -> float:
    best = math.inf
    for smaller in range(max(size - 3, 0), size + 1):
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
