"""Taking over a folder of format 1, which kept finished rows and no records."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from pipeline.errors import UserError
from pipeline.simulation.plan import WAY_OUT, bare, deck_digests
from pipeline.simulation.simulations import Simulations
from pipeline.store.dataset import DATASET_FILE, FAILURES_FILE, ROW_FILES, Dataset, read_dataset
from pipeline.store.folder import adopt
from pipeline.store.samples import SETS, FirstPlan, FirstSample, Plan, Sample
from pipeline.study.measuring import calculated
from pipeline.study.record import Carried, Record
from pipeline.study.study import Study
from pipeline.text.cells import csv_text
from sampling import Space

COMPARED_ROWS = 3
TOLERANCE = 1e-4  # format 1 had six digits of some results
_REVISED = ("phase_margin", "gain_margin", "frequency")  # it could measure these wrongly


def migrated_plan(first: FirstPlan, study: Study, folder: Path) -> Plan:
    """An interrupted run has no description, so its ranges are taken to be the study's."""
    dataset = read_dataset(folder) if (folder / DATASET_FILE).exists() else None
    space = bare(Space(dataset.inputs) if dataset else study.variables)
    samples = [Sample(s.part, _lowered(s.point), s.seed) for s in first.samples]
    batches = {part: [rows for name, rows in first.batches if name == part] for part in SETS}
    return Plan(
        decks=deck_digests(study),
        seed=first.seed,
        design=first.design,
        wanted={part: sum(batches[part]) for part in SETS},
        batches=batches,
        spaces=[list(space)],
        samples=[sample._replace(is_inside=space.holds(sample.point)) for sample in samples],
    )


def carry_rows(first: FirstPlan, simulations: Simulations, folder: Path) -> None:
    """Put the rows in the store, once a few of them have been simulated again and agree.

    A row that format 1 may have measured wrongly is not carried, and so is simulated again.
    """
    study = simulations.study
    measures = {m.name: m.measure for bench in study.benches for m in bench.measurements}
    fullest = sorted(first.samples, key=lambda sample: -len(sample.result.outputs))
    alike = [_repeats(sample, simulations, measures, folder) for sample in fullest[:COMPARED_ROWS]]
    for sample in first.samples if all(alike) and "gain_margin" not in measures.values() else ():
        outputs = _lowered(sample.result.outputs)
        is_wrapped = any(measures.get(k) == "phase_margin" and v > 180 for k, v in outputs.items())
        if not is_wrapped and _passes_checks(sample, study):
            simulations.keep(sample.point, sample.seed, _record(sample, study))
    if (folder / DATASET_FILE).exists():
        _adopt_tables(read_dataset(folder), first.samples, folder)


def _repeats(
    sample: FirstSample, simulations: Simulations, measures: Mapping[str, str], folder: Path
) -> bool:
    """Whether the study still gives this row. Raises if it is the deck that has changed."""
    study, then = simulations.study, _lowered(sample.result.outputs)
    if not then:
        return True
    row = simulations.attempt(sample.point, sample.seed, reuse=False)
    differing = {name for name in then if not _agree(then[name], row.values.get(name, then[name]))}
    if any(bench.deck.has_transient_noise for bench in study.benches):
        differing = set()
    if (row.failure and row.failure.kind != "check") or any(
        measures.get(name) not in _REVISED for name in differing
    ):
        raise UserError(
            f"{folder} holds samples from a deck that now gives other numbers; {WAY_OUT}"
        )
    wanted = study.outputs.keys() or {*row.outputs, *row.failures}
    return not differing and wanted == {*sample.result.outputs, *sample.result.failures}


def _agree(then: float, now: float) -> bool:
    return math.isclose(then, now, rel_tol=TOLERANCE)


def _lowered(values: dict) -> dict:
    return {name.lower(): value for name, value in values.items()}


def _passes_checks(sample: FirstSample, study: Study) -> bool:
    """False if a check that was added since would drop the row."""
    known = _lowered(sample.point | sample.result.outputs)
    return not sample.result.outputs or all(
        calculated(check.condition, known) != 0 for check in study.checks
    )


def _record(sample: FirstSample, study: Study) -> Record:
    result = sample.result
    return Record(
        failure=result.failure,
        ngspice=result.ngspice,
        allowed=sample.allowed or 0.0,
        carried=Carried(study.digest, {**result.outputs, **result.failures}),
    )


def _adopt_tables(dataset: Dataset, samples: Sequence[FirstSample], folder: Path) -> None:
    """A table that is not what these samples make was edited, and so stays the user's."""
    outputs = [output.name for output in dataset.outputs]
    header, ours = [*Space(dataset.inputs).names, *outputs], [DATASET_FILE, FAILURES_FILE]
    for part in SETS:
        own = [sample for sample in samples if sample.part == part][: dataset.counts[part].rows]
        rows = ([*s.point.values(), *map(s.result.outputs.get, outputs)] for s in own)
        path = folder / ROW_FILES[part]
        if path.is_file() and path.read_bytes() == csv_text(header, rows).encode():
            ours.append(path.name)
    adopt(folder, ours)
