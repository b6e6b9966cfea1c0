"""Grammatical Evolution as in sections 5.1 and 5.4: a basis function is a string of codons."""

import numpy as np

from caffeine.engine.kernel import kernel
from caffeine.engine.tree import Tree, set_node
from caffeine.papers.codons import append_codon, count_codons, express, flip_bit, splice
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
)

__all__ = ["ODDS", "breed", "express", "populate"]

WEIGHTS, MIX, DELETE, ADD, CROSS, FLIP, DUPLICATE = range(7)
# Section 5.4, in 135ths.
ODDS = np.array([30, 3, 3, 3, 90, 3, 3])


@kernel
def invent(genes: Tree, rules: Rules, rng: Random) -> bool:
    set_node(genes, 0, 0, 0.0, False)
    for _ in range(1 + below(rules.codons, rng)):
        append_codon(genes, rules, rng)
    return True


@kernel
def populate(pool: Pool, slots: np.ndarray, rules: Rules, rng: Random) -> None:
    for slot in slots:
        invent(pool.genes[slot], rules, rng)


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
    parent, genes = pool.genes[child[position]], pool.genes[draft(pool, child[position])]
    count = count_codons(genes)
    if operator == ADD:
        position = count_bases(child)
        made = position < len(child) and invent(genes, rules, rng)
    elif operator == CROSS:
        donor = pool.genes[mate[any_position(mate, rng)]]
        cut, start = below(count + 1, rng), below(count_codons(donor), rng)
        stop = min(count_codons(donor), start + rules.codons - cut)
        made = splice(genes, (cut, count), donor, (start, stop), rules.codons)
    elif operator == FLIP:
        made = flip_bit(genes, rules, rng)
    else:
        # A run of codons is repeated before the last one.
        start = below(count, rng)
        run = start, start + 1 + below(count - start, rng)
        made = splice(genes, (count - 1, count - 1), parent, run, rules.codons)
    return made and adopt(pool, child, position)
