"""From the user's options to a variant and its rules. Senseless combinations stop here."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from caffeine.engine.data import Data, Problem
from caffeine.engine.limits import Limits
from caffeine.engine.search import Settings
from caffeine.engine.tree import new_trees
from caffeine.operators import FIXED_POWERS
from caffeine.papers import sux
from caffeine.papers.bases import UNUSABLE
from caffeine.papers.evolution import MATOUSEK, Evolution
from caffeine.papers.genes import CAPACITY, Rules
from caffeine.papers.grammars import TABLE_I, load_grammar
from caffeine.papers.symbols import Grammar, tabulate
from caffeine.papers.variation import GE, STRUCTURAL, SUX, WHIGHAM

VARIANTS = {"whigham": WHIGHAM, "ge": GE, "sux": SUX}
# Section 5.4.
OPERATORS = ("sqrt", "log10", "inv", "abs", "square", "exp10", "max", "min")
EXPONENTS = (-2.0, -1.0, -0.5, 0.5, 1.0, 2.0)
# The baseline.
MAX_BASES, DEPTH = 15, 8
# The search sees this many rows; the final weights are fitted on more.
MAX_ROWS = 2000
# Population times bases. Each costs up to 30 kB, twice over.
MAX_SLOTS = 30_000
MAX_CHOICES = 1 << 15


class Plan(NamedTuple):
    evolution: Evolution
    bases: int
    rules: Rules
    limits: Limits
    data: Data


def make_plan(
    problem: Problem,
    settings: Settings,
    search: str,
    grammar: str,
    introns: bool,
    evolution: Evolution | None,
) -> Plan:
    if evolution is None:
        evolution = _usual_evolution(settings, search, grammar)
    _check(settings, search, grammar, introns, evolution)
    data = problem.normalised(MAX_ROWS, evolution.scale_inputs)
    operators, exponents = _operators(settings), settings.exponents or EXPONENTS
    if search == "sux":
        productions = sux.layout(operators)
    else:
        inputs = problem.names, data.inputs.scale
        vectors = search == "whigham"
        productions = load_grammar(grammar, introns, vectors, operators, exponents, *inputs)
    depth = evolution.depth or (4 + 3 * settings.max_depth if settings.max_depth else DEPTH)
    variant = STRUCTURAL if evolution.structural else VARIANTS[search]
    rules = _rules(variant, tabulate(productions), exponents, len(problem.names), depth, evolution)
    if variant in (WHIGHAM, STRUCTURAL):
        _check_depth(rules, every_rule=variant == STRUCTURAL)
    # In the canonical grammar, each layer of operators takes three levels of a derivation tree.
    nesting = (depth - 2) // 3 if grammar == "canonical" else UNUSABLE
    limits = _limits(settings, operators, nesting)
    return Plan(evolution, _count_bases(settings, evolution), rules, limits, data)


def _usual_evolution(settings: Settings, search: str, grammar: str) -> Evolution:
    """That of the paper which the search and the grammar come from."""
    if search != "ge" or grammar not in TABLE_I:
        return Evolution()
    return replace(MATOUSEK, generations=None) if settings.max_time else MATOUSEK


def _check(
    settings: Settings, search: str, grammar: str, introns: bool, evolution: Evolution
) -> None:
    if not isinstance(evolution, Evolution):
        raise ValueError("evolution must be None or a caffeine.papers.Evolution")
    own_operators = grammar not in ("canonical", "simple")
    refusals = {
        "start belongs to the guided search: the papers' searches start at random": (
            settings.start is not None
        ),
        "search='sux' has a fixed genotype, with its own introns: it takes no grammar or introns": (
            search == "sux" and (introns or grammar != "canonical")
        ),
        "introns=True needs the canonical grammar": introns and grammar != "canonical",
        "operators applies to the canonical and simple grammars: the others list their own": (
            own_operators and settings.operators is not None
        ),
        "the structural operators need search='ge'": evolution.structural and search != "ge",
        "the structural operators need each codon to be read once: set wraps=0": (
            evolution.structural and evolution.wraps > 0
        ),
        "the canonical form has linear weights: linear_weights=False needs another grammar": (
            grammar == "canonical" and not evolution.linear_weights
        ),
        "target_error belongs to squared error: a tube ends a run by its stop or iterations": (
            settings.tube is not None and evolution.target_error is not None
        ),
    }
    for message, refused in refusals.items():
        if refused:
            raise ValueError(message)


def _operators(settings: Settings) -> tuple[str, ...]:
    names = OPERATORS if settings.operators is None else settings.operators
    spelt_out = (each for name in names for each in (FIXED_POWERS if name == "power" else [name]))
    return () if settings.max_depth == 0 else tuple(dict.fromkeys(spelt_out))


def _rules(
    variant: int,
    grammar: Grammar,
    exponents: tuple[float, ...],
    inputs: int,
    depth: int,
    evolution: Evolution,
) -> Rules:
    choices = int(np.diff(grammar.first).max())
    if choices > MAX_CHOICES:
        raise ValueError(f"a rule of the grammar has more than {MAX_CHOICES} choices")
    return Rules(
        variant=variant,
        grammar=grammar,
        ladder=np.array(sorted({0.0, *exponents})),
        inputs=inputs,
        depth=int(depth),
        codons=int(evolution.codons),
        codon_bits=max(8, (choices - 1).bit_length()),
        wraps=int(evolution.wraps),
        decades=float(evolution.decades),
        cauchy_scale=float(evolution.cauchy_scale),
        scratch=new_trees(3, CAPACITY),
    )


def _check_depth(rules: Rules, every_rule: bool) -> None:
    least = np.minimum.reduceat(rules.grammar.height, rules.grammar.first[:-1])
    needed = least.max() if every_rule else least[0]
    if needed > rules.depth:
        raise ValueError(f"the grammar needs Evolution(depth={needed}) or more")


def _limits(settings: Settings, operators: tuple[str, ...], nesting: int) -> Limits:
    powers = [FIXED_POWERS[name] for name in operators if name in FIXED_POWERS]
    any_power = settings.operators is None or "power" in settings.operators
    return Limits(
        size=int(settings.max_size),
        terms=int(settings.max_terms or UNUSABLE),
        nesting=int(nesting if settings.max_depth is None else min(nesting, settings.max_depth)),
        exponents=np.array(settings.exponents or (), float),
        powers=np.array([] if any_power else [0.0, *powers]),
    )


def _count_bases(settings: Settings, evolution: Evolution) -> int:
    if not evolution.linear_weights:
        return 1
    wanted = evolution.max_bases or min(settings.max_terms or MAX_BASES, 100)
    # The least that a basis adds is a weight, an input and their product.
    bases = min(wanted, settings.max_terms or wanted, max((settings.max_size - 2) // 3, 1))
    if bases * evolution.population > MAX_SLOTS:
        raise ValueError(f"population times max_bases is more than the limit of {MAX_SLOTS}")
    return int(bases)
