"""The commands that repeat a run on any machine: they name files, and no folders."""

import shlex
from itertools import accumulate
from pathlib import Path

from pipeline.modelling.task import Task
from pipeline.store.dataset import Dataset


def repeating_commands(task: Task, command: str) -> list[str]:
    """`command` is the `model` or `run` that made the equations, if it is known."""
    dataset, folder = task.dataset, Path(task.path)
    if dataset is None or shlex.split(command)[1:2] == ["run"]:
        return [command] * bool(command)
    # An extended dataset is repeated by the same extensions.
    totals = {name: list(accumulate(sizes)) or [0] for name, sizes in dataset.batches.items()}
    lines = [
        ["generate", *_study_words(dataset, folder)]
        + [f"--{name}={rows[: step + 1][-1]}" for name, rows in totals.items()]
        for step in range(max(map(len, totals.values()), default=1))
    ]
    refine = [["refine", folder.name, f"--simulations={dataset.added}"]] * bool(dataset.added)
    first, last = (
        [shlex.join(["caffeine-spice", *words]) for words in each] for each in (lines, refine)
    )
    return [*first, *[command] * bool(command), *last]


def run_words(dataset: Dataset, folder: Path, to_choose: int) -> list[str]:
    """The opening of the `run` that draws this dataset and then chooses so many rows more."""
    rows = dataset.counts["train"].rows + to_choose, dataset.counts["test"].rows
    counts = [f"--train={rows[0]}", f"--test={rows[1]}", f"--refine={dataset.added + to_choose}"]
    return ["run", *_study_words(dataset, folder), *counts]


def source_file(task: Task) -> str:
    """The name of the file beside which to run them; empty for a bundled study."""
    path = Path(task.dataset.source.study if task.dataset else task.path)
    return path.name if path.is_absolute() else ""


def _study_words(dataset: Dataset, folder: Path) -> list[str]:
    edge = dataset.counts["edge"].rows if "edge" in dataset.counts else 0
    ranges = [*dataset.source.vary, *dataset.source.narrowed]
    varied = {text.partition("=")[0].lower(): text for text in ranges}  # the last for each name
    words = [Path(dataset.source.study).name, "--out", folder.resolve().name]
    words += [f"--vary={text}" for text in varied.values()]
    return [*words, f"--design={dataset.design}", f"--seed={dataset.seed}", f"--edge={edge}"]
