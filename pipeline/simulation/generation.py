"""From a study to a generated folder: plan, try one sample, simulate the rest, write tables."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from pipeline.errors import UserError
from pipeline.simulation.cluster import Cluster
from pipeline.simulation.journal import (
    Sample,
    Samples,
    appending,
    in_order,
    read_journal,
    write_journal,
)
from pipeline.simulation.plan import TABLE_FILES, is_settled, make_plan, planned_jobs, stored_run
from pipeline.simulation.simulator import Job, Simulator
from pipeline.simulation.tables import failures_of, write_tables
from pipeline.store.dataset import DATASET_FILE, FAILURES_FILE, Dataset
from pipeline.store.files import DEFAULT_FOLDER, MODELS_FILE, write_text
from pipeline.store.folder import claim, set_models_aside
from pipeline.study.load import load_generated_study, load_study
from pipeline.study.study import Result, Study

MAX_JOBS = 1024
MAX_TIMEOUT = 1e6
GIVE_UP_AFTER = 24  # failures with no success; a timeout counts as three

log = logging.getLogger(__name__)


def generate(
    study: str | Path = "ota",
    out: str | Path = DEFAULT_FOLDER,
    *,
    vary: Sequence[str] = (),
    train: int | None = None,
    test: int | None = None,
    seed: int | None = None,
    design: str | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    scheduler: str | None = None,
    allow_shell: bool = False,
    overwrite: bool = False,
) -> Dataset:
    """Do what the `generate` command does; the arguments are its options."""
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise UserError(f"--jobs must be from 1 to {MAX_JOBS}")
    loaded, folder = load_study(study, vary, allow_shell), Path(out)
    if timeout is not None:
        loaded = replace(loaded, timeout=timeout)
    check_timeout(loaded.timeout)
    with (
        claim(folder),
        Cluster(loaded, scheduler) if scheduler else Simulator(loaded, jobs) as pool,
    ):
        stored, samples = (None, {}) if overwrite else stored_run(folder)
        plan = make_plan(loaded, stored, {"train": train, "test": test}, seed, design, folder)
        if isinstance(pool, Simulator):
            pool.start(plan.size("train") + plan.size("test") - len(samples))
        planned = planned_jobs(loaded, plan)
        todo = [job for job in planned if not is_settled(samples.get(job[0]), loaded.timeout)]
        works = bool(stored) or _trial(pool, loaded, todo[0])
        if not stored:
            if (folder / DATASET_FILE).exists() and (folder / MODELS_FILE).exists():
                set_models_aside(folder)  # they describe the samples that go
            for name in TABLE_FILES:
                (folder / name).unlink(missing_ok=True)
        elif todo:
            log.info("keeping %d samples; %d to go", len(samples), len(todo))
        write_journal(folder, plan, samples)
        _simulate(pool, loaded, todo, samples, folder, works)
        write_journal(folder, plan, samples)
        dataset = write_tables(folder, loaded, plan, in_order(samples.values()))
    _summarise(dataset, samples, folder)
    return dataset


def check_timeout(seconds: float) -> None:
    if not 0 < seconds <= MAX_TIMEOUT:
        raise UserError(f"the timeout must be above 0 and at most {MAX_TIMEOUT:,.0f} seconds")


def write_replay(folder: str | Path, part: str, row: int, allow_shell: bool = False) -> list[Path]:
    """Write the decks of one row of a generated folder under its `replay` folder."""
    study = load_generated_study(folder, allow_shell)
    sample = read_journal(Path(folder))[1].get((part, row))
    if sample is None:
        raise UserError(f"{folder} has no row {row} in {part}; rows count from 1")
    with Simulator(study, jobs=1) as simulator:
        decks = simulator.decks(sample.point, sample.seed)
    place = Path(folder, "replay", f"{part}-{row}")
    place.mkdir(parents=True, exist_ok=True)
    for name, text in decks.items():
        write_text(place / name, text)
    return [place / name for name in decks]


def _trial(pool: Simulator | Cluster, study: Study, first: Job) -> bool:
    """Whether the centre of the ranges gives numbers. Raises if the deck or study has a mistake.

    A mistake must show at a second point too, since the centre may be a special case.
    """
    for job in ((None, study.centre(), 1), first):
        ((_, result),) = pool.run([job])
        failures = [result.failure] if result.failure else result.failures.values()
        if (failures or result.outputs) and all(failure.kind != "deck" for failure in failures):
            if failures:
                log.warning("in the trial sample: %s", result.reason)
            return bool(result.outputs)
    raise UserError(_cause(result))


def _cause(result: Result) -> str:
    return result.reason or "the deck reports no single numbers; use `meas`, or `print` a scalar"


def _simulate(
    pool: Simulator | Cluster,
    study: Study,
    todo: Sequence[Job],
    samples: Samples,
    folder: Path,
    works: bool,
) -> None:
    """Run the jobs into `samples` and the journal. Stop early while nothing `works`."""
    inputs = {label: (dict(point), seed) for label, point, seed in todo}
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    bar = Progress(*columns, console=console, refresh_per_second=4, disable=not console.is_terminal)
    strikes = 0
    with bar, appending(folder) as append:
        for label, result in bar.track(pool.run(todo), len(todo), description="simulating"):
            timed_out = result.failure is not None and result.failure.kind == "timeout"
            part, row = label
            point, seed = inputs[label]
            samples[label] = Sample(
                part, row, point, seed, result, study.timeout if timed_out else None
            )
            append(samples[label])
            works = works or bool(result.outputs)
            strikes += 3 if timed_out else 1
            if not works and strikes >= GIVE_UP_AFTER:
                break
    if not any(sample.result.outputs for sample in samples.values()):
        first = in_order(samples.values())[0]
        where = ", ".join(f"{name}={value:.4g}" for name, value in first.point.items())
        raise UserError(
            f"all {len(samples)} samples tried failed. At {where}: {_cause(first.result)}"
        )


def _summarise(dataset: Dataset, samples: Samples, folder: Path) -> None:
    names = [output.name for output in dataset.outputs]
    train, test = dataset.counts["train"].rows, dataset.counts["test"].rows
    log.info("%s: %d training and %d test rows of %s", folder, train, test, ", ".join(names))
    faults = Counter(
        (name, failure.kind) for s in samples.values() for name, failure in failures_of(s, names)
    )
    for (name, kind), count in sorted(faults.items()):
        what = f"have no {name}" if name else f"failed ({kind})"
        log.warning(
            "%d of %d samples %s; see %s", count, len(samples), what, folder / FAILURES_FILE
        )
