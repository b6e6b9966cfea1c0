"""Grammatical Evolution's genotype, and how it picks a derivation.

After the node that gives its length, each node holds a codon, a binary number, as its "input", and
that position's entry in the parallel list of weight genes as its value.
"""

from caffeine.engine.chance import Random, below
from caffeine.engine.kernel import kernel
from caffeine.engine.tree import Tree, end, resize, set_node
from caffeine.papers.derivation import READ, count_choices, expand, plant
from caffeine.papers.genes import Rules, random_gene
from caffeine.papers.symbols import RULE, WEIGHT


@kernel
def count_codons(genes: Tree) -> int:
    return end(genes, 0) - 1


@kernel
def append_codon(genes: Tree, rules: Rules, rng: Random) -> int:
    """Add a random codon and weight gene, and return their node."""
    at = end(genes, 0)
    genes[0]["length"] += 1
    set_node(genes, at, 0, random_gene(rules.decades, rng), False)
    genes[at]["input"] = below(1 << rules.codon_bits, rng)
    return at


@kernel
def decode(tree: Tree, genes: Tree, rules: Rules) -> bool:
    """The leftmost derivation. A rule with a choice reads a codon, and so does a weight.

    False if it is unfinished after the last wrap. Weight genes that are read get marked free.
    """
    count, read, node = count_codons(genes), 0, 0
    for k in range(1, count + 1):
        genes[k]["free"] = False
    plant(tree, 0, 1.0)
    while node < end(tree, 0):
        kind, choice = tree[node]["kind"], 0
        choices = count_choices(rules.grammar, tree[node]["input"]) if kind == RULE else 1
        tree[node][READ] = read
        if kind == WEIGHT or choices > 1:
            if read == count * (rules.wraps + 1):
                return False
            codon = genes[1 + read % count]
            read, choice = read + 1, codon["input"] % choices
            if kind == WEIGHT:
                tree[node]["value"], codon["free"] = codon["value"], True
        if kind == RULE and not expand(tree, node, rules.grammar, choice):
            return False
        node += 1
    tree[node][READ] = read
    return True


@kernel
def splice(
    genes: Tree, gap: tuple[int, int], donor: Tree, span: tuple[int, int], most: int
) -> bool:
    """Replace one range of codons by a range of the donor's, if 1 to `most` remain."""
    change = (span[1] - span[0]) - (gap[1] - gap[0])
    if not 1 <= count_codons(genes) + change <= most:
        return False
    resize(genes, 0, 1 + gap[0], change)
    for k in range(span[1] - span[0]):
        genes[1 + gap[0] + k] = donor[1 + span[0] + k]
    return True


@kernel
def flip_bit(genes: Tree, rules: Rules, rng: Random) -> bool:
    genes[1 + below(count_codons(genes), rng)]["input"] ^= 1 << below(rules.codon_bits, rng)
    return True
