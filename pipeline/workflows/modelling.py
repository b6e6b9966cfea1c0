"""The work of `model`: explain, search, compare, and write the results into a folder."""

from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.modelling.cautions import cautions
from pipeline.modelling.comparison import Score
from pipeline.modelling.options import ModellingOptions
from pipeline.modelling.task import Task
from pipeline.store.folder import claim
from pipeline.store.models import SavedModels
from pipeline.workflows.modeller import Modeller
from pipeline.workflows.saving import Shelf
from pipeline.workflows.watcher import Watcher


@dataclass
class Results:
    models: SavedModels  # of this run alone
    scores: list[Score] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    interrupted: bool = False

    def warnings(self) -> list[str]:
        """For a caller that has no terminal."""
        return self.notes + cautions(self.models, None, self.models.select())


def model_task(
    task: Task,
    out: Path | None = None,
    *,
    seed: int = 0,
    jobs: int = -1,
    baselines: bool = True,
    command: str = "",
    out_is_named: bool = True,
    watcher: Watcher | None = None,
    **given: Any,
) -> Results:
    """Find every target's equations and compare them with baselines; with `out`, write the files.

    `given` is that of `ModellingOptions`. After Ctrl-C, what was found is written and returned.
    """
    options = ModellingOptions({"random_state": seed} | given, jobs, baselines, command)
    with claim(out) if out else nullcontext():
        shelf = Shelf(out, task, out_is_named) if out else None
        return finish(Modeller(task, options, watcher or Watcher()), shelf)


def finish(modeller: Modeller, shelf: Shelf | None) -> Results:
    """Do what the modeller has left to do, and save it."""
    data, interrupted = shelf.data if shelf else modeller.task.path, False
    try:
        for target in modeller.targets(data):
            if shelf:
                shelf.checkpoint(modeller.gathered())
            modeller.watcher.target(target)
            if not target.complete:
                raise KeyboardInterrupt
        if modeller.options.baselines:
            modeller.compare()
    except KeyboardInterrupt:
        if not modeller.done:
            raise
        interrupted = True
    results = Results(modeller.gathered(), modeller.scores, modeller.notes, interrupted)
    if shelf:
        command = modeller.options.command
        results.notes += shelf.save(modeller.task, results.models, results.scores, command)
    return results
