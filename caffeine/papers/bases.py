"""What is worked out once for each new basis function: its form, its column and its size."""

from typing import NamedTuple

import numpy as np

from caffeine.engine import columns
from caffeine.engine.canonical import canonicalise, drop_zeros
from caffeine.engine.data import Inputs
from caffeine.engine.evaluate import evaluate
from caffeine.engine.kernel import aligned, kernel
from caffeine.engine.limits import UNLIMITED, Limits, count_terms, is_allowed
from caffeine.engine.measure import complexity_of, size_of
from caffeine.engine.tree import end

# The size of a basis that may be undefined, or that breaks a limit.
UNUSABLE = UNLIMITED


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
        traits.size[slot], traits.terms[slot] = size_of(tree, inputs.scale), count_terms(tree, 0)
        traits.complexity[slot] = complexity_of(tree)
        traits.spread[slot] = columns.moments(values[0])[1]
