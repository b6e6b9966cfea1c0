"""A grammar as kernels see it. Its symbols are leaves of the engine's packed trees."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from caffeine.engine.tree import NODE
from caffeine.operators import KINDS

# A RULE is a nonterminal. NUMBER to COMBO are operands, and a COMBO's children are FACTORs.
RULE, FACTOR, NUMBER, WEIGHT, VARIABLE, COMBO, OPEN, CLOSE, COMMA, INFIX, FUNCTION = range(11)
# What an INFIX or a FUNCTION does, besides the engine's operators.
ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER, NEGATE = range(KINDS, KINDS + 6)


class Symbol(NamedTuple):
    """`which` is a rule's name, an input's index or an action. `value` is a number or a factor."""

    kind: int
    which: int | str = 0
    value: float = 0.0


Production = tuple[Symbol, ...]
Productions = Mapping[str, Sequence[Production]]


class Grammar(NamedTuple):
    """Rule 0 is the start."""

    first: np.ndarray  # (rules + 1,) where each rule's productions begin
    begin: np.ndarray  # (productions + 1,) where each production's symbols begin
    height: np.ndarray  # (productions,) the depth of its shallowest derivation tree
    symbols: np.ndarray  # A RULE's "input" is its index.


def rules_in(production: Production) -> list[str]:
    return [str(symbol.which) for symbol in production if symbol.kind == RULE]


def shallowest(rules: Productions) -> dict[str, tuple[int, Production]]:
    """For each rule that can finish, the least depth of its derivation and how that begins."""
    found: dict[str, tuple[int, Production]] = {}
    for height in range(2, len(rules) + 2):
        known = set(found)
        for name in rules.keys() - known:
            ready = (p for p in rules[name] if known.issuperset(rules_in(p)))
            if (production := next(ready, None)) is not None:
                found[name] = height, production
        if len(found) == len(known):
            break
    return found


def tabulate(rules: Productions) -> Grammar:
    """The first rule is the start. Every rule must be able to finish."""
    index, least = {name: k for k, name in enumerate(rules)}, shallowest(rules)
    productions = [production for choices in rules.values() for production in choices]
    nodes = [
        (kind, kind == WEIGHT, False, 1, index[str(which)] if kind == RULE else which, value, 0, 0)
        for production in productions
        for kind, which, value in production
    ]
    heights = [1 + max((least[name][0] for name in rules_in(p)), default=1) for p in productions]
    return Grammar(
        first=np.cumsum([0, *map(len, rules.values())]),
        begin=np.cumsum([0, *map(len, productions)]),
        height=np.array(heights),
        symbols=np.array(nodes, NODE),
    )
