"""What to know before trusting saved equations: that they are old, unfinished or of no use."""

from collections.abc import Iterable
from pathlib import Path

from pipeline.errors import UserError
from pipeline.modelling.grades import is_poor
from pipeline.modelling.loading import files_digest, load_task
from pipeline.modelling.task import Task
from pipeline.store.dataset import DATASET_FILE, read_dataset
from pipeline.store.files import MODELS_FILE
from pipeline.store.models import PARTIAL_FILE, SavedModels, Target
from pipeline.text.wording import listing


def cautions(saved: SavedModels, path: Path | None, names: Iterable[str]) -> list[str]:
    """On these outputs. `path` is the models.json or its folder, if they are saved."""
    targets, messages = [saved.target(name) for name in names], []
    if path is not None:
        folder = path if path.is_dir() else path.parent
        if stale := stale_targets(targets, folder):
            messages.append(
                f"the equations of {listing(stale)} are stale: their rows have changed; "
                "`model` brings them up to date"
            )
        if (folder / PARTIAL_FILE).exists() and (path.is_dir() or path.name == MODELS_FILE):
            messages.append(
                "these equations are from before a `model` that has not finished; "
                f"the outputs that it reached are in {folder / PARTIAL_FILE}"
            )
    if not saved.complete:
        messages.append("`model` was interrupted, so outputs may be missing or their search short")
    if useless := [target.name for target in targets if not target.useful]:
        messages.append(
            f"there is no useful equation for {listing(useless)}: none beats a constant by much"
        )
    if poor := [target.name for target in targets if is_poor(target)]:
        messages.append(f"the equations of {listing(poor)} are poor: too rough to design with")
    unbounded = [target for target in targets if target.selection.where and not target.condition]
    return messages + [
        f"{target.name} was fitted only where {' and '.join(target.selection.where)}"
        for target in unbounded
    ]


def stale_targets(targets: Iterable[Target], folder: Path) -> list[str]:
    """Those whose rows have changed. Rows that are out of reach cannot be judged."""
    sources = Provenance(folder)
    return [target.name for target in targets if sources.have_changed(target)]


class Provenance:
    """The data that the equations in a folder came from, each read at most once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._tasks: dict[tuple[Path, str], Task | None] = {}
        self._digests: dict[tuple[Path, str], str] = {}

    def have_changed(self, target: Target) -> bool:
        if (path := self._path(target)) is None:
            return False
        if origin := target.origin:
            key = path, origin.selection.test
            if key not in self._digests:
                self._digests[key] = files_digest(path, origin.selection)
            if self._digests[key] == origin.files:
                return False
        return self.task(target) is None

    def task(self, target: Target) -> Task | None:
        """The task that gave this target, if its rows are still there and the same."""
        if (path := self._path(target)) is None:
            return None
        selection = target.selection
        key = path, selection.model_dump_json()
        if key not in self._tasks:
            try:
                self._tasks[key] = load_task(path, selection)
            except (UserError, OSError):
                self._tasks[key] = None
        task = self._tasks[key]
        if task is None or target.name not in [output.name for output in task.targets]:
            return None
        if target.origin:
            return task if task.digest(target.name) == target.origin.rows else None
        return task if len(task.rows(target.name)[0].y) == target.train_rows else None

    def is_local(self, target: Target) -> bool:
        """Whether it was modelled from the folder's own rows."""
        return self._path(target) == self.folder

    def is_gone(self, target: Target) -> bool:
        """Whether it is an output that the folder's study no longer has."""
        if not self.is_local(target) or target.selection.define:
            return False
        dataset = read_dataset(self.folder)
        return target.name not in {output.name for output in dataset.outputs} | {
            item.name for item in dataset.inputs
        }

    def _path(self, target: Target) -> Path | None:
        """Format 1 kept no origin; there, only a generated folder's own rows can be found."""
        data = target.origin.data if target.origin else "."
        path = self.folder / data
        return path if data and (path.is_file() or (path / DATASET_FILE).is_file()) else None
