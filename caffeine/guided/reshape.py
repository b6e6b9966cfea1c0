"""Moves that shrink or alter a model. Each edits `scratch.child`, a copy of the parent."""

import numpy as np

from caffeine.engine import columns
from caffeine.engine.chance import Random, below, chance
from caffeine.engine.data import Inputs
from caffeine.engine.evaluate import evaluate
from caffeine.engine.interval import enclose
from caffeine.engine.kernel import kernel
from caffeine.engine.solve import Workspace
from caffeine.engine.tree import (
    Tree,
    add_offset,
    append_copy,
    count_children,
    end,
    offset_of,
    parent_of,
    remove,
    set_node,
)
from caffeine.guided import odds
from caffeine.guided.pieces import (
    FIRST_FACTOR,
    ITS_TERM,
    apply_operator,
    clear,
    multiply_at_random,
    multiply_in,
)
from caffeine.guided.rules import Rules
from caffeine.guided.scratch import Scratch, draw_node
from caffeine.guided.screen import LOGARITHM, draw_exponent, draw_input
from caffeine.operators import ARITY, COS, INPUT, IS_FACTOR, IS_PART, LOG, POW, SIN, SUM, TERM


@kernel
def prune(scratch: Scratch, space: Workspace, parameters: int, rng: Random) -> bool:
    """Force a weight to 0, or an exponent to 0 or 1, where that costs least for the nodes saved.

    With C the inverse of the Gram matrix, moving parameter i by d costs d**2 / C[i, i] once the
    others have moved by d * C[:, i] / C[i, i] to make up for it (optimal brain surgeon).
    """
    tree, factor, column = scratch.child, space.factor, space.step
    best, least, goal = -1, np.inf, 0.0
    for i in range(parameters):
        record = tree[space.nodes[i]]
        variance = _solve_unit(factor, i, parameters, column)
        for value in (0.0, 1.0):
            saved = record["length"] + (record["length"] > 1) * 1.0
            saved = odds.INPUT_NODES + odds.EXPONENT_NODES if record["kind"] == INPUT else saved
            saved = odds.EXPONENT_NODES if value == 1.0 else saved
            cost = (record["value"] - value) ** 2 / variance if variance > 0.0 else 0.0
            cost *= np.exp(odds.PRUNE_LUCK * rng.standard_normal()) / saved
            if cost < least and (value == 0.0 or record["kind"] != TERM):
                best, least, goal = i, cost, value
    if best < 0:
        return False
    node = space.nodes[best]
    variance = _solve_unit(factor, best, parameters, column)
    if variance > 0.0 and chance(odds.EVEN, rng):
        change = (goal - tree[node]["value"]) / variance
        for i in range(parameters - 1, -1, -1):
            rest = column[i] if i >= best else 0.0
            for j in range(i + 1, parameters):
                rest -= factor[i, j] * column[j]
            column[i] = rest * factor[i, i]
            tree[space.nodes[i]]["value"] += change * column[i]
    elif goal == 0.0 and tree[node]["kind"] == TERM and tree[node]["length"] > 1:
        _leave_mean(tree, node, space)
    tree[node]["value"], tree[node]["free"] = goal, False
    if goal == 0.0:
        remove(tree, node)
    return True


@kernel
def _solve_unit(factor: np.ndarray, i: int, count: int, out: np.ndarray) -> float:
    """Column i of the inverse Cholesky factor, from row i down. Returns its squared length."""
    for j in range(i, count):
        out[j] = 1.0 if j == i else 0.0
    total = 0.0
    for j in range(i, count):
        out[j] *= factor[j, j]
        total += out[j] * out[j]
        for k in range(np.uint64(j + 1), np.uint64(count)):
            out[k] -= factor[j, k] * out[j]
    return total


@kernel
def _leave_mean(tree: Tree, term: int, space: Workspace) -> None:
    offset = offset_of(tree, parent_of(tree, term))
    if offset >= 0:
        tree[offset]["value"] += tree[term]["value"] * columns.moments(space.values[term])[0]


@kernel
def _match(tree: Tree, term: int, old: np.ndarray, scratch: Scratch, inputs: Inputs) -> bool:
    """Rescale an edited term, and shift its sum's offset, to stand for what `old` stood for."""
    if not enclose(tree[term:], inputs):
        return False
    evaluate(tree, term, inputs, scratch.values)
    new, offset = scratch.values[term], offset_of(tree, parent_of(tree, term))
    centred = offset >= 0 and offset != term and tree[term]["length"] > 1
    old_mean = columns.moments(old)[0] if centred else 0.0
    new_mean = columns.moments(new)[0] if centred else 0.0
    cross = columns.dot(old, new) / len(old) - old_mean * new_mean
    slope = cross / (columns.dot(new, new) / len(old) - new_mean * new_mean)
    if centred:
        tree[offset]["value"] += tree[term]["value"] * (old_mean - slope * new_mean)
    tree[term]["value"] *= slope
    return bool(0.0 < abs(slope) < np.inf)


