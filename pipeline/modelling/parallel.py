"""Spreading pure-Python work over processes."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from joblib import Parallel, delayed, effective_n_jobs

T = TypeVar("T")
MOST_WORKERS = 12  # each takes a second to start, and there are seldom more calls


def spread(calls: Sequence[Callable[[], T]], jobs: int) -> Iterator[T]:
    """The results in order. The processes stay for the next call with the same `jobs`."""
    workers = min(effective_n_jobs(jobs), MOST_WORKERS) if len(calls) > 1 else 1
    with _deaf_to_ctrl_c():
        pool = Parallel(workers, return_as="generator", batch_size=1, max_nbytes=None)
        results = pool(delayed(call)() for call in calls)
    yield from results


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Workers started meanwhile stay so, and leave Ctrl-C to us instead of printing tracebacks."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
