"""Every baseline on every target, spread over the cores."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from joblib import Parallel, delayed, effective_n_jobs

from caffeine.scale import Scale
from pipeline.baselines.methods import METHODS
from pipeline.baselines.tuning import Baseline, fit_baseline
from pipeline.modelling.comparison import Score, score_of
from pipeline.modelling.task import Rows, Task
from pipeline.store.models import Target

_CELLS_WORTH_WORKERS = 5000  # below this, starting processes takes longer than the fits


def baseline_scores(
    task: Task, targets: list[tuple[Target, Scale]], seed: int, jobs: int
) -> Iterator[Score | str]:
    """Fit each baseline to each target, on the scale beside it. One that breaks gives a note."""
    cells = sum(target.train_rows for target, _ in targets) * (len(task.inputs) + 1)
    workers = min(effective_n_jobs(jobs), len(targets) * 4) if cells > _CELLS_WORTH_WORKERS else 1
    work = (
        delayed(_score)(_without_equations(target), method, *task.rows(target.name), scale, seed)
        for target, scale in targets
        for method in METHODS
    )
    with _deaf_to_ctrl_c():
        scores = Parallel(workers, return_as="generator", batch_size=1, max_nbytes=None)(work)
    yield from scores


def _without_equations(target: Target) -> Target:
    """Quick to send to a worker."""
    return target.model_copy(update={"front": [], "textbook": None, "landmarks": {}})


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


def _score(
    target: Target, method: str, train: Rows, test: Rows, scale: Scale, seed: int
) -> Score | str:
    try:
        baseline = fit_baseline(method, train.X, train.y, seed, scale)
        predicted = baseline.predict(test.X)
    except (ImportError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        return f"{method} is left out of the comparison: {error}"
    return score_of(target, method, test.y, predicted)._replace(
        fit_seconds=round(baseline.seconds, 3),
        parameters=baseline.parameters,
        train_rows=baseline.rows,
        inputs=len(baseline.columns),
        settings=_settings_text(baseline),
    )


def _settings_text(baseline: Baseline) -> str:
    scale = {f"{baseline.scale.kind}_target": True} if baseline.scale.relative else {}
    return ", ".join(
        name.replace("_", " ") if value is True else f"{name} {value:g}"
        for name, value in (baseline.settings | scale).items()
        if value is not False
    )