@kernel
def drop(scratch: Scratch, inputs: Inputs, space: Workspace, rng: Random) -> bool:
    """Remove any term or factor, or take the operator off a sum."""
    tree = scratch.child
    node = draw_node(tree, IS_PART, rng)
    if node < 0:
        return False
    if tree[node]["kind"] == TERM:
        if tree[node]["length"] > 1:
            _leave_mean(tree, node, space)
        remove(tree, node)
        return True
    term = parent_of(tree, node)
    if tree[node]["kind"] == INPUT or chance(odds.DROPS_OPERATOR, rng):
        remove(tree, node)
    else:
        while count_children(tree, node) > 1:
            remove(tree, node + 1 if chance(odds.EVEN, rng) else end(tree, node + 1))
        tree[node]["kind"], tree[node]["value"], tree[node]["free"] = POW, 1.0, False
    return _match(tree, term, space.values[term], scratch, inputs)


@kernel
def alter(scratch: Scratch, inputs: Inputs, rules: Rules, space: Workspace, rng: Random) -> bool:
    """Change one factor: its input or operator; or fix, free or redraw its exponent."""
    tree, luck = scratch.child, rng.random()
    node = draw_node(tree, IS_FACTOR, rng)
    if node < 0:
        return False
    record, term = tree[node], parent_of(tree, node)
    is_input = record["kind"] == INPUT
    if luck < odds.NEW_FACTOR:
        multiply_at_random(tree, term, scratch, inputs, rules, rng)
    elif luck < odds.NEW_INPUT and is_input:
        record["input"] = draw_input(scratch, inputs, rng)
        record["free"] &= inputs.low[record["input"]] >= 0.0
    elif not is_input and (luck < odds.NEW_OPERATOR or record["kind"] != POW):
        kind = rules.menu[below(len(rules.menu), rng)]
        if ARITY[kind] > 1 or ARITY[record["kind"]] > 1:
            return False
        power = rules.powers[below(len(rules.powers), rng)] if kind == POW else 0.0
        record["kind"], record["value"], record["free"] = kind, power, False
        # A phase may have stood for this.
        if kind in (SIN, COS) and offset_of(tree, node + 1) >= 0:
            remove(tree, offset_of(tree, node + 1))
    elif record["free"]:
        record["value"], record["free"] = np.rint(2.0 * record["value"]) / 2.0, False
        if record["value"] == 0.0:
            return _into_logarithm(tree, node, rules) and _match(
                tree, term, space.values[term], scratch, inputs
            )
    elif luck < odds.FREED and (rules.any_exponent if is_input else rules.any_power):
        record["free"] = (inputs.low[record["input"]] if is_input else tree[node + 1]["low"]) >= 0.0
        return bool(record["free"])
    elif is_input:
        record["value"] = (
            draw_exponent(rules, rng) if luck < odds.NEW_EXPONENT else record["value"] + 1.0
        )
    else:
        record["value"] = rules.powers[below(len(rules.powers), rng)]
    return _match(tree, term, space.values[term], scratch, inputs)


@kernel
def _into_logarithm(tree: Tree, node: int, rules: Rules) -> bool:
    """A power whose exponent has run towards 0 is a logarithm in disguise."""
    if tree[node]["kind"] == POW:
        tree[node]["kind"] = LOG
    else:
        term, index = parent_of(tree, node), tree[node]["input"]
        remove(tree, node)
        multiply_in(tree, term, index, LOGARITHM, False)
    return bool(rules.allowed[LOG])


@kernel
def bend(scratch: Scratch, inputs: Inputs, rules: Rules, space: Workspace, rng: Random) -> bool:
    """Put an operator round one factor, or round some of a sum's terms."""
    tree, argument = scratch.child, scratch.argument
    node = draw_node(tree, IS_FACTOR, rng)
    if node < 0:
        return False
    term = parent_of(tree, node)
    if chance(odds.BENDS_FACTOR, rng):
        clear(argument)
        append_copy(argument, ITS_TERM, tree, node)
        if not apply_operator(scratch, inputs, rules, rng):
            return False
        remove(tree, node)
        append_copy(tree, term, scratch.piece, FIRST_FACTOR)
        return _match(tree, term, space.values[term], scratch, inputs)

    total, old = parent_of(tree, term), scratch.modulator
    share = odds.SIBLING_SHARES[below(len(odds.SIBLING_SHARES), rng)]
    set_node(argument, 0, SUM, 0.0, False)
    columns.fill(old, 0.0)
    for other in range(end(tree, total) - 1, total, -1):
        sibling = tree[other]["kind"] == TERM and parent_of(tree, other) == total
        if sibling and tree[other]["length"] > 1 and (other == term or chance(share, rng)):
            columns.add_scaled(old, tree[other]["value"], space.values[other])
            append_copy(argument, 0, tree, other)
            remove(tree, other)
    if not apply_operator(scratch, inputs, rules, rng):
        return False
    add_offset(tree, total, 0.0)
    return _match(tree, append_copy(tree, total, scratch.piece, ITS_TERM), old, scratch, inputs)
