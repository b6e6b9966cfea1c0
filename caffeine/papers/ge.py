"""Grammatical Evolution as in sections 5.1 and 5.4: a basis function is a string of codons."""

import numpy as np

from caffeine.engine.chance import Random, below
from caffeine.engine.kernel import kernel
from caffeine.engine.tree import Tree, copy_subtree, set_node
from caffeine.papers.codons import append_codon, count_codons, flip_bit, splice
from caffeine.papers.genes import OWN, Rules

CROSS, FLIP, DUPLICATE = range(OWN, OWN + 3)
# Section 5.4, in 135ths.
ODDS = np.array([30, 3, 3, 3, 0, 90, 3, 3])


@kernel
def invent(genes: Tree, rules: Rules, rng: Random) -> bool:
    set_node(genes, 0, 0, 0.0, False)
    for _ in range(1 + below(rules.codons, rng)):
        append_codon(genes, rules, rng)
    return True


@kernel
def vary(operator: int, genes: Tree, donor: Tree, rules: Rules, rng: Random) -> bool:
    count = count_codons(genes)
    if operator == FLIP:
        return flip_bit(genes, rules, rng)
    if operator == CROSS:
        cut, start = below(count + 1, rng), below(count_codons(donor), rng)
        stop = min(count_codons(donor), start + rules.codons - cut)
        return splice(genes, (cut, count), donor, (start, stop), rules.codons)
    # A run of codons is repeated before the last one.
    original, start = rules.scratch[0], below(count, rng)
    copy_subtree(original, genes, 0)
    run = start, start + 1 + below(count - start, rng)
    return splice(genes, (count - 1, count - 1), original, run, rules.codons)
