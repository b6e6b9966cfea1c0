"""The equations beside the baselines, all on the same test rows."""

import csv
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
from pydantic import TypeAdapter

from caffeine.expression import Call, Power, Sum, factors_in
from pipeline.modelling.misses import EXACT, misses, range_errors, summarise
from pipeline.modelling.prediction import evaluate
from pipeline.modelling.task import Task
from pipeline.store.files import reading
from pipeline.store.models import Target
from pipeline.text.cells import csv_text, unescape_cell
from pipeline.text.wording import count

EQUATIONS = {"best": "CAFFEINE", "short": "CAFFEINE (short)", "formula": "your formula"}
CHAINED_PROCESS = "Gaussian process, chained"  # no black box: it learns from device quantities


class Score(NamedTuple):
    """A row of `comparison.csv`.

    Errors are fractions of the training range; misses are in the terms of `Target.scale`.
    """

    target: str
    method: str
    test_error: float | None
    worst_error: float | None
    fit_seconds: float = 0.0  # of processor time, tuning included
    parameters: int = 0
    train_rows: int = 0
    inputs: int = 0
    settings: str = ""
    median_miss: float | None = None
    p90_miss: float | None = None


def score_of(target: Target, method: str, y: np.ndarray, predicted: np.ndarray) -> Score:
    found = summarise(misses(y, predicted, target.scale, target.span))
    score = Score(target.name, method, *range_errors(y, predicted, target.span))
    score = score._replace(train_rows=target.train_rows)
    return score._replace(median_miss=found.median, p90_miss=found.p90) if found else score


def equation_scores(task: Task, target: Target, seconds: float) -> list[Score]:
    test, scores = task.rows_in(target.name, task.test), []
    for which, method in EQUATIONS.items():
        if equation := target.named().get(which):
            model, ours = equation.model, which != "formula"
            number = f"equation {getattr(target, which)}, " if ours else ""
            scores.append(
                score_of(target, method, test.y, evaluate(model, test.X))._replace(
                    fit_seconds=round(seconds, 3) * ours,
                    parameters=sum(map(_constants, model.parts)),
                    inputs=len(model.inputs),
                    settings=number + count(model.size, "node"),
                )
            )
    return scores


def _constants(expression: Sum) -> int:
    """The weights other than 1, and the exponents other than whole and half numbers."""
    sums, tuned = [expression], 0
    for factor in factors_in(expression):
        if isinstance(factor, Call):
            sums += factor.arguments
        else:
            sums += [factor.base] if isinstance(factor, Power) else []
            tuned += factor.exponent % 0.5 != 0
    return tuned + sum(abs(term.weight) != 1 for part in sums for term in part.terms)


def comparison_csv(scores: list[Score]) -> str:
    return csv_text(Score._fields, scores)


def read_comparison(path: Path) -> list[Score]:
    if not path.is_file():
        return []
    with reading(path, "remove it"), path.open(encoding="utf-8", newline="") as file:
        rows = [
            {key: unescape_cell(cell) or None for key, cell in row.items()}
            | {"settings": row["settings"]}
            for row in csv.DictReader(file)
        ]
        return TypeAdapter(list[Score]).validate_python(rows)


def error_table(scores: list[Score]) -> dict[str, dict[str, Score]]:
    """Method -> target -> score, for the scores that were measured on test rows."""
    table: dict[str, dict[str, Score]] = {}
    for score in scores:
        if score.test_error is not None:
            table.setdefault(score.method, {})[score.target] = score
    return table


def black_boxes(table: dict[str, dict[str, Score]]) -> dict[str, dict[str, Score]]:
    """The part of an `error_table` whose methods are not ours and saw the inputs alone."""
    others = (*EQUATIONS.values(), CHAINED_PROCESS)
    return {method: row for method, row in table.items() if method not in others}


def formula_targets(scores: list[Score]) -> set[str]:
    """Those that some method fits exactly: formulas of the inputs, which would swamp a mean."""
    return {s.target for s in scores if s.worst_error is not None and s.worst_error < 10 * EXACT}


def mean_error(row: dict[str, Score], scores: list[Score], figure: str = "test_error") -> float:
    """The geometric mean of one method's figure, over the targets that are not formulas."""
    names = (row.keys() - formula_targets(scores)) or row.keys()
    return geometric_mean(max(getattr(row[name], figure) or 0, 1e-16) for name in names)


def subset_text(scores: dict[str, Score], whole: dict[str, Score]) -> str:
    """How much less of the table a method saw than the equations did; empty if no less."""
    score, full = max(
        ((s, whole[name]) for name, s in scores.items()), key=lambda p: p[1].train_rows
    )
    parts = []
    if score.train_rows < full.train_rows:
        parts.append(f"a random {score.train_rows:,} of {full.train_rows:,} rows")
    if score.inputs < full.inputs:
        parts.append(f"the {score.inputs} most telling of {full.inputs:,} inputs")
    return " and ".join(parts)
