"""The move that adds to a model: it reads the linearised parent, and writes `scratch.child`.

A graft starts with weight 0, so the child is as good as its parent before it is tuned.
"""

from caffeine.engine import columns
from caffeine.engine.chance import Random, below, between, chance
from caffeine.engine.data import Inputs
from caffeine.engine.kernel import kernel
from caffeine.engine.limits import holds
from caffeine.engine.measure import depth_at
from caffeine.engine.solve import Workspace
from caffeine.engine.tree import (
    Tree,
    append,
    append_copy,
    append_input,
    copy_subtree,
    count_children,
    end,
    nest_children,
    offset_of,
    parent_of,
    remove,
)
from caffeine.guided import odds
from caffeine.guided.pieces import (
    FIRST_FACTOR,
    ITS_TERM,
    best_operator,
    clear,
    extend,
    has_factors,
    multiply_at_random,
)
from caffeine.guided.rules import Rules
from caffeine.guided.scratch import Scratch, draw, draw_node
from caffeine.operators import EXP, INPUT, LOG, ONLY, POW, SUM, TERM

# Where a piece can go: into a sum, onto a term, onto a whole sum, or beside an input.
ADD, MULTIPLY, MULTIPLY_ALL, SHIFT = range(4)
# What a piece starts from.
NOTHING, AN_INPUT, AN_OPERATOR, A_TERM = range(4)
MOST_TRIES = 9
# In the piece log(x), x follows the operator, its sum and the term of that.
LOGGED_INPUT = FIRST_FACTOR + 3
# A new exponent starts here, since one of 0 would be dropped.
NEARLY_ZERO = 1e-9


@kernel
def grow(
    scratch: Scratch,
    donor: Tree,
    inputs: Inputs,
    rules: Rules,
    space: Workspace,
    parameters: int,
    rng: Random,
) -> bool:
    """Try a few places and pieces, and graft the one that promises most for its size."""
    most = 0.0
    for _ in range(1 + below(MOST_TRIES, rng)):
        way = draw(odds.WAYS, rng)
        place = _choose_place(scratch, way, inputs, space, rng)
        if place < 0:
            continue
        _seed(scratch, donor, inputs, rules, space, parameters, rng)
        seeded = has_factors(scratch.piece)
        logs = rules.allowed[LOG] if way == ADD else rules.any_exponent
        gain = extend(scratch, inputs, rules, space, parameters, logs and way != SHIFT, rng)
        added = end(scratch.piece, 0) + (1.0 if way == ADD else odds.BRACKET_NODES)
        as_exponent = way != ADD and not seeded and _is_logarithm(scratch.piece)
        added = odds.INPUT_NODES + odds.EXPONENT_NODES if as_exponent else added
        merit = gain / added * between(odds.GRAFT_LUCK, rng)
        if merit > most:
            copy_subtree(scratch.spare, scratch.parent, 0)
            if _graft(scratch.spare, scratch.piece, way, place, as_exponent, rules, rng):
                most = merit
                copy_subtree(scratch.child, scratch.spare, 0)
    return most > 0.0


@kernel
def _is_logarithm(piece: Tree) -> bool:
    return end(piece, 0) == LOGGED_INPUT + 1 and piece[FIRST_FACTOR]["kind"] == LOG


@kernel
def _choose_place(scratch: Scratch, way: int, inputs: Inputs, space: Workspace, rng: Random) -> int:
    """Draw a node, and set the modulator to the model's response to a graft there."""
    tree, modulator = scratch.parent, scratch.modulator
    kind = TERM if way == MULTIPLY else INPUT if way == SHIFT else SUM
    place = draw_node(tree, ONLY[kind], rng)
    if place < 0 or (way == MULTIPLY_ALL and count_children(tree, place) < 2):
        return -1
    if way == ADD:
        columns.scale(modulator, 1.0, space.slopes[place])
    elif way == MULTIPLY_ALL:
        columns.multiply(modulator, 1.0, space.slopes[place], space.values[place])
    else:
        term = parent_of(tree, place) if way == SHIFT else place
        if way == MULTIPLY and tree[term]["length"] == 1:
            return -1
        columns.multiply(modulator, 1.0, space.slopes[parent_of(tree, term)], space.values[term])
    if way == SHIFT:
        if inputs.low[tree[place]["input"]] <= 0.0:
            return -1
        columns.multiply_by_power(modulator, inputs.values[tree[place]["input"]], -1)
    return place


