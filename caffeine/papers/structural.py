"""The second paper's GE: operators that cut a binary chromosome where its subtrees meet."""

import numpy as np

from caffeine.engine.chance import Random, below
from caffeine.engine.kernel import kernel
from caffeine.engine.tree import Tree, end, set_node
from caffeine.papers.codons import append_codon, count_codons, decode, flip_bit, splice
from caffeine.papers.derivation import READ, count_choices, grow, pick, plant
from caffeine.papers.genes import OWN, Rules
from caffeine.papers.symbols import RULE, WEIGHT

FLIP, MUTATE, ONE_POINT, TWO_POINT = range(OWN, OWN + 4)
# The paper gives none. The first two apply only with log-range weights, or several bases.
ODDS = np.array([2, 2, 0, 0, 0, 2, 2, 2, 4])


@kernel
def _encode_new(genes: Tree, rule: int, rules: Rules, rng: Random) -> bool:
    """Write the codons of a random derivation of the rule."""
    tree = rules.scratch[1]
    set_node(genes, 0, 0, 0.0, False)
    plant(tree, rule, 1.0)
    if not grow(tree, 0, rules, rng):
        return False
    for node in range(end(tree, 0)):
        kind = tree[node]["kind"]
        choices = count_choices(rules.grammar, tree[node]["input"]) if kind == RULE else 1
        if kind == WEIGHT or choices > 1:
            if count_codons(genes) == rules.codons:
                return False
            codon = genes[append_codon(genes, rules, rng)]
            if kind == RULE:
                turns = below((1 << rules.codon_bits) // choices, rng)
                codon["input"] = int(tree[node]["value"]) + choices * turns
    return True


@kernel
def invent(genes: Tree, rules: Rules, rng: Random) -> bool:
    made = _encode_new(genes, 0, rules, rng)
    if count_codons(genes) == 0:
        append_codon(genes, rules, rng)
    return made


@kernel
def vary(operator: int, genes: Tree, donor: Tree, rules: Rules, rng: Random) -> bool:
    """Take a new subtree's codons, or the donor's; after one cut, all that follow them too."""
    if operator == FLIP:
        return flip_bit(genes, rules, rng)
    own, other = rules.scratch[0], rules.scratch[1]
    if not decode(own, genes, rules):
        return False
    node = pick(own, RULE, -1, rng)
    gap, rule = _span(own, node, genes, operator), own[node]["input"]
    if operator == MUTATE:
        fresh = rules.scratch[2]
        made = _encode_new(fresh, rule, rules, rng)
        return made and splice(genes, gap, fresh, (0, count_codons(fresh)), rules.codons)
    root = pick(other, RULE, rule, rng) if decode(other, donor, rules) else -1
    if root < 0:
        return False
    return splice(genes, gap, donor, _span(other, root, donor, operator), rules.codons)


@kernel
def _span(tree: Tree, node: int, genes: Tree, operator: int) -> tuple[int, int]:
    stop = count_codons(genes) if operator == ONE_POINT else int(tree[end(tree, node)][READ])
    return int(tree[node][READ]), stop
