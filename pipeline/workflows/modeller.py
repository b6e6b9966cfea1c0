"""The stages that take a task to its saved targets: textbook, chains, searches and baselines."""

from collections.abc import Iterator, Sequence
from functools import partial
from importlib import metadata

import numpy as np

from caffeine import Scale
from pipeline.modelling.acquisition import doubt_about
from pipeline.modelling.assessment import Conditions, Judge, level_checks
from pipeline.modelling.comparison import Score, equation_scores
from pipeline.modelling.consistent import balanced_equation, declared_units
from pipeline.modelling.constants import fit_formula, template_of
from pipeline.modelling.decibels import with_decibel_form
from pipeline.modelling.fitting import Found, by_target, search
from pipeline.modelling.misses import EXACT
from pipeline.modelling.options import ModellingOptions
from pipeline.modelling.parallel import spread
from pipeline.modelling.task import Task
from pipeline.store.condition import Condition
from pipeline.store.dataset import Output
from pipeline.store.models import OwnFormula, SavedModels, Target, Textbook
from pipeline.store.origin import Origin
from pipeline.textbook.chaining import Chained, find_chain
from pipeline.textbook.finding import Finding, find_textbook
from pipeline.workflows.watcher import Watcher

PROBE_EFFORT = 0.04
FAR_AHEAD = 3  # times smaller misses than the probe's; a whole search gains about half of that
EFFORT_BEHIND_A_CHAIN = 0.4


class Modeller:
    """`task` may be replaced by one with more rows, between `explain` and `targets`."""

    def __init__(self, task: Task, options: ModellingOptions, watcher: Watcher) -> None:
        self.task, self.options, self.watcher = task, options, watcher
        self.done: list[Target] = []
        self.scores: list[Score] = []
        self.notes: list[str] = []
        self._findings: dict[str, Finding] = {}
        self._probes: dict[str, Found] = {}  # the quick searches of refining's last round
        self._scales: dict[str, Scale] = {}  # on which each target was fitted
        self._formulas = by_target(options.given.get("formula"), task)
        by_target(options.given.get("start"), task)  # a mistake shows before the searches
        for text in self._formulas.values():
            template_of(task, text)
        if options.given.get("consistent_units"):
            declared_units(task)

    def explain(self) -> None:
        """Find and show the textbook equations that are lacking. They need nothing compiled."""
        task, effort = self.task, min(self.options.effort, 1)
        if not (task.has_devices and self.options.given.get("textbook", True)):
            return
        outputs = [o for o in task.targets if not o.formula and o.name not in self._findings]
        calls = [partial(find_textbook, task, output, effort) for output in outputs]
        found = self.watcher.track("looking inside the circuit", self._spread(calls), len(calls))
        for output, finding in zip(outputs, found, strict=True):
            self._findings[output.name] = finding
            judge = Judge(task, output)
            self.watcher.textbook(output, _assessed(judge, finding), judge.scale)

    def doubts(self, outputs: Sequence[Output], X: np.ndarray) -> list[np.ndarray]:
        """For each that is not yet exact, how unsure a quick search is at each row of X."""
        conditions, found = Conditions(self.task), []
        for output in outputs:
            condition = conditions.of_failures(output.name)
            probe = self._probes[output.name] = self._probe(output, condition)
            if probe.interrupted:
                raise KeyboardInterrupt
            found.append(doubt_about(self.task, output.name, probe, condition, X))
        return [doubt for doubt in found if doubt is not None]

    def targets(self, data: str) -> Iterator[Target]:
        """Each as its search ends. `data` is the task's path as the saved file should give it."""
        self.explain()
        task, chains, conditions = self.task, self._chains(), Conditions(self.task)
        for output in self.watcher.track("searching", task.targets, len(task.targets)):
            target = self._target(output, conditions, chains.get(output.name))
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
            scale, finding = self._scales[target.name], self._findings.get(target.name)
            calls += baseline_calls(self.task, target, scale, finding, self.options.seed)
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

    def _spread(self, calls: list[partial]) -> Iterator:
        return spread(calls, self.options.jobs)

    def _chains(self) -> dict[str, Chained | None]:
        if self.options.sets_the_form or not set(self.task.names).issubset(self.task.offered):
            return {}
        effort = min(self.options.effort, 1)
        calls = [partial(find_chain, self.task, f, effort) for f in self._findings.values()]
        found = self.watcher.track("modelling the devices", self._spread(calls), len(calls))
        return dict(zip(self._findings, found, strict=True))

    def _target(self, output: Output, conditions: Conditions, chained: Chained | None) -> Target:
        working = conditions.of_failures(output.name)
        found = self._search(output, working, chained)
        found = with_decibel_form(found, self.task, output, working, self.options)
        checks = [] if found.interrupted else level_checks(self.task, output, self.options)
        judge = Judge(self.task, output, found.scale, conditions.of_regime(output.name, found))
        target = judge.target(found, checks)
        target.textbook, target.formula = self._textbook(judge), self._formula(judge)
        self._scales[output.name] = target.scale if target.scale.relative else found.scale
        self.scores += equation_scores(self.task, target, found.seconds)
        return target

    def _probe(self, output: Output, condition: Condition | None) -> Found:
        rows = self.task.rows_in(output.name, self.task.train)
        return search(self.task, output, rows, condition, self.options.quick(PROBE_EFFORT))

    def _search(
        self, output: Output, condition: Condition | None, chained: Chained | None
    ) -> Found:
        """Where a chain is far ahead of a quick search, the search has only `short` to find."""
        rows, settings = self.task.rows_in(output.name, self.task.train), self.options.search
        fit = partial(search, self.task, output, rows, condition)
        if chained is None:
            return fit(settings)
        if not settings.get("max_time"):
            probe = self._probes.get(output.name) or self._probe(output, condition)
            if probe.interrupted:
                return probe
            if chained.beats(probe.expected[probe.best] / FAR_AHEAD, probe.scale):
                settings = self.options.quick(EFFORT_BEHIND_A_CHAIN)
        found = fit(settings)
        is_exact = found.front[found.best].train_error < EXACT
        if not is_exact and chained.beats(found.expected[found.best], found.scale):
            return found.with_best(chained.chain, chained.seconds)
        return found

    def _textbook(self, judge: Judge) -> Textbook | None:
        if finding := self._findings.get(judge.output.name):
            return _assessed(judge, finding)
        if not self.options.given.get("consistent_units"):
            return None
        model, meaning = balanced_equation(self.task, judge.output, min(self.options.effort, 1))
        textbook = Textbook(equation=judge.equation(model) if model else None, meaning=meaning)
        self.watcher.textbook(judge.output, textbook, judge.scale)
        return textbook

    def _formula(self, judge: Judge) -> OwnFormula | None:
        if not (text := self._formulas.get(judge.output.name)):
            return None
        model, constants = fit_formula(self.task, text, judge.train, judge.scale)
        return OwnFormula(equation=judge.equation(model), written=text, constants=constants)


def _assessed(judge: Judge, finding: Finding) -> Textbook:
    return Textbook(
        equation=judge.unconditional().equation(finding.model) if finding.model else None,
        meaning=finding.meaning,
        levers=finding.levers,
        quantities=finding.quantities,
    )


def _versions() -> dict[str, str]:
    names = ("caffeine-spice", "numpy", "numba", "scikit-learn")
    return {name: found.version for name in names for found in metadata.distributions(name=name)}
