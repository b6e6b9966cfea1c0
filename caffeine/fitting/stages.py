"""The order of a guided fit: an opening on each scale, races without some rows, and the rest."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from caffeine.engine.data import Problem
from caffeine.engine.objective import Objective
from caffeine.engine.search import Outcome, Settings
from caffeine.fitting.folds import FEWEST_ROWS, Folds, split
from caffeine.fitting.scales import handicap, objectives
from caffeine.guided.race import Race

# Shares of the budget: for each opening, and for all the races without some rows.
OPENING, HELD_OUT = 0.1, 0.36


class Trial(NamedTuple):
    """What a race found without the rows of the mask `held_out`."""

    held_out: np.ndarray
    outcome: Outcome


class Findings(NamedTuple):
    objective: Objective
    outcome: Outcome
    trials: tuple[Trial, ...] = ()
    by_levels: bool = False


def search(problem: Problem, settings: Settings) -> Findings:
    """Ctrl-C ends it with what has been found."""
    # A clock runs on while the other races do, but a count of work does not.
    holds_out = settings.folds and len(problem.y) >= FEWEST_ROWS
    share = 1.0 - HELD_OUT if holds_out and not settings.max_time else 1.0
    races = [Race(each, settings.with_share(share)) for each in objectives(problem, settings)]
    main = races[0]
    with ThreadPoolExecutor(settings.jobs) as pool:
        try:
            main = _opening(races, pool)
            folds = split(main.objective.problem, settings.folds, main.used_inputs())
            if main.exact and not folds.by_levels:
                folds = Folds([])
            others = _hold_out(main.objective, settings, folds, pool)
            main.adopt(others)
            main.run(pool)
        except KeyboardInterrupt:
            pool.shutdown(cancel_futures=True)
            return Findings(main.objective, main.outcome(interrupted=True))
    outcomes = (other.outcome(interrupted=False) for other in others)
    trials = tuple(map(Trial, folds.held_out, outcomes))
    return Findings(main.objective, main.outcome(interrupted=False), trials, folds.by_levels)


def _opening(races: list[Race], pool: ThreadPoolExecutor) -> Race:
    """The race on the likeliest scale."""
    for race in races:
        race.run(pool, OPENING)
        if races[0].exact or len(races) == 1:
            return race
    best = min(races, key=lambda race: race.cost + handicap(race.objective))
    best.adopt([race for race in races if race is not best])
    return best


def _hold_out(
    objective: Objective, settings: Settings, folds: Folds, pool: ThreadPoolExecutor
) -> list[Race]:
    """These start afresh, so that no held-out row has shaped what they find."""
    races = []
    for k, held_out in enumerate(folds.held_out, 1):
        own = replace(settings.with_share(HELD_OUT / len(folds.held_out)), seed=settings.seed + k)
        races.append(Race(objective, own, np.flatnonzero(~held_out)))
        races[-1].run(pool)
    return races
