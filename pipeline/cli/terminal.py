"""What `model`, `refine` and `run` show in a terminal: progress, equations and the comparison."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from caffeine import Scale
from pipeline.cli.command import INTERRUPTED
from pipeline.cli.output import print_utf8
from pipeline.modelling.comparison import (
    EQUATIONS,
    Score,
    error_table,
    formula_targets,
    mean_error,
    subset_text,
)
from pipeline.modelling.misses import EXACT, miss_text
from pipeline.store.condition import Condition
from pipeline.store.dataset import Output
from pipeline.store.files import REPORT_FILE
from pipeline.store.models import Equation, Misses, Target, Textbook
from pipeline.text.wording import count, listing, percent, quantity
from pipeline.workflows.modelling import Results
from pipeline.workflows.watcher import Watcher

LONGEST_SHOWN = 300  # characters; a longer equation is for a program or the report
_KEY = "Misses are the median / 90th percentile / worst, on rows that the equations never saw."
_ADVICE = "try more rows, narrower ranges, or --where to keep only the rows that work"


class Terminal(Watcher):
    """Equations go to standard output as they are found. Progress is a bar, or in a log, lines."""

    def __init__(self, bar: Progress) -> None:
        self._bar, self._step, self._section = bar, bar.add_task(""), ""

    def stage(self, doing: str, done: int, total: int) -> None:
        if self._bar.disable and not done:
            print(doing, file=sys.stderr)
        self._bar.update(self._step, description=doing, completed=done, total=total)
        self._bar.start()

    def note(self, text: str) -> None:
        self._pause()
        print(text, file=sys.stderr)

    def textbook(self, output: Output, textbook: Textbook, scale: Scale) -> None:
        lines = [f"  {output.name}: none; {textbook.meaning}"]
        if equation := textbook.equation:
            lines = [f"  {output.name} = {equation.text}"]
            lines += [f"    {_errors(equation, scale, output.unit)}. {textbook.meaning}".rstrip()]
        heading = ["Textbook equations"] * (self._section != "textbook")
        self._show("textbook", [*heading, *lines])

    def target(self, target: Target) -> None:
        self._show(target.name, _target_lines(target))

    def _show(self, section: str, lines: list[str]) -> None:
        self._pause()
        before = [_KEY] * (not self._section) + [""] * (section != self._section)
        self._section = section
        print(*before, *lines, sep="\n", flush=True)

    def _pause(self) -> None:
        if not self._bar.disable:
            self._bar.stop()


@contextmanager
def terminal() -> Iterator[Terminal]:
    atexit.register(gc.freeze)  # or Python spends half a second at exit sweeping Numba's objects
    print_utf8()
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    hidden = not sys.stderr.isatty()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, disable=hidden)
    try:
        yield Terminal(bar)
    finally:
        if not hidden:
            bar.stop()


def conclude(results: Results, out: Path) -> int:
    """Show the comparison and where the files are, and return the exit status."""
    _print_comparison(results.models.targets, results.scores)
    for note in results.notes:
        print(f"note: {note}", file=sys.stderr)
    ending = "interrupted; what was found so far is in" if results.interrupted else "report:"
    print(ending, out / REPORT_FILE, file=sys.stderr)
    return INTERRUPTED if results.interrupted else 0


def _target_lines(target: Target) -> list[str]:
    lines = [f"{target.name} [{target.unit}]" if target.unit else target.name]
    if target.condition:
        lines.append(f"  holds where {target.condition} ({_record(target.condition)})")
    if not target.useful:
        lines.append(f"  no useful equation: none does much better than a constant; {_ADVICE}")
    elif target.short == target.best:
        lines += _equation_lines("short and best", target, target.equation("best"))
    else:
        for which in ("short", "best"):
            lines += _equation_lines(which, target, target.equation(which))
    if own := target.formula:
        lines += _equation_lines("your formula", target, own.equation)
        values = [f"{name} = {quantity(value, digits=4)}" for name, value in own.constants.items()]
        lines += [f"    with {listing(values, 20)}"] * bool(values)
    return lines


def _record(condition: Condition) -> str:
    return (
        f"this leaves out {condition.caught:,} of {count(condition.bad, 'bad row')}, "
        f"and {condition.lost:,} of {condition.good:,} good"
    )


def _equation_lines(label: str, target: Target, equation: Equation) -> list[str]:
    *steps, last = equation.text.split("\n")
    size = count(equation.model.size, "node")
    errors = _errors(equation, target.scale, target.unit)
    if len(equation.text) > LONGEST_SHOWN and label == "best":
        parts = f" in {len(steps) + 1} steps" * bool(steps)
        return [f"  {label} ({size}{parts}, in the report): {errors}"]
    lines = [*steps, f"{target.name} = {last}"]
    return [f"  {label} ({size}): {errors}", *(f"    {line}" for line in lines)]


def _errors(equation: Equation, scale: Scale, unit: str) -> str:
    def text(found: Misses) -> str:
        return " / ".join(miss_text(m, scale, unit) for m in (found.median, found.p90, found.worst))

    if equation.inside is None:
        return f"no test rows; training error {percent(equation.model.train_error)} of the range"
    exact = (equation.worst_error or 0) < EXACT
    inside = (
        f"exact on {count(equation.inside.rows, 'row')}"
        if exact
        else f"misses {text(equation.inside)}"
    )
    if equation.edges is None or (exact and equation.edges.worst <= 10 * equation.inside.worst):
        return inside
    return f"{inside}; at the edges {text(equation.edges)}"


def _print_comparison(targets: list[Target], scores: list[Score]) -> None:
    by_method, formulas = error_table(scores), formula_targets(scores)
    others = {method: row for method, row in by_method.items() if method not in EQUATIONS.values()}
    if not others:
        return
    ours = by_method[EQUATIONS["best"]]
    rivals = {
        name: min((row[name] for row in others.values() if name in row), key=_typical_miss)
        for name in ours
    }
    print("\nBeside the best other model: median / 90th percentile, on every test row; * is lower")
    table = Table("", "best", "other", "", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for target in (target for target in targets if target.name in ours):
        pair = ours[target.name], rivals[target.name]
        cells = [_cell(score, target, score is min(pair, key=_typical_miss)) for score in pair]
        table.add_row(Text(target.name), *cells, pair[1].method)
    Console(width=10_000).print(table)
    if len(ours.keys() - formulas) > 1:
        ratios = [
            mean_error(ours, scores, figure) / mean_error(rivals, scores, figure)
            for figure in ("median_miss", "p90_miss")
        ]
        apart = f", without the exact {listing(sorted(formulas))}" * bool(formulas)
        print(f"Ours over theirs: {ratios[0]:.2f} / {ratios[1]:.2f} (geometric mean{apart})")
    for method, row in others.items():
        if subset := subset_text(row, ours):
            print(f"{method} was trained on {subset}")


def _typical_miss(score: Score) -> float:
    return (score.median_miss or 0) * (score.p90_miss or 0)


def _cell(score: Score, target: Target, lower: bool) -> Text:
    figures = score.median_miss or 0, score.p90_miss or 0
    return Text("*" * lower + " / ".join(miss_text(m, target.scale, target.unit) for m in figures))
