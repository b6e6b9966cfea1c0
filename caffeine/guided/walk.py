"""One island's search: short annealed walks from the trees of its archive."""

import math

import numpy as np

from caffeine.engine import columns
from caffeine.engine.archive import Archive, improves, offer
from caffeine.engine.canonical import canonicalise, drop_zeros
from caffeine.engine.data import Data
from caffeine.engine.kernel import kernel
from caffeine.engine.measure import size_of
from caffeine.engine.solve import EXACT, Workspace, fit, linearise, press, project
from caffeine.engine.tree import Tree, copy_subtree, end
from caffeine.guided.grow import grow
from caffeine.guided.links import Link, true_residual, unlink
from caffeine.guided.pieces import Random
from caffeine.guided.reshape import alter, bend, drop, prune
from caffeine.guided.rules import Rules, permits
from caffeine.guided.scratch import Scratch, below
from caffeine.operators import SUM

# A term that swings this many times more than its sum is cancelling against another.
CANCELLING = 12.0


@kernel
def explore(
    archive: Archive,
    data: Data,
    link: Link,
    rules: Rules,
    space: Workspace,
    scratch: Scratch,
    focus: int,
    price: float,
    work: int,
    rng: Random,
) -> None:
    """Walk until `work` is done. Parents are mostly near size `focus`; a node costs `price`."""
    parent, child, knobs = scratch.parent, scratch.child, rules.knobs
    stop = space.work[0] + work
    while space.work[0] < stop:
        donor = archive.trees[_draw_size(archive, focus, rules, rng)]
        size = _draw_size(archive, focus, rules, rng)
        copy_subtree(parent, archive.trees[size], 0)
        loss, parameters = archive.losses[size], -1
        heat = knobs[1] * rng.random()
        kicks = 1 + below(rng, 3) if rng.random() < knobs[23] or loss <= EXACT else 0
        kicks = below(rng, 4) if loss <= EXACT else kicks
        for step in range(int(knobs[0])):
            space.work[0] += 40
            knobs[39] += 1
            if parameters < 0:
                if project(parent, data, space) == math.inf:
                    break
                parameters = linearise(parent, data, space)
            crowded = size > rules.max_size or loss <= EXACT
            if step < kicks:
                copy_subtree(child, parent, 0)
                if not drop(scratch, data.inputs, space, rng):
                    continue
            elif not _move(scratch, donor, data, rules, space, parameters, crowded, rng):
                continue
            # What the child's loss would have to be for the walk to go on from it.
            slope = price + knobs[2] / (size + 10)
            bar = loss * math.exp(-heat * math.log(1.0 - rng.random()) + slope * size)
            if step < kicks:
                bar = math.inf
            reached, grown, parameters = _try(
                archive, data, link, rules, space, scratch, bar, slope
            )
            if reached < bar * math.exp(-slope * grown):
                copy_subtree(parent, child, 0)
                loss, size = reached, grown
            else:
                parameters = -1


@kernel
def _draw_size(archive: Archive, focus: int, rules: Rules, rng: Random) -> int:
    """The size of a parent: mostly the best tree up to a random size, else the nearest one."""
    luck, losses = rng.random(), archive.losses
    near = focus * (0.85 + 0.25 * rng.random()) + 4.0 * rng.random()
    size = min(
        int(near if luck < rules.knobs[3] else rng.random() * (1.3 * focus + 12)), len(losses) - 1
    )
    best = max(size, 1)
    while losses[best] == math.inf:
        best -= 1
    if rng.random() < rules.knobs[4]:
        for smaller in range(best - 1, 0, -1):
            if losses[smaller] <= losses[best]:
                best = smaller
    return best


@kernel
def _move(
    scratch: Scratch,
    donor: Tree,
    data: Data,
    rules: Rules,
    space: Workspace,
    parameters: int,
    crowded: bool,
    rng: Random,
) -> bool:
    luck, knobs = rng.random(), rules.knobs
    copy_subtree(scratch.child, scratch.parent, 0)
    if not crowded:
        if luck < knobs[5]:
            return grow(scratch, donor, data.inputs, rules, space, parameters, rng)
        luck = rng.random()
        if luck < knobs[6]:
            return bend(scratch, data.inputs, rules, space, rng)
    luck = rng.random()
    if luck < (0.1 if crowded else knobs[7]):
        return alter(scratch, data.inputs, rules, space, rng)
    if rng.random() < knobs[8]:
        return prune(scratch, space, parameters, rng)
    return drop(scratch, data.inputs, space, rng)


@kernel
def _size_for_y(tree: Tree, data: Data, link: Link, rules: Rules, scratch: Scratch) -> int:
    """The size of the equation for y that the tree stands for; -1 if that one is not allowed."""
    if not (unlink(scratch.spare, tree, link, data) and permits(rules, scratch.spare)):
        return -1
    return size_of(scratch.spare, data.inputs.scale)


@kernel
def _try(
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
    child, failed = scratch.child, (math.inf, 0, -1)
    rules.knobs[38] += 1
    if not canonicalise(child, data.inputs) or end(child, 0) > archive.trees.shape[1]:
        return failed
    loss = fit(child, data, space, int(rules.knobs[9]), rules.knobs[20])
    for stage in range(2):
        if loss == math.inf:
            return failed
        if drop_zeros(child):
            if not canonicalise(child, data.inputs):
                return failed
            loss = project(child, data, space)
        size = _size_for_y(child, data, link, rules, scratch)
        if not 0 < size < len(archive.losses):
            return failed
        needed = max(bar * math.exp(-slope * size), _best_up_to(archive, size))
        if loss > needed * (rules.knobs[21] if stage == 0 else 1.0):
            return failed
        rules.knobs[36 + stage] += 1
        if stage == 0:
            loss = fit(child, data, space, int(rules.knobs[22]), rules.knobs[20])
    if loss > EXACT and _cancels(child, space):
        return failed
    parameters = linearise(child, data, space)
    true_residual(scratch.modulator, space.values[0], link)
    left_out = press(scratch.modulator, space.leverage)
    lever = 0.0
    for h in space.leverage:
        lever += (h / max(1.0 - h, 0.02)) ** 2
    ops = 0
    for node in range(end(scratch.spare, 0)):
        ops += scratch.spare[node]["kind"] >= 3
    left_out *= math.exp(
        (rules.knobs[24] * lever + rules.knobs[25] * parameters + rules.knobs[26] * ops)
        / len(space.leverage)
    )
    left_out = max(left_out, EXACT) if loss > EXACT else EXACT
    offer(archive, child, size, left_out)
    return left_out, size, parameters


@kernel
def _best_up_to(archive: Archive, size: int) -> float:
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


@kernel
def admit(
    archive: Archive,
    trees: np.ndarray,
    data: Data,
    link: Link,
    rules: Rules,
    space: Workspace,
    scratch: Scratch,
) -> None:
    """Tune each tree on this island's data, and offer it."""
    for k in range(len(trees)):
        copy_subtree(scratch.child, trees[k], 0)
        _try(archive, data, link, rules, space, scratch, math.inf, 0.0)


@kernel
def export(into: Archive, archive: Archive, data: Data, link: Link, spare: Tree) -> None:
    for size in range(len(archive.losses)):
        if improves(into, size, archive.losses[size]):
            unlink(spare, archive.trees[size], link, data)
            if end(spare, 0) <= into.trees.shape[1]:
                offer(into, spare, size, archive.losses[size])
