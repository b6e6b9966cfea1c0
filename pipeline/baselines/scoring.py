"""Every baseline on every target, spread over the cores."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from joblib import Parallel, delayed, effective_n_jobs

from pipeline.baselines.methods import METHODS
from pipeline.baselines.tuning import Baseline, fit_baseline
from pipeline.modelling.comparison import Score
from pipeline.modelling.fitting import Search, errors
from pipeline.modelling.problem import Problem, Rows

_CELLS_WORTH_WORKERS = 5000  # below this, starting processes takes longer than the fits


def baseline_scores(
    problem: Problem, searches: list[Search], seed: int, jobs: int
) -> Iterator[Score]:
    """Fit each baseline to each target that has test rows."""
    targets = [search.target for search in searches if search.target.test_rows]
    cells = sum(target.train_rows for target in targets) * (len(problem.inputs) + 1)
    workers = min(effective_n_jobs(jobs), len(targets) * 4) if cells > _CELLS_WORTH_WORKERS else 1
    tasks = (
        delayed(_score)(target.name, method, *problem.rows(target.name), target.span, seed)
        for target in targets
        for method in METHODS
    )
    with _deaf_to_ctrl_c():
        scores = Parallel(workers, return_as="generator", batch_size=1, max_nbytes=None)(tasks)
    yield from scores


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


def _score(target: str, method: str, train: Rows, test: Rows, span: float, seed: int) -> Score:
    baseline = fit_baseline(method, train.X, train.y, seed)
    typical, worst = errors(test.y, baseline.predict(test.X), span)
    return Score(
        target,
        method,
        typical,
        worst,
        round(baseline.seconds, 3),
        baseline.parameters,
        baseline.rows,
        len(baseline.columns),
        _settings_text(baseline),
    )


def _settings_text(baseline: Baseline) -> str:
    return ", ".join(
        name.replace("_", " ") if value is True else f"{name} {value:g}"
        for name, value in baseline.settings.items()
        if value is not False
    )
