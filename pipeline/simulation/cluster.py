"""Running samples on a dask.distributed cluster.

Each thread of a dask worker keeps a `Simulator`, so a hang or a crash costs one sample there
too, and never the dask worker. The study travels whole: no shared file system is needed.
"""

import itertools
import logging
import threading
from collections.abc import Iterable, Iterator
from typing import Any, Self

from pipeline.errors import UserError
from pipeline.simulation.simulator import Job, Point, Simulator
from pipeline.spice.failure import Failure
from pipeline.study.study import Result, Study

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
        # A task's result, unlike scattered data, is made again if its worker dies.
        self._study = self._client.submit(_identity, study, pure=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def run(self, jobs: Iterable[Job]) -> Iterator[tuple[Any, Result]]:
        import distributed

        waiting = iter(jobs)
        labels = {}
        running = distributed.as_completed(
            loop=self._client.loop, with_results=True, raise_errors=False
        )

        def submit(count: int) -> None:
            for label, point, seed in itertools.islice(waiting, count):
                future = self._client.submit(_simulate, self._study, point, seed, pure=False)
                labels[future.key] = label
                running.add(future)

        submit(JOBS_IN_FLIGHT)
        for future, result in running:
            if future.status == "error" and isinstance(result[1], distributed.KilledWorker):
                result = Result(failure=Failure("crash", "its dask workers kept dying"))
            elif not isinstance(result, Result):
                cause = result[1] if future.status == "error" else "the scheduler was lost"
                raise UserError(f"on the cluster: {cause}; the same command resumes")
            yield labels.pop(future.key), result
            submit(1)


def _identity(study: Study) -> Study:
    return study


def _simulate(study: Study, point: Point, seed: int) -> Result:
    simulator = getattr(_thread, "simulator", None)
    if simulator and (simulator.study.digest, simulator.study.timeout) != (
        study.digest,
        study.timeout,
    ):
        simulator.close()
        simulator = None
    _thread.simulator = simulator or Simulator(study, jobs=1)
    return _thread.simulator.simulate(point, seed)
