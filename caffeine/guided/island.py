"""An island: one archive, searched through one link, on one thread at a time."""

import numpy as np

from caffeine.engine.archive import Archive, merge, new_archive, undominated
from caffeine.engine.data import Data
from caffeine.engine.solve import Workspace, new_workspace
from caffeine.engine.tree import constant_tree, copy_subtree
from caffeine.guided.judge import judge
from caffeine.guided.links import Form, Link, export, through
from caffeine.guided.rules import Rules
from caffeine.guided.scratch import Scratch, new_scratch
from caffeine.guided.walk import explore

# Trees may grow this far past the size limit, to be pruned back into it.
SLACK = 10


def empty_archive(max_size: int) -> Archive:
    return new_archive(max_size + SLACK, 2 * (max_size + SLACK) + 8)


class Island:
    def __init__(self, data: Data, rules: Rules, form: Form, rng: np.random.Generator) -> None:
        self.rng = rng
        self.archive = empty_archive(rules.limits.size)
        # Room for a tree, a piece as long, and the nodes that join them.
        capacity = 2 * self.archive.trees.shape[1] + 48
        self.space = new_workspace(capacity, len(data.target))
        self.scratch = new_scratch(capacity, len(data.target))
        self.restart(data, rules, form)

    def restart(self, data: Data, rules: Rules, form: Form) -> None:
        """Forget every tree but the constant."""
        self.form, self.rules = form, rules
        self.data, self.link = through(data, form)
        self.archive.losses[:] = np.inf
        self.archive.trees[1, :2], self.archive.losses[1] = constant_tree(), np.finfo(float).max
        self.admit(constant_tree()[None])

    def admit(self, trees: np.ndarray) -> None:
        """Tune trees that are written for this island's link, and keep the good ones."""
        for tree in trees:
            copy_subtree(self.scratch.child, tree, 0)
            judge(*self._state(), np.inf, 0.0)

    def follow(self, leader: "Island") -> None:
        """Become a copy of another island."""
        self.form, self.data, self.link = leader.form, leader.data, leader.link
        self.archive.losses[:] = np.inf
        merge(self.archive, leader.archive)

    def export(self, into: Archive) -> None:
        """Offer this island's trees, as equations for y itself."""
        export(into, self.archive, self.data, self.link, self.scratch.spare)

    def front(self) -> np.ndarray:
        return self.archive.trees[undominated(self.archive.losses)]

    def best(self, price: float) -> tuple[float, int]:
        """The lowest cost, which is log loss plus the price of the nodes, and its size."""
        return lowest_cost(self.archive, self.rules.limits.size, price)

    def explore(self, price: float, work: int) -> None:
        explore(*self._state(), self.best(price)[1], price, work, self.rng)

    def _state(self) -> tuple[Archive, Data, Link, Rules, Workspace, Scratch]:
        return self.archive, self.data, self.link, self.rules, self.space, self.scratch


def lowest_cost(archive: Archive, max_size: int, price: float) -> tuple[float, int]:
    losses = archive.losses[: max_size + 1]
    costs = np.log(losses) + price * np.arange(len(losses))
    return float(costs.min()), int(costs.argmin())
