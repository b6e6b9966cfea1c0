"""Derivation trees: a RULE node's children are the symbols of one of its productions."""

from caffeine.engine.chance import Random, below
from caffeine.engine.kernel import kernel
from caffeine.engine.tree import Tree, end, remove, resize, set_node
from caffeine.papers.genes import Rules, random_exponent, random_gene
from caffeine.papers.symbols import COMBO, FACTOR, RULE, WEIGHT, Grammar

# A derivation has no bounds to record, so those fields hold a node's depth, where the root's is 1,
# and under GE the number of codons that were read before it.
LEVEL, READ = "low", "high"
# Nodes kept spare, so that a new variable combo always fits.
_ROOM = 4


@kernel
def plant(tree: Tree, rule: int, level: float) -> None:
    """Make the tree a lone nonterminal."""
    set_node(tree, 0, RULE, 0.0, False)
    tree[0]["input"], tree[0][LEVEL] = rule, level


@kernel
def has_room(tree: Tree, nodes: int) -> bool:
    return end(tree, 0) + nodes + _ROOM <= len(tree)


@kernel
def count_choices(grammar: Grammar, rule: int) -> int:
    return int(grammar.first[rule + 1] - grammar.first[rule])


@kernel
def expand(tree: Tree, node: int, grammar: Grammar, choice: int) -> bool:
    """Give a leaf RULE the symbols of a production, and keep the choice as its value."""
    production = grammar.first[tree[node]["input"]] + choice
    begin, count = grammar.begin[production], grammar.begin[production + 1]
    count -= begin
    if not has_room(tree, count):
        return False
    resize(tree, node, node + 1, count)
    tree[node]["value"] = choice
    for k in range(count):
        tree[node + 1 + k] = grammar.symbols[begin + k]
        tree[node + 1 + k][LEVEL] = tree[node][LEVEL] + 1
    return True


@kernel
def grow(tree: Tree, root: int, rules: Rules, rng: Random) -> bool:
    """Derive a leaf at random, within the depth limit. False if the tree runs out of room."""
    grammar, node = rules.grammar, root
    while node < end(tree, root):
        kind = tree[node]["kind"]
        if kind == RULE:
            rule, allowed = tree[node]["input"], rules.depth + 1 - tree[node][LEVEL]
            choice = below(count_choices(grammar, rule), rng)
            while grammar.height[grammar.first[rule] + choice] > allowed:
                choice = below(count_choices(grammar, rule), rng)
            if not expand(tree, node, grammar, choice):
                return False
        elif kind == WEIGHT:
            tree[node]["value"] = random_gene(rules.decades, rng)
        elif kind == COMBO:
            if not has_room(tree, 0):
                return False
            for _ in range(1 + below(2, rng)):
                index = below(rules.inputs, rng)
                set_exponent(tree, node, index, random_exponent(rules.ladder, rng))
        node += 1
    return True


@kernel
def set_exponent(tree: Tree, combo: int, index: int, exponent: float) -> None:
    """A combo is a sparse vector: a FACTOR for each exponent besides 0, in the inputs' order."""
    at = combo + 1
    while at < end(tree, combo) and tree[at]["input"] < index:
        at += 1
    if at < end(tree, combo) and tree[at]["input"] == index:
        remove(tree, at)
    if exponent != 0.0:
        resize(tree, combo, at, 1)
        set_node(tree, at, FACTOR, exponent, False)
        tree[at]["input"], tree[at][LEVEL] = index, tree[combo][LEVEL]


@kernel
def pick(tree: Tree, kind: int, which: int, rng: Random) -> int:
    """A random node of that kind, and of that rule unless `which` is -1. If there is none, -1."""
    found, seen = -1, 0
    for node in range(end(tree, 0)):
        if tree[node]["kind"] == kind and (which < 0 or tree[node]["input"] == which):
            seen += 1
            if below(seen, rng) == 0:
                found = node
    return found
