"""The Pareto archive: the best tree found at each size."""

from typing import NamedTuple

import numpy as np

from caffeine.engine.kernel import kernel
from caffeine.engine.tree import Tree, copy_subtree, new_trees


class Archive(NamedTuple):
    trees: np.ndarray  # (sizes, capacity)
    losses: np.ndarray  # (sizes,) infinite where there is no tree yet


def new_archive(max_size: int, capacity: int) -> Archive:
    return Archive(new_trees(max_size + 1, capacity), np.full(max_size + 1, np.inf))


@kernel
def improves(archive: Archive, size: int, loss: float) -> bool:
    return size < len(archive.losses) and loss < archive.losses[size]


@kernel
def offer(archive: Archive, tree: Tree, size: int, loss: float) -> None:
    if improves(archive, size, loss):
        copy_subtree(archive.trees[size], tree, 0)
        archive.losses[size] = loss


@kernel
def merge(into: Archive, archive: Archive) -> None:
    for size in range(len(archive.losses)):
        offer(into, archive.trees[size], size, archive.losses[size])


def undominated(losses: np.ndarray) -> np.ndarray:
    """The positions whose loss is below all earlier ones."""
    return np.flatnonzero(losses < np.minimum.accumulate(np.append(np.inf, losses[:-1])))
