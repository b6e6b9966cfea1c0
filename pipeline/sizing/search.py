"""The whole search: descents on the conditions that bind, audits on all, and fresh starts."""

import contextlib
import math
from typing import NamedTuple

import numpy as np

from pipeline.sizing.audit import Audited, Auditor
from pipeline.sizing.brief import Brief
from pipeline.sizing.descent import Descent
from pipeline.sizing.exam import Exam, Setting
from pipeline.sizing.ledger import Ledger
from pipeline.sizing.runs import Runs, Spent
from pipeline.sizing.starts import first_ledger, typical_corner
from pipeline.text.wording import quantity

WORTH_A_RESTART = 0.005  # the gain that earns another
FRUITLESS_RESTARTS = 2
SAME_OPTIMUM = 0.03  # of the objective
OTHER_OPTIMUM = 0.25  # of a fruitless restart
CLOSING_STEPS = 3
CLOSING_SHARE = 0.15  # of the budget, while no design has met the specs
MOST_AUDITS = 200  # of one descent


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
        self._findings: list[Audited] = []
        self.ledger: Ledger | None = None
        self.progress: list[tuple[int, float]] = []  # simulations and objective, at each gain
        self.status = "starting"
        self.is_settled = False  # it ended because it had stopped gaining

    @property
    def best(self) -> Audited | None:
        """If none meets the specs, the nearest; and of those as near, the latest."""
        findings, ledger = self._findings[::-1], self.ledger
        if not findings and ledger and ledger.examined:
            index = ledger.best()
            return Audited(ledger.designs[index], ledger.rank(index), ledger.exam)
        met = [finding for finding in findings if finding.is_met]
        nearest = min(findings, key=lambda finding: finding.rank[0], default=None)
        return min(met, key=lambda finding: finding.rank, default=nearest)

    def run(self) -> None:
        with contextlib.suppress(Spent):
            corner = typical_corner(self.brief.study, self.brief.corners)
            exam = Exam(self.brief, self._runs, [Setting(corner)])
            self.ledger = first_ledger(exam, self._rng)
            self.is_settled = self._climb(Descent(self.ledger, self.ledger.best(), self._rng))
            self._restart()
        self._note()

    def _restart(self) -> None:
        """From the best design, with long steps again; then from random ones until one gains.

        A random start that ends on a worse optimum shows that there are several, so it counts
        for less towards giving up.
        """
        fruitless, is_random = 0.0, not self.is_met
        while fruitless < self._options.restarts and self._may_restart():
            assert self.ledger
            before, ledger = self.best, self.ledger
            positions = self._rng.random((int(is_random), len(ledger.cube)))
            (start,) = ledger.run(positions) if is_random else [ledger.best()]
            self._climb(descent := Descent(ledger, start, self._rng))
            has_gained = _is_gain(before, self.best)
            weight = OTHER_OPTIMUM if self._ended_elsewhere(descent) else 1
            fruitless = 0 if has_gained else fruitless + weight
            is_random = not (is_random and has_gained)

    def _ended_elsewhere(self, descent: Descent) -> bool:
        if self.brief.has_conditions or not (best := self.best) or not best.is_met:
            return False
        miss, cost = descent.ledger.rank(descent.best)
        return bool(miss) or cost - best.rank[1] > SAME_OPTIMUM * abs(best.rank[1])

    def _may_restart(self) -> bool:
        """Once the specs are met, not where a gain would need confirming over draws."""
        assert self.ledger
        exam = self.ledger.exam
        if not len(self.brief.cube) or self._affordable(exam) < 2 * len(self.brief.cube):
            return False
        return not self.is_met or (bool(self.brief.goals.objective) and not self.brief.needs_draws)

    @property
    def is_met(self) -> bool:
        return bool((best := self.best) and best.is_met)

    def _climb(self, descent: Descent) -> bool:
        """Whether it came to its end, rather than ran out of simulations."""
        any_will_do = not self.brief.goals.objective
        self._descend(descent, until_passing=any_will_do or self.brief.has_conditions)
        if not self.brief.has_conditions:
            return descent.is_settled or (any_will_do and descent.has_passed)
        for _ in range(MOST_AUDITS):
            ledger, index = descent.ledger, descent.best
            finding, exam = self._auditor.audit(ledger.designs[index], ledger.exam)
            self._findings.append(finding)
            is_done = any_will_do or (descent.is_settled and finding.exam.covers(ledger.exam))
            if finding.passes and (is_done or self._affordable(exam) < 1):
                if self._confirm(exam):
                    return is_done
                exam = self._auditor.audit(finding.design, exam)[1]  # with a higher aim
            is_news = not set(exam.demands) <= set(ledger.exam.demands)
            if self._affordable(exam) < 1 or (descent.is_settled and not is_news):
                return descent.is_settled and not is_news
            if is_news or exam.cost < ledger.exam.cost:
                self.ledger = ledger.under(exam, index)
                descent = descent.continued(self.ledger, index)
            # Audits come closer together towards the end, so that the last finds little to mend.
            most = min(descent.stint, self._affordable(exam)) // 2
            self._descend(descent, any_will_do, max(most, CLOSING_STEPS))
        return False

    def _confirm(self, exam: Exam) -> bool:
        if self.brief.needs_draws:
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
        self.status = "not yet confirmed" if best.passes else "no design meets the specs yet"
        self.status = "meets the specs" if best.is_met else self.status
        if objective and math.isfinite(value := objective.sign * best.rank[1]):
            self.status = f"{objective.formula.text} = {quantity(value, digits=5)}, {self.status}"
            if best.is_met and (not self.progress or self.progress[-1][1] != value):
                self.progress.append((self._runs.simulated, value))

    def _affordable(self, exam: Exam) -> int:
        """How many more designs, leaving enough to confirm one."""
        return (self._runs.left - self._auditor.reserve(exam)) // exam.cost


def _is_gain(before: Audited | None, after: Audited | None) -> bool:
    assert before and after
    if before.is_met != after.is_met:
        return True
    old, new = (finding.rank[finding.is_met] for finding in (before, after))
    return old - new > WORTH_A_RESTART * abs(old) * (1 if after.is_met else 20)
