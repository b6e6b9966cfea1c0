"""What `model`, `refine` and `run` show in a terminal: progress, equations and the comparison."""

import atexit
import gc
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from caffeine import Scale
from pipeline.cli.command import INTERRUPTED
from pipeline.cli.lines import (
    ADVICE,
    ADVICE_IF_RANDOM,
    KEY,
    comparison_lines,
    target_lines,
    textbook_lines,
)
from pipeline.cli.output import print_utf8
from pipeline.modelling.task import Task
from pipeline.store.dataset import Output
from pipeline.store.files import REPORT_FILE
from pipeline.store.models import Target, Textbook
from pipeline.workflows.modelling import Results
from pipeline.workflows.watcher import Watcher

T = TypeVar("T")


class Terminal(Watcher):
    """Equations go to standard output as they are found. Progress is a bar, or in a log, lines."""

    def __init__(self, bar: Progress) -> None:
        self._bar, self._step, self._heading = bar, bar.add_task(""), ""
        self._earlier: dict[str, Target] = {}
        self._shown: list[Target] = []
        self._advice = ADVICE

    def track(self, doing: str, steps: Iterable[T], total: int) -> Iterator[T]:
        if self._bar.disable and total:
            print(doing, file=sys.stderr)
        self._bar.update(self._step, description=doing, completed=0, total=total)
        self._bar.start()
        for step in steps:
            yield step
            self._bar.advance(self._step)
            self._bar.start()
        self.pause()

    def note(self, text: str) -> None:
        self.pause()
        print(text, file=sys.stderr)

    def task(self, task: Task) -> None:
        if task.dataset and task.dataset.simulator_seeds:
            self._advice = ADVICE_IF_RANDOM
        self.note("\nnote: ".join([task.summary(), *task.notes]))

    def earlier(self, targets: list[Target]) -> None:
        self._earlier = {target.name: target for target in targets}

    def textbook(self, output: Output, textbook: Textbook, scale: Scale) -> None:
        self._show("Textbook equations", textbook_lines(output, textbook, scale))

    def target(self, target: Target) -> None:
        lines = target_lines(target, self._shown, self._earlier.get(target.name), self._advice)
        self._shown.append(target)
        self._show("Equations over the inputs", lines)

    def pause(self) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def _show(self, heading: str, lines: list[str]) -> None:
        self.pause()
        before = [KEY] * (not self._heading) + ["", heading] * (heading != self._heading)
        self._heading = heading
        print(*before, *lines, sep="\n", flush=True)


@contextmanager
def terminal() -> Iterator[Terminal]:
    atexit.register(gc.freeze)  # or Python spends half a second at exit sweeping Numba's objects
    print_utf8()
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    hidden = not sys.stderr.isatty()
    watcher = Terminal(
        Progress(*columns, console=Console(stderr=True), transient=True, disable=hidden)
    )
    try:
        yield watcher
    finally:
        watcher.pause()


def conclude(results: Results, out: Path) -> int:
    """Show the comparison and where the files are, and return the exit status."""
    for line in comparison_lines(results.models.targets, results.scores):
        print(line)
    for note in results.notes:
        print(f"note: {note}", file=sys.stderr)
    ending = "interrupted; what was found so far is in" if results.interrupted else "report:"
    print(ending, out / REPORT_FILE, file=sys.stderr)
    return INTERRUPTED if results.interrupted else 0
