"""The search as a whole: islands that walk side by side, and are compared between epochs.

Most islands race: from time to time the last copies one in the first half. The others are
scouts, which keep starting afresh on short equations, through each link in turn.
"""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import numpy as np

from caffeine.engine.archive import merge
from caffeine.engine.data import Data
from caffeine.engine.objective import IDENTITY, Objective
from caffeine.engine.search import Outcome, Settings
from caffeine.guided.budget import Budget, price
from caffeine.guided.island import Island, empty_archive, lowest_cost
from caffeine.guided.links import usable_links
from caffeine.guided.rules import rules_of
from caffeine.guided.start import starting_tree
from caffeine.guided.trimming import Trimmer
from caffeine.operators import INPUT

# The form is searched for on this many rows; the constants are then tuned on more.
MAX_ROWS = 2000
RACERS, SCOUTS = 6, 2
# A race without some rows is short, and gets further with few islands.
FEW_RACERS = 3
SCOUT_SIZE = 30
# The odds that a racer which follows a leader also takes its link.
KEEPS_LINK = 0.55
# These are shares of the budget.
FIRST_COMPARISON, BETWEEN_COMPARISONS, LAST_STRETCH, SCOUT_LIFE = 0.08, 0.025, 0.8, 0.08


class Race:
    """The islands, the best that any has found, and the budget. It sees only `rows`, if given."""

    def __init__(
        self, objective: Objective, settings: Settings, rows: np.ndarray | None = None
    ) -> None:
        problem, self.objective = objective.problem, objective
        self.rows = np.arange(len(problem.y)) if rows is None else rows
        self.all_rows = self.data = problem.normalised(self.rows[:MAX_ROWS])
        self.all_rules = self.rules = rules_of(settings)
        self.trimmer = Trimmer(settings.tube, problem) if settings.tube else None
        self.found = empty_archive(settings.max_size)
        self.rng = np.random.default_rng(settings.seed)
        self.compare_at, self.rescout_at = FIRST_COMPARISON, SCOUT_LIFE
        shape = min(len(self.rows), MAX_ROWS), len(problem.names)
        self.price = price(*shape)

        self.links = links = usable_links(objective, self.rules)
        self.next_link = cycle(links)
        racers, scouts = (RACERS, SCOUTS) if rows is None else (FEW_RACERS, 0)
        self.islands = [
            Island(objective, self.data, self.rules, form, rng)
            for form, rng in zip(cycle(links), self.rng.spawn(racers + scouts))
        ]
        self.racers, self.scouts = self.islands[:racers], self.islands[racers:]
        self._rescout()
        if settings.start is not None:
            tree = starting_tree(settings.start, self.data, self.rules)
            for island in self.racers[::2]:
                island.restart(self.data, self.rules, IDENTITY)
                island.admit(tree[None])
        # Compile or load every kernel now: Ctrl-C can stop it here, and the clock has not started.
        self.islands[0].explore(self.price, 0)
        self.cost, _ = self._gather()
        self.budget = Budget(settings, *shape)
        self.exact = self.over = False

    def run(self, pool: ThreadPoolExecutor, share: float = math.inf) -> None:
        """Spend that share of the budget, or all that is left."""
        pause = self.budget.progress() + share
        while not self.over and self.budget.progress() < pause:
            self.over = not self.epoch(pool)

    def adopt(self, others: Sequence["Race"]) -> None:
        """The last racers give way to the leaders of other races, if they can take their links."""
        ranked = sorted(self.racers, key=lambda island: island.best(self.price), reverse=True)
        for island, other in zip(cycle(ranked[:-1]), others):
            leader = min(other.islands, key=lambda each: each.best(other.price))
            if leader.form in self.links:
                island.restart(self.data, self.rules, leader.form)
                island.admit(leader.front())

    def epoch(self, pool: ThreadPoolExecutor) -> bool:
        """Run one; say whether another should follow."""
        work = self.budget.next_epoch(len(self.islands))
        list(pool.map(lambda island: island.explore(self.price, work), self.islands))
        self.budget.record(sum(int(island.space.work[0]) for island in self.islands))
        cost, size = self._gather()
        if self.trimmer and self._use_rows(self.trimmer.narrow(self.found, self.all_rows)):
            cost, size = self._gather()
        self.cost = cost
        self.exact = exact = self.found.losses[size] <= self.islands[0].data.exact
        if self.budget.is_over(cost, exact):
            return False
        if exact:
            self._cap_size(size)
        progress = self.budget.progress()
        if progress >= self.compare_at or exact:
            self.compare_at = progress + BETWEEN_COMPARISONS
            self._replace_last(progress >= LAST_STRETCH)
        if progress >= self.rescout_at:
            self.rescout_at = progress + SCOUT_LIFE
            self._rescout()
        return True

    def used_inputs(self) -> list[int]:
        """Those of the best tree so far."""
        tree = self.found.trees[self._gather()[1]]
        nodes = tree[: tree["length"][0]]
        return sorted({*nodes["input"][nodes["kind"] == INPUT].tolist()})

    def outcome(self, interrupted: bool) -> Outcome:
        self._gather()
        inliers = self.trimmer.inliers() if self.trimmer else None
        return Outcome(self.found, interrupted, inliers)

    def _gather(self) -> tuple[float, int]:
        for island in self.islands:
            island.export(self.found)
        return lowest_cost(self.found, self.rules.limits.size, self.price)

    def _replace_last(self, closing: bool) -> None:
        """The last racer follows a leader, with its link or without; at the close, the best."""
        ranked = sorted(self.islands, key=lambda island: island.best(self.price))
        last = next(island for island in reversed(ranked) if island in self.racers)
        leader = ranked[0 if closing else self.rng.integers(len(self.racers) // 2)]
        if self.rng.random() < KEEPS_LINK:
            last.follow(leader)
            return
        last.restart(self.data, self.rules, IDENTITY)
        if closing:
            merge(last.archive, self.found)
        else:
            leader.export(last.archive)

    def _rescout(self) -> None:
        for scout in self.scouts:
            scout.restart(self.data, self.rules.up_to(SCOUT_SIZE), next(self.next_link))

    def _cap_size(self, size: int) -> None:
        self.rules = self.rules.up_to(size)
        for island in self.islands:
            island.rules = island.rules.up_to(size)

    def _use_rows(self, data: Data) -> bool:
        """Whether the rows changed. Losses on other rows do not compare, so all is refitted."""
        if np.array_equal(data.weights > 0, self.data.weights > 0):
            return False
        self.data, self.rules = data, self.all_rules
        self.found.losses[:] = np.inf
        for island in self.islands:
            trees = island.front()
            rules = self.rules.up_to(SCOUT_SIZE) if island in self.scouts else self.rules
            island.restart(data, rules, island.form)
            island.admit(trees)
        self.budget.cost = np.inf
        return True
