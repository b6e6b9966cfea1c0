"""From a study to a generated folder: plan the points, try one, get the rows, write the tables."""

import contextlib
import logging
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from pipeline.errors import UserError
from pipeline.simulation import plan as planning
from pipeline.simulation.migration import carry_rows, migrated_plan
from pipeline.simulation.progress import progress_bar
from pipeline.simulation.simulations import Simulations
from pipeline.simulation.spool import Spool
from pipeline.simulation.staleness import warn_if_stale
from pipeline.simulation.statistics import StatisticalSimulations
from pipeline.simulation.tables import TABLE_FILES, Tables
from pipeline.store.dataset import DATASET_FILE, FAILURES_FILE, TRAIN_FILE, Dataset, read_dataset
from pipeline.store.designs import read_design
from pipeline.store.files import DEFAULT_FOLDER
from pipeline.store.folder import refuse_users_files, set_models_aside, write_files
from pipeline.store.samples import (
    SAMPLES_FILE,
    SETS,
    FirstPlan,
    Plan,
    Sample,
    read_plan,
    write_plan,
)
from pipeline.study.load import load_study
from pipeline.study.measuring import Row
from pipeline.study.study import Study
from sampling import Point, Space

GIVE_UP_AFTER = 24  # failures with no success; a timeout counts as three
DEFAULT_SPREAD = 0.1

log = logging.getLogger(__name__)


def generate(
    study: str | Path = "ota",
    out: str | Path = DEFAULT_FOLDER,
    *,
    vary: Sequence[str] = (),
    train: int | None = None,
    test: int | None = None,
    edge: int | None = None,
    around: str | Path | Point | None = None,
    spread: float | None = None,
    seed: int | None = None,
    design: str | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    scheduler: str | None = None,
    allow_shell: bool = False,
    overwrite: bool = False,
) -> Dataset:
    """Do what the `generate` command does; the arguments are its options."""
    loaded, folder = load_study(study, vary, allow_shell), Path(out)
    space = _ranges(loaded.variables, around, spread)
    if isinstance(around, str | Path):
        warn_if_stale(Path(around), loaded)
    plan = planning.new_plan(loaded, seed, design)
    with StatisticalSimulations(
        loaded, folder, jobs, scheduler, timeout, takes_carried=True
    ) as simulations:
        stored = None if overwrite else _stored_plan(simulations, folder, seed, design)
        if not stored:
            simulations.start((train or planning.DEFAULT_ROWS) + (test or 0))
        plan = stored or plan
        plan.decks = planning.deck_digests(loaded)
        planning.set_sizes(plan, {"train": train, "test": test, "edge": edge}, folder)
        planning.fill(plan, space)
        works = _trial(simulations, plan, is_new=not stored)
        if overwrite:
            _discard(simulations, folder)
        return _complete(simulations, plan, folder, works)


def add_rows(
    folder: str | Path,
    points: Iterable[Point],
    *,
    jobs: int | None = None,
    timeout: float | None = None,
    scheduler: str | None = None,
    allow_shell: bool = False,
) -> Dataset:
    """Simulate chosen points, and append them to a generated folder's training rows."""
    folder, study = Path(folder), load_generated_study(folder, allow_shell)
    with StatisticalSimulations(
        study, folder, jobs, scheduler, timeout, takes_carried=True
    ) as simulations:
        if not (plan := _stored_plan(simulations, folder)):
            raise UserError(f"{folder} has lost its {SAMPLES_FILE}; generate it again")
        planning.add(plan, points)
        return _complete(simulations, plan, folder, works=True, quiet=True)


def load_generated_study(
    folder: str | Path, allow_shell: bool = False, corners: Sequence[str] | None = None
) -> Study:
    """The study that made a generated folder, as it is now."""
    source = read_dataset(Path(folder)).source
    return load_study(source.study, source.vary, allow_shell, corners)


def write_replay(folder: str | Path, part: str, row: int, allow_shell: bool = False) -> list[Path]:
    """Write the decks of one row of a generated folder under its `replay` folder."""
    folder, study = Path(folder), load_generated_study(folder, allow_shell)
    with Simulations(study, folder, jobs=1) as simulations:
        plan = read_plan(folder)
        plan = migrated_plan(plan, study, folder) if isinstance(plan, FirstPlan) else plan
        samples = [s for s in planning.planned_samples(plan) if s.part == part] if plan else []
        if not plan or not 1 <= row <= len(samples):
            raise UserError(f"{folder} has no row {row} in {part}; rows count from 1")
        if what := planning.difference(plan, study):
            raise UserError(f"{folder} holds samples from {what}; generate it again")
        decks = simulations.decks(samples[row - 1].point, samples[row - 1].seed)
        texts = {f"replay/{part}-{row}/{name}": text for name, text in decks.items()}
        write_files(folder, texts)
    return [folder / name for name in texts]


def _ranges(variables: Space, around: str | Path | Point | None, spread: float | None) -> Space:
    if around is None and spread is not None:
        raise UserError("--spread needs --around")
    if around is None:
        return variables
    if spread is not None and not 0 < spread <= 1:
        raise UserError("--spread is a share of each range: above 0, and at most 1")
    design = read_design(Path(around)) if isinstance(around, str | Path) else around
    values = {name.lower(): value for name, value in design.items()}
    point = {v.name: values[v.name.lower()] for v in variables if v.name.lower() in values}
    if not point:
        raise UserError(f"--around: the design sets none of {', '.join(variables.names)}")
    for item in variables:
        value = point.get(item.name, item.low)
        if not item.is_text and (isinstance(value, str) or not item.low <= value <= item.high):
            raise UserError(f"--around: {item.name} = {value} is not within the study's range")
    return variables.around(point, spread or DEFAULT_SPREAD)


