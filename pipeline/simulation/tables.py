"""Writing a finished run as train.csv, test.csv, failures.csv and dataset.json."""

import contextlib
import platform
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path

from pipeline.simulation.journal import SETS, Plan, Sample
from pipeline.spice.failure import Failure
from pipeline.store.dataset import (
    DATASET_FILE,
    FAILURE_COLUMNS,
    FAILURES_FILE,
    TEST_FILE,
    TRAIN_FILE,
    Count,
    Dataset,
    Output,
    Source,
)
from pipeline.store.files import write_text
from pipeline.study.study import Study
from pipeline.text.cells import csv_text
from sampling import Variable

_PACKAGES = ("caffeine-spice", "PySpice", "numpy", "scipy", "pydoe")
_NOT_REPORTED = Failure("measurement", "the deck did not report it")


def write_tables(folder: Path, study: Study, plan: Plan, samples: Sequence[Sample]) -> Dataset:
    """`samples` are in row order. dataset.json goes last, so it never describes missing rows."""
    outputs = study.outputs or _reported_names(samples)
    parts = {part: [sample for sample in samples if sample.part == part] for part in SETS}
    for part, file in zip(SETS, (TRAIN_FILE, TEST_FILE), strict=True):
        rows = ([*s.point.values(), *map(s.result.outputs.get, outputs)] for s in parts[part])
        write_text(folder / file, csv_text([*study.variables, *outputs], rows))
    failures: Iterator[Sequence[str | float]] = (
        (s.part, s.row, name, failure.kind, failure.reason, *s.point.values())
        for s in samples
        for name, failure in failures_of(s, list(outputs))
    )
    write_text(folder / FAILURES_FILE, csv_text([*FAILURE_COLUMNS, *study.variables], failures))
    dataset = Dataset(
        name=study.name,
        source=Source(study=study.source, vary=list(study.vary), digest=study.digest),
        inputs=[
            Variable(name=name, unit=unit, low=span.low, high=span.high, scale=span.scale)
            for name, (span, unit) in study.variables.items()
        ],
        outputs=[Output(name=name, unit=unit) for name, unit in outputs.items()],
        seed=plan.seed,
        design=plan.design,
        batches={part: [n for name, n in plan.batches if name == part] for part in SETS},
        counts={part: _count(parts[part], len(outputs)) for part in SETS},
        simulator_seeds={part: [s.seed for s in parts[part]] for part in SETS if study.is_random},
        versions=_versions(samples),
    )
    write_text(folder / DATASET_FILE, dataset.model_dump_json(indent=2) + "\n")
    return dataset


def failures_of(sample: Sample, outputs: Sequence[str]) -> Iterator[tuple[str, Failure]]:
    """Each missing output with its cause, or one cause, with no name, for the whole sample."""
    result = sample.result
    if result.failure:
        yield "", result.failure
    else:
        missing = (name for name in outputs if name not in result.outputs)
        yield from ((name, result.failures.get(name, _NOT_REPORTED)) for name in missing)


def _reported_names(samples: Sequence[Sample]) -> dict[str, str]:
    """All that any sample reported, in the order of the fullest, then what always failed."""
    results = sorted((sample.result for sample in samples), key=lambda r: -len(r.outputs))
    names = {name: "" for result in results for name in result.outputs}
    return names | dict.fromkeys(results[0].failures, "")


def _count(samples: Sequence[Sample], outputs: int) -> Count:
    found = [len(sample.result.outputs) for sample in samples]
    return Count(
        rows=len(found), failed=found.count(0), partial=sum(0 < n < outputs for n in found)
    )


def _versions(samples: Sequence[Sample]) -> dict[str, str]:
    ngspice = sorted({sample.result.ngspice for sample in samples} - {""})
    versions = {"ngspice": ", ".join(ngspice), "python": platform.python_version()}
    for name in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):  # run from a checkout
            versions[name] = metadata.version(name)
    return versions
