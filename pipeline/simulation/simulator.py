"""Simulating design points, with ngspice kept in processes where it can do no harm."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, Self

import pipeline
from pipeline.errors import UserError
from pipeline.spice.failure import Failure
from pipeline.spice.library import find_library
from pipeline.study.record import Record
from pipeline.study.recording import Runner, record
from pipeline.study.replay import own_decks, replay_decks
from pipeline.study.study import Study
from sampling import Point

Job = tuple[Any, Point, int]  # a label of the caller's, a point, and its seed
Task = Callable[[Runner, Study], Any]

_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "NGSPICE_MEAS_PRECISION": "16",
    "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",
}


class Simulator:
    """Up to `jobs` ngspice processes, by default one a core. Use it in a `with` block.

    Its points are completed ones. The seed matters only to a deck that draws random numbers.
    """

    def __init__(self, study: Study, jobs: int | None = None) -> None:
        self.study = study
        self.jobs = jobs or available_cores()
        self.library = find_library()
        self._workers: list[_Worker] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self, count: int) -> None:
        """Have this many workers, at most `jobs`, loading in the background."""
        while len(self._workers) < min(count, self.jobs):
            self._workers.append(_Worker(self.study, self.library))

    def close(self) -> None:
        for worker in self._workers:
            worker.link.close()
        while self._workers:
            self._workers.pop().stop()

    def use(self, study: Study) -> None:
        """Simulate this study from now on."""
        self.close()
        self.study = study

    def decks(self, point: Point, seed: int = 1, as_written: bool = False) -> dict[str, str]:
        """File name -> text: a whole deck for each bench, and `.spiceinit` if they need one."""
        task = own_decks if as_written else replay_decks
        ((_, answer),) = self.perform([(None, partial(task, point=point, seed=seed))])
        if isinstance(answer, Record):
            raise UserError(f"this point has no deck: {answer.failure and answer.failure.reason}")
        return answer

    def run(self, jobs: Iterable[Job]) -> Iterator[tuple[Any, Record]]:
        """Each job's label and record, as they finish."""
        return self.perform((label, partial(record, point=at, seed=s)) for label, at, s in jobs)

    def perform(self, tasks: Iterable[tuple[Any, Task]]) -> Iterator[tuple[Any, Any]]:
        """Each task's label and answer, as they finish; a failed record if it has none."""
        busy: dict[Any, tuple[_Worker, Any]] = {}

        def finish_one() -> tuple[Any, Any]:
            worker, label = busy[wait(list(busy))[0]]
            answer = self._receive(worker)
            del busy[worker.link]
            return label, answer

        try:
            for label, task in tasks:
                finished = [finish_one()] if len(busy) == self.jobs else []
                self.start(len(busy) + 1)
                worker = next(worker for worker in self._workers if worker.link not in busy)
                busy[worker.link] = worker, label
                worker.send(task)
                yield from finished
            while busy:
                yield finish_one()
        finally:
            if busy:  # their answers must not be taken for those of later points
                self.close()

    def _receive(self, worker: "_Worker") -> Any:
        try:
            answer = worker.link.recv()
        except (EOFError, ConnectionError):
            self._workers.remove(worker)
            if words := worker.stop():
                raise UserError(f"cannot start ngspice: {words}") from None
            return Record(failure=Failure("crash", "the worker process was killed"))
        if isinstance(answer, UserError):
            raise answer
        return answer


class _Worker:
    """A `pipeline.simulation.worker` in a session of its own, out of reach of Ctrl-C."""

    def __init__(self, study: Study, library: str) -> None:
        ours, theirs = socket.socketpair()
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed in `stop`)
        roots = [str(Path(pipeline.__file__).parent.parent), os.environ.get("PYTHONPATH")]
        environment = (
            os.environ | _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(filter(None, roots))}
        )
        environment.pop("SPICE_USERINIT_DIR", None)
        with theirs:
            self.process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "pipeline.simulation.worker",
                    str(theirs.fileno()),
                    library,
                ],
                pass_fds=[theirs.fileno()],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=self.errors,
                start_new_session=True,
            )
        self.link = Connection(ours.detach())
        self._unsent = [study]  # a large study would block until the worker has started

    def send(self, request: Any) -> None:
        with contextlib.suppress(ConnectionError):  # a dead worker shows when its answer is read
            while self._unsent:
                self.link.send(self._unsent.pop())
            self.link.send(request)

    def stop(self) -> str:
        """End the process; return its last words, if it gave up of its own accord."""
        self.link.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout=0 if self._unsent else 5)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        with self.errors:
            self.errors.seek(0)
            lines = self.errors.read().decode(errors="replace").splitlines()
        return next((line for line in reversed(lines) if re.match(r"\w+Error: ", line)), "")


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
