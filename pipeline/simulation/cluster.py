"""Running samples on a dask.distributed cluster.

Each thread of a dask worker keeps a `Simulator`, so a hang or a crash costs one sample there
too, and never the dask worker. The study travels whole: no shared file system is needed.
"""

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

log = logging.getLogger(__name__)
_thread = threading.local()


class Cluster:
    """Has the `run` of `Simulator`. Use it in a `with` block."""

    def __init__(self, study: Study, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise UserError("--scheduler needs: pip install 'caffeine-spice[cluster]'") from None
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise UserError(f"cannot reach a dask scheduler at {address}: {error}") from None
        if not self._client.nthreads():
            log.warning("waiting for workers to join %s", address)
        self._token = uuid.uuid4().hex
        # A task's result, unlike scattered data, is made again if its worker dies.
        self._study = self._client.submit(_identity, study, pure=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    @property
    def workers(self) -> int:
        return sum(self._client.nthreads().values()) or 1

    def run(self, jobs: Iterable[Job]) -> Iterator[tuple[Any, Record]]:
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
            elif not isinstance(result, Record):
                cause = result[1] if future.status == "error" else "the scheduler was lost"
                raise UserError(f"on the cluster: {cause}; the same command resumes")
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
