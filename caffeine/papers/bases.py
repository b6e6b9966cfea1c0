"""What is worked out once for each new basis function: its form, its column and its size."""

from typing import NamedTuple

import numpy as np

from caffeine.engine import columns
from caffeine.engine.canonical import canonicalise, drop_zeros
from caffeine.engine.data import Inputs
from caffeine.engine.evaluate import evaluate
from caffeine.engine.kernel import aligned, kernel
from caffeine.engine.measure import complexity_of, depth_at, size_of
from caffeine.engine.tree import Tree, count_children, end, offset_of
from caffeine.operators import INPUT, POW, SUM

# The size of a basis that may be undefined, or that breaks a limit.
UNUSABLE = 1 << 20
# A whole power is worked out by repeated multiplication.
MAX_POWER = 64


class Limits(NamedTuple):
    """What the user allows in an equation. An empty list allows any value."""

    size: int
    terms: int
    nesting: int
    exponents: np.ndarray
    powers: np.ndarray


class Traits(NamedTuple):
    """A row for each slot of the pool. Slot 0 is the offset."""

    columns: np.ndarray
    size: np.ndarray
    terms: np.ndarray
    complexity: np.ndarray
    spread: np.ndarray  # The column's standard deviation.


def new_traits(slots: int, rows: int) -> Traits:
    size, terms = np.zeros((2, slots), np.int64)
    traits = Traits(aligned(slots, rows), size, terms, np.zeros(slots), np.zeros(slots))
    traits.columns[0] = 1.0
    return traits


@kernel
def develop(
    trees: np.ndarray,
    slots: np.ndarray,
    traits: Traits,
    limits: Limits,
    inputs: Inputs,
    values: np.ndarray,
) -> None:
    """Make the slots' trees canonical, and fill in their traits."""
    for slot in slots:
        tree = trees[slot]
        traits.size[slot] = UNUSABLE
        if end(tree, 0) == 0:
            continue
        drop_zeros(tree)
        if not (canonicalise(tree, inputs) and is_allowed(tree, limits)):
            continue
        evaluate(tree, 0, inputs, values)
        columns.scale(traits.columns[slot], 1.0, values[0])
        traits.size[slot], traits.terms[slot] = size_of(tree, inputs.scale), _count_terms(tree, 0)
        traits.complexity[slot] = complexity_of(tree)
        traits.spread[slot] = columns.moments(values[0])[1]


@kernel
def _count_terms(tree: Tree, total: int) -> int:
    return count_children(tree, total) - (offset_of(tree, total) >= 0)


@kernel
def is_allowed(tree: Tree, limits: Limits) -> bool:
    for node in range(end(tree, 0)):
        kind, value = tree[node]["kind"], tree[node]["value"]
        if kind == SUM and _count_terms(tree, node) > limits.terms:
            return False
        if kind >= POW and limits.nesting < UNUSABLE and depth_at(tree, node) > limits.nesting:
            return False
        if INPUT <= kind <= POW:
            choices = limits.exponents if kind == INPUT else limits.powers
            listed = len(choices) == 0
            for choice in choices:
                listed |= choice == value
            if not (listed and abs(value) <= MAX_POWER):
                return False
    return True
