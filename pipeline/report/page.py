"""Gathers what the report shows and fills in its template."""

from pathlib import Path
from typing import Any

import numpy as np

from caffeine.printing import number_text
from pipeline.errors import UserError
from pipeline.modelling.comparison import Score
from pipeline.modelling.misses import miss_text
from pipeline.modelling.task import Task
from pipeline.report.commands import repeating_commands, source_file
from pipeline.report.comparison import comparison_of
from pipeline.report.failures import failure_causes
from pipeline.report.frame import render_page
from pipeline.report.sections import Chapter
from pipeline.store.models import SavedModels
from pipeline.text.wording import count
from sampling import Variable

_SETS = {"train": "training", "test": "test", "edge": "edge"}


def report_html(
    task: Task, tasks: dict[str, Task], models: SavedModels, scores: list[Score], command: str
) -> str:
    """`task` is the last run's, and `tasks` has each target's, if its rows are still there."""
    sections = [Chapter(t, tasks.get(t.name), f"t{n}") for n, t in enumerate(models.targets)]
    try:
        causes, damage = failure_causes(Path(task.path), task.dataset) if task.dataset else [], ""
    except UserError as error:  # The equations must not be lost over this.
        causes, damage = [], str(error).replace(f"{task.path}/", "")
    return render_page(
        "pipeline.report",
        "report.html",
        task=task,
        models=models,
        sections=sections,
        rows=_row_counts(task),
        is_tested=any(target.test_rows for target in models.targets),
        comparison=comparison_of(models.targets, scores),
        causes=causes,
        damage=damage,
        commands=repeating_commands(task, command),
        source=source_file(task),
        options=_options(models.options),
        miss_text=miss_text,
        range_text=_range_text,
    )


def _row_counts(task: Task) -> list[str]:
    """A row counts if some output has a value in it."""
    counts = []
    for name, word in _SETS.items():
        part = getattr(task, name)
        empty = int(np.isnan(part.Y).all(axis=1).sum())
        why = "failed" if task.dataset and not task.selection.where else "left out"
        text = count(len(part) - empty, f"{word} row") + f" ({empty:,} more {why})" * bool(empty)
        counts += [text] * bool(len(part))
    return counts


def _range_text(item: Variable) -> str:
    """In the unit that equations take, with no prefix."""
    if item.is_text:
        return ", ".join(map(str, item.values))
    low, high = (number_text(float(f"{end:.4g}")) for end in (item.low, item.high))
    ends = low if low == high else f"{low} to {high}"
    return f"{ends.replace('-', '−')} {item.unit}".strip()


def _options(options: dict[str, Any]) -> dict[str, Any]:
    """A grammar may be a file of the user's."""
    return {name: Path(str(v)).name if name == "grammar" else v for name, v in options.items()}
