"""The search as a whole: islands that walk side by side, and are compared between epochs.

Most islands race: after each epoch the last becomes a copy of one of the leaders. The others are
scouts, which keep starting afresh on short equations, through each link in turn.
"""

from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import numpy as np

from caffeine.engine.archive import merge, undominated
from caffeine.engine.data import Problem
from caffeine.engine.search import Outcome, Settings
from caffeine.engine.selection import price
from caffeine.engine.solve import EXACT
from caffeine.guided.budget import Budget
from caffeine.guided.island import Island, empty_archive, lowest_cost
from caffeine.guided.links import IDENTITY, usable_links
from caffeine.guided.rules import KNOBS, rules_of
from caffeine.guided.start import starting_tree
from caffeine.guided.trimming import Trimmer

# The form is searched for on this many rows; the constants are then tuned on more.
MAX_ROWS = 2000
KNOBS[:24] = [
    14,
    0.07,
    1.5,
    0.65,
    0.8,
    0.42,
    0.15,
    0.4,
    0.75,
    2,
    0.5,
    0.5,
    5,
    7,
    0.58,
    0.07,
    0.3,
    0.25,
    0.55,
    0.8,
    0.004,
    1.25,
    8,
    0.15,
]
P = dict(
    racers=6,
    scouts=2,
    first=0.08,
    keep=3,
    conv=0.4,
    merge=0.8,
    scout_size=30,
    scout_life=0.08,
    era=0.02,
)


def search(problem: Problem, settings: Settings) -> Outcome:
    race = Race(problem, settings)
    with ThreadPoolExecutor(settings.jobs) as pool:
        try:
            while race.epoch(pool if settings.jobs > 1 else None):
                pass
        except KeyboardInterrupt:
            pool.shutdown(cancel_futures=True)
            return race.outcome(interrupted=True)
    return race.outcome(interrupted=False)


class Race:
    def __init__(self, problem: Problem, settings: Settings) -> None:
        self.all_rows = self.data = problem.normalised(MAX_ROWS)
        self.rules = rules_of(settings)
        shape = min(len(problem.y), MAX_ROWS), len(problem.names)
        self.price, self.budget = price(*shape), Budget(settings, *shape)
        self.trimmer = settings.tube and Trimmer(settings.tube, problem)
        self.found = empty_archive(settings.max_size)
        self.rng = np.random.default_rng(settings.seed)
        self.compare_at, self.rescout_at = P["first"], P["scout_life"]

        links = usable_links(self.data, self.rules)
        self.next_link = cycle(links)
        forms = (links + links[:2] * 8)[: P["racers"] + P["scouts"]]
        self.islands = [Island(self.data, self.rules, f, self.rng.spawn(1)[0]) for f in forms]
        self.racers, self.scouts = self.islands[: P["racers"]], self.islands[P["racers"] :]
        self._rescout()
        if settings.start is not None:
            tree = starting_tree(settings.start, self.data, self.rules)
            for island in self.racers[::2]:
                island.restart(self.data, self.rules, IDENTITY)
                island.admit(tree[None])
        self._gather()

    def epoch(self, pool: ThreadPoolExecutor | None) -> bool:
        """Run one; say whether another should follow."""
        work = self.budget.next_epoch(len(self.islands))
        list((pool.map if pool else map)(lambda i: i.explore(self.price, work), self.islands))
        cost, size = self._gather()
        exact = self.found.losses[size] <= EXACT
        if self.budget.is_over(cost, exact):
            return False
        if exact and size < self.rules.max_size:
            self._cap_size(size)
        progress = self.budget.progress()
        if progress >= self.compare_at or exact:
            self.compare_at = progress + P["era"]
            self._replace_last(progress)
        if progress >= self.rescout_at:
            self.rescout_at = progress + P["scout_life"]
            self._rescout()
        if self.trimmer and not exact:
            self._use_rows(self.trimmer.narrow(self.found.trees[size], self.all_rows))
        return True

    def outcome(self, interrupted: bool) -> Outcome:
        best = self.found.trees[self._gather()[1]]
        return Outcome(self.found, interrupted, self.trimmer and self.trimmer.inliers(best))

    def _gather(self) -> tuple[float, int]:
        for island in self.islands:
            island.export(self.found)
        return lowest_cost(self.found, self.rules.max_size, self.price)

    def _replace_last(self, progress: float) -> None:
        """Towards the end, only the leader is followed. A follower may drop the leader's link."""
        ranked = sorted(self.islands, key=lambda island: island.best(self.price))
        last = next(island for island in reversed(ranked) if island in self.racers)
        leader = ranked[self.rng.integers(P["keep"]) if progress < P["merge"] else 0]
        if leader is last:
            return
        if progress >= P["merge"] and self.rng.random() < 0.5:
            last.restart(self.data, self.rules, IDENTITY)
            merge(last.archive, self.found)
        elif self.rng.random() < P["conv"]:
            last.restart(self.data, self.rules, IDENTITY)
            leader.export(last.archive)
        else:
            last.follow(leader)

    def _rescout(self) -> None:
        rules = self.rules._replace(max_size=min(self.rules.max_size, P["scout_size"]))
        for scout in self.scouts:
            scout.restart(self.data, rules, next(self.next_link))

    def _cap_size(self, size: int) -> None:
        self.rules = self.rules._replace(max_size=size)
        for island in self.islands:
            island.rules = island.rules._replace(max_size=min(island.rules.max_size, size))

    def _use_rows(self, data) -> None:
        """Losses on other rows do not compare, so every kept tree is fitted again."""
        if np.array_equal(data.weights > 0, self.data.weights > 0):
            return
        self.data = data
        self.found.losses[:] = np.inf
        for island in self.islands:
            trees = island.front()
            island.restart(data, island.rules, island.form)
            island.admit(trees)
        self.budget.cost = np.inf
