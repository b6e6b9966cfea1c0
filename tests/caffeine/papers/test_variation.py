"""Every operator keeps its individuals within their grammar and limits."""

from dataclasses import replace

import numpy as np
import pytest

from caffeine.operators import OPERATOR_NAMES
from caffeine.papers import MATOUSEK, Evolution, ge, structural, sux, whigham
from caffeine.papers.codons import decode
from caffeine.papers.genes import CAPACITY, Brood, weight_of
from caffeine.papers.symbols import COMBO, FACTOR, FUNCTION, RULE, WEIGHT

STRUCTURAL = Evolution(population=40, max_bases=3, structural=True, wraps=0, codons=40)


def used(nodes):
    return nodes[: nodes["length"][0]]


def children(tree, node):
    child = node + 1
    while child < node + tree["length"][node]:
        yield child
        child += tree["length"][child]
    assert child == node + tree["length"][node]


def productions(grammar, rule):
    for production in range(grammar.first[rule], grammar.first[rule + 1]):
        symbols = grammar.symbols[grammar.begin[production] : grammar.begin[production + 1]]
        yield signature(symbols)


def signature(symbols):
    """Leaves out the values that evolve."""
    fields = symbols[["kind", "input", "value"]].tolist()
    return [(k, i, None if k in (RULE, WEIGHT) else v) for k, i, v in fields]


def check_derivation(tree, rules, node=0):
    """Returns its depth."""
    kind, below = tree["kind"][node], list(children(tree, node))
    if kind == RULE:
        assert signature(tree[below]) in productions(rules.grammar, tree["input"][node])
        return 1 + max(check_derivation(tree, rules, child) for child in below)
    if kind == COMBO:
        inputs = tree["input"][below].tolist()
        assert inputs == sorted(set(inputs) & set(range(rules.inputs)))
        assert set(tree["kind"][below]) <= {FACTOR}
        assert set(tree["value"][below]) <= set(rules.ladder) - {0}
    else:
        assert not below
    assert kind != WEIGHT or abs(tree["value"][node]) <= 2 * rules.decades
    return 1


def check_tree(genes, rules):
    assert (genes["kind"][0], genes["input"][0]) == (RULE, 0)
    assert len(genes) == 1 or check_derivation(genes, rules) <= rules.depth


def reference_decoding(genes, rules):
    """The terminals of the leftmost derivation; None if the codons run out."""
    codons = genes["input"][1:].tolist() * (rules.wraps + 1)
    pending, terminals = [(RULE, 0, None)], []
    while pending:
        symbol = pending.pop(0)
        choices = list(productions(rules.grammar, symbol[1])) if symbol[0] == RULE else []
        reads = len(choices) > 1 or symbol[0] == WEIGHT
        if reads and not codons:
            return None
        codon = codons.pop(0) if reads else 0
        if choices:
            pending[:0] = choices[codon % len(choices)]
        else:
            terminals.append(symbol)
    return terminals


def check_codons(genes, rules):
    assert 1 <= len(genes) - 1 <= rules.codons
    assert set(genes["input"][1:]) <= set(range(256))
    assert np.abs(genes["value"]).max() <= 2 * rules.decades
    tree, expected = rules.scratch[0], reference_decoding(genes, rules)
    if decode(tree, genes.copy(), rules):
        check_derivation(used(tree), rules)
        assert [s for s in signature(used(tree)) if s[0] != RULE] == expected
    else:
        assert expected is None or tree["length"][0] > CAPACITY - 20


def check_record(genes, rules):
    record, template = genes[1:], rules.grammar.symbols
    assert record["kind"].tolist() == template["kind"].tolist()
    fixed = record["kind"] == FUNCTION
    assert signature(record[fixed]) == signature(template[fixed])
    weights, factors = record["kind"] == WEIGHT, record[record["kind"] == FACTOR]
    assert record["input"][weights].tolist() == template["input"][weights].tolist()
    assert np.abs(record["value"][weights]).max() <= 2 * rules.decades
    assert set(factors["input"]) <= set(range(rules.inputs))
    assert set(factors["value"]) <= set(rules.ladder)


