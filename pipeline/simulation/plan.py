"""Which samples a folder should hold, given what it holds already and what is asked for."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from pipeline.errors import UserError
from pipeline.simulation.journal import JOURNAL_FILE, SETS, Plan, Sample, Samples, read_journal
from pipeline.simulation.simulator import Job
from pipeline.store.dataset import DATASET_FILE, FAILURES_FILE, TEST_FILE, TRAIN_FILE
from pipeline.study.study import Study
from sampling import DESIGNS, draw, draw_apart

DEFAULT_ROWS = 243
MAX_ROWS = 1_000_000
TABLE_FILES = (DATASET_FILE, TRAIN_FILE, TEST_FILE, FAILURES_FILE)
_WAY_OUT = "choose another --out, or pass --overwrite to discard them"


def stored_run(folder: Path) -> tuple[Plan | None, Samples]:
    """What the folder holds that is worth keeping."""
    plan, samples = read_journal(folder)
    if plan is None and (found := [name for name in TABLE_FILES if (folder / name).exists()]):
        raise UserError(f"{folder} holds {', '.join(found)} but no {JOURNAL_FILE}; {_WAY_OUT}")
    has_rows = any(sample.result.outputs for sample in samples.values())
    return (plan, samples) if has_rows or (folder / TRAIN_FILE).exists() else (None, {})


def make_plan(
    study: Study,
    stored: Plan | None,
    sizes: Mapping[str, int | None],
    seed: int | None,
    design: str | None,
    folder: Path,
) -> Plan:
    """The stored plan, extended if need be, or a new one. None means as stored, or the default."""
    if design is not None and design not in DESIGNS:
        raise UserError(f"no design {design}; there are: {', '.join(DESIGNS)}")
    if seed is not None and seed < 0:
        raise UserError("--seed cannot be negative")
    plan = stored or Plan(digest=study.digest, seed=seed or 0, design=design or "lhs", batches=[])
    for differs, what in (
        (plan.digest != study.digest, "another study, or this one before a deck or range changed"),
        (seed not in (None, plan.seed), f"--seed {plan.seed}"),
        (design not in (None, plan.design), f"--design {plan.design}"),
    ):
        if differs:
            raise UserError(f"{folder} holds samples from {what}; {_WAY_OUT}")
    batches = list(plan.batches)
    for part, least in zip(SETS, (1, 0), strict=True):
        rows, held = sizes[part], plan.size(part)
        if rows is None:
            rows = held if stored else DEFAULT_ROWS
        if not least <= rows <= MAX_ROWS:
            raise UserError(f"--{part} must be from {least} to {MAX_ROWS:,}")
        if rows < held:
            raise UserError(f"{folder} holds {held} {part} samples, more than {rows}; {_WAY_OUT}")
        if rows > held:
            batches.append((part, rows - held))
    return plan.model_copy(update={"batches": batches})


def planned_jobs(study: Study, plan: Plan) -> Iterator[Job]:
    """Every sample of the plan, labelled (set, row). Each batch is a design of its own."""
    ranges = [variable.range for variable in study.variables.values()]
    drawn = {part: np.empty((0, len(ranges))) for part in SETS}
    for number, (part, rows) in enumerate(plan.batches):
        stream = [plan.seed, SETS.index(part), len(drawn[part])]
        # An orthogonal array has only three levels, so it would be a poor test of the rest.
        design = "lhs" if (part, plan.design) == ("test", "orthogonal") else plan.design
        taken = drawn["test" if part == "train" else "train"]
        try:
            if number and all(span.scale == "integer" for span in ranges):
                points = draw_apart(ranges, rows, stream, design, taken)
            else:
                points = draw(ranges, rows, stream, design)
        except ValueError as error:
            raise UserError(str(error)) from None
        for row, values in enumerate(points.tolist(), len(drawn[part]) + 1):
            point = dict(zip(study.variables, values, strict=True))
            yield (part, row), point, _simulator_seed(plan.seed, part, row)
        drawn[part] = np.vstack([drawn[part], points])


def _simulator_seed(seed: int, part: str, row: int) -> int:
    """From 1 to 2**31 - 1, and different for every row: a multiple modulo that prime."""
    prime = 2**31 - 1
    index = (seed * len(SETS) + SETS.index(part)) * MAX_ROWS + row
    return index * 1_103_515_245 % prime or prime


def is_settled(sample: Sample | None, timeout: float) -> bool:
    """A crash may have come from outside, and a timeout may pass with more time: try again."""
    if sample is None or (sample.result.failure and sample.result.failure.kind == "crash"):
        return False
    return sample.allowed is None or sample.allowed >= timeout
