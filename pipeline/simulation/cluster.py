"""Running samples on a dask.distributed cluster.

Each thread of a dask worker keeps a `Simulator`, so a hang or a crash costs one sample there
too, and never the dask worker. The study travels whole: no shared file system is needed.
"""

import contextlib
import itertools
import logging
import threading
import uuid
from collections.abc import Iterable, Iterator
from typing import Any, Self

from pipeline.errors import UserError
from pipeline.simulation.simulator import Job, Simulator
from pipeline.spice.failure import Failure
from pipeline.study.record import Record
from pipeline.study.study import Study
from sampling import Point

CONNECT_SECONDS = 10
JOBS_IN_FLIGHT = 2000
_LOST = "the dask scheduler was lost; the same command resumes"

log = logging.getLogger(__name__)
_thread = threading.local()


class Cluster:
    """Has the `run` and `use` of `Simulator`. Use it in a `with` block."""

    def __init__(self, study: Study, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise UserError("--scheduler needs: pip install 'caffeine-spice[cluster]'") from None
        # dask would log a traceback for each attempt to reach a scheduler that has gone.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise UserError(f"cannot reach a dask scheduler at {address}: {error}") from None
        with self._connected():
            if not self._client.nthreads():
                log.warning("waiting for workers to join %s", address)
        self.use(study)

    def use(self, study: Study) -> None:
        """Simulate this study from now on."""
        self._token = uuid.uuid4().hex
        with self._connected():
            # A task's result, unlike scattered data, is made again if its worker dies.
            self._study = self._client.submit(_identity, study, pure=False)

    @contextlib.contextmanager
    def _connected(self) -> Iterator[None]:
        """dask tells of a lost scheduler by many kinds of error, depending on the moment."""
        try:
            yield
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, OSError):
                raise
            raise UserError(_LOST) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    @property
    def workers(self) -> int:
        return sum(self._client.nthreads().values()) or 1

    def run(self, jobs: Iterable[Job]) -> Iterator[tuple[Any, Record]]:
        with self._connected():
            yield from self._run(jobs)

    def _run(self, jobs: Iterable[Job]) -> Iterator[tuple[Any, Record]]:
        import distributed

        waiting = iter(jobs)
        labels = {}
        running = distributed.as_completed(
            loop=self._client.loop, with_results=True, raise_errors=False
        )

        def submit(count: int) -> None:
            for label, point, seed in itertools.islice(waiting, count):
                future = self._client.submit(
                    _simulate, self._study, self._token, point, seed, pure=False
                )
                labels[future.key] = label
                running.add(future)

        submit(JOBS_IN_FLIGHT)
        for future, result in running:
            if future.status == "error" and isinstance(result[1], distributed.KilledWorker):
                result = Record(failure=Failure("crash", "its dask workers kept dying"))
            elif future.status == "error":
                raise UserError(f"on the cluster: {result[1]}; the same command resumes")
            elif not isinstance(result, Record):
                raise UserError(_LOST)
            yield labels.pop(future.key), result
            submit(1)


def _identity(study: Study) -> Study:
    return study


def _simulate(study: Study, token: str, point: Point, seed: int) -> Record:
    if getattr(_thread, "token", None) != token:
        if hasattr(_thread, "simulator"):
            _thread.simulator.close()
        _thread.simulator, _thread.token = Simulator(study, jobs=1), token
    ((_, record),) = _thread.simulator.run([(None, point, seed)])
    return record