@kernel
def _seed(
    scratch: Scratch,
    donor: Tree,
    inputs: Inputs,
    rules: Rules,
    space: Workspace,
    parameters: int,
    rng: Random,
) -> None:
    """Start the piece from nothing, an input, an operator, or part of this or another model."""
    piece, seed = scratch.piece, draw(odds.SEEDS, rng)
    clear(piece)
    if seed == AN_OPERATOR:
        best_operator(scratch, inputs, rules, space, parameters, rng)
    elif seed == AN_INPUT:
        multiply_at_random(piece, ITS_TERM, scratch, inputs, rules, rng)
    elif seed == A_TERM:
        source = scratch.parent if chance(odds.EVEN, rng) else donor
        term = draw_node(source, ONLY[TERM], rng)
        factor, keep = term + 1, 1.0 if chance(odds.EVEN, rng) else odds.KEEPS_FACTOR
        while term >= 0 and factor < end(source, term):
            if chance(keep, rng):
                append_copy(piece, ITS_TERM, source, factor)
            factor = end(source, factor)


@kernel
def _graft(
    tree: Tree, piece: Tree, way: int, place: int, as_exponent: bool, rules: Rules, rng: Random
) -> bool:
    if way == MULTIPLY_ALL:
        place = _bracket(tree, place)
    if as_exponent:
        append_input(tree, place, piece[LOGGED_INPUT]["input"], NEARLY_ZERO, True)
        return True
    if way == SHIFT:
        place = _open_input(tree, place, rules)
    elif way != ADD:
        place = _open_factor(tree, place, rules, rng) if has_factors(piece) else -1
    if place < 0:
        return False
    tree[append_copy(tree, place, piece, ITS_TERM)]["value"] = 0.0
    if way == ADD and offset_of(tree, place) < 0 and chance(odds.ADDS_OFFSET, rng):
        append(tree, place, TERM, 0.0, True)
    deepest = 0
    for node in range(place, end(tree, place)):
        if tree[node]["kind"] == SUM:
            deepest = max(deepest, depth_at(tree, node))
    return deepest <= rules.limits.nesting


@kernel
def _bracket(tree: Tree, total: int) -> int:
    """Turn a sum into one term, 1 * (the sum), and return that term."""
    for kind in (SUM, POW, TERM):
        nest_children(tree, total, kind, 1.0, kind == TERM)
    return total + 1


@kernel
def _open_input(tree: Tree, node: int, rules: Rules) -> int:
    """Turn x**p into (x)**p, and return the new sum."""
    term, index = parent_of(tree, node), tree[node]["input"]
    exponent, free = tree[node]["value"], tree[node]["free"] and rules.any_power
    remove(tree, node)
    total = append(tree, append(tree, term, POW, exponent, free), SUM, 0.0, False)
    append_input(tree, append(tree, total, TERM, 1.0, True), index, 1.0, False)
    return total


@kernel
def _open_factor(tree: Tree, term: int, rules: Rules, rng: Random) -> int:
    """Multiply a term by exp(0) or by (1)**p, and return the new sum."""
    if rules.allowed[EXP] and chance(odds.OPENS_EXPONENTIAL, rng):
        return append(tree, append(tree, term, EXP, 0.0, False), SUM, 0.0, False)
    if len(rules.powers) == 0:
        return -1
    power = rules.powers[below(len(rules.powers), rng)]
    if chance(odds.EVEN, rng) and holds(rules.powers, 1.0):
        power = 1.0
    if rules.any_power and power == 0.5 and chance(odds.EVEN, rng):
        power = -0.5
    free = rules.any_power and power != 1.0 and chance(odds.EVEN, rng)
    total = append(tree, append(tree, term, POW, power, free), SUM, 0.0, False)
    append(tree, total, TERM, 1.0, True)
    return total
