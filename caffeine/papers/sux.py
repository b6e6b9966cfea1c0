"""Smooth uniform crossover and smooth mutation (section 5.3): a basis function is a fixed record.

A record is a length, a product, and a slot for each operator. A product is two FACTORs, each an
input and its exponent. A slot is a FUNCTION, whose "unit" flag is its exponent of 1 or 0, and its
arguments. An argument is an offset, then two weights that are each followed by a product.
"""

from collections.abc import Sequence

import numpy as np

from caffeine.engine.chance import Random, below
from caffeine.engine.kernel import kernel
from caffeine.engine.tree import Tree, append, append_input, copy_subtree, end, set_node
from caffeine.operators import SUM, TERM
from caffeine.papers.bnf import TERMINALS
from caffeine.papers.genes import (
    OWN,
    Individual,
    Pool,
    Rules,
    adopt,
    any_position,
    count_bases,
    delete_basis,
    draft,
    random_exponent,
    random_gene,
    step_exponent,
    weight_of,
)
from caffeine.papers.grammars import arity_of
from caffeine.papers.sentence import set_constant
from caffeine.papers.symbols import FACTOR, FUNCTION, OPEN, WEIGHT, Productions, Symbol

CROSS, DROP, DUPLICATE, EXPONENT, VARIABLE, ZERO, REORDER = range(OWN, OWN + 7)
# Section 5.4: all alike, but for the weights.
ODDS = np.array([5, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1])
# The number of operators that are on in a new record, on average.
_LIVE_OPERATORS = 0.5
_PRODUCT = (Symbol(FACTOR),) * 2
_TERM = (Symbol(WEIGHT), *_PRODUCT)
_TERM_LENGTH = len(_TERM)
# An offset is told from the other weights by the OPEN in its "input".
_ARGUMENT = (Symbol(WEIGHT, OPEN), *_TERM, *_TERM)


def layout(operators: Sequence[str]) -> Productions:
    """The record, as a grammar of one sentence."""
    slots = [(TERMINALS[name], *_ARGUMENT * arity_of(name)) for name in operators]
    return {"record": [sum(slots, _PRODUCT)]}


@kernel
def invent(genes: Tree, rules: Rules, rng: Random) -> bool:
    template, operators = rules.grammar.symbols, 0
    for k in range(len(template)):
        operators += template[k]["kind"] == FUNCTION
    set_node(genes, 0, OPEN, 0.0, False)
    genes[0]["length"] = 1 + len(template)
    for k in range(1, end(genes, 0)):
        genes[k] = template[k - 1]
        gene = genes[k]
        if gene["kind"] == FUNCTION:
            gene["unit"] = rng.random() * operators < _LIVE_OPERATORS
        elif gene["kind"] == WEIGHT:
            gene["value"] = random_gene(rules.decades, rng)
        else:
            gene["input"] = below(rules.inputs, rng)
            if genes[k - 1]["kind"] != FACTOR or rng.random() < 0.5:
                gene["value"] = random_exponent(rules.ladder, rng)
    return True


@kernel
def express(out: Tree, genes: Tree, decades: float, tree: Tree) -> None:
    """Write the parts that are on, and mark their weights free. `tree` is roomy scratch."""
    set_constant(tree, 1.0)
    live, operator, argument, term = True, 0, 0, 1
    for k in range(1, end(genes, 0)):
        gene = genes[k]
        if gene["kind"] == FUNCTION:
            live = gene["unit"]
            if live:
                operator = append(tree, 1, gene["input"], gene["value"], False)
        elif gene["kind"] == WEIGHT:
            gene["free"] = live
            if live:
                if gene["input"] == OPEN:
                    argument = append(tree, operator, SUM, 0.0, False)
                term = append(tree, argument, TERM, weight_of(gene["value"], decades), False)
        elif live and gene["value"] != 0.0:
            append_input(tree, term, gene["input"], gene["value"], False)
    if end(tree, 0) < len(out):
        copy_subtree(out, tree, 0)


@kernel
def cross(pool: Pool, child: Individual, mate: Individual, rng: Random) -> bool:
    """Take each position from either parent. A basis that only one has is one position."""
    shared = min(count_bases(child), count_bases(mate))
    for position in range(shared):
        if child[position] != mate[position]:
            genes, donor = pool.genes[draft(pool, child[position])], pool.genes[mate[position]]
            coins = 0
            for k in range(end(genes, 0) - 1):
                coins = coins >> 1 if k % 32 else below(1 << 32, rng)
                if coins & 1:
                    genes[k + 1] = donor[k + 1]
            adopt(pool, child, position)
    count = shared
    for position in range(shared, len(child)):
        slot, child[position] = max(child[position], mate[position]), 0
        if slot != 0 and rng.random() < 0.5:
            child[count] = slot
            count += 1
    return True


@kernel
def mutate(
    operator: int, pool: Pool, child: Individual, weakest: int, rules: Rules, rng: Random
) -> bool:
    if operator == DROP:
        return delete_basis(child, weakest)
    position = any_position(child, rng)
    genes = pool.genes[draft(pool, child[position])]
    if operator == DUPLICATE:
        position = count_bases(child) if count_bases(child) < len(child) else weakest
        operator = EXPONENT + below(2, rng)
    node = _pick_live(genes, WEIGHT if operator >= ZERO else FACTOR, operator == EXPONENT, rng)
    if operator == REORDER and (node == 0 or genes[node]["input"] == OPEN):
        other = any_position(child, rng)
        child[position], child[other] = child[other], child[position]
        return other != position
    if node == 0:
        return False
    gene = genes[node]
    if operator == REORDER:
        _swap_terms(genes, node, rules.scratch[0])
    elif operator == ZERO:
        gene["value"] = 0.0
    elif operator == VARIABLE:
        gene["input"] = below(rules.inputs, rng)
    elif gene["kind"] == FUNCTION:
        gene["unit"] = not gene["unit"]
    else:
        gene["value"] = step_exponent(gene["value"], rules.ladder, rng)
    return adopt(pool, child, position)


@kernel
def _pick_live(genes: Tree, kind: int, or_switch: bool, rng: Random) -> int:
    """A gene of that kind outside the slots that are off, or 0. May be any slot's own switch."""
    switch = or_switch and end(genes, 0) > 3 and rng.random() < 0.5
    found, seen, live = 0, 0, True
    for k in range(1, end(genes, 0)):
        if genes[k]["kind"] == FUNCTION:
            live = genes[k]["unit"]
        if genes[k]["kind"] == (FUNCTION if switch else kind) and (live or switch):
            seen += 1
            if below(seen, rng) == 0:
                found = k
    return found


@kernel
def _swap_terms(genes: Tree, term: int, spare: Tree) -> None:
    """Exchange the two weighted products of an argument."""
    first = term if genes[term - 1]["kind"] == WEIGHT else term - _TERM_LENGTH
    for k in range(first, first + _TERM_LENGTH):
        spare[0] = genes[k]
        genes[k] = genes[k + _TERM_LENGTH]
        genes[k + _TERM_LENGTH] = spare[0]
