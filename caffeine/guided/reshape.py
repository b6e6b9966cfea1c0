"""Moves that shrink or alter a model. Each edits `scratch.child`, a copy of the parent."""

import numpy as np

from caffeine.engine import columns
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
from caffeine.guided.pieces import apply_operator, clear, multiply_at_random, multiply_in
from caffeine.guided.rules import Rules
from caffeine.guided.scratch import Random, Scratch, below, draw_node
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
            saved = 2.0 if value == 1.0 else record["length"] + (record["length"] > 1) * 1.0
            saved = 3.0 if value == 0.0 and record["kind"] == INPUT else saved
            cost = (record["value"] - value) ** 2 / variance if variance > 0.0 else 0.0
            cost *= np.exp(1.2 * rng.standard_normal()) / saved
            if cost < least and (value == 0.0 or record["kind"] != TERM):
                best, least, goal = i, cost, value
    if best < 0:
        return False
    node = space.nodes[best]
    variance = _solve_unit(factor, best, parameters, column)
    if variance > 0.0 and rng.random() < 0.5:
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
    if tree[node]["kind"] == INPUT or rng.random() < 0.4:
        remove(tree, node)
    else:
        while count_children(tree, node) > 1:
            remove(tree, node + 1 if rng.random() < 0.5 else end(tree, node + 1))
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
    if luck < 0.1:
        multiply_at_random(tree, term, scratch, inputs, rules, rng)
    elif luck < 0.3 and is_input:
        record["input"] = draw_input(scratch, inputs, rng)
        record["free"] &= inputs.low[record["input"]] >= 0.0
    elif not is_input and (luck < 0.4 or record["kind"] != POW):
        kind = rules.menu[below(rng, len(rules.menu))]
        if ARITY[kind] > 1 or ARITY[record["kind"]] > 1:
            return False
        power = rules.powers[below(rng, len(rules.powers))] if kind == POW else 0.0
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
    elif luck < 0.75 and (rules.any_exponent if is_input else rules.any_power):
        record["free"] = (inputs.low[record["input"]] if is_input else tree[node + 1]["low"]) >= 0.0
        return bool(record["free"])
    elif is_input:
        record["value"] = draw_exponent(rules, rng) if luck < 0.9 else record["value"] + 1.0
    else:
        record["value"] = rules.powers[below(rng, len(rules.powers))]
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
    if rng.random() < 0.35:
        clear(argument)
        append_copy(argument, 1, tree, node)
        if not apply_operator(scratch, inputs, rules, rng):
            return False
        remove(tree, node)
        append_copy(tree, term, scratch.piece, 2)
        return _match(tree, term, space.values[term], scratch, inputs)

    total, share, old = parent_of(tree, term), (0.0, 0.5, 1.0)[below(rng, 3)], scratch.modulator
    set_node(argument, 0, SUM, 0.0, False)
    columns.fill(old, 0.0)
    for other in range(end(tree, total) - 1, total, -1):
        sibling = tree[other]["kind"] == TERM and parent_of(tree, other) == total
        if sibling and tree[other]["length"] > 1 and (other == term or rng.random() < share):
            columns.add_scaled(old, tree[other]["value"], space.values[other])
            append_copy(argument, 0, tree, other)
            remove(tree, other)
    if not apply_operator(scratch, inputs, rules, rng):
        return False
    add_offset(tree, total, 0.0)
    return _match(tree, append_copy(tree, total, scratch.piece, 1), old, scratch, inputs)
