"""The stages that take a task to its saved targets: textbook, chains, searches and baselines."""

from collections.abc import Iterator
from importlib import metadata

from caffeine import Scale
from pipeline.modelling.assessment import Conditions, Judge, level_checks
from pipeline.modelling.comparison import Score, equation_scores
from pipeline.modelling.consistent import balanced_equation, declared_units
from pipeline.modelling.constants import fit_formula, template_of
from pipeline.modelling.fitting import by_target, search
from pipeline.modelling.options import Options
from pipeline.modelling.parallel import spread
from pipeline.modelling.task import Task
from pipeline.store.dataset import Output
from pipeline.store.models import OwnFormula, SavedModels, Target, Textbook
from pipeline.store.origin import Origin
from pipeline.workflows.watcher import Watcher


class Modeller:
    """`task` may be replaced by one with more rows, between `explain` and `targets`."""

    def __init__(self, task: Task, options: Options, watcher: Watcher) -> None:
        self.task, self.options, self.watcher = task, options, watcher
        self.done: list[Target] = []
        self.scores: list[Score] = []
        self.notes: list[str] = []
        self._scales: dict[str, Scale] = {}  # on which each target was fitted
        self._formulas = by_target(options.given.get("formula"), task)
        by_target(options.given.get("start"), task)  # a mistake shows before the searches
        for text in self._formulas.values():
            template_of(task, text)
        if options.given.get("consistent_units"):
            declared_units(task)

    def targets(self, data: str) -> Iterator[Target]:
        """Each as its search ends. `data` is the task's path as the saved file should give it."""
        task, conditions = self.task, Conditions(self.task)
        for output in self.watcher.track("searching", task.targets, len(task.targets)):
            target = self._target(output, conditions)
            target.options = self.options.plain()
            rows = task.digest(output.name)
            target.origin = Origin(data=data, selection=task.selection, files=task.files, rows=rows)
            self.done.append(target)
            yield target

    def compare(self) -> None:
        """Score the baselines, with a note for each one that broke."""
        from pipeline.baselines.scoring import baseline_calls, worth_workers

        tested, calls = [target for target in self.done if target.test_rows], []
        for target in tested:
            scale = self._scales[target.name]
            calls += baseline_calls(self.task, target, scale, self.options.seed)
        outcomes = spread(calls, self.options.jobs if worth_workers(self.task) else 1)
        for outcome in self.watcher.track("tuning the baselines", outcomes, len(calls)):
            if isinstance(outcome, Score):
                self.scores.append(outcome)
            elif outcome and outcome not in self.notes:
                self.notes.append(outcome)

    def gathered(self) -> SavedModels:
        """The targets so far, with what is needed to repeat them."""
        return SavedModels(
            name=self.task.name,
            data=self.task.path,
            digest=self.task.digest(),
            options=self.options.plain(),
            versions=_versions(),
            complete=len(self.done) == len(self.task.targets) and self.done[-1].complete,
            inputs=self.task.variables,
            targets=self.done,
        )

    def _target(self, output: Output, conditions: Conditions) -> Target:
        task, name = self.task, output.name
        train = task.rows_in(name, task.train)
        found = search(task, output, train, conditions.of_failures(name), self.options.search)
        checks = [] if found.interrupted else level_checks(task, output, self.options)
        judge = Judge(task, output, found.scale, conditions.of_regime(name, found))
        target = judge.target(found, checks)
        if text := self._formulas.get(name):
            model, constants = fit_formula(task, text, train, judge.scale)
            equation = judge.equation(model)
            target.formula = OwnFormula(equation=equation, written=text, constants=constants)
        if self.options.given.get("consistent_units") and not target.textbook:
            balanced, meaning = balanced_equation(task, output, min(self.options.effort, 1))
            target.textbook = Textbook(
                equation=balanced and judge.equation(balanced), meaning=meaning
            )
            self.watcher.textbook(output, target.textbook, judge.scale)
        self._scales[name] = target.scale if target.scale.relative else found.scale
        self.scores += equation_scores(task, target, found.seconds)
        return target


def _versions() -> dict[str, str]:
    names = ("caffeine-spice", "numpy", "numba", "scikit-learn")
    return {name: found.version for name in names for found in metadata.distributions(name=name)}
