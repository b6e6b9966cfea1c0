"""Where a search begins: the best of what the store holds, the deck's values and the centre."""

import contextlib
import csv
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.sizing.brief import Brief
from pipeline.sizing.cube import Cube, Design
from pipeline.sizing.exam import Exam
from pipeline.sizing.ledger import Ledger
from pipeline.store.dataset import TRAIN_FILE, read_dataset
from pipeline.study.measuring import Row
from pipeline.study.study import DRAW, Study
from sampling import Point

MOST_KNOWN = 5000  # the store's latest rows that are looked at
ENOUGH_KNOWN = 20  # with so many, neither the deck's values nor the centre is likely to be better


def own_design(study: Study, cube: Cube) -> Design:
    """The deck's value of each variable, as near as its range allows; else the middle."""
    middle = cube.design(np.full(len(cube), 0.5))
    return {
        name: float(variable.snap(study.defaults.get(variable.name, middle[name])))
        for name, variable in zip(cube.names, cube.variables, strict=True)
    }


def typical_corner(study: Study, corners: Sequence[Point]) -> int:
    """The one that differs least from the deck."""
    own = {name.lower(): value for name, value in study.defaults.items()}

    def difference(corner: Point) -> float:
        pairs = [(value, own.get(name.lower(), value)) for name, value in corner.items()]
        return sum(
            a != b if isinstance(a, str) or isinstance(b, str) else abs(a - b) / (abs(b) or 1)
            for a, b in pairs
        )

    return min(range(len(corners)), key=lambda index: difference(corners[index]))


def table_rows(folder: Path) -> list[tuple[dict[str, Any], Row]]:
    """A generated folder's training rows, for when its store has none that fit."""
    with contextlib.suppress(OSError, UnicodeError, csv.Error):
        with (folder / TRAIN_FILE).open(encoding="utf-8", newline="") as file:
            lines = itertools.islice(csv.DictReader(file), MOST_KNOWN)
            rows = [_numbers(line) for line in lines]
        inputs = [variable.name.lower() for variable in read_dataset(folder).inputs]
        return [({n: row[n] for n in inputs if n in row}, Row(values=row)) for row in rows]
    return []


def _numbers(cells: Mapping[str, str]) -> dict[str, float]:
    numbers = {}
    for name, cell in cells.items():
        with contextlib.suppress(ValueError, TypeError):
            numbers[str(name).lower()] = float(cell)
    return numbers


def first_ledger(exam: Exam, rng: np.random.Generator) -> Ledger:
    """If no design so far gives every value, it holds random ones up to the first that does."""
    brief, runs, ledger = exam.brief, exam.runs, Ledger(exam)
    known = _known_designs(exam, ledger)
    hopefuls = known[:1]
    if len(known) < ENOUGH_KNOWN or not ledger.designs:
        middle = brief.cube.design(np.full(len(brief.cube), 0.5))
        hopefuls += [own_design(brief.study, brief.cube), middle]
    for design in hopefuls:
        if runs.left or not ledger.examined:
            ledger.examine([design])
    for _ in range(runs.left // (2 * runs.width) if len(brief.cube) else 0):
        if np.isfinite(ledger.sides[sorted(ledger.examined)]).all(axis=(1, 2)).any():
            break
        ledger.run(rng.random((runs.width, len(brief.cube))))
    return ledger


def _known_designs(exam: Exam, ledger: Ledger) -> list[Design]:
    """Those within the ranges, best first, judged wherever they were simulated. The ledger gets
    those that were simulated at the exam's condition."""
    brief, runs, corner = exam.brief, exam.runs, exam.conditions[0].corner
    rows = [(p, row) for p, row in runs.hints + runs.known() if _is_design(brief, p)][-MOST_KNOWN:]
    if not rows:
        return []
    designs = [{name: point[name] for name in brief.cube.names} for point, _ in rows]
    values = [brief.values(point, row) for point, row in rows]
    sides = np.array([[term.sides(each) for term in exam.terms] for each in values], float)
    ranks = exam.ranks(sides)
    is_check = [term.spec is None for term in exam.terms] & ~exam.is_goal
    sides[:, is_check] = np.nan
    here = [i for i, (point, _) in enumerate(rows) if point == brief.point(designs[i], corner)]
    ledger.note([designs[i] for i in here], sides[here])
    if not brief.is_built_once:
        ledger.examine([designs[i] for i in here if runs.has(rows[i][0])])
    return [designs[i] for i in sorted(range(len(rows)), key=ranks.__getitem__)]


def _is_design(brief: Brief, point: Point) -> bool:
    variables = zip(brief.cube.names, brief.cube.variables, strict=True)
    is_drawn = any(name.startswith(DRAW) for name in point)
    return not is_drawn and all(name in point and v.holds(point[name]) for name, v in variables)
