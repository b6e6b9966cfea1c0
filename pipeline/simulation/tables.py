"""Writing a finished run as its tables and dataset.json."""

import contextlib
import platform
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from pipeline.simulation.plan import bare
from pipeline.simulation.spool import Spool
from pipeline.spice.failure import Failure
from pipeline.store.dataset import (
    DATASET_FILE,
    DEVICE_FILES,
    EDGE_FAILURES_FILE,
    FAILURE_COLUMNS,
    FAILURES_FILE,
    MARGIN_FILES,
    ROW_FILES,
    Count,
    Dataset,
    Output,
    Source,
)
from pipeline.store.files import Text
from pipeline.store.folder import write_files
from pipeline.store.samples import SETS, Plan, Sample
from pipeline.study.entries import short_form
from pipeline.study.measuring import Row
from pipeline.study.schematic import schematic_of
from pipeline.study.study import Study
from pipeline.text.cells import csv_lines

TABLE_FILES = (
    DATASET_FILE,
    *ROW_FILES.values(),
    FAILURES_FILE,
    EDGE_FAILURES_FILE,
    *DEVICE_FILES.values(),
    *MARGIN_FILES.values(),
)
_PACKAGES = ("caffeine-spice", "PySpice", "numpy", "scipy", "pydoe")
_NOT_REPORTED = Failure("measurement", "the deck did not report it")

Cells = Iterator[Sequence[str | float | None]]


class Tables:
    """`samples` are in row order, and `rows` go with them."""

    def __init__(self, study: Study, plan: Plan, samples: Sequence[Sample], rows: Spool) -> None:
        self.samples, self.rows = samples, rows
        self.parts = {
            part: [index for index, sample in enumerate(samples) if sample.part == part]
            for part in ROW_FILES
        }
        drawn = (index for index, sample in enumerate(samples) if not sample.is_added)
        self.schematic = schematic_of(study, rows.at(drawn))  # so added rows keep the columns
        self.dataset = self._described(study, plan)
        self.inputs = [item.name for item in self.dataset.inputs]
        self.outputs = [output.name for output in self.dataset.outputs]

    def write(self, folder: Path) -> None:
        """dataset.json goes last, so it never describes missing rows."""
        texts: dict[str, Text | None] = dict.fromkeys(set(TABLE_FILES) - {DATASET_FILE})
        devices, margins = [item.name for item in self.dataset.devices], self.dataset.margins
        for part in self.dataset.counts:
            texts[ROW_FILES[part]] = csv_lines([*self.inputs, *self.outputs], self._rows(part))
            for files, names, kind, keys in (
                (DEVICE_FILES, devices, "devices", self.schematic.sources),
                (MARGIN_FILES, margins, "margins", margins),
            ):
                if names:
                    texts[files[part]] = csv_lines(names, self._of(part, kind, keys))
        header = [*FAILURE_COLUMNS, *self.inputs]
        texts[FAILURES_FILE] = csv_lines(header, self._failures(SETS))
        if self.parts["edge"]:
            texts[EDGE_FAILURES_FILE] = csv_lines(header, self._failures(["edge"]))
        texts[DATASET_FILE] = self.dataset.model_dump_json(indent=2) + "\n"
        write_files(folder, texts)

    def failures(self, part: str) -> Iterator[tuple[int, str, Failure]]:
        """The row, from 1, and each missing output with its cause; "" for the whole sample."""
        for number, row in enumerate(self.rows.at(self.parts[part]), 1):
            if row.failure:
                yield number, "", row.failure
                continue
            for name in self.outputs:
                if name not in row.outputs:
                    yield number, name, row.failures.get(name, _NOT_REPORTED)

    def _point(self, index: int) -> list[str | float]:
        return [self.samples[index].point[name.lower()] for name in self.inputs]

    def _rows(self, part: str) -> Cells:
        for index, row in zip(self.parts[part], self.rows.at(self.parts[part]), strict=True):
            yield [*self._point(index), *map(row.outputs.get, self.outputs)]

    def _of(self, part: str, kind: str, names: Sequence[str]) -> Cells:
        return ([*map(getattr(row, kind).get, names)] for row in self.rows.at(self.parts[part]))

    def _failures(self, parts: Sequence[str]) -> Cells:
        for part in parts:
            for number, name, failure in self.failures(part):
                point = self._point(self.parts[part][number - 1])
                yield part, number, name, failure.kind, failure.reason, *point

    def _described(self, study: Study, plan: Plan) -> Dataset:
        ranges = {item.name: item for item in plan.space}
        margins: dict[str, None] = {}
        reported: dict[str, None] = {}
        fullest, versions, found = Row(), set(), []
        for row in self.rows:
            margins |= dict.fromkeys(row.margins)
            reported |= dict.fromkeys(row.outputs)
            versions.add(row.ngspice)
            found.append(len(row.outputs))
            fullest = max(fullest, row, key=lambda row: len(row.outputs))
        in_order = [*fullest.outputs, *reported, *fullest.failures]
        outputs = study.outputs or {name: study.result_unit(name) for name in in_order}
        narrowed = [short_form(item) for item in plan.space if item not in bare(study.variables)]
        return Dataset(
            name=study.name,
            source=Source(
                study=study.source, vary=list(study.vary), narrowed=narrowed, digest=study.digest
            ),
            inputs=[
                replace(ranges[item.name.lower()], name=item.name, unit=item.unit)
                for item in study.variables
            ],
            outputs=[
                Output(name=name, unit=unit, formula=study.exact_formula(name))
                for name, unit in outputs.items()
            ],
            devices=self.schematic.quantities,
            elements=self.schematic.elements,
            margins=list(margins),
            seed=plan.seed,
            design=plan.design,
            batches=plan.batches,
            counts={
                part: _count([found[index] for index in indices], len(outputs))
                for part, indices in self.parts.items()
                if indices or part in SETS
            },
            added=sum(sample.is_added for sample in self.samples),
            simulator_seeds={
                part: [self.samples[index].seed for index in indices]
                for part, indices in self.parts.items()
                if study.is_random and (indices or part in SETS)
            },
            versions=_versions(versions),
        )


def _count(found: Sequence[int], outputs: int) -> Count:
    partial = sum(0 < number < outputs for number in found)
    return Count(rows=len(found), failed=found.count(0), partial=partial)


def _versions(ngspice: set[str]) -> dict[str, str]:
    versions = {"ngspice": ", ".join(sorted(ngspice - {""})), "python": platform.python_version()}
    for name in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):  # run from a checkout
            versions[name] = metadata.version(name)
    return versions
