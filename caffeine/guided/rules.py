"""Which trees the user allows."""

from typing import NamedTuple

import numpy as np

from caffeine.engine.kernel import kernel
from caffeine.engine.measure import depth_at
from caffeine.engine.search import Settings
from caffeine.engine.tree import Tree, count_children, end, offset_of
from caffeine.expression import Call, Sum, factors_in
from caffeine.operators import FIXED_POWERS, INPUT, KINDS, OPERATORS, POW, SUM

DEFAULT_OPERATORS = ("power", "log", "exp", "max", "min")
# Where exponents are tuned, they start from these.
USUAL_EXPONENTS = (-2.0, -1.0, -0.5, 0.5, 1.0, 2.0)
DEFAULT_DEPTH = 2
DEFAULT_TERMS = 20


class Rules(NamedTuple):
    exponents: np.ndarray  # Those of inputs; with `any_exponent`, only to start from.
    any_exponent: bool
    powers: np.ndarray  # Those of sums, likewise.
    any_power: bool
    allowed: np.ndarray  # (KINDS,) bool
    menu: np.ndarray  # Operators to draw from, repeated by their odds.
    max_terms: int
    max_depth: int
    max_size: int


def rules_of(settings: Settings) -> Rules:
    names = settings.operators
    if names is None:
        factors = factors_in(settings.start or Sum(()))
        called = [factor.operator for factor in factors if isinstance(factor, Call)]
        names = tuple(dict.fromkeys([*DEFAULT_OPERATORS, *called]))
    powers = [power for name, power in FIXED_POWERS.items() if name in names or "power" in names]
    menu = [OPERATORS[name].kind for name in names if name in OPERATORS]
    menu += [POW] * min(len(powers), 3)
    return Rules(
        exponents=np.array(settings.exponents or USUAL_EXPONENTS),
        any_exponent=settings.exponents is None,
        powers=np.array(powers, float),
        any_power="power" in names,
        allowed=np.isin(np.arange(KINDS), menu),
        menu=np.array(menu, np.int64),
        max_terms=int(settings.max_terms or DEFAULT_TERMS),
        max_depth=int(DEFAULT_DEPTH if settings.max_depth is None else settings.max_depth),
        max_size=int(settings.max_size),
    )


@kernel
def holds(choices: np.ndarray, value: float) -> bool:
    k = 0
    while k < len(choices) and choices[k] != value:
        k += 1
    return k < len(choices)


@kernel
def permits(rules: Rules, tree: Tree) -> bool:
    for node in range(end(tree, 0)):
        kind, value = tree[node]["kind"], tree[node]["value"]
        if kind == SUM:
            if count_children(tree, node) - (offset_of(tree, node) >= 0) > rules.max_terms:
                return False
        elif kind == INPUT:
            if not (rules.any_exponent or holds(rules.exponents, value)):
                return False
        elif kind >= POW:
            if not rules.allowed[kind] or depth_at(tree, node) > rules.max_depth:
                return False
            if kind == POW and not (rules.any_power or holds(rules.powers, value)):
                return False
    return True
