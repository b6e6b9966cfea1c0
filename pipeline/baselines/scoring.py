"""Every baseline on a target, as calls that can be spread over processes."""

import time
from collections.abc import Callable
from functools import partial

from caffeine.scale import Scale
from pipeline.baselines.chained import chained_process
from pipeline.baselines.methods import METHODS
from pipeline.baselines.tuning import Baseline, fit_baseline
from pipeline.modelling.comparison import CHAINED_PROCESS, Score, score_of
from pipeline.modelling.task import Rows, Task
from pipeline.store.models import Target
from pipeline.textbook.finding import Finding

_CELLS_WORTH_WORKERS = 5000  # below this, starting processes takes longer than the fits


def worth_workers(task: Task) -> bool:
    return len(task.train) * len(task.targets) * (len(task.inputs) + 1) > _CELLS_WORTH_WORKERS


def baseline_calls(
    task: Task, target: Target, scale: Scale, finding: Finding | None, seed: int
) -> list[Callable[[], Score | str]]:
    """Each fits on `scale`, and gives a score or else a note, which may be empty."""
    light = target.model_copy(update={"front": [], "textbook": None, "landmarks": {}})
    rows = task.rows(target.name)
    calls = [partial(_score, light, method, *rows, scale, seed) for method in METHODS]
    return [*calls, partial(_chained_score, task, light, finding)] if finding else [*calls]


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


def _chained_score(task: Task, target: Target, finding: Finding) -> Score | str:
    start, test = time.process_time(), task.rows_in(target.name, task.test)
    if (predicted := chained_process(task, finding)) is None:
        return ""
    return score_of(target, CHAINED_PROCESS, test.y, predicted)._replace(
        fit_seconds=round(time.process_time() - start, 3),
        inputs=len(task.inputs),
        settings="learnt from the device quantities too",
    )


def _settings_text(baseline: Baseline) -> str:
    scale = {f"{baseline.scale.kind}_target": True} if baseline.scale.relative else {}
    return ", ".join(
        name.replace("_", " ") if value is True else f"{name} {value:g}"
        for name, value in (baseline.settings | scale).items()
        if value is not False
    )
