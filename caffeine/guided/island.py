"""An island: one archive, searched through one link, on one thread at a time."""

import numpy as np

from caffeine.engine.archive import Archive, merge, new_archive, undominated
from caffeine.engine.data import Data
from caffeine.engine.loss import Loss
from caffeine.engine.objective import Form, Objective
from caffeine.engine.probes import PROBES, Probes
from caffeine.engine.solve import Workspace, new_workspace
from caffeine.engine.tree import constant_tree, copy_subtree
from caffeine.guided.judge import admit
from caffeine.guided.links import export
from caffeine.guided.rules import Rules
from caffeine.guided.scratch import Scratch, new_scratch
from caffeine.guided.walk import explore

# Trees may grow this far past the size limit, to be pruned back into it.
SLACK = 10


def empty_archive(max_size: int) -> Archive:
    return new_archive(max_size + SLACK, 2 * (max_size + SLACK) + 8)


class Island:
    def __init__(
        self, objective: Objective, data: Data, rules: Rules, form: Form, rng: np.random.Generator
    ) -> None:
        self.objective, self.rng = objective, rng
        self.archive = empty_archive(rules.limits.size)
        # Room for a tree, a piece as long, and the nodes that join them.
        capacity = 2 * self.archive.trees.shape[1] + 48
        self.space = new_workspace(capacity, len(data.target))
        self.scratch = new_scratch(capacity, len(data.target), PROBES)
        self.restart(data, rules, form)

    def restart(self, data: Data, rules: Rules, form: Form) -> None:
        """Forget every tree but the constant."""
        self.rules = rules
        self._look_through(data, form)
        constant = constant_tree(float(np.median(self.data.target)))
        self.archive.trees[1, :2], self.archive.losses[1] = constant, np.finfo(float).max
        self.admit(constant[None])

    def admit(self, trees: np.ndarray) -> None:
        """Tune trees that are written for this island's link, and keep the good ones."""
        for tree in trees:
            copy_subtree(self.scratch.child, tree, 0)
            admit(*self._state())

    def follow(self, leader: "Island") -> None:
        """Become a copy of another island."""
        self._look_through(leader.rows, leader.form)
        merge(self.archive, leader.archive)

    def export(self, into: Archive) -> None:
        """Offer this island's trees, as equations for y itself."""
        export(into, self.archive, self.data, self.loss.link, self.scratch.spare)

    def front(self) -> np.ndarray:
        return self.archive.trees[undominated(self.archive.losses)]

    def best(self, price: float) -> tuple[float, int]:
        """The lowest cost, which is log loss plus the price of the nodes, and its size."""
        return lowest_cost(self.archive, self.rules.limits.size, price)

    def explore(self, price: float, work: int) -> None:
        explore(*self._state(), self.best(price)[1], price, work, self.rng)

    def _look_through(self, data: Data, form: Form) -> None:
        self.rows, self.form = data, form
        self.data, self.loss = self.objective.through(data, form)
        self.probes = self.objective.probes(data, form)
        self.archive.losses[:] = np.inf

    def _state(self) -> tuple[Archive, Data, Loss, Probes, Rules, Workspace, Scratch]:
        return self.archive, self.data, self.loss, self.probes, self.rules, self.space, self.scratch


def lowest_cost(archive: Archive, max_size: int, price: float) -> tuple[float, int]:
    losses = archive.losses[: max_size + 1]
    costs = np.log(losses) + price * np.arange(len(losses))
    return float(costs.min()), int(costs.argmin())
