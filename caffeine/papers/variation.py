"""The variants behind one face: new bases, offspring, and what their genotypes stand for.

Compiled code that is handed a function is never cached, so a number selects the variant.
"""

import numpy as np

from caffeine.engine.chance import Random
from caffeine.engine.kernel import kernel
from caffeine.engine.tree import Tree
from caffeine.papers import ge, genes, structural, sux, whigham
from caffeine.papers.codons import decode
from caffeine.papers.genes import Brood, Pool, Rules, any_position
from caffeine.papers.sentence import Stacks, translate

WHIGHAM, GE, STRUCTURAL, SUX = range(4)
ODDS = (whigham.ODDS, ge.ODDS, structural.ODDS, sux.ODDS)
# An operator that does not apply to the parents is drawn again, this often at most.
TRIES = 20


@kernel
def populate(pool: Pool, slots: np.ndarray, rules: Rules, rng: Random) -> None:
    for slot in slots:
        _invent(pool.genes[slot], rules, rng)


@kernel
def express(pool: Pool, slots: np.ndarray, rules: Rules, stacks: Stacks) -> None:
    """Write each slot's tree, of length 0 if its genotype stands for none."""
    for slot in slots:
        tree, genotype = pool.trees[slot], pool.genes[slot]
        tree[0]["length"] = 0
        if rules.variant == SUX:
            sux.express(tree, genotype, rules.decades, stacks.operands[0])
        elif rules.variant == WHIGHAM:
            translate(tree, genotype, stacks, rules.decades)
        elif decode(rules.scratch[0], genotype, rules):
            translate(tree, rules.scratch[0], stacks, rules.decades)


@kernel
def breed(pool: Pool, brood: Brood, odds: np.ndarray, rules: Rules, rng: Random) -> None:
    """Apply one operator to each child."""
    for k in range(len(brood.children)):
        for _ in range(TRIES):
            if _apply(genes.draw(odds, rng), pool, brood, k, rules, rng):
                break


@kernel
def _apply(operator: int, pool: Pool, brood: Brood, k: int, rules: Rules, rng: Random) -> bool:
    child, mate = brood.children[k], brood.mates[k]
    if operator == genes.WEIGHTS:
        return genes.mutate_weights(pool, child, rules, rng)
    if operator == genes.MIX:
        return genes.mix_bases(child, mate, rng)
    if rules.variant == SUX:
        if operator == sux.CROSS:
            return sux.cross(pool, child, mate, rng)
        return sux.mutate(operator, pool, child, brood.weakest[k], rules, rng)
    position = any_position(child, rng)
    if operator == genes.DELETE:
        return genes.delete_basis(child, position)
    genotype = pool.genes[genes.draft(pool, child[position])]
    if operator in (genes.ADD, genes.COPY):
        position = genes.count_bases(child)
    if position == len(child):
        return False
    if operator == genes.ADD:
        made = _invent(genotype, rules, rng)
    else:
        made = _vary(operator, genotype, pool.genes[mate[any_position(mate, rng)]], rules, rng)
    return made and genes.adopt(pool, child, position)


@kernel
def _invent(genotype: Tree, rules: Rules, rng: Random) -> bool:
    if rules.variant == WHIGHAM:
        return whigham.invent(genotype, rules, rng)
    if rules.variant == GE:
        return ge.invent(genotype, rules, rng)
    if rules.variant == STRUCTURAL:
        return structural.invent(genotype, rules, rng)
    return sux.invent(genotype, rules, rng)


@kernel
def _vary(operator: int, genotype: Tree, donor: Tree, rules: Rules, rng: Random) -> bool:
    if rules.variant == WHIGHAM:
        return whigham.vary(operator, genotype, donor, rules, rng)
    if rules.variant == GE:
        return ge.vary(operator, genotype, donor, rules, rng)
    return structural.vary(operator, genotype, donor, rules, rng)
