"""The processor time of a search, without the compiling that only a first run pays for."""

import time
from collections.abc import Callable

from numba.core import event


def processor_seconds(work: Callable[[], object]) -> float:
    clock = _Clock()
    with event.install_listener("numba:compiler_lock", clock):
        work()
    clock.on_start()
    return clock.seconds


class _Clock(event.Listener):
    """Stops when Numba starts to compile or load a function, and runs again when it ends."""

    def __init__(self) -> None:
        self.seconds, self._depth, self._since = 0.0, 0, time.process_time()

    def on_start(self, _: object = None) -> None:
        if not self._depth:
            self.seconds += time.process_time() - self._since
        self._depth += 1

    def on_end(self, _: object = None) -> None:
        self._depth -= 1
        self._since = time.process_time()
