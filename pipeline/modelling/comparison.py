"""The equations beside the baselines, all on the same test rows."""

from statistics import geometric_mean
from typing import NamedTuple

from caffeine.expression import Call, Power, Sum, factors_in
from pipeline.modelling.fitting import Search
from pipeline.text.cells import csv_text
from pipeline.text.wording import count

EQUATIONS = {"best": "CAFFEINE", "short": "CAFFEINE (short)"}


class Score(NamedTuple):
    """A row of `comparison.csv`. Errors are fractions of the training range."""

    target: str
    method: str
    test_error: float | None
    worst_error: float | None
    fit_seconds: float  # of processor time, tuning included
    parameters: int
    train_rows: int
    inputs: int
    settings: str


def equation_scores(search: Search) -> list[Score]:
    target, scores = search.target, []
    for which, method in EQUATIONS.items():
        equation = target.equation(which)
        model = equation.model
        scores.append(
            Score(
                target.name,
                method,
                equation.test_error,
                equation.worst_error,
                round(search.seconds, 3),
                _constants(model.expression),
                target.train_rows,
                len(model.inputs),
                f"equation {getattr(target, which)}, {count(model.size, 'node')}",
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


def error_table(scores: list[Score]) -> dict[str, dict[str, Score]]:
    """Method -> target -> score, for the scores that were measured on test rows."""
    table: dict[str, dict[str, Score]] = {}
    for score in scores:
        if score.test_error is not None:
            table.setdefault(score.method, {})[score.target] = score
    return table


def mean_error(scores: dict[str, Score]) -> float:
    """The geometric mean over targets."""
    return geometric_mean(max(score.test_error or 0, 1e-16) for score in scores.values())


def winners(scores: list[Score]) -> set[tuple[str, str]]:
    """The (method, target) pairs with the lowest test error for their target, ties included."""
    measured = [(s.method, s.target, s.test_error) for s in scores if s.test_error is not None]
    lowest: dict[str, float] = {}
    for _, target, error in measured:
        lowest[target] = min(error, lowest.get(target, error))
    return {
        (method, target) for method, target, error in measured if error <= lowest[target] + 1e-12
    }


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
