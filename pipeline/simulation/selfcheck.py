"""A trial, once for each study, of whether our reading of its decks can be trusted.

One point is simulated the quick way, pruned and in an ngspice that has run before, and also from
the user's own lines in a new ngspice. If the two differ, those lines are used for every sample.
Then each variable is moved alone, which shows one that changes nothing.
"""

import contextlib
import json
import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

from platformdirs import user_cache_path

from pipeline.errors import UserError
from pipeline.simulation.simulator import Simulator, Task
from pipeline.spice.failure import SampleError
from pipeline.spice.library import library_stamp
from pipeline.spice.slots import TEMPERATURE
from pipeline.store.files import write_text
from pipeline.study.circuits import as_written, digest_of
from pipeline.study.comparing import agree, is_unmoved
from pipeline.study.record import Record
from pipeline.study.recording import Runner, record
from pipeline.study.study import Study
from sampling import Point, Space, Value, Variable

FORMAT = 1
CACHE = user_cache_path("caffeine-spice") / "checks"
NUDGE = 0.6  # of its range: where a variable is moved to, from the centre
FURTHER_POINTS = 4  # from which a variable is swung end to end, before it counts as idle

log = logging.getLogger(__name__)


class SelfCheck:
    """What is known of a study, from the cache until `run` adds to it."""

    def __init__(self, simulator: Simulator, may_idle: Collection[str] = ()) -> None:
        self.simulator, self.study, self.may_idle = simulator, simulator.study, may_idle
        self.path = CACHE / f"{_key(simulator)}.json"
        self.is_quick: bool | None = None  # whether the quick way gives ngspice's numbers
        self.effective: set[str] = set()
        self.has_run = False
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            known = json.loads(self.path.read_text(encoding="utf-8"))
            self.is_quick, self.effective = known["is_quick"], set(known["effective"])
        self._obey()

    def run(self, wanted: Point) -> None:
        """Find out the rest, and set the simulator's study by it. `wanted` is a completed point.

        Raises `UserError` for a variable with no effect.
        """
        settled = self.effective.union(self.may_idle)
        movers = Space(v for v in _movers(self.study) if v.name not in settled)
        if self.has_run or (self.is_quick is not None and not movers):
            return
        self.simulator.start(len(movers) + 1)
        base, first = self._base(wanted)
        if not first.failure or first.failure.kind != "timeout":
            self._refuse_idle(self._trial(base, first, movers), base)
        self.has_run = True

    def _base(self, wanted: Point) -> tuple[dict[str, Value], Record]:
        """The centre of the ranges or else the wanted point, whichever can be simulated."""
        centre = {**wanted, **{k.lower(): v for k, v in self.study.variables.centre().items()}}
        (first,) = self._records([_task(centre)])
        if first.failure and first.failure.kind != "timeout" and centre != wanted:
            return dict(wanted), self._records([_task(wanted)])[0]
        return centre, first

    def _trial(self, base: Point, first: Record, movers: Space) -> list[Variable]:
        """Settle `is_quick`, and return the variables whose effect has yet to show."""
        moves = [] if first.failure else [{**base, v.name: _moved(v, base[v.name])} for v in movers]
        tasks = [_task(point) for point in moves]
        if self.is_quick is not None:
            moved = self._records(tasks)
        else:
            own, *moved, again = self._records([_task(base, _record_own), *tasks, _task(base)])
            self.is_quick = self._verdict(base, own, [first, again])
            self._obey()
            if self.is_quick is False:
                return list(movers)
        idle = [v for v, found in zip(movers, moved, strict=False) if self._same(first, found)]
        self.effective.update(v.name for v in movers if moved and v not in idle)
        return idle

    def _verdict(self, base: Point, own: Record, quick: Sequence[Record]) -> bool | None:
        """We read some decks that ngspice cannot; and a random deck differs even from itself."""
        if own.failure:
            return None if quick[0].failure else True
        if all(agree(own, found) for found in quick):
            return True
        return not agree(own, self._records([_task(base, _record_own, seed=2)])[0])

    def _obey(self) -> None:
        if self.is_quick is False:
            log.warning(
                "%s is simulated as written, which is slower: the quick way gives other numbers",
                self.study.name,
            )
            self.simulator.use(_written(self.study))

    def _refuse_idle(self, suspects: Sequence[Variable], base: Point) -> None:
        idle = [variable.name for variable in suspects if self._is_idle(variable, base)]
        self.effective.update(v.name for v in suspects if v.name not in idle)
        with contextlib.suppress(OSError, UserError):  # with no cache, the trial is repeated
            self.path.parent.mkdir(parents=True, exist_ok=True)
            known = {"is_quick": self.is_quick, "effective": sorted(self.effective)}
            write_text(self.path, json.dumps(known))
        if idle:
            raise UserError(
                f"varying {', '.join(idle)} has no effect on what is simulated; look for an "
                "`alter`, an option or a parameter of the same name that overrules it"
            )

    def _is_idle(self, variable: Variable, base: Point) -> bool:
        verdicts = []
        for point in self._further_points(base):
            ends = [{**point, variable.name: end} for end in (variable.low, variable.high)]
            low, high = self._records([_task(end) for end in ends])
            if low.failure != high.failure or not self._same(low, high):
                return False
            verdicts.append(not low.failure)
        return any(verdicts)

    def _further_points(self, base: Point) -> Iterator[Point]:
        """A variable may act only in a corner of the ranges, or only through a random draw."""
        draws = self.study.draws
        drawn = {draw.name: 1 / place for place, draw in enumerate(draws, 1)}
        space = self.study.variables
        yield {**base, **drawn}
        for vertex in space.vertices(FURTHER_POINTS, seed=0) if space else ():
            yield {**base, **drawn, **{name.lower(): value for name, value in vertex.items()}}

    def _same(self, one: Record, other: Record) -> bool:
        return is_unmoved(self.study, one, other)

    def _records(self, tasks: Sequence[Task]) -> list[Record]:
        found = dict(self.simulator.perform(enumerate(tasks)))
        return [found[index] for index in range(len(tasks))]