def offspring(population, operator, rounds):
    """One operator, again and again, with no selection. Yields the brood's genotypes."""
    odds = (np.arange(20) == operator).astype(np.int64)
    rng, genes = np.random.default_rng(operator), population.pool.genes
    for _ in range(rounds):
        parents = population.members
        before = {slot: used(genes[slot]).tolist() for slot in np.unique(parents[parents > 0])}
        weakest = rng.integers(np.count_nonzero(parents, axis=1))
        brood = Brood(parents.copy(), rng.permutation(parents), weakest)
        population.breed(brood, odds)
        assert all(used(genes[slot]).tolist() == nodes for slot, nodes in before.items())
        filled = brood.children > 0
        assert filled[:, 0].all() and (filled[:, :-1] >= filled[:, 1:]).all()
        population.members = brood.children
        yield [used(genes[slot]) for slot in np.unique(brood.children[filled])]


def snapshot(population):
    genes = population.pool.genes
    return [[used(genes[slot]).tolist() for slot in row if slot] for row in population.members]


CASES = {
    "whigham": (whigham, check_tree, {"search": "whigham"}),
    "whigham-introns": (whigham, check_tree, {"search": "whigham", "introns": True}),
    "whigham-simple": (whigham, check_tree, {"search": "whigham", "grammar": "simple"}),
    "ge": (ge, check_codons, {"search": "ge"}),
    "ge-introns": (ge, check_codons, {"search": "ge", "introns": True}),
    "ge-simple": (ge, check_codons, {"search": "ge", "grammar": "simple"}),
    "structural": (structural, check_codons, {"search": "ge", "evolution": STRUCTURAL}),
    "sux": (sux, check_record, {"search": "sux", "operators": OPERATOR_NAMES}),
}
OPERATORS = [
    (name, operator)
    for name, (variant, _, _) in CASES.items()
    for operator in np.flatnonzero(variant.ODDS).tolist()
    if not (name == "whigham-simple" and operator >= whigham.CROSS_COMBO)
]


@pytest.mark.parametrize(("name", "operator"), OPERATORS)
def test_an_operator_changes_individuals_and_keeps_them_lawful(found, name, operator):
    _, check, options = CASES[name]
    population = found(**options)
    start = snapshot(population)
    for genotypes in offspring(population, operator, 4):
        for genes in genotypes:
            check(genes, population.plan.rules)
    assert snapshot(population) != start


@pytest.mark.parametrize("name", CASES)
def test_all_operators_together_keep_individuals_lawful(found, name):
    _, check, options = CASES[name]
    population = found(**options, max_size=1000)
    for _ in range(40):
        population.advance()
    for slot in set(population.members.ravel()) - {0}:
        check(used(population.pool.genes[slot]), population.plan.rules)


@pytest.mark.parametrize("operator", [structural.MUTATE, structural.TWO_POINT])
def test_exchanging_a_subtree_leaves_a_chromosome_that_decodes(found, operator):
    population = found("ge", "trigonometric", evolution=replace(MATOUSEK, population=40))
    for genotypes in offspring(population, operator, 3):
        assert all(reference_decoding(genes, population.plan.rules) for genes in genotypes)


def test_uniform_crossover_takes_each_position_from_a_parent(found):
    population = found("sux", evolution=Evolution(population=40, max_bases=1))
    parents, genes = population.members, population.pool.genes
    brood = Brood(parents.copy(), np.roll(parents, 1, axis=0), np.zeros(40, np.int64))
    population.breed(brood, (np.arange(len(sux.ODDS)) == sux.CROSS).astype(np.int64))
    child, mother, father = (genes[rows[:, 0]]["value"] for rows in (brood[0], parents, brood[1]))
    assert ((child == mother) | (child == father)).all()
    assert np.mean((child == mother)[mother != father]) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("gene", "weight"), [(0, 0), (20, 1e10), (-20, -1e10), (10, 1), (-11, -10), (1e-12, 1e-10)]
)
def test_a_gene_stands_for_a_weight_on_a_log_range(gene, weight):
    assert weight_of(float(gene), 10.0) == pytest.approx(weight, rel=1e-9, abs=0)
