"""The baseline of section 3.3: a basis function is a derivation tree."""

import numpy as np

from caffeine.engine.chance import Random, below
from caffeine.engine.kernel import kernel
from caffeine.engine.tree import Tree, copy_subtree, end, resize
from caffeine.papers.derivation import LEVEL, grow, has_room, pick, plant, set_exponent
from caffeine.papers.genes import COPY, OWN, Rules, step_exponent
from caffeine.papers.symbols import COMBO, RULE

CROSS, MUTATE, CROSS_COMBO, MUTATE_COMBO = range(OWN, OWN + 4)
# Section 5.4: all alike, but for the weights.
ODDS = np.array([5, 1, 1, 1, 1, 1, 1, 1, 1])


@kernel
def invent(genes: Tree, rules: Rules, rng: Random) -> bool:
    plant(genes, 0, 1.0)
    if grow(genes, 0, rules, rng):
        return True
    plant(genes, 0, 1.0)
    return False


@kernel
def vary(operator: int, genes: Tree, donor: Tree, rules: Rules, rng: Random) -> bool:
    if operator == CROSS_COMBO:
        return _cross_combos(genes, donor, rules.inputs, rng)
    if operator == MUTATE_COMBO:
        return _mutate_combo(genes, rules, rng)
    node = 0 if operator == COPY else pick(genes, RULE, -1, rng)
    if operator == MUTATE:
        resize(genes, node, node + 1, 1 - genes[node]["length"])
        return grow(genes, node, rules, rng)
    return _graft(genes, node, donor, pick(donor, RULE, genes[node]["input"], rng), rules.depth)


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
