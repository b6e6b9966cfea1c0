"""The work of `model`: search, compare, and write the results into a folder."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.errors import UserError
from pipeline.modelling.comparison import Score, comparison_csv, equation_scores
from pipeline.modelling.fitting import Search, gather, search_targets
from pipeline.modelling.problem import Problem
from pipeline.report.page import report_html
from pipeline.store.files import COMPARISON_FILE, MODELS_FILE, REPORT_FILE, write_text
from pipeline.store.folder import claim, replace_models
from pipeline.store.models import SavedModels, write_models

Progress = Callable[[str, int, int], None]  # what is under way, steps done, steps in all


@dataclass
class Results:
    problem: Problem
    models: SavedModels
    scores: list[Score] = field(default_factory=list)
    interrupted: bool = False


def model_problem(
    problem: Problem,
    out: Path | None = None,
    *,
    seed: int = 0,
    jobs: int = -1,
    baselines: bool = True,
    command: str = "",
    progress: Progress = lambda *_: None,
    **options: Any,
) -> Results:
    """Find every target's front and compare it with the baselines; with `out`, write the files.

    `options` go to `CaffeineRegressor`, and `command` into the report. Each front is saved as its
    search ends. After Ctrl-C, what was found is written and returned, marked as interrupted.
    """
    if out and str((out / COMPARISON_FILE).resolve()) == problem.path:
        raise UserError(f"the results would replace {problem.path}; give another --out")
    options = {"random_state": seed} | options
    searches: list[Search] = []
    scores: list[Score] = []
    interrupted = False
    with claim(out) if out else nullcontext():
        try:
            for search in _searches(problem, options, jobs, progress):
                searches.append(search)
                if out:
                    _save(out, gather(problem, searches, options), first=len(searches) == 1)
                if search.interrupted:
                    raise KeyboardInterrupt
            if baselines:
                scores = _baselines(problem, searches, seed, jobs, progress)
        except KeyboardInterrupt:
            if not searches:
                raise
            interrupted = True
        scores = [score for search in searches for score in equation_scores(search)] + scores
        results = Results(problem, gather(problem, searches, options), scores, interrupted)
        if out:
            write_models(out / MODELS_FILE, results.models)
            write_text(out / COMPARISON_FILE, comparison_csv(scores))
            write_text(out / REPORT_FILE, report_html(problem, results.models, scores, command))
    return results


def _searches(
    problem: Problem, options: dict[str, Any], jobs: int, progress: Progress
) -> Iterator[Search]:
    searches = search_targets(problem, options, jobs)
    for done, target in enumerate(problem.targets):
        progress(f"searching for {target.name}", done, len(problem.targets))
        yield next(searches)


def _baselines(
    problem: Problem, searches: list[Search], seed: int, jobs: int, progress: Progress
) -> list[Score]:
    from pipeline.baselines.methods import METHODS
    from pipeline.baselines.scoring import baseline_scores

    scores, total = [], len(METHODS) * len(searches)
    progress("tuning the baselines", 0, total)
    for score in baseline_scores(problem, searches, seed, jobs):
        scores.append(score)
        progress("tuning the baselines", len(scores), total)
    return scores


def _save(out: Path, models: SavedModels, first: bool) -> None:
    if first:
        replace_models(out, models.model_dump_json())
    else:
        write_models(out / MODELS_FILE, models)
