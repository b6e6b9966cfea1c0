"""The whole search: descents on the conditions that bind, audits on all, and fresh starts."""

import contextlib
import itertools
import math
from typing import NamedTuple

import numpy as np

from pipeline.sizing.audit import Auditor, Finding
from pipeline.sizing.brief import Brief
from pipeline.sizing.descent import Descent
from pipeline.sizing.exam import Condition, Exam
from pipeline.sizing.ledger import Ledger
from pipeline.sizing.runs import Runs, Spent
from pipeline.sizing.starts import first_ledger, typical_corner
from pipeline.text.wording import quantity

WORTH_A_RESTART = 0.005  # the gain that earns another
FRUITLESS_RESTARTS = 2
CLOSING_STEPS = 3
CLOSING_SHARE = 0.15  # of the budget, while no design has met the specs
MOST_AUDITS = 40  # of one descent


class Options(NamedTuple):
    seed: int = 0
    batch: int | None = None  # designs at once; by default, as `Runs.width` advises
    restarts: int = FRUITLESS_RESTARTS  # in a row, that may gain nothing


class Search:
    """`best` can be read at any time, so an interrupted search still has a result."""

    def __init__(self, brief: Brief, runs: Runs, options: Options) -> None:
        self.brief, self._runs, self._options = brief, runs, options
        self._rng = np.random.default_rng(options.seed)
        self._auditor = Auditor(brief, runs, options.seed)
        self._budget = runs.left
        self._findings: list[Finding] = []
        self.ledger: Ledger | None = None
        self.progress: list[tuple[int, float]] = []  # simulations and objective, at each gain
        self.status = "starting"
        self.is_settled = False  # it ended because it had stopped gaining

    @property
    def best(self) -> Finding | None:
        """Of those that were put through the most, if the specs are not met."""
        findings = list(self._findings)
        if (
            (ledger := self.ledger)
            and ledger.examined
            and not (findings and self.brief.has_conditions)
        ):
            index = ledger.best()
            findings.append(Finding(ledger.designs[index], ledger.rank(index), ledger.exam))
        return min(findings, key=lambda found: (not found.is_met, found.rank), default=None)

    def run(self) -> None:
        with contextlib.suppress(Spent):
            corner = typical_corner(self.brief.study, self.brief.corners)
            exam = Exam(self.brief, self._runs, [Condition(corner)])
            self.ledger = first_ledger(exam, self._rng)
            self.is_settled = self._climb(Descent(self.ledger, self.ledger.best(), self._rng))
            self._restart()
        self._note()

    def _restart(self) -> None:
        """By turns from the best design, with long steps again, and from a random one."""
        fruitless = 0
        for is_random in itertools.cycle([not self.is_met, self.is_met]):
            if fruitless >= self._options.restarts or not self._may_restart():
                return
            assert self.ledger
            before, ledger = self.best, self.ledger
            positions = self._rng.random((int(is_random), len(ledger.cube)))
            (start,) = ledger.run(positions) if is_random else [ledger.best()]
            self._climb(Descent(ledger, start, self._rng))
            fruitless = 0 if _is_gain(before, self.best) else fruitless + 1

    def _may_restart(self) -> bool:
        """Once the specs are met, only where a design costs one simulation."""
        assert self.ledger
        exam = self.ledger.exam
        if not len(self.brief.cube) or self._affordable(exam) < 2 * len(self.brief.cube):
            return False
        return not self.is_met or (
            bool(self.brief.goals.objective) and not self.brief.has_conditions
        )

    @property
    def is_met(self) -> bool:
        return bool((best := self.best) and best.is_met)

    def _climb(self, descent: Descent) -> bool:
        """Whether it settled, rather than ran out of simulations."""
        if not self.brief.has_conditions:
            self._descend(descent, until_passing=not self.brief.goals.objective)
            return descent.is_settled or (self.is_met and not self.brief.goals.objective)
        self._descend(descent, until_passing=True)
        for _ in range(MOST_AUDITS):
            ledger, index = descent.ledger, descent.best
            finding, exam = self._auditor.audit(ledger.designs[index], ledger.exam)
            self._findings.append(finding)
            is_spent = self._affordable(exam) < 1
            is_done = descent.is_settled or not self.brief.goals.objective
            is_news = not set(exam.demands) <= set(ledger.exam.demands)
            if finding.passes and (is_spent or (is_done and not self._has_slack(finding, descent))):
                if not self.brief.needs_draws or self._confirm(exam):
                    return is_done
                exam = self._auditor.audit(finding.design, exam)[1]
                is_spent, is_news = self._affordable(exam) < 1, True
            if is_spent or (descent.is_settled and not is_news):
                return not is_spent
            if is_news or exam.cost < ledger.exam.cost:
                self.ledger = ledger.under(exam, index)
                descent = descent.continued(self.ledger, index)
            # Audits come closer together towards the end, so that the last finds little to mend.
            most = min(descent.stint, self._affordable(exam)) // 2
            self._descend(descent, not self.brief.goals.objective, max(most, CLOSING_STEPS))
        return False

    def _has_slack(self, finding: Finding, descent: Descent) -> bool:
        """Whether the draws have been measured again since the descent settled on them."""
        old, new = descent.ledger.exam, finding.exam
        is_same = old.gauges == new.gauges and set(old.conditions) <= set(new.conditions)
        return not is_same and bool(self.brief.goals.objective)

    def _confirm(self, exam: Exam) -> bool:
        self._findings[-1] = self._auditor.confirm(self._findings[-1], exam)
        return self._findings[-1].is_met

    def _descend(self, descent: Descent, until_passing: bool, most: int | None = None) -> None:
        exam, began = descent.ledger.exam, len(descent.visited)
        if not (until_passing and descent.has_passed):
            descent.open(self._affordable(exam) // 2)
        while not descent.is_settled and (left := self._affordable(exam)) > 0:
            is_due = most is not None and len(descent.visited) - began >= most
            if descent.has_passed and (until_passing or is_due):
                break
            batch = min(self._options.batch or max(self._runs.width // exam.cost, 1), left)
            is_late = not descent.has_passed and left * exam.cost < CLOSING_SHARE * self._budget
            descent.advance(batch, is_closing=is_late or left <= CLOSING_STEPS * batch)
            self._note()

    def _note(self) -> None:
        """Keep `status` and `progress` up to date."""
        best, objective = self.best, self.brief.goals.objective
        if not best:
            return
        self.status = "meets the specs" if best.passes else "no design meets the specs yet"
        if objective and math.isfinite(value := objective.sign * best.rank[1]):
            self.status = f"{objective.formula.text} = {quantity(value, digits=5)}, {self.status}"
            if best.passes and (not self.progress or self.progress[-1][1] != value):
                self.progress.append((self._runs.simulated, value))

    def _affordable(self, exam: Exam) -> int:
        """How many more designs. Until one is confirmed, there must be room to mend a miss."""
        return (self._runs.left - self._auditor.reserve(exam)) // exam.cost


def _is_gain(before: Finding | None, after: Finding | None) -> bool:
    assert before and after
    if before.is_met != after.is_met:
        return True
    old, new = (finding.rank[finding.is_met] for finding in (before, after))
    return old - new > WORTH_A_RESTART * abs(old) * (1 if after.is_met else 20)
