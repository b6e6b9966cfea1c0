"""One island's search: short annealed walks from the trees of its archive."""

import math

from caffeine.engine.archive import Archive
from caffeine.engine.data import Data
from caffeine.engine.kernel import kernel
from caffeine.engine.solve import Workspace, linearise, project
from caffeine.engine.tree import copy_subtree
from caffeine.guided.grow import grow
from caffeine.guided.judge import judge
from caffeine.guided.links import Link
from caffeine.guided.reshape import alter, bend, drop, prune
from caffeine.guided.rules import Rules
from caffeine.guided.scratch import Random, Scratch, below, draw

GROW, BEND, ALTER, PRUNE, DROP = range(5)
ODDS = (0.42, 0.09, 0.19, 0.22, 0.08)
SHRINKING_ODDS = (0.0, 0.0, 0.1, 0.65, 0.25)
STEPS = 14
# A walk accepts a rise in log loss of about this much, at most.
HEAT = 0.08
# Beside its price, each node must lower the log loss by this much over the tree's size.
SLOPE = 1.6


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
    """Walk until `work` is done. Parents are mostly near size `focus`; a node costs `price`.

    Some walks begin with kicks: blind removals that are accepted whatever they cost.
    """
    parent, child = scratch.parent, scratch.child
    stop = space.work[0] + work
    while space.work[0] < stop:
        donor = archive.trees[_draw_size(archive, focus, rng)]
        size = _draw_size(archive, focus, rng)
        copy_subtree(parent, archive.trees[size], 0)
        loss, parameters, heat = archive.losses[size], -1, HEAT * rng.random()
        kicks = below(rng, 4) if loss <= data.exact or rng.random() < 0.3 else 0
        for step in range(STEPS):
            space.work[0] += 40
            if parameters < 0:
                if project(parent, data, space) == math.inf:
                    break
                parameters = linearise(parent, data, space)
            copy_subtree(child, parent, 0)
            odds = SHRINKING_ODDS if size > rules.limits.size or loss <= data.exact else ODDS
            move = DROP if step < kicks else draw(odds, rng)
            if move == GROW:
                moved = grow(scratch, donor, data.inputs, rules, space, parameters, rng)
            elif move == BEND:
                moved = bend(scratch, data.inputs, rules, space, rng)
            elif move == ALTER:
                moved = alter(scratch, data.inputs, rules, space, rng)
            elif move == PRUNE:
                moved = prune(scratch, space, parameters, rng)
            else:
                moved = drop(scratch, data.inputs, space, rng)
            if not moved:
                continue
            # The walk goes on from a child whose loss is below bar * exp(-slope * its size).
            slope, leeway = price + SLOPE / (size + 10), -heat * math.log(1.0 - rng.random())
            bar = math.inf if step < kicks else loss * math.exp(leeway + slope * size)
            reached, grown, parameters = judge(
                archive, data, link, rules, space, scratch, bar, slope
            )
            if reached < bar * math.exp(-slope * grown):
                copy_subtree(parent, child, 0)
                loss, size = reached, grown
            else:
                parameters = -1


@kernel
def _draw_size(archive: Archive, focus: int, rng: Random) -> int:
    """The size of a parent: mostly the best tree up to a random size, else the nearest one."""
    losses = archive.losses
    near = focus * (0.85 + 0.25 * rng.random()) + 4.0 * rng.random()
    wanted = near if rng.random() < 0.7 else rng.random() * (1.3 * focus + 12)
    best = min(max(int(wanted), 1), len(losses) - 1)
    while losses[best] == math.inf:
        best -= 1
    if rng.random() < 0.8:
        for smaller in range(best - 1, 0, -1):
            if losses[smaller] <= losses[best]:
                best = smaller
    return best
