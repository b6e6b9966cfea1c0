"""What `model` shows in a terminal: its progress, the equations and the comparison."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from pipeline.modelling.comparison import (
    EQUATIONS,
    Score,
    error_table,
    mean_error,
    subset_text,
    winners,
)
from pipeline.store.models import Equation, Target
from pipeline.text.wording import count, percent, quantity
from pipeline.workflows import modelling

_TARGETS_A_TABLE = 6


@contextmanager
def progress_display() -> Iterator[modelling.Progress]:
    """A bar on a terminal; in a log, a line for each stage."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    hidden = not sys.stderr.isatty()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, disable=hidden)
    task = bar.add_task("")

    def show(stage: str, done: int, total: int) -> None:
        if hidden and stage != bar.tasks[0].description:
            print(stage, file=sys.stderr)
        bar.update(task, description=stage, completed=done, total=total)

    with bar:
        yield show


def print_results(results: modelling.Results) -> None:
    for target in results.models.targets:
        _print_target(target)
    if any(score.method not in EQUATIONS.values() for score in results.scores):
        _print_comparison(results.scores)


def _print_target(target: Target) -> None:
    print(f"{target.name} [{target.unit}]" if target.unit else target.name)
    labels = {target.short: "short", target.best: "most accurate"}
    if target.short == target.best:
        labels = {target.best: "short and most accurate"}
    for number, label in labels.items():
        equation = target.equation(number)
        size = count(equation.model.size, "node")
        print(f"  {label} ({size}): {_error_text(target, equation)}")
        print(f"    {target.name} = {equation.text}")
    print()


def _error_text(target: Target, equation: Equation) -> str:
    if equation.test_error is None or equation.worst_error is None:
        return f"training error {percent(equation.model.train_error)} of the range; no test rows"
    typical, worst = (
        quantity(error * target.span, target.unit, 2)
        for error in (equation.test_error, equation.worst_error)
    )
    return f"test error {percent(equation.test_error)} of the range ({typical}; worst {worst})"


def _print_comparison(scores: list[Score]) -> None:
    by_method, best = error_table(scores), winners(scores)
    targets = list(by_method[EQUATIONS["best"]])
    print("Test error, RMS as % of the range; * marks the lowest")
    for start in range(0, len(targets), _TARGETS_A_TABLE):
        shown = targets[start : start + _TARGETS_A_TABLE]
        with_mean = len(targets) > 1 and shown[-1] == targets[-1]
        table = Table("method", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for name in shown + ["geo. mean"] * with_mean:
            table.add_column(Text(name), justify="right")
        for method, row in by_method.items():
            cells = [_cell(row[name].test_error, (method, name) in best) for name in shown]
            table.add_row(method, *cells, *[_cell(mean_error(row), False)] * with_mean)
        Console(width=10_000).print(table)
    for method, row in by_method.items():
        if subset := subset_text(row, by_method[EQUATIONS["best"]]):
            print(f"{method} was trained on {subset}")


def _cell(error: float | None, lowest: bool) -> str:
    return "*" * lowest + f"{100 * (error or 0):.2f}"
