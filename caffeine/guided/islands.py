"""The search as a whole: islands that walk side by side, and meet between epochs."""


import numpy as np

from caffeine.engine.archive import new_archive, undominated
from caffeine.engine.data import Problem
from caffeine.engine.search import Outcome, Settings
from caffeine.engine.selection import price
from caffeine.engine.solve import EXACT, new_workspace
from caffeine.engine.tree import constant_tree, new_trees
from caffeine.guided.links import IDENTITY, through, unlink, usable_links
from caffeine.guided.rules import KNOBS, rules_of
from caffeine.guided.scratch import new_scratch
from caffeine.guided.walk import admit, explore

MAX_ROWS = 2000
KNOBS[:23] = [
    12,
    0.1,
    1.0,
    0.6,
    0.6,
    0.45,
    0.15,
    0.3,
    0.7,
    2,
    0.5,
    0.4,
    8,
    4,
    0.45,
    0.1,
    0.3,
    0.2,
    0.4,
    0.7,
    0.01,
    1.5,
    8,
]
P = dict(
    islands=8, epoch=60000, era=0.04, first=0.1, slack=10, keep=3, conv=0.25, merge=0.8, work=6e7
)
STATS = {}


class Island:
    def __init__(self, data, link, limit, rng):
        self.kind = link
        self.data, self.link = through(data, *link)
        self.archive = new_archive(limit, 2 * limit + 8)
        self.rng = rng

    def best(self, cost, max_size):
        losses = self.archive.losses[: max_size + 1]
        merit = np.log(losses) + cost * np.arange(len(losses))
        return float(merit.min()), int(merit.argmin())


def search(problem: Problem, settings: Settings) -> Outcome:
    data, rules = problem.normalised(MAX_ROWS), rules_of(settings)
    rows = min(len(problem.y), MAX_ROWS)
    cost = price(rows, len(problem.names))
    limit = settings.max_size + P["slack"]
    capacity = 2 * (2 * limit + 8) + 48
    space, scratch = (
        new_workspace(capacity, len(data.target)),
        new_scratch(capacity, len(data.target)),
    )
    links = usable_links(data, rules)
    links = links + links[:2] * 8
    rngs = np.random.default_rng(settings.seed).spawn(P["islands"] + 1)
    rng = rngs.pop()

    def found(link, trees, r):
        island = Island(data, link, limit, r)
        for batch in (constant_tree()[None], trees):
            admit(island.archive, batch, island.data, island.link, rules, space, scratch)
        if island.archive.losses[1] == np.inf:
            island.archive.losses[1] = 1e30
            island.archive.trees[1, :2] = constant_tree()
        return island

    def plain(island, sizes):
        out = new_trees(len(sizes), capacity)
        for k, s in enumerate(sizes):
            unlink(out[k], island.archive.trees[s], island.link, data)
        return out

    total = new_archive(limit, capacity)

    def harvest(island):
        sizes = np.flatnonzero(island.archive.losses < total.losses)
        total.trees[sizes] = plain(island, sizes)
        total.losses[sizes] = island.archive.losses[sizes]

    none = new_trees(0, 2)
    islands = [found(link, none, r) for link, r in zip(links, rngs)]
    budget = P["work"] * settings.effort
    epoch = int(
        min(P["epoch"] * 400 / (rows + 150), budget / 400)
        if settings.max_time is None
        else min(P["epoch"], 30000 * settings.max_time) * 400 / (rows + 150)
    )
    done, next_era, exact_for = 0.0, P["first"], 0
    while done < 1:
        for island in islands:
            focus = island.best(cost, settings.max_size)[1]
            explore(
                island.archive,
                island.data,
                island.link,
                rules,
                space,
                scratch,
                focus,
                cost,
                epoch,
                island.rng,
            )
        done = (
            settings.time_spent()
            if settings.max_time
            else space.work[0] * (rows + 150) / 400 / budget
        )
        if min(i.archive.losses[: settings.max_size + 1].min() for i in islands) <= EXACT:
            exact_for += 1
            if exact_for > 3:
                break
        if done >= next_era:
            next_era = done + P["era"]
            islands.sort(key=lambda i: i.best(cost, settings.max_size))
            for k in range(1, 2 if done < P["merge"] else len(islands)):
                worst = islands[-k]
                harvest(worst)
                source = islands[rng.integers(P["keep"]) if done < P["merge"] else 0]
                sizes = undominated(source.archive.losses)
                if source.kind != IDENTITY and rng.random() < P["conv"]:
                    islands[-k] = found(IDENTITY, plain(source, sizes), worst.rng)
                else:
                    islands[-k] = found(source.kind, source.archive.trees[sizes], worst.rng)
    for island in islands:
        harvest(island)
    STATS.update(work=int(space.work[0]), links=[i.kind for i in islands])
    return Outcome(total, False)
