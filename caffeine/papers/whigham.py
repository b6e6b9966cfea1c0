"""The baseline of section 3.3: a basis function is a derivation tree."""

import numpy as np

from caffeine.engine.kernel import kernel
from caffeine.engine.tree import Tree, copy_subtree, end, resize
from caffeine.papers.derivation import LEVEL, grow, has_room, pick, plant, set_exponent
from caffeine.papers.genes import (
    TRIES,
    Brood,
    Individual,
    Pool,
    Random,
    Rules,
    adopt,
    any_position,
    below,
    count_bases,
    delete_basis,
    draft,
    draw,
    mix_bases,
    mutate_weights,
    step_exponent,
)
from caffeine.papers.sentence import Stacks, translate
from caffeine.papers.symbols import COMBO, RULE

WEIGHTS, MIX, DELETE, ADD, COPY, CROSS, MUTATE, CROSS_COMBO, MUTATE_COMBO = range(9)
# Section 5.4: all alike, but for the weights.
ODDS = np.array([5, 1, 1, 1, 1, 1, 1, 1, 1])


@kernel
def invent(genes: Tree, rules: Rules, rng: Random) -> bool:
    plant(genes, 0, 1.0)
    return grow(genes, 0, rules, rng)


@kernel
def populate(pool: Pool, slots: np.ndarray, rules: Rules, rng: Random) -> None:
    for slot in slots:
        if not invent(pool.genes[slot], rules, rng):
            plant(pool.genes[slot], 0, 1.0)


@kernel
def express(pool: Pool, slots: np.ndarray, rules: Rules, stacks: Stacks) -> None:
    for slot in slots:
        translate(pool.trees[slot], pool.genes[slot], stacks, rules.decades)


@kernel
def breed(pool: Pool, brood: Brood, odds: np.ndarray, rules: Rules, rng: Random) -> None:
    for k in range(len(brood.children)):
        for _ in range(TRIES):
            if _vary(draw(odds, rng), pool, brood.children[k], brood.mates[k], rules, rng):
                break


@kernel
def _vary(
    operator: int, pool: Pool, child: Individual, mate: Individual, rules: Rules, rng: Random
) -> bool:
    if operator == WEIGHTS:
        return mutate_weights(pool, child, rules, rng)
    if operator == MIX:
        return mix_bases(child, mate, rng)
    position = any_position(child, rng)
    if operator == DELETE:
        return delete_basis(child, position)
    genes = pool.genes[draft(pool, child[position])]
    donor = pool.genes[mate[any_position(mate, rng)]]
    if operator <= COPY:
        position = count_bases(child)
        if position == len(child):
            return False
        if operator == ADD:
            made = invent(genes, rules, rng)
        else:
            made = _graft(genes, 0, donor, pick(donor, RULE, 0, rng), rules.depth)
    elif operator == CROSS:
        node = pick(genes, RULE, -1, rng)
        made = _graft(genes, node, donor, pick(donor, RULE, genes[node]["input"], rng), rules.depth)
    elif operator == MUTATE:
        node = pick(genes, RULE, -1, rng)
        resize(genes, node, node + 1, 1 - genes[node]["length"])
        made = grow(genes, node, rules, rng)
    elif operator == CROSS_COMBO:
        made = _cross_combos(genes, donor, rules.inputs, rng)
    else:
        made = _mutate_combo(genes, rules, rng)
    return made and adopt(pool, child, position)


@kernel
def _graft(tree: Tree, node: int, donor: Tree, root: int, depth: int) -> bool:
    """Put the donor's subtree in place of one with the same root, if it is within the limits."""
    if root < 0 or not has_room(tree, donor[root]["length"] - tree[node]["length"]):
        return False
    shift = tree[node][LEVEL] - donor[root][LEVEL]
    resize(tree, node, node + 1, donor[root]["length"] - tree[node]["length"])
    copy_subtree(tree[node:], donor, root)
    for k in range(node, end(tree, node)):
        tree[k][LEVEL] += shift
        # A nonterminal needs a level below it, even for an empty production.
        if tree[k][LEVEL] + (tree[k]["kind"] == RULE) > depth:
            return False
    return True


@kernel
def _cross_combos(tree: Tree, donor: Tree, inputs: int, rng: Random) -> bool:
    """One-point crossover of two vectors of exponents."""
    combo, other = pick(tree, COMBO, -1, rng), pick(donor, COMBO, -1, rng)
    if min(combo, other) < 0 or not has_room(tree, donor[other]["length"]):
        return False
    cut = 1 + below(inputs - 1, rng)
    for factor in range(end(tree, combo) - 1, combo, -1):
        if tree[factor]["input"] >= cut:
            set_exponent(tree, combo, tree[factor]["input"], 0.0)
    for factor in range(other + 1, end(donor, other)):
        if donor[factor]["input"] >= cut:
            set_exponent(tree, combo, donor[factor]["input"], donor[factor]["value"])
    return True


@kernel
def _mutate_combo(tree: Tree, rules: Rules, rng: Random) -> bool:
    """Step one exponent: as often one that is in use as one of any input."""
    combo = pick(tree, COMBO, -1, rng)
    if combo < 0 or not has_room(tree, 1):
        return False
    index, exponent, used = below(rules.inputs, rng), 0.0, tree[combo]["length"] - 1
    if used > 0 and rng.random() < 0.5:
        index = tree[combo + 1 + below(used, rng)]["input"]
    for factor in range(combo + 1, end(tree, combo)):
        if tree[factor]["input"] == index:
            exponent = tree[factor]["value"]
    set_exponent(tree, combo, index, step_exponent(exponent, rules.ladder, rng))
    return True
