"""Putting a run's equations, comparison and report into a folder, beside those of other outputs."""

import shutil
from contextlib import suppress
from pathlib import Path

from pipeline.errors import UserError
from pipeline.modelling.cautions import Provenance
from pipeline.modelling.comparison import Score, comparison_csv, read_comparison
from pipeline.modelling.task import Task
from pipeline.report.page import report_html
from pipeline.store.dataset import DATASET_FILE
from pipeline.store.files import COMPARISON_FILE, MODELS_FILE, PREVIOUS_FILE, REPORT_FILE
from pipeline.store.folder import refuse_users_files, write_files
from pipeline.store.models import PARTIAL_FILE, SavedModels, read_models
from pipeline.text.wording import listing

_FILES = (MODELS_FILE, PREVIOUS_FILE, PARTIAL_FILE, COMPARISON_FILE, REPORT_FILE)


class Shelf:
    """A claimed folder and the equations that it holds. Nothing in it changes until `save`."""

    def __init__(self, folder: Path, task: Task, named: bool) -> None:
        """Refuses if the results would cost the user something. `named`: they chose the folder."""
        self.folder, self._path = folder, task.path
        refuse_users_files(folder, _FILES)
        self.earlier = read_models(folder) if (folder / MODELS_FILE).exists() else None
        self.in_place = str(folder.resolve()) == task.path
        foreign = self.earlier is not None and not _is_of(self.earlier, task)
        generated = (folder / DATASET_FILE).exists()
        if not self.in_place and (
            (generated and foreign) or (not named and (generated or foreign))
        ):
            what = f"the equations of {self.earlier.name}" if self.earlier else "a study's rows"
            raise UserError(f"{folder} holds {what}; choose another --out for {task.name}")

    @property
    def data(self) -> str:
        """The task's path as seen from here, so that a generated folder can be moved."""
        return "." if self.in_place else self._path

    def checkpoint(self, models: SavedModels) -> None:
        self._write({PARTIAL_FILE: models.text()})

    def save(self, task: Task, models: SavedModels, scores: list[Score], command: str) -> list[str]:
        """Write every file or none. Returns notes on what became of the earlier equations."""
        earlier, tasks = self.earlier, {target.name: task for target in models.targets}
        texts: dict[str, str | None] = {}
        notes: list[str] = []
        if earlier:
            texts[PREVIOUS_FILE] = (self.folder / MODELS_FILE).read_text(encoding="utf-8")
        if earlier and (self.in_place or earlier.name == models.name):
            sources = Provenance(self.folder)
            gone = [target.name for target in earlier.targets if sources.is_gone(target)]
            notes += [f"the study no longer has {listing(gone)}; see {PREVIOUS_FILE}"] * bool(gone)
            current = [target for target in earlier.targets if target.name not in gone]
            kept = [target for target in current if target.name not in tasks]
            names = {target.name for target in kept}
            old_scores = read_comparison(self.folder / COMPARISON_FILE)
            scores = [score for score in old_scores if score.target in names] + scores
            tasks |= {target.name: its for target in kept if (its := sources.task(target))}
            models = models.merged_into(current)
            stale = [target.name for target in kept if sources.have_changed(target)]
            notes += [f"kept the equations of {listing(t.name for t in kept)}"] * bool(kept)
            notes += [f"those of {listing(stale)} are stale: their rows have changed"] * bool(stale)
        elif earlier:
            notes.append(f"the equations of {earlier.name} are now in {PREVIOUS_FILE}")
        texts[MODELS_FILE] = models.text()
        texts[COMPARISON_FILE] = comparison_csv(scores)
        texts[REPORT_FILE] = report_html(task, tasks, models, scores, command)
        self._write(texts | {PARTIAL_FILE: None})
        return notes

    def _write(self, texts: dict[str, str | None]) -> None:
        """Copies of the equations are as private as the equations."""
        write_files(self.folder, texts)
        for name in (PREVIOUS_FILE, PARTIAL_FILE):
            if self.earlier and texts.get(name):
                with suppress(PermissionError):  # a file system without modes
                    shutil.copymode(self.folder / MODELS_FILE, self.folder / name)


def _is_of(models: SavedModels, task: Task) -> bool:
    """Whether they came from the same data, which may have been moved since."""
    return models.data == task.path or (models.name == task.name and not Path(models.data).exists())
