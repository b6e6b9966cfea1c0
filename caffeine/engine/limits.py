"""What the user allows in an equation."""

from typing import NamedTuple

import numpy as np

from caffeine.engine.kernel import kernel
from caffeine.engine.measure import depth_at
from caffeine.engine.tree import Tree, count_children, end, offset_of
from caffeine.operators import HAS_EXPONENT, INPUT, IS_OPERATOR, SUM

UNLIMITED = 1 << 20
# A whole power is worked out by repeated multiplication.
MAX_POWER = 64


class Limits(NamedTuple):
    """`exponents` are those of inputs and `powers` those of sums. An empty list allows any."""

    size: int
    terms: int
    nesting: int
    exponents: np.ndarray
    powers: np.ndarray


@kernel
def holds(choices: np.ndarray, value: float) -> bool:
    k = 0
    while k < len(choices) and choices[k] != value:
        k += 1
    return k < len(choices)


@kernel
def count_terms(tree: Tree, total: int) -> int:
    """The terms of a sum, besides its offset."""
    return count_children(tree, total) - (offset_of(tree, total) >= 0)


@kernel
def is_allowed(tree: Tree, limits: Limits) -> bool:
    """Whether the tree keeps to every limit but that on size, which the archive enforces."""
    for node in range(end(tree, 0)):
        kind, value = tree[node]["kind"], tree[node]["value"]
        if kind == SUM and count_terms(tree, node) > limits.terms:
            return False
        if (
            IS_OPERATOR[kind]
            and limits.nesting < UNLIMITED
            and depth_at(tree, node) > limits.nesting
        ):
            return False
        if HAS_EXPONENT[kind]:
            choices = limits.exponents if kind == INPUT else limits.powers
            if abs(value) > MAX_POWER or not (len(choices) == 0 or holds(choices, value)):
                return False
    return True