def _stored_plan(
    simulations: Simulations, folder: Path, seed: int | None = None, design: str | None = None
) -> Plan | None:
    """The folder's plan, if it is worth keeping. Refuses a folder whose files would be lost."""
    found = read_plan(folder)
    study, has_rows = simulations.study, (folder / TRAIN_FILE).exists()
    plan = migrated_plan(found, study, folder) if isinstance(found, FirstPlan) else found
    if plan and (what := planning.difference(plan, study, seed, design)):
        if has_rows or isinstance(found, FirstPlan):
            raise UserError(f"{folder} holds samples from {what}; {planning.WAY_OUT}")
        plan = None  # of a run that never finished; what it simulated stays in the records
    if has_rows and not plan:
        raise UserError(f"{folder} holds {TRAIN_FILE} but no {SAMPLES_FILE}; {planning.WAY_OUT}")
    if isinstance(found, FirstPlan):
        carry_rows(found, simulations, folder)
    refuse_users_files(folder, TABLE_FILES, ", or pass --overwrite to discard it and the samples")
    return plan


def _discard(simulations: Simulations, folder: Path) -> None:
    if (folder / DATASET_FILE).exists():
        set_models_aside(folder)
    write_files(folder, dict.fromkeys(TABLE_FILES), overwrite=TABLE_FILES)
    simulations.records.discard()


def _trial(simulations: Simulations, plan: Plan, is_new: bool) -> bool:
    """Whether a sample gives numbers. Raises if the deck or study has a mistake.

    A mistake must show at two points, since one may be a special case. The centre of the ranges
    is the likeliest to work, but only a planned point can be had from the store.
    """
    first = next(sample for sample in plan.samples if sample.is_inside)
    points = [(plan.space.centre(), 1), (first.point, first.seed)]
    for point, seed in points if is_new else reversed(points):
        row = simulations.attempt(point, seed, reuse=not is_new)
        failures = [row.failure] if row.failure else row.failures.values()
        if (failures or row.outputs) and all(failure.kind != "deck" for failure in failures):
            if failures and is_new:
                log.warning("in the trial sample: %s", row.reason)
            return bool(row.outputs)
    raise UserError(_cause(row))


def _cause(row: Row) -> str:
    return row.reason or "the deck reports no single numbers; use `meas`, or `print` a scalar"


def _complete(
    simulations: Simulations, plan: Plan, folder: Path, works: bool, quiet: bool = False
) -> Dataset:
    """The plan is saved first, so that an interrupted run resumes with the same points."""
    write_plan(folder, plan)
    samples = planning.planned_samples(plan)
    with contextlib.closing(Spool()) as rows:
        if not _gather(simulations, samples, rows, works, quiet):
            raise UserError(_all_failed(simulations, samples[0], len(rows)))
        tables = Tables(simulations.study, plan, samples, rows)
        tables.write(folder)
        if not quiet:
            _summarise(tables, simulations, folder)
    return tables.dataset


def _gather(
    simulations: Simulations, samples: Sequence[Sample], rows: Spool, works: bool, quiet: bool
) -> bool:
    """Whether any row has a number. Stops early while nothing `works`."""
    found = simulations.each([s.point for s in samples], [s.seed for s in samples])
    strikes, has_numbers = 0, False
    with progress_bar(quiet) as bar:
        for index, row in bar.track(found, len(samples), description="simulating"):
            rows.put(index, row)
            has_numbers = has_numbers or bool(row.outputs)
            if simulations.simulated:
                strikes += 3 if row.failure and row.failure.kind == "timeout" else 1
            if not (works or has_numbers) and strikes >= GIVE_UP_AFTER:
                break
    return has_numbers


def _all_failed(simulations: Simulations, first: Sample, tried: int) -> str:
    where = ", ".join(
        f"{name}={value}" if isinstance(value, str) else f"{name}={value:.4g}"
        for name, value in first.point.items()
    )
    cause = _cause(simulations.attempt(first.point, first.seed))
    return f"all {tried} samples tried failed. At {where}: {cause}"


def _seeds_matter(simulations: Simulations, sample: Sample) -> bool:
    """A foundry's library holds random calls even in the sections that turn them off."""
    if not simulations.study.is_random:
        return False
    own, other = (simulations.attempt(sample.point, seed) for seed in (sample.seed, 1))
    both = own.outputs.keys() & other.outputs.keys()
    return not all(math.isclose(own.outputs[k], other.outputs[k], rel_tol=1e-5) for k in both)


def _summarise(tables: Tables, simulations: Simulations, folder: Path) -> None:
    train, test, edge = map(len, tables.parts.values())
    sizes = f"{train} training, {test} test and {edge} edge" if edge else ""
    log.info(
        "%s: %s rows of %s; %d reused, %d simulated",
        folder,
        sizes or f"{train} training and {test} test",
        ", ".join(tables.outputs),
        simulations.reused,
        simulations.simulated,
    )
    if simulations.simulated and _seeds_matter(simulations, tables.samples[0]):
        log.info(
            "note: the deck draws random numbers, so each row has its own. For smooth equations, "
            "turn its mismatch off; to model the spread, make sigma(...) an output"
        )
    listed = folder / FAILURES_FILE
    faults = Counter((name, f.kind) for part in SETS for _, name, f in tables.failures(part))
    for (name, kind), count in sorted(faults.items()):
        what = f"have no {name}" if name else f"failed ({kind})"
        log.warning("%d of %d samples %s; see %s", count, train + test, what, listed)
