"""The work of `run`: one budget of training rows, part drawn and part chosen, and the equations."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pipeline.modelling.loading import load_task
from pipeline.modelling.options import ModellingOptions
from pipeline.simulation.generation import generate
from pipeline.simulation.plan import DEFAULT_ROWS
from pipeline.store.dataset import Dataset
from pipeline.store.folder import claim
from pipeline.store.origin import Selection
from pipeline.store.samples import Plan, read_plan
from pipeline.workflows.budget import chosen_rows
from pipeline.workflows.modeller import Modeller
from pipeline.workflows.modelling import Results, finish
from pipeline.workflows.refining import add_doubtful_rows
from pipeline.workflows.saving import Shelf
from pipeline.workflows.watcher import Watcher


def draw_rows(
    study: str | Path, folder: Path, refine: int | None, generation: Mapping[str, Any]
) -> tuple[Dataset, int]:
    """Generate the drawn rows, and say how many are left to choose. `generation` is `generate`'s.

    Rows that the folder holds count towards the budget, so the same command resumes a run.
    """
    held, added = (0, 0) if generation.get("overwrite") else _rows_so_far(folder)
    refine = 0 if refine is None and generation.get("design") else refine
    is_usual = held in (0, DEFAULT_ROWS - chosen_rows(DEFAULT_ROWS, None)) or bool(refine)
    train = generation.get("train")
    train = train if train is not None else max(held, DEFAULT_ROWS if is_usual else 0)
    drawn = max(train - max(chosen_rows(train, refine), added), min(held, train))
    dataset = generate(study, folder, **{**generation, "train": drawn})
    return dataset, max(train - dataset.counts["train"].rows, 0)


def _rows_so_far(folder: Path) -> tuple[int, int]:
    """The training rows that were drawn, and those that were chosen."""
    plan = read_plan(folder)
    if isinstance(plan, Plan):
        return plan.wanted["train"], sum(s.is_added and s.is_inside for s in plan.samples)
    return sum(rows for part, rows in plan.batches if part == "train") if plan else 0, 0


def model_and_refine(
    folder: Path,
    selection: Selection,
    to_choose: int,
    options: ModellingOptions,
    simulator: Mapping[str, Any],
    watcher: Watcher,
) -> Results:
    """The textbook equations come from the drawn rows, so that there is something to read soon."""
    with claim(folder):
        modeller = Modeller(load_task(folder, selection), options, watcher)
        shelf = Shelf(folder, modeller.task, named=True)
        watcher.task(modeller.task)
        modeller.explain()
        if to_choose:
            add_doubtful_rows(folder, [modeller], to_choose, (), simulator)
        return finish(modeller, shelf)