def _task(point: Point, how: Callable[..., Record] = record, seed: int = 1) -> Task:
    return partial(how, point=point, seed=seed)


def _record_own(runner: Runner, study: Study, point: Point, seed: int) -> Record:
    """Made in the worker, so that reading the files again holds up no other work."""
    circuit = study.circuit_at(point)
    try:
        only = {variant: c for variant, c in study.circuits.items() if c is circuit}
        return record(runner, _written(replace(study, circuits=only)), point, seed)
    except UserError as error:
        raise SampleError("deck", str(error)) from None


def _written(study: Study) -> Study:
    circuits = as_written(list(study.circuits.values()))
    return replace(study, circuits=dict(zip(study.circuits, circuits, strict=True)))


def _movers(study: Study) -> Iterator[Variable]:
    """The numbers that can act only through the simulator, by their lower-case names.

    A corner of temperature is let be, since it is fair to ask for one of any circuit.
    """
    corners = [Variable.listed(k, v) for k, v in study.corners.items() if k.lower() != TEMPERATURE]
    calculated = _in_calculations(study)
    for variable in (*study.variables, *corners):
        name = variable.name.lower()
        if not variable.is_text and variable.low < variable.high and name not in calculated:
            yield replace(variable, name=name)


def _in_calculations(study: Study) -> set[str]:
    """The names that reach an output or a check with no simulation between."""
    formulas = [*study.formulas.values(), *(check.condition for check in study.checks)]
    formulas += (f for b in study.benches for m in b.measurements for f in m.settings.values())
    names = {name for formula in formulas for name in formula.names}
    for name, formula in reversed(study.parameters.items()):
        names.update(formula.names if name in names else ())
    return names


def _moved(variable: Variable, value: Value) -> float:
    choices = variable.at([NUDGE, 1.0, 0.0]).tolist()
    return next(choice for choice in choices if choice != value)


def _key(simulator: Simulator) -> str:
    """A new ngspice, or a change to any card, calls for a new trial."""
    study, stamp = simulator.study, library_stamp(simulator.library)
    digests = [circuit.digest for circuit in study.circuits.values()]
    digests += (bench.deck.origin.digest for bench in study.benches)
    return digest_of([f"{FORMAT} {stamp} {study.allow_shell}", *digests])
