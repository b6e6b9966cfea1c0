"""The one way to rows: from the store where it can, and by simulating what it lacks."""

import contextlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from pipeline.errors import UserError
from pipeline.simulation.cluster import Cluster
from pipeline.simulation.selfcheck import SelfCheck
from pipeline.simulation.simulator import Simulator
from pipeline.spice.draws import DRAW
from pipeline.spice.failure import Failure, SampleError
from pipeline.store.folder import claim
from pipeline.store.records import Records
from pipeline.study.circuits import digest_of
from pipeline.study.measuring import Row, measure
from pipeline.study.record import Record
from pipeline.study.signals import LackingError
from pipeline.study.study import Circuit, Study
from sampling import Point, Value

MAX_JOBS = 1024
MAX_TIMEOUT = 1e6
DEFAULT_SEED = 1


class _Request(NamedTuple):
    key: str
    circuit: Circuit
    point: dict[str, Value]  # completed
    seed: int


class Simulations:
    """Use it in a `with` block, which claims the folder. With no folder, nothing outlasts it.

    A point may leave out any name for which the deck has a value. Its seed matters only to a deck
    that draws random numbers. `simulated` and `reused` count the rows given so far.
    """

    def __init__(
        self,
        study: Study,
        folder: Path | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        timeout: float | None = None,
        takes_carried: bool = False,  # rows of format 1, which have no margins and no devices
        may_idle: Collection[str] = (),  # variables that the self-check need not move
    ) -> None:
        if jobs is not None and not 1 <= jobs <= MAX_JOBS:
            raise UserError(f"--jobs must be from 1 to {MAX_JOBS}")
        self.study = study if timeout is None else replace(study, timeout=timeout)
        if not 0 < self.study.timeout <= MAX_TIMEOUT:
            raise UserError(f"the timeout must be above 0 and at most {MAX_TIMEOUT:,.0f} seconds")
        self.folder, self.scheduler, self.takes_carried = folder, scheduler, takes_carried
        self.simulated = self.reused = 0
        self.records = Records(folder)
        self._local = Simulator(self.study, jobs)
        self.jobs = self._local.jobs
        self._check = SelfCheck(self._local, may_idle)
        self.study = self._local.study

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            if self.folder:
                stack.enter_context(claim(self.folder))
            stack.callback(self.records.close)
            self._pool: Simulator | Cluster = stack.enter_context(self._local)
            if self.scheduler:
                self._pool = stack.enter_context(Cluster(self.study, self.scheduler))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def workers(self) -> int:
        """How many points can be simulated at once."""
        return self._pool.workers if isinstance(self._pool, Cluster) else self.jobs

    def start(self, count: int) -> None:
        """Have workers for this many points loading in the background."""
        if not self.scheduler:
            self._local.start(count)

    def row(self, point: Point, seed: int = DEFAULT_SEED) -> Row:
        return self.rows([point], [seed])[0]

    def rows(self, points: Iterable[Point], seeds: Sequence[int] | None = None) -> list[Row]:
        """In the order of the points."""
        found = dict(self.each(points, seeds))
        return [found[index] for index in range(len(found))]

    def each(
        self, points: Iterable[Point], seeds: Sequence[int] | None = None
    ) -> Iterator[tuple[int, Row]]:
        """Each point's index and row: first those in the store, then the rest as they finish."""
        waiting: dict[str, list[tuple[int, _Request]]] = {}
        for index, point in enumerate(points):
            try:
                request = self._request(point, DEFAULT_SEED if seeds is None else seeds[index])
            except SampleError as error:
                yield index, Row(failure=error.failure)
                continue
            if request.key not in waiting and (row := self._stored(request)):
                self.reused += 1
                yield index, row
            else:
                waiting.setdefault(request.key, []).append((index, request))
        self.start(len(waiting))
        left = [item for alike in waiting.values() for item in alike]
        if left and self._changes_way(left[0][1]):
            again = self.each([r.point for _, r in left], [r.seed for _, r in left])
            yield from ((left[place][0], row) for place, row in again)
            return
        for request, record in self._simulated(alike[0][1] for alike in waiting.values()):
            self._put(request, record)
            self.simulated += 1
            self.reused += len(waiting[request.key]) - 1
            for index, own in waiting[request.key]:
                yield index, self._measured(own, record)

    def attempt(self, point: Point, seed: int = DEFAULT_SEED, reuse: bool = True) -> Row:
        """A row that leaves nothing in the store, and is not counted."""
        try:
            request = self._request(point, seed)
        except SampleError as error:
            return Row(failure=error.failure)
        if reuse and (row := self._stored(request)):
            return row
        if self._changes_way(request):
            return self.attempt(point, seed, reuse)
        ((_, record),) = self._simulated([request])
        return self._measured(request, record)

    def known(self) -> Iterator[tuple[dict[str, Value], Row]]:
        """Every point of this study that has a row without simulating."""
        spellings = {n.lower(): n for n in (*self.study.variables.names, *self.study.corners)}
        for digest in dict.fromkeys(circuit.digest for circuit in self.study.circuits.values()):
            for point, seed in self.records.points(digest):
                try:
                    request = self._request(point, seed)
                except (UserError, SampleError):  # it was of a study with other variables
                    continue
                if row := self._stored(request):
                    yield {spellings.get(k, k): value for k, value in request.point.items()}, row

    def keep(self, point: Point, seed: int, record: Record) -> None:
        """Store a record from elsewhere, unless the point has one."""
        with contextlib.suppress(SampleError):
            request = self._request(point, seed)
            if not self.records.get(request.key):
                self.records.put(request.key, request.circuit.digest, request.point, seed, record)

    def decks(
        self, point: Point, seed: int = DEFAULT_SEED, as_written: bool = False
    ) -> dict[str, str]:
        """File name -> text: a whole deck for each bench, and `.spiceinit` if they need one.

        `as_written` keeps the user's own lines and includes, in place of what was simulated.
        """
        return self._local.decks(self.study.completed(point), seed, as_written)

    def _changes_way(self, request: _Request) -> bool:
        """Run the self-check before the first simulation; True if keys are now to be made anew."""
        self._check.run(request.point)
        if self._local.study is self.study:
            return False
        self.study = self._local.study
        self._pool.use(self.study)
        return True

    def _request(self, point: Point, seed: int) -> _Request:
        """The key covers the circuit and the values that reach it, and nothing else."""
        whole = self.study.completed(point)
        circuit, values = self.study.circuit_at(whole), self.study.values_at(whole)
        given = [
            f"{name}={value!r}"
            for name, value in sorted(values.items())
            if (name in circuit.uses and value != circuit.assumed.get(name))
            or (name.startswith(DRAW) and value)
        ]
        key = digest_of([circuit.digest, *given, str(seed) if circuit.is_random else ""])
        return _Request(key, circuit, whole, int(seed))

    def _stored(self, request: _Request) -> Row | None:
        record = self.records.get(request.key)
        if not record or not self._is_settled(record):
            return None
        try:
            with np.errstate(all="ignore"):
                return measure(self.study, request.point, record)
        except LackingError:
            return None

    def _is_settled(self, record: Record) -> bool:
        """A crash may have come from outside, and a timeout may pass with more time."""
        kind = record.failure and record.failure.kind
        if kind == "crash" or (record.carried and not self.takes_carried):
            return False
        return kind != "timeout" or record.allowed >= self.study.timeout

    def _simulated(self, requests: Iterable[_Request]) -> Iterator[tuple[_Request, Record]]:
        for request, record in self._pool.run((r, r.point, r.seed) for r in requests):
            record.allowed, record.benches = self.study.timeout, len(request.circuit.benches)
            yield request, record

    def _put(self, request: _Request, record: Record) -> None:
        self.records.put(request.key, request.circuit.digest, request.point, request.seed, record)

    def _measured(self, request: _Request, record: Record) -> Row:
        try:
            with np.errstate(all="ignore"):
                return measure(self.study, request.point, record)
        except LackingError:  # a point with the same key was measured with other settings
            ((_, record),) = self._simulated([request])
            with contextlib.suppress(LackingError), np.errstate(all="ignore"):
                return measure(self.study, request.point, record)
        return Row(failure=Failure("crash", "ngspice gave no vector to measure"))
