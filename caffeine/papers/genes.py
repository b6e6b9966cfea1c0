"""What all genotypes share: their store, chance, log-range weights and the basis operators.

A genotype is an array of the engine's nodes, whose first gives its length. It describes one basis
function, and sits in a slot of the pool. An individual is a row of slots, padded with 0, so that
offspring share the bases that they do not change, and those are not evaluated again.
"""

import math
from typing import NamedTuple

import numpy as np

from caffeine.engine.chance import Random, below
from caffeine.engine.kernel import kernel
from caffeine.engine.tree import copy_subtree, end
from caffeine.papers.symbols import Grammar

Individual = np.ndarray

# The most nodes in a genotype, or in the tree that it stands for.
CAPACITY = 208  # the record of "sux" has 206 with every operator
# The operators that variants share. Each numbers its own from OWN, and gives the odds of all.
WEIGHTS, MIX, DELETE, ADD, COPY, OWN = range(6)


class Pool(NamedTuple):
    genes: np.ndarray  # (slots, CAPACITY)
    trees: np.ndarray  # (slots, CAPACITY) each basis as a sum; of length 0 if it has no meaning
    vacant: np.ndarray  # (slots,) those that no parent uses come first
    taken: np.ndarray  # (1,) how many of the vacant slots the offspring have taken


class Brood(NamedTuple):
    """One generation's offspring. Each starts as a copy of its first parent."""

    children: np.ndarray  # (population, bases)
    mates: np.ndarray  # (population, bases) the second parents
    weakest: np.ndarray  # (population,) the position of the basis with the least effect


class Rules(NamedTuple):
    """What a genotype may be, and room to work on one."""

    variant: int
    grammar: Grammar
    ladder: np.ndarray  # The exponents of inputs and 0, in rising order.
    inputs: int
    depth: int
    codons: int
    codon_bits: int
    wraps: int
    decades: float
    cauchy_scale: float
    scratch: np.ndarray  # (3, CAPACITY) trees


@kernel
def draw(odds: np.ndarray, rng: Random) -> int:
    """An index, with chances in proportion to `odds`."""
    total = 0
    for k in range(len(odds)):
        total += odds[k]
    k, left = 0, below(total, rng)
    while left >= odds[k]:
        k, left = k + 1, left - odds[k]
    return k


@kernel
def weight_of(gene: float, decades: float) -> float:
    """Section 3.1: a gene in [-2B, 2B] stands for 0, or a weight from 10**-B to 10**B in size."""
    return math.copysign(10.0 ** (abs(gene) - decades), gene) if gene != 0.0 else 0.0


@kernel
def random_gene(decades: float, rng: Random) -> float:
    return (4.0 * rng.random() - 2.0) * decades


@kernel
def random_exponent(ladder: np.ndarray, rng: Random) -> float:
    """Not 0. Half of the time it is 1, if that is allowed."""
    if rng.random() < 0.5:
        for k in range(len(ladder)):
            if ladder[k] == 1.0:
                return 1.0
    k = below(len(ladder) - 1, rng)
    return float(ladder[k + (ladder[k] >= 0.0)])


@kernel
def step_exponent(exponent: float, ladder: np.ndarray, rng: Random) -> float:
    """The next exponent up or down."""
    k = 0
    while ladder[k] != exponent:
        k += 1
    rises = k == 0 or (k + 1 < len(ladder) and rng.random() < 0.5)
    return float(ladder[k + 1 if rises else k - 1])


@kernel
def count_bases(individual: Individual) -> int:
    count = 0
    while count < len(individual) and individual[count] != 0:
        count += 1
    return count


@kernel
def any_position(individual: Individual, rng: Random) -> int:
    return below(count_bases(individual), rng)


@kernel
def draft(pool: Pool, slot: int) -> int:
    """The slot of a copy of a genotype, to edit. It is forgotten unless `adopt` follows."""
    copy = int(pool.vacant[pool.taken[0]])
    copy_subtree(pool.genes[copy], pool.genes[slot], 0)
    return copy


@kernel
def adopt(pool: Pool, child: Individual, position: int) -> bool:
    """Make the last draft one of the child's bases."""
    child[position] = pool.vacant[pool.taken[0]]
    pool.taken[0] += 1
    return True


@kernel
def mutate_weights(pool: Pool, child: Individual, rules: Rules, rng: Random) -> bool:
    """Add Cauchy noise to all expressed weights at once: the genes that are marked free."""
    changed, bound = False, 2.0 * rules.decades
    for position in range(count_bases(child)):
        genes, weighted = pool.genes[draft(pool, child[position])], False
        for k in range(end(genes, 0)):
            if genes[k]["free"]:
                noise = rules.cauchy_scale * math.tan(math.pi * (rng.random() - 0.5))
                genes[k]["value"] = min(max(genes[k]["value"] + noise, -bound), bound)
                weighted = True
        if weighted:
            changed = adopt(pool, child, position)
    return changed


@kernel
def delete_basis(child: Individual, position: int) -> bool:
    last = count_bases(child) - 1
    if last == 0:
        return False
    for k in range(position, last):
        child[k] = child[k + 1]
    child[last] = 0
    return True


@kernel
def mix_bases(child: Individual, mate: Individual, rng: Random) -> bool:
    """Keep one or more of the child's bases, and take one or more of the mate's."""
    if len(child) == 1:
        return False
    own, offered = count_bases(child), count_bases(mate)
    kept = 1 + below(min(own, len(child) - 1), rng)
    for _ in range(own - kept):
        delete_basis(child, any_position(child, rng))
    wanted = 1 + below(min(offered, len(child) - kept), rng)
    for k in range(offered):
        if below(offered - k, rng) < wanted:
            child[kept] = mate[k]
            kept, wanted = kept + 1, wanted - 1
    return True
