"""A design at every corner, and then over fresh draws: whether it passes, and where it binds."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from pipeline.sizing.brief import Brief
from pipeline.sizing.cube import Design
from pipeline.sizing.exam import NO_ROOM, Draws, Exam, Gauge, Setting
from pipeline.sizing.mismatch import Mismatch, rows_for
from pipeline.sizing.runs import Runs
from pipeline.text.statistics import OVER_CORNERS, value_of
from pipeline.verification.result import Verified
from pipeline.verification.signoff import sign_off

NEAR = 0.03  # a demand with less room than this may come to bind
MOVED = 0.04  # of the cube's diagonal: farther than this, the draws are measured again
LEAST_DRAWS, FEW_DRAWS, MOST_DRAWS = 20, 300, 800  # for a confirmation, at each corner
DRAWS_SHARE, MOST_SHARE = 0.25, 0.75  # of the budget: as a rule, and rather than have too few
AIMED_DRAWS = 100  # beside the plain ones, or a yield is only counted
INTERVAL = 3.0  # about the half-width of a failure rate's, as a share of it, from one draw
WIDE_INTERVAL = 12.0  # to allow for, when the budget covers only one confirmation
SIGMA_DRAWS = 200  # enough where no yield is asked
RETRY_MARGIN = 1.1
SIGMA_ALLOWANCE = 1.015  # for the error of a confirmation


class Audited(NamedTuple):
    design: Design
    rank: tuple[float, float]  # as `Exam.ranks` gives it
    exam: Exam  # that it was put through
    verified: Verified | None = None  # over fresh draws

    @property
    def passes(self) -> bool:
        return not self.rank[0]

    @property
    def is_met(self) -> bool:
        brief = self.exam.brief
        is_whole = len(self.exam.corners) == len(brief.corners)
        is_confirmed = not brief.needs_draws or bool(self.verified and self.verified.met)
        return self.passes and is_whole and is_confirmed


class Auditor:
    def __init__(self, brief: Brief, runs: Runs, seed: int) -> None:
        self._brief, self._runs, self._seed = brief, runs, seed
        self._mismatch: Mismatch | None = None
        self._entries: Counter[Setting] = Counter()
        self._confirmations = 0
        self._budget = runs.left
        self._allowed = 1 - (brief.goals.least_yield or 0)
        # The interval about a measured yield must clear the goal, so the aim is a little higher.
        self._failure = self._allowed / (1 + INTERVAL / math.sqrt(self._draws(1) or 1))
        self._allowance = SIGMA_ALLOWANCE

    def _draws(self, corners: int) -> int:
        """For a confirmation at so many corners, in all."""
        most = corners * (MOST_DRAWS if self._brief.goals.least_yield else SIGMA_DRAWS)
        enough = min(
            corners * (rows_for(len(self._brief.study.draws)) + AIMED_DRAWS),
            MOST_SHARE * self._budget,
        )
        least = max(enough, min(corners * FEW_DRAWS, self._budget / 2))
        return int(min(most, max(least, DRAWS_SHARE * self._budget))) * self._brief.needs_draws

    def _drawn_corners(self, exam: Exam) -> list[int]:
        drawn = {corner for corner, draws in exam.conditions if draws}
        return sorted(drawn if drawn and not self._brief.statistics else exam.corners)

    def reserve(self, exam: Exam) -> int:
        """The simulations to keep back, for an audit and a confirmation."""
        kinds = len({draws for _, draws in exam.conditions}) + len(exam.gauges)
        return (len(self._brief.corners) - 1) * kinds + self._draws(len(self._drawn_corners(exam)))

    def audit(self, design: Design, exam: Exam) -> tuple[Audited, Exam]:
        """With the exam to go on with: of the conditions where some term is worst."""
        worst_draws, gauges = self._variation(design, exam)
        corners = range(len(self._brief.corners))
        conditions = [Setting(corner, draws) for draws in [(), *worst_draws] for corner in corners]
        full = Exam(self._brief, self._runs, conditions, gauges)
        sides = full.sides([design])
        binding = _binding(full, full.scale(sides).rooms(sides[0])) + _extremes(full, design)
        self._entries.update({*binding} - {*exam.conditions})
        # One that has come back stays, or two might take turns for ever.
        binding += [c for c in exam.conditions if self._entries[c] > 1 and c in conditions]
        binding.sort(key=lambda c: [*exam.conditions, c].index(c))
        finding = Audited(design, full.ranks(sides)[0], full)
        return finding, Exam(self._brief, self._runs, binding, gauges)

    def _variation(self, design: Design, exam: Exam) -> tuple[list[Draws], list[Gauge]]:
        if not self._brief.needs_draws:
            return [], []
        corners = len(self._drawn_corners(exam))
        if not self._confirmations and self._runs.left < 2 * (draws := self._draws(corners)):
            only_try = self._allowed / (1 + WIDE_INTERVAL / math.sqrt(draws / corners))
            self._failure = min(self._failure, only_try)
        if self._mismatch is None or self._is_outdated(self._mismatch, design, exam):
            corner = max(exam.conditions, key=lambda condition: bool(condition.draws)).corner
            self._mismatch = Mismatch(self._brief, self._runs, design, corner, 2 * self._seed)
        return self._mismatch.worst_draws(self._failure), self._mismatch.gauges(self._allowance)

    def _is_outdated(self, mismatch: Mismatch, design: Design, exam: Exam) -> bool:
        moved = self._brief.cube.position(design) - mismatch.position
        spare = self._runs.left - self.reserve(exam) - 2 * rows_for(len(self._brief.study.draws))
        return bool(moved @ moved > MOVED**2 * len(moved)) and spare > 10 * exam.cost

    def confirm(self, finding: Audited, exam: Exam) -> Audited:
        """Over draws that the search has not seen, at the corners of `exam`. What they show
        corrects the aim of later audits."""
        brief, self._confirmations = self._brief, self._confirmations + 1
        corners = self._drawn_corners(exam)
        mc = min(self._draws(len(corners)), self._runs.left) // len(corners)
        if mc < LEAST_DRAWS:
            return finding
        verified = sign_off(
            self._runs,
            finding.design | brief.fixed,
            [brief.corners[corner] for corner in corners],
            brief.goals.specs,
            mc=mc,
            seed=2 * (self._seed + 1000 * self._confirmations) + 1,
            least_yield=brief.goals.least_yield,
        )
        if not verified.met:
            self._allowance *= SIGMA_ALLOWANCE**self._confirmations
            if brief.goals.least_yield and verified.yield_:
                over = (1 - verified.yield_.low) / self._allowed
                self._failure /= float(np.clip(RETRY_MARGIN * over, 1, 10))
        return finding._replace(verified=verified)


def _binding(exam: Exam, rooms: np.ndarray) -> list[Setting]:
    """The objective's worst condition, and that of each term that is near to failing. Each worst
    draw is kept, at the corner where it comes nearest."""
    rooms = np.nan_to_num(rooms, nan=NO_ROOM)
    worst: dict[Any, Setting] = {}
    for index in np.argsort(rooms, kind="stable").tolist():
        term, condition, _ = exam.demands[index]
        if exam.is_goal[index] or (rooms[index] < NEAR and not exam.is_exact[index]):
            worst.setdefault(term, condition)
    for index in np.argsort(rooms, kind="stable").tolist():
        condition = exam.demands[index].condition
        if condition.draws and condition.draws not in {c.draws for c in worst.values()}:
            worst[condition.draws] = condition
    return list(worst.values())


def _extremes(exam: Exam, design: Design) -> list[Setting]:
    """The corners that give each lowest() and highest()."""
    values, found = exam.values(design), []
    nominal = [condition for condition in exam.conditions if not condition.draws]
    for statistic in exam.brief.statistics:
        if statistic.kind in OVER_CORNERS:
            seen = np.array([value_of(statistic.of, values[condition]) for condition in nominal])
            found.append(nominal[seen.argmin() if statistic.kind == "lowest" else seen.argmax()])
    return found
