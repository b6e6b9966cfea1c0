"""The comparison with other kinds of model, as lists that a page of any width can hold."""

from typing import NamedTuple

from pipeline.modelling.comparison import (
    CHAINED_PROCESS,
    EQUATIONS,
    Score,
    black_boxes,
    error_table,
    formula_targets,
    mean_error,
    subset_text,
)
from pipeline.store.models import Target


class Standing(NamedTuple):
    name: str
    is_ours: bool
    ratio: float  # of its median misses to the best equation's: a geometric mean
    seconds: float
    parameters: int
    subset: str


class Comparison(NamedTuple):
    methods: list[Standing]
    outputs: list[tuple[Target, list[Score]]]  # each with its methods, the most accurate first
    formulas: list[str]
    has_chains: bool


def comparison_of(targets: list[Target], scores: list[Score]) -> Comparison | None:
    table = error_table(scores)
    if not black_boxes(table):
        return None
    best = table[EQUATIONS["best"]]
    methods = [
        Standing(
            name=name,
            is_ours=name in EQUATIONS.values(),
            ratio=mean_error(row, scores, "median_miss")
            / mean_error({target: best[target] for target in row}, scores, "median_miss"),
            seconds=sum(score.fit_seconds for score in row.values()) / len(row),
            parameters=round(sum(score.parameters for score in row.values()) / len(row)),
            subset=subset_text(row, best),
        )
        for name, row in table.items()
    ]
    formulas = formula_targets(scores) if best.keys() - formula_targets(scores) else set()
    outputs = []
    for target in (target for target in targets if target.name not in formulas):
        found = [row[target.name] for row in table.values() if target.name in row]
        if found := [score for score in found if score.median_miss is not None]:
            outputs.append((target, sorted(found, key=lambda score: score.median_miss or 0)))
    methods.sort(key=lambda method: method.ratio)
    return Comparison(methods, outputs, sorted(formulas), CHAINED_PROCESS in table)
