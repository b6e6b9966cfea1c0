"""Gathers what the report shows and fills in its template."""

import shlex
from itertools import accumulate
from typing import Any

from pipeline.modelling.comparison import (
    EQUATIONS,
    Score,
    error_table,
    mean_error,
    subset_text,
    winners,
)
from pipeline.modelling.ranges import centre
from pipeline.modelling.task import Task
from pipeline.report.charts import MOST_DOTS, curve_charts, fit_charts, front_chart
from pipeline.report.frame import render_page
from pipeline.report.influence import influences
from pipeline.report.mathml import equation_html
from pipeline.store.models import SavedModels, Target

_CURVES = 3


def report_html(
    problem: Task, tasks: dict[str, Task], models: SavedModels, scores: list[Score], command: str
) -> str:
    return render_page(
        "pipeline.report",
        "report.html",
        problem=problem,
        models=models,
        commands=list(filter(None, [_generate_command(problem), command])),
        sections=[
            _section(tasks[t.name], t, f"t{index}")
            for index, t in enumerate(models.targets)
            if t.name in tasks
        ],
        comparison=_comparison(scores),
        typeset=equation_html,
        centre=centre,
        most_dots=MOST_DOTS,
    )


def _generate_command(problem: Task) -> str:
    dataset = problem.dataset
    if dataset is None:
        return ""
    words = ["caffeine-spice", "generate", dataset.source.study, "--out", problem.path]
    words += [f"--vary={text}" for text in dataset.source.vary]
    words += [f"--design={dataset.design}", f"--seed={dataset.seed}"]
    # An extended dataset is repeated by the same extensions.
    totals = {name: list(accumulate(sizes)) or [0] for name, sizes in dataset.batches.items()}
    steps = range(max(map(len, totals.values()), default=1))
    return "\n".join(
        shlex.join(
            [*words, *(f"--{n}={rows[min(step, len(rows) - 1)]}" for n, rows in totals.items())]
        )
        for step in steps
    )


def _section(problem: Task, target: Target, anchor: str) -> dict[str, Any]:
    train, test = problem.rows(target.name)
    ranked = influences(target.equation("best").model, problem.inputs, train.X)
    main = [influence.input for influence in ranked[:_CURVES]]
    parity, residuals = fit_charts(target, test if target.test_rows else train)
    used = target.equation("short").model.used_inputs
    return {
        "target": target,
        "anchor": anchor,
        "ranges": [item for item in problem.inputs if item.name in used],
        "influences": ranked,
        "front": front_chart(target, anchor),
        "parity": parity,
        "residuals": residuals,
        "curves": curve_charts(target, problem.inputs, main),
    }


def _comparison(scores: list[Score]) -> dict[str, Any] | None:
    table = error_table(scores)
    if table.keys() <= set(EQUATIONS.values()):
        return None
    whole = table[EQUATIONS["best"]]
    methods: list[dict[str, Any]] = [
        {
            "name": name,
            "ours": name in EQUATIONS.values(),
            "scores": row,
            "total": sum(score.test_error or 0 for score in row.values()),
            "mean": mean_error(row, scores),
            "seconds": sum(score.fit_seconds for score in row.values()) / len(row),
            "parameters": round(sum(score.parameters for score in row.values()) / len(row)),
            "subset": subset_text(row, whole),
        }
        for name, row in table.items()
    ]
    return {
        "targets": list(whole),
        "methods": sorted(methods, key=lambda method: method["mean"]),
        "longest": max(method["total"] for method in methods) or 1,
        "winners": winners(scores),
    }
