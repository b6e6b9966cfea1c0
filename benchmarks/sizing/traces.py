"""Each run as a trace: the objective of every simulation, or None where it missed a spec."""

import contextlib
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.sizing.cases import Case
from benchmarks.sizing.rivals import RIVALS
from benchmarks.sizing.task import Finished, Task, objective_of
from pipeline.simulation.simulations import Simulations
from pipeline.sizing.request import Request, read_brief, read_study
from pipeline.sizing.runs import Runs
from pipeline.sizing.search import Options, Search
from pipeline.sizing.starts import own_design


class Trace(NamedTuple):
    objectives: list[float | None]
    own_seconds: float  # of CPU, outside the simulator

    def best_so_far(self, sign: int) -> np.ndarray:
        return sign * np.fmin.accumulate(sign * np.array(self.objectives, float))

    def reaches(self, sign: int, goal: float) -> int | None:
        """The simulations that it took."""
        hits = np.flatnonzero(sign * self.best_so_far(sign) <= sign * goal)
        return int(hits[0]) + 1 if len(hits) else None


def cached(path: Path, run: Callable[[], Trace]) -> Trace:
    if not path.exists():
        path.write_text(json.dumps(run()._asdict()))
    return read_trace(path)


def read_trace(path: Path) -> Trace:
    return Trace(**json.loads(path.read_text()))


class Bench:
    """One spec set. Every run has a store of its own, so none gains from another's simulations."""

    def __init__(self, case: Case, circuits: Path) -> None:
        self._study = read_study(case.source(circuits), (), (), allow_shell=False)
        self._request = Request([case.require], case.minimize, case.maximize)

    def _store(self) -> Simulations:
        return Simulations(self._study, jobs=1, may_idle=self._request.unnamed(self._study))

    def ours(self, seed: int, budget: int) -> Trace:
        began = time.process_time()
        with self._store() as store, threadpool_limits(1):
            runs = Runs(store, budget)
            brief, _ = read_brief(self._request, runs)
            Search(brief, runs, Options(seed)).run()
        objectives = [objective_of(brief.goals, point, row) for point, row in runs.known()]
        return Trace(objectives, time.process_time() - began)

    def rival(self, name: str, from_deck: bool, seed: int, budget: int, enough: float) -> Trace:
        began = time.process_time()
        with self._store() as store, threadpool_limits(1):
            brief, _ = read_brief(self._request, Runs(store, budget))
            task = Task(brief.cube, brief.goals, store.row, budget, enough)
            deck = brief.cube.position(own_design(self._study, brief.cube))
            with contextlib.suppress(Finished):
                RIVALS[name](task, deck if from_deck else np.full(len(deck), 0.5), seed)
        return Trace(task.trace, time.process_time() - began)

    @property
    def has_own_values(self) -> bool:
        return bool(self._study.defaults)
