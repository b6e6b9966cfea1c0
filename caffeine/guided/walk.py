"""One island's search: short annealed walks from the trees of its archive."""

import math

from caffeine.engine import columns
from caffeine.engine.archive import Archive
from caffeine.engine.chance import Random, below, between, chance
from caffeine.engine.data import Data
from caffeine.engine.kernel import kernel
from caffeine.engine.loss import Loss
from caffeine.engine.probes import Probes
from caffeine.engine.solve import Workspace, linearise, project
from caffeine.engine.tree import copy_subtree
from caffeine.guided import odds
from caffeine.guided.grow import grow
from caffeine.guided.judge import judge, suit_weights
from caffeine.guided.reshape import alter, bend, drop, prune
from caffeine.guided.rules import Rules
from caffeine.guided.scratch import Scratch, draw

GROW, BEND, ALTER, PRUNE, DROP = range(5)
STEPS, MOST_KICKS = 14, 3
# A walk accepts a rise in log loss of about this much, at most.
HEAT = 0.08
# Beside its price, each node must lower the log loss by this much over the tree's size and so
# many nodes more.
SLOPE, SLOPE_NODES = 1.6, 10


@kernel
def explore(
    archive: Archive,
    data: Data,
    loss: Loss,
    probes: Probes,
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
        held, parameters, heat = archive.losses[size], -1, HEAT * rng.random()
        kicks = below(MOST_KICKS + 1, rng) if held <= data.exact or chance(odds.KICKED, rng) else 0
        suit_weights(parent, data, loss, space)
        columns.scale(scratch.weights, 1.0, data.weights)
        for step in range(STEPS):
            space.work[0] += odds.STEP_WORK
            if parameters < 0:
                columns.scale(data.weights, 1.0, scratch.weights)
                if project(parent, data, space) == math.inf:
                    break
                parameters = linearise(parent, data, space)
            copy_subtree(child, parent, 0)
            shrinking = size > rules.limits.size or held <= data.exact
            move = (
                DROP
                if step < kicks
                else draw(odds.SHRINKING_MOVES if shrinking else odds.MOVES, rng)
            )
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
            slope, leeway = (
                price + SLOPE / (size + SLOPE_NODES),
                -heat * math.log(1.0 - rng.random()),
            )
            bar = math.inf if step < kicks else held * math.exp(leeway + slope * size)
            reached, grown, parameters = judge(
                archive, data, loss, probes, rules, space, scratch, bar, slope
            )
            if reached < bar * math.exp(-slope * grown):
                copy_subtree(parent, child, 0)
                columns.scale(scratch.weights, 1.0, data.weights)
                held, size = reached, grown
            else:
                parameters = -1


@kernel
def _draw_size(archive: Archive, focus: int, rng: Random) -> int:
    """The size of a parent: mostly the best tree up to a random size, else the nearest one."""
    losses = archive.losses
    near = focus * between(odds.NEAR, rng) + between(odds.NEAR_NODES, rng)
    wanted = (
        near if chance(odds.NEAR_FOCUS, rng) else rng.random() * (odds.FAR * focus + odds.FAR_NODES)
    )
    best = min(max(int(wanted), 1), len(losses) - 1)
    while losses[best] == math.inf:
        best -= 1
    if chance(odds.BEST_UP_TO_SIZE, rng):
        for smaller in range(best - 1, 0, -1):
            if losses[smaller] <= losses[best]:
                best = smaller
    return best
