"""The scratch memory of the moves, and their random draws."""

from typing import NamedTuple

import numpy as np

from caffeine.engine.chance import Random
from caffeine.engine.kernel import aligned, kernel
from caffeine.engine.tree import Tree, end, new_trees

CANDIDATES = 64


class Scratch(NamedTuple):
    parent: Tree
    child: Tree
    piece: Tree  # A sum of one term, which a move builds and then grafts.
    argument: Tree
    spare: Tree
    values: np.ndarray  # (nodes, rows) the columns of a piece
    modulator: np.ndarray  # (rows,) how the model responds at the place of the graft
    candidates: np.ndarray  # (CANDIDATES, rows)
    overlaps: np.ndarray  # (CANDIDATES, parameters + 1)
    inputs: np.ndarray  # (CANDIDATES,) what each candidate is
    exponents: np.ndarray
    gains: np.ndarray
    weights: np.ndarray  # (rows,) those that suit the parent
    probed: np.ndarray  # (nodes, probes) the columns of a child at the probes


def new_scratch(capacity: int, rows: int, probes: int) -> Scratch:
    parent, child, piece, argument, spare = new_trees(5, capacity)
    return Scratch(
        parent,
        child,
        piece,
        argument,
        spare,
        values=aligned(capacity, rows),
        modulator=aligned(rows),
        candidates=aligned(CANDIDATES, rows),
        overlaps=aligned(CANDIDATES, capacity + 8),
        inputs=np.zeros(CANDIDATES, np.int64),
        exponents=np.zeros(CANDIDATES),
        gains=np.zeros(CANDIDATES),
        weights=aligned(rows),
        probed=aligned(capacity, probes),
    )


@kernel
def draw_node(tree: Tree, kinds: np.ndarray, rng: Random) -> int:
    """A node whose kind holds in the table `kinds`, or -1."""
    chosen, seen = -1, 0
    for node in range(end(tree, 0)):
        if kinds[tree[node]["kind"]]:
            seen += 1
            if rng.random() * seen < 1.0:
                chosen = node
    return chosen


@kernel
def draw(odds: tuple[float, ...], rng: Random) -> int:
    """An index, by odds that sum to 1."""
    luck, index = rng.random(), 0
    while index < len(odds) - 1 and luck >= odds[index]:
        luck -= odds[index]
        index += 1
    return index
