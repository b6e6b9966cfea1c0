"""The work of `model`: search, compare, and write the results into a folder."""

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, is_dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.modelling.assessment import Conditions, Judge, level_checks
from pipeline.modelling.cautions import cautions
from pipeline.modelling.comparison import Score, equation_scores
from pipeline.modelling.constants import fit_formula, template_of
from pipeline.modelling.fitting import Found, by_target, search
from pipeline.modelling.task import Task
from pipeline.store.dataset import Output
from pipeline.store.folder import claim
from pipeline.store.models import OwnFormula, SavedModels, Target
from pipeline.store.origin import Origin
from pipeline.workflows.saving import Shelf
from pipeline.workflows.watcher import Watcher

# Options of a run that are not `CaffeineRegressor`'s. They are saved with those, for `refine`.
_OURS = ("formula", "consistent_units", "textbook")


@dataclass
class Results:
    models: SavedModels  # of this run alone
    scores: list[Score] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    interrupted: bool = False

    def warnings(self) -> list[str]:
        """For a caller that has no terminal."""
        return self.notes + cautions(self.models, None, self.models.select())


def model_task(
    task: Task,
    out: Path | None = None,
    *,
    seed: int = 0,
    jobs: int = -1,
    baselines: bool = True,
    command: str = "",
    out_is_named: bool = True,
    watcher: Watcher | None = None,
    **options: Any,
) -> Results:
    """Find every target's front and compare it with the baselines; with `out`, write the files.

    `options` go to `CaffeineRegressor`, except for those of `_OURS`, and `command` into the report.
    After Ctrl-C, what was found is written and returned, marked as interrupted.
    """
    watcher, options = watcher or Watcher(), {"random_state": seed} | options
    with claim(out) if out else nullcontext():
        shelf = Shelf(out, task, out_is_named) if out else None
        modeller = _Modeller(task, options, jobs, shelf.data if shelf else task.path, watcher)
        scores: list[Score] = []
        notes: list[str] = []
        interrupted = False
        try:
            for target in modeller.targets():
                if shelf:
                    shelf.checkpoint(modeller.gathered())
                watcher.target(target)
                if not target.complete:
                    raise KeyboardInterrupt
            if baselines:
                scores, notes = _baselines(task, modeller.done, seed, jobs, watcher)
        except KeyboardInterrupt:
            if not modeller.done:
                raise
            interrupted = True
        ours = [s for t, found in modeller.done for s in equation_scores(task, t, found.seconds)]
        results = Results(modeller.gathered(), ours + scores, notes, interrupted)
        if shelf:
            notes += shelf.save(results.models, results.scores, command)
    return results


def search_options(options: Mapping[str, Any], jobs: int) -> dict[str, Any]:
    """Those for `CaffeineRegressor`."""
    return {name: value for name, value in options.items() if name not in _OURS} | {"n_jobs": jobs}


class _Modeller:
    """Finds and assesses a task's targets one after another."""

    def __init__(
        self, task: Task, options: dict[str, Any], jobs: int, data: str, watcher: Watcher
    ) -> None:
        self.task, self.data, self.watcher = task, data, watcher
        self.options = {name: _plain(value) for name, value in options.items()}
        self.searching = search_options(options, jobs)
        self.formulas = by_target(options.get("formula"), task)
        for text in self.formulas.values():
            template_of(task, text)  # a mistake shows before the searches
        self.conditions = Conditions(task)
        self.done: list[tuple[Target, Found]] = []

    def targets(self) -> Iterator[Target]:
        for output in self.task.targets:
            self.watcher.stage(
                f"searching for {output.name}", len(self.done), len(self.task.targets)
            )
            self.done.append(self._target(output))
            yield self.done[-1][0]

    def _target(self, output: Output) -> tuple[Target, Found]:
        task, name = self.task, output.name
        train = task.rows_in(name, task.train)
        found = search(task, output, train, self.conditions.of_failures(name), self.searching)
        checks = [] if found.interrupted else level_checks(task, output, self.searching)
        judge = Judge(task, output, found.scale, self.conditions.of_regime(name, found))
        target = judge.target(found, checks)
        if text := self.formulas.get(name):
            model, constants = fit_formula(task, text, train, judge.scale)
            target.formula = OwnFormula(
                equation=judge.equation(model), written=text, constants=constants
            )
        target.options = self.options
        target.origin = Origin(
            data=self.data, selection=task.selection, files=task.files, rows=task.digest(name)
        )
        return target, found

    def gathered(self) -> SavedModels:
        """The targets so far, with what is needed to repeat them."""
        targets = [target for target, _ in self.done]
        return SavedModels(
            name=self.task.name,
            data=self.task.path,
            digest=self.task.digest(),
            options=self.options,
            versions=_versions(),
            complete=len(targets) == len(self.task.targets) and targets[-1].complete,
            inputs=self.task.variables,
            targets=targets,
        )


def _baselines(
    task: Task, done: list[tuple[Target, Found]], seed: int, jobs: int, watcher: Watcher
) -> tuple[list[Score], list[str]]:
    """Their scores, and a note for each one that broke."""
    from pipeline.baselines.methods import METHODS
    from pipeline.baselines.scoring import baseline_scores

    tested = [(t, t.scale if t.scale.relative else found.scale) for t, found in done if t.test_rows]
    outcomes, total = [], len(METHODS) * len(tested)
    watcher.stage("tuning the baselines", 0, total)
    for outcome in baseline_scores(task, tested, seed, jobs):
        outcomes.append(outcome)
        watcher.stage("tuning the baselines", len(outcomes), total)
    notes = dict.fromkeys(outcome for outcome in outcomes if isinstance(outcome, str))
    return [outcome for outcome in outcomes if isinstance(outcome, Score)], list(notes)


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        value = {name: item for name, item in vars(value).items() if not callable(item)}
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _versions() -> dict[str, str]:
    names = ("caffeine-spice", "numpy", "numba", "scikit-learn")
    return {name: found.version for name in names for found in metadata.distributions(name=name)}
