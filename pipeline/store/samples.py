"""`samples.jsonl`: how a dataset's points were chosen on its first line, then a line a point.

What they gave is in the records. Format 1 had each point's finished row here.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, TypeAdapter

from pipeline.spice.failure import Failure
from pipeline.store.files import reading, versioned, write_text
from sampling import Space, Value, Variable

FORMAT = 2
SAMPLES_FILE = "samples.jsonl"
SETS = ("train", "test")
_ADVICE = "pass --overwrite to start again"


class Sample(NamedTuple):
    part: str
    point: dict[str, Value]  # by lower-case name
    seed: int
    is_added: bool = False  # chosen, not drawn
    is_inside: bool = True  # the present ranges


class Plan(BaseModel):
    format: int = FORMAT
    decks: dict[str, str]  # a digest for each bench and combination of text values
    seed: int
    design: str
    wanted: dict[str, int] = {}  # drawn rows in each set, and edge rows if they were asked for
    batches: dict[str, list[int]] = {part: [] for part in SETS}  # the size of each design drawn
    spaces: list[list[Variable]] = []  # all that were sampled, the present one last
    samples: list[Sample] = []

    @property
    def space(self) -> Space:
        return Space(self.spaces[-1])


class FirstResult(BaseModel):
    outputs: dict[str, float] = {}
    failures: dict[str, Failure] = {}
    failure: Failure | None = None
    ngspice: str = ""


class FirstSample(NamedTuple):
    part: str
    row: int
    point: dict[str, float]
    seed: int
    result: FirstResult
    allowed: float | None = None


class FirstPlan(BaseModel):
    """Format 1."""

    seed: int
    design: str
    batches: list[tuple[str, int]]
    samples: list[FirstSample] = []


_SAMPLE, _FIRST_SAMPLE = TypeAdapter(Sample), TypeAdapter(FirstSample)


def read_plan(folder: Path) -> Plan | FirstPlan | None:
    path = folder / SAMPLES_FILE
    if not path.exists():
        return None
    with reading(path, _ADVICE), path.open("rb") as lines:
        head: dict[str, Any] = versioned(lines.readline(), FORMAT, path)
        if head["format"] == 1:
            return FirstPlan(**head, samples=_first_samples(lines))
        return Plan(**head, samples=[_SAMPLE.validate_json(line) for line in lines if line.strip()])


def _first_samples(lines: Iterator[bytes]) -> list[FirstSample]:
    """The file grew in place, so a line may have been cut short or replaced by a later one."""
    samples = {}
    for line in lines:
        with contextlib.suppress(ValueError):
            sample = _FIRST_SAMPLE.validate_json(line)
            samples[sample.part != "train", sample.row] = sample
    return [samples[key] for key in sorted(samples)]


def write_plan(folder: Path, plan: Plan) -> None:
    head = plan.model_dump_json(exclude={"samples"})
    samples = (_SAMPLE.dump_json(sample).decode() for sample in plan.samples)
    write_text(folder / SAMPLES_FILE, (f"{line}\n" for part in ([head], samples) for line in part))
